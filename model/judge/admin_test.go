package judge_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

var adminVerbs = []string{
	"alter", "create_topic", "add_partitions", "delete_topic", "reassign", "elect", "delete_records",
	"unregister", "finalize", "add_controller", "remove_controller",
}

// adminAnswers visits each answer to an admin request in the real runs of the newest Kafka.
func adminAnswers(t *testing.T, visit func(run *verdict.Run, step, event int)) {
	seen := map[string]bool{}
	for _, run := range append(slices.Clone(allRuns(t)), judgeCase(t, "partitions-added-beside-a-move")) {
		for i, step := range run.Source.Steps {
			if run.Kafka.Line() != scenario.NewestVersion().Line() || step.Action == nil || !slices.Contains(adminVerbs, step.Action.Verb()) {
				continue
			}
			for j, e := range run.Trace.Steps[i+1].Events {
				if e.Reply != nil {
					seen[step.Action.Verb()] = true
					visit(run, i+1, j)
				}
			}
		}
	}
	NewWithT(t).Expect(seen).To(HaveLen(len(adminVerbs)))
}

func TestNoOtherAnswerToAnAdminRequestCountsAsAgreeing(t *testing.T) {
	adminAnswers(t, func(run *verdict.Run, step, event int) {
		for _, other := range []scenario.Result{scenario.ResultOK, "INVALID_REPLICA_ASSIGNMENT", "UNKNOWN_SERVER_ERROR"} {
			planted := copyOf(t, run.Trace)
			reply := planted.Steps[step].Events[event].Reply
			if reply.Result == other {
				continue
			}
			reply.Result = other
			if judged, err := judge.Judge(planted); err == nil && judged.Steps[step].Agreement == verdict.Agrees {
				t.Errorf("%s agrees with %s at step %d", run.ID, other, step)
			}
		}
	})
}

func TestAPredictionAllowsEachRealAnswerToAnAdminRequest(t *testing.T) {
	predictions := map[*verdict.Run]*verdict.Run{}
	adminAnswers(t, func(run *verdict.Run, step, event int) {
		if predictions[run] == nil {
			predicted, err := judge.Predict(run.Source, run.Setup)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			predictions[run] = predicted
		}
		answer, picture := run.Trace.Steps[step].Events[event].Reply.Result, predictions[run].Steps[step].Predicted
		if picture != nil && len(picture.Results) > 0 && !slices.Contains(picture.Results, answer) {
			t.Errorf("%s has %s at step %d, and the prediction %v", run.ID, answer, step, picture.Results)
		}
	})
}

func TestNewPartitionsGetAsManyReplicasAsAMovingOneHas(t *testing.T) {
	const refused scenario.Result = "INVALID_REPLICA_ASSIGNMENT"
	g := NewWithT(t)
	observed := judgeCase(t, "partitions-added-beside-a-move")
	g.Expect(observed).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)))
	predicted, err := judge.Predict(observed.Source, observed.Setup)
	g.Expect(err).NotTo(HaveOccurred())
	for _, run := range []*verdict.Run{observed, predicted} {
		g.Expect(run.Steps[3].Predicted.Results).To(ConsistOf(refused))
		g.Expect(run.Steps[4].Predicted.Results).To(ConsistOf(scenario.ResultOK))
		g.Expect(run.Steps[6].Predicted.Results).To(ConsistOf(scenario.ResultOK, refused), "one of the two partitions is moving")
	}
}
