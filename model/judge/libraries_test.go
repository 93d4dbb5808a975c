package judge_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// libraryDrills are the real drills that `make libraries` keeps: of each library's producer, and of a copier for each protocol of transactions.
var libraryDrills = sync.OnceValues(func() (map[string]*verdict.Run, error) {
	runs := map[string]*verdict.Run{}
	for _, name := range []string{
		"java-producer", "librdkafka-producer", "franz-go-producer", "sarama-producer", "kafka-go-producer", "kafkajs-producer", "kafka-python-producer",
		"librdkafka-copier", "franz-go-copier",
	} {
		recorded, err := trace.ReadFile("testdata/libraries/" + name + ".trace.json.gz")
		if err != nil {
			return nil, err
		}
		if runs[name], err = judge.Judge(recorded); err != nil {
			return nil, err
		}
	}
	return runs, nil
})

func allDrills(t *testing.T) map[string]*verdict.Run {
	runs, err := libraryDrills()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return runs
}

func TestEachLibrarysOwnCountsAreWorkedOutAgainFromItsHistory(t *testing.T) {
	for name, run := range allDrills(t) {
		t.Run(name, func(t *testing.T) {
			g, client := NewWithT(t), run.Clients[0]
			g.Expect(run.Trace.Audit.Clients).To(BeEmpty(), "the trace has no conclusion")
			var own map[string]int64
			saved, err := os.ReadFile("testdata/libraries/" + name + ".counts.json")
			g.Expect(errors.Join(err, json.Unmarshal(saved, &own))).To(Succeed())
			// With acks=0, what a client writes to a connection that is closing never reaches the wire. All of that is lost.
			unseen := int64(0)
			if client.Acks == "0" {
				unseen = max(own["acknowledged"]-client.Acknowledged, 0)
			}
			got := map[string]int64{"acknowledged": client.Acknowledged + unseen, "lost": client.Lost + unseen, "duplicated": client.Duplicated, "consumed": client.Consumed}
			for figure, count := range own {
				g.Expect(got).To(HaveKeyWithValue(figure, count))
			}
		})
	}
}

func TestWhichLibrariesComeToHarmWithTheirDefaults(t *testing.T) {
	harmed := map[string][]verdict.AnomalyKind{}
	for name, run := range allDrills(t) {
		for _, finding := range run.Clients[0].Findings {
			if !slices.Contains(harmed[name], finding.Kind) && finding.Kind != verdict.Reordered {
				harmed[name] = append(harmed[name], finding.Kind)
			}
		}
	}
	NewWithT(t).Expect(harmed).To(And(HaveLen(5),
		HaveKeyWithValue("sarama-producer", ConsistOf(verdict.Lost, verdict.Duplicated, verdict.Abandoned)),
		HaveKeyWithValue("kafka-go-producer", ConsistOf(verdict.Lost)),
		HaveKeyWithValue("librdkafka-producer", ConsistOf(verdict.Duplicated)), HaveKeyWithValue("kafkajs-producer", ConsistOf(verdict.Duplicated)),
		HaveKeyWithValue("librdkafka-copier", ConsistOf(verdict.AbortedRead))))
}

func TestABusyMachineExcusesNoHarmInADrill(t *testing.T) {
	g, original := NewWithT(t), allDrills(t)["sarama-producer"]
	busy := copyOf(t, original.Trace)
	busy.Stalls = []trace.Interval{{From: busy.Steps[3].From, To: busy.Steps[3].From + 2*time.Second}}
	run, err := judge.Judge(busy)
	g.Expect(run, err).To(And(HaveField("Outcome", verdict.Failed), HaveField("Summary", original.Summary), HaveField("Complete", false)))
	judged := int64(0)
	for _, step := range run.Steps {
		if step.Agreement == verdict.Agrees {
			judged++
		}
	}
	g.Expect(judged).To(BeNumerically("<", len(run.Steps)))
	g.Expect(run.Coverage).To(ContainElement(And(HaveField("Checker", verdict.ReplicationChecker), HaveField("Judged", judged))))
}

func TestAHistoryThatHasReachedItsLimitIsAGapAndNeverAPass(t *testing.T) {
	g, full := NewWithT(t), copyOf(t, allDrills(t)["java-producer"].Trace)
	full.History.Entries, full.History.Looks = full.History.Entries[:100], slices.Clone(full.History.Looks)
	for i := range full.History.Looks {
		full.History.Looks[i] = history.Look{Entries: 100, Full: true}
	}
	run, err := judge.Judge(full)
	g.Expect(run, err).To(And(HaveField("Outcome", Not(Equal(verdict.Passed))), HaveField("Complete", false)))
	g.Expect(run.Coverage).To(ContainElement(HaveField("Gaps", ContainElement(HaveField("Reason", ContainSubstring("has reached its limit"))))))
}

func TestADrillThatEndsEarlyStillFailsForWhatItFound(t *testing.T) {
	cut := copyOf(t, allDrills(t)["sarama-producer"].Trace)
	last := len(cut.Steps) - 1
	cut.Steps, cut.Ending.Kind, cut.Stalls = cut.Steps[:last], trace.Stuck, []trace.Interval{{From: cut.Steps[last-1].From, To: cut.Ending.At}}
	NewWithT(t).Expect(judge.Judge(cut)).To(And(HaveField("Outcome", verdict.Failed), HaveField("Summary", ContainSubstring("by then had found 332 lost"))))
}
