package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Coordinator is who coordinates one transactional id or group, and what it holds.
type Coordinator struct {
	// Subject is "txn ID" or "group NAME".
	Subject   string             `json:"subject"`
	Partition scenario.Partition `json:"partition"`
	// Broker is the partition's leader, with its outage if it has one. It is empty if the picture lacks the partition.
	Broker string `json:"broker,omitempty"`
	// State is the transaction's state, or the group's offsets. It is empty if the coordinator was not asked.
	State string `json:"state,omitempty"`

	stateKey string
}

// Coordinators returns those of a picture's transactions and groups, and those that the step aims at.
func Coordinators(run *verdict.Run, number int, picture *verdict.Picture) (all []Coordinator) {
	if picture == nil {
		return nil
	}
	of := func(topic, key string) scenario.Partition {
		return scenario.CoordinatorOf(scenario.InternalTopic(topic, run.Setup.Settings), key)
	}
	for _, t := range picture.Transactions {
		all = append(all, Coordinator{Subject: "txn " + t.ID, Partition: of(scenario.TransactionsTopic, t.ID), State: transactionState(t), stateKey: "state"})
	}
	for _, g := range picture.Groups {
		all = append(all, Coordinator{Subject: "group " + g.Name, Partition: of(scenario.OffsetsTopic, g.Name), State: groupOffsets(g, picture), stateKey: "offset"})
	}
	for _, target := range run.Source.Step(number).Targets() {
		kind := map[scenario.TargetKind]string{scenario.TargetTransactionCoordinator: "txn ", scenario.TargetGroupCoordinator: "group "}[target.Kind]
		if kind != "" && !slices.ContainsFunc(all, func(c Coordinator) bool { return c.Partition == target.Partition }) {
			all = append(all, Coordinator{Subject: kind + target.Name, Partition: target.Partition})
		}
	}
	if all == nil {
		return nil
	}
	partitions := byPartition(picture)
	for i, c := range all {
		if p := partitions[c.Partition]; p != nil {
			if all[i].Broker = partitionValue(p, "leader"); outage(p) == belowMinISR {
				all[i].Broker += ", " + belowMinISR
			}
		}
	}
	return all
}

func unanswered(result scenario.Result) string {
	switch result {
	case scenario.ResultNoLeader:
		return "no answer"
	case "TRANSACTIONAL_ID_NOT_FOUND":
		return "unknown id"
	default:
		return string(result)
	}
}

func transactionState(t trace.TransactionProbe) string {
	if t.Result != scenario.ResultOK {
		return unanswered(t.Result)
	}
	state := string(t.State)
	if len(t.Partitions) > 0 {
		names := make([]string, len(t.Partitions))
		for i, p := range t.Partitions {
			names[i] = p.String()
		}
		state += " in " + text.List(names, maxNamed)
	}
	return fmt.Sprintf("%s, epoch %d", state, t.Epoch)
}

func groupOffsets(g trace.GroupProbe, picture *verdict.Picture) string {
	switch {
	case g.Result != scenario.ResultOK:
		return unanswered(g.Result)
	case len(g.Offsets) == 0:
		return "none"
	case len(g.Offsets) == 1 && len(ordinary(picture.Partitions)) == 1:
		return fmt.Sprint(g.Offsets[0].Offset)
	}
	offsets := make([]string, len(g.Offsets))
	for i, o := range g.Offsets {
		offsets[i] = fmt.Sprintf("%s: %d", o.Partition, o.Offset)
	}
	return text.List(offsets, maxNamed)
}

// coordinatorFacts has a row for each coordinator that moved in a step, and for each state that changed or differs from the model's.
func coordinatorFacts(run *verdict.Run, number int, before *verdict.Picture) (facts []Fact) {
	step := run.Steps[number]
	index := func(picture *verdict.Picture) map[string]Coordinator {
		found := map[string]Coordinator{}
		for _, c := range Coordinators(run, number, picture) {
			found[c.Subject] = c
		}
		return found
	}
	earlier, predicted, observed := index(before), index(step.Predicted), index(step.Observed)
	for _, c := range Coordinators(run, number, Shown(step)) {
		was, model, seen := earlier[c.Subject], predicted[c.Subject], observed[c.Subject]
		if f := (Fact{Subject: c.Subject, Key: "coordinator", Model: model.Broker, Observed: seen.Broker}); c.Broker != "" && c.Broker != was.Broker {
			facts = append(facts, f)
		}
		if f := (Fact{Subject: c.Subject, Key: c.stateKey, Model: model.State, Observed: seen.State}); c.State != "" && c.State != was.State || f.disagrees(step) {
			facts = append(facts, f)
		}
	}
	return facts
}

// callFacts says what a step's result leaves out: which request failed, was caught or was released, and what a consumer read.
func callFacts(run *verdict.Run, number int) (facts []Fact) {
	if run.Trace == nil || number >= len(run.Trace.Steps) {
		return nil
	}
	var requests []string
	for _, e := range run.Trace.Steps[number].Events {
		if e.Reply == nil || e.Reply.Call == nil {
			continue
		}
		call, request := e.Reply.Call, ""
		switch {
		case call.Released > 0:
			request = fmt.Sprintf("%s of step %d: %s", call.API, call.Released, e.Reply.Result)
		case call.Trap > 0:
			request = fmt.Sprintf("%s, caught by step %d", call.API, call.Trap)
		case e.Reply.Result != scenario.ResultOK:
			request = string(call.API)
		}
		if request != "" && !slices.Contains(requests, request) {
			requests = append(requests, request)
		}
		if call.Values != nil && len(call.Values.Values) > 0 {
			facts = append(facts, Fact{Key: "consumed", Observed: "[" + fewValues(call.Values.Values, call.Values.More) + "]"})
		}
		for _, r := range call.Readings[:min(len(call.Readings), maxListed)] {
			f := Fact{Key: "position", Observed: fmt.Sprintf("%d → %d", r.From, r.To)}
			if len(call.Readings) > 1 {
				f.Subject = r.String()
			}
			if r.Found == scenario.NoOffset {
				f.Observed += ", after a reset"
			} else if r.Found != r.From {
				f.Observed += fmt.Sprintf(", after a reset from %d", r.Found)
			}
			facts = append(facts, f)
		}
	}
	if requests != nil {
		facts = append(facts, Fact{Key: "request", Observed: strings.Join(requests, "; ")})
	}
	return facts
}
