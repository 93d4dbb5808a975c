package scenario

import "cmp"

// Wait lets a time pass, or waits until the cluster has settled.
type Wait struct {
	Settled bool
	For     Duration
}

// Verb implements Action.
func (Wait) Verb() string { return "wait" }

var waitVerb = verb{
	key:  may("wait", aDuration, "A duration such as 2s, 0.5 session or 2 lag; or settled."),
	read: stepReader.wait, types: []knownAction{Wait{}}, result: noResult, is: Waits, usage: Usage{Value: "DURATION"},
}

func (s stepReader) wait(n *node) Action {
	if n.keyword() != "settled" {
		return Wait{For: n.duration()}
	}
	if settle := s.step.get("settle"); settle != nil && !settle.flag() {
		settle.fail("`wait: settled` cannot have `settle: false`: remove one")
	}
	return Wait{Settled: true}
}

func (w Wait) write(writer) *written { return bare(cmp.Or(when(w.Settled, "settled"), w.For.String())) }
func (w Wait) describe() string {
	return "wait " + cmp.Or(when(w.Settled, "until settled"), w.For.String())
}

// Settles reports whether the step waits for Kafka's timers. A timed wait does not.
func (s Step) Settles() bool {
	wait, ok := s.Action.(Wait)
	return !s.NoSettle && (!ok || wait.Settled)
}
