package expect

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// outcomes returns the step's replies. Where it started or stopped nodes, those that went wrong speak for all.
func (r recorder) outcomes() []trace.Reply {
	wrong := slices.DeleteFunc(slices.Clone(r.facts.Replies), func(reply trace.Reply) bool { return reply.Node == nil || reply.Result == scenario.ResultOK })
	if len(wrong) > 0 {
		return wrong
	}
	return r.facts.Replies
}

func (r recorder) results() {
	if r.Result == nil {
		return
	}
	expected := join(r.Result, " or ")
	for _, reply := range r.outcomes() {
		switch {
		case reply.Partition.Topic != "" && !r.Covers(reply.Partition):
		case reply.Result == "":
			r.unknown("result", subjectOf(reply), expected)
		default:
			r.result(reply, expected, slices.Contains(r.Result, reply.Result))
		}
	}
}

func (r recorder) result(reply trace.Reply, expected string, holds bool) {
	if reply.Message != "" {
		r.quoted = reply.Result
	}
	r.record("result", subjectOf(reply), expected, describeReply(reply), holds)
}

var appFailures = []scenario.Result{scenario.ResultExited, scenario.ResultNotJoined, scenario.ResultStalled}

// success holds a step that expects no result to ok. An election that was not needed counts as that.
func (r recorder) success() {
	for _, reply := range r.outcomes() {
		// An app that had to be killed has stopped all the same, and a released request may well be refused.
		if reply.Result != "" && (reply.Client == nil || slices.Contains(appFailures, reply.Result)) {
			r.result(reply, "ok", reply.Result == scenario.ResultOK || reply.Result == "ELECTION_NOT_NEEDED")
		}
	}
}

// crashes misses for a node that ended by itself, unless that is a start's result or an `exited` is still to come.
func (r recorder) crashes() {
	for _, crash := range r.facts.Crashes {
		answered := slices.ContainsFunc(r.facts.Replies, func(reply trace.Reply) bool {
			return reply.Result == scenario.ResultExited && reply.Node != nil && *reply.Node == crash.Node
		})
		awaited := slices.ContainsFunc(r.checks.scenario.Steps[r.checks.number-1:], func(step scenario.Step) bool {
			return slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool {
				return e.When.Holds(r.facts.Profile) && slices.Contains(r.nodes(e.Exited), crash.Node)
			})
		})
		if !answered && !awaited {
			r.record("process", nodeSubject(crash.Node), "running", describeReply(trace.Reply{Result: scenario.ResultExited, Message: crash.Message}), false)
		}
	}
}

// appCrashes misses for an app that failed by itself, unless that is this step's result or a later step expects it.
func (r recorder) appCrashes() {
	for _, end := range r.facts.AppEnds {
		answered := slices.ContainsFunc(r.facts.Replies, func(reply trace.Reply) bool {
			return reply.Result == scenario.ResultExited && reply.Client != nil && *reply.Client == end.Name
		})
		awaited := slices.ContainsFunc(r.checks.scenario.Steps[r.checks.number:], func(step scenario.Step) bool {
			signal, _ := step.Action.(scenario.SignalApp)
			return signal.Name == end.Name && signal.Signal != scenario.Start && slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool {
				return e.When.Holds(r.facts.Profile) && slices.Contains(e.Result, scenario.ResultExited)
			})
		})
		if end.Status != 0 && !answered && !awaited {
			r.record("process", end.Name, "running", describeReply(trace.Reply{Result: scenario.ResultExited, Message: end.Message}), false)
		}
	}
}

func (r recorder) violates() {
	if r.Violates == nil {
		return
	}
	list := func(guarantees []scenario.Guarantee) string {
		return "[" + join(slices.Compact(slices.Sorted(slices.Values(guarantees))), ", ") + "]"
	}
	switch expected := list(r.Violates); {
	case r.facts.Violated == nil:
		r.unknown("violates", "", expected)
	case r.facts.Unaudited != "" && (len(r.Violates) == 0 || list(*r.facts.Violated) != expected):
		r.unmeasured("violates", "", expected, r.facts.Unaudited)
	default:
		r.record("violates", "", expected, list(*r.facts.Violated), list(*r.facts.Violated) == expected)
	}
}

func join[S ~string](items []S, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, separator)
}

// describeReply leaves out the stack frames of a node's log entry. The step's reply has them.
func describeReply(reply trace.Reply) string {
	if reply.Message == "" {
		return string(reply.Result)
	}
	lines := slices.DeleteFunc(strings.Split(reply.Message, "\n"), func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "at ") })
	return fmt.Sprintf("%s (%s)", reply.Result, strings.Join(lines, " "))
}

func subjectOf(reply trace.Reply) string {
	if reply.Node != nil {
		return nodeSubject(*reply.Node)
	}
	if reply.Client != nil {
		return *reply.Client
	}
	return subject(reply.Partition)
}

func nodeSubject(id NodeID) string { return "node " + scenario.NodeName(id) }

func subject(p scenario.Partition) string {
	if p.Topic == "" {
		return ""
	}
	return p.String()
}
