package runner

import (
	"slices"

	"highwater/model/trace"
)

// Untouched reports whether a cluster that was started ahead of time is as one that has just been started in peace:
// it came to rest, the machine has held no broker up, none has been fenced, and nothing has changed since the set-up.
func (r *Runner) Untouched() bool {
	return calm(r.trace.Steps[0]) && len(r.machine.take()) == 0 && !r.Unrecorded()
}

func calm(setUp trace.Step) bool {
	serving := map[NodeID]bool{}
	return len(setUp.Troubles) == 0 && len(setUp.Unsettled) == 0 && !slices.ContainsFunc(setUp.Events, func(event trace.Event) bool {
		if event.Broker == nil {
			return false
		}
		served := serving[event.Broker.Node]
		serving[event.Broker.Node] = event.Broker.Status == trace.Unfenced
		return served && !serving[event.Broker.Node]
	})
}

// Adopt gives such a cluster's trace to the run that takes it over.
func (r *Runner) Adopt(setup trace.Setup) {
	own := &r.trace.Setup
	own.Repeat, own.Warnings, own.Waited = setup.Repeat, setup.Warnings, r.journal.Now()-r.trace.Steps[0].To
}
