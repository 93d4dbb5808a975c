package judge

import (
	"errors"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// record is what one finished step has left in the trace, counted.
type record struct {
	step scenario.Step
	// selected counts the partitions of a selection as the step began.
	selected func(scenario.Selection) int
	// nodeOutcomes is set if the trace is of a revision that records the outcomes of starts and stops.
	nodeOutcomes bool

	requests, replies, nodeReplies, clientReplies, faults, loads, exits, crashes, cuts, disks int
	// unsafe counts the nodes that a careful roll did not stop.
	unsafe int

	signals map[scenario.Signal]int
}

func (r *record) count(e trace.Event) {
	switch {
	case e.Request != nil:
		r.requests++
	case e.Reply != nil && e.Reply.Node != nil:
		if r.nodeReplies++; e.Reply.Result == scenario.ResultUnsafe {
			r.unsafe++
		}
	case e.Reply != nil && e.Reply.Client != nil:
		r.clientReplies++
	case e.Reply != nil:
		r.replies++
	case e.Faults != nil:
		r.faults++
	case e.Load != nil:
		r.loads++
	case e.Exited != nil:
		r.exits++
	case e.PowerCut != nil:
		r.cuts++
	case e.DiskFailed != nil, e.Replaced != nil, e.Damaged != nil:
		r.disks++
	case e.Crashed != nil:
		r.crashes++
	case e.Signal != nil:
		r.signals[e.Signal.Signal]++
	}
}

// leaves says whether a finished step has left all that it must in the trace, for each verb whose traits do not.
// Without this, a trace that lacks what was done would show nothing wrong.
var leaves = map[string]func(record) bool{
	"power_off": func(r record) bool { return r.cuts >= max(r.signals[scenario.Kill], 1) },
	"fail_disk": func(r record) bool { return r.disks == 1 },
	"replace":   func(r record) bool { return r.disks > 0 },
	"damage":    func(r record) bool { return r.disks == 1 },

	"kill": signalled, "pause": signalled, "resume": signalled, "wipe": signalled,
	"stop":       func(r record) bool { return signalled(r) && r.stopped() && r.answered(r.signals[scenario.Stop]) },
	"start":      started,
	"add_broker": started,
	"roll": func(r record) bool {
		return r.signals[scenario.Start]+r.crashes+r.unsafe > 0 && r.stopped() && r.answered(r.signals[scenario.Start]+r.unsafe)
	},

	"load": func(r record) bool {
		_, starts := r.step.Action.(scenario.Load)
		return r.loads > 0 || !starts
	},
	// A release with nothing to deliver is a gap.
	"release": nothing, "wait": nothing, "stall": nothing, "external": nothing,
}

func leavesOf(verb string) func(record) bool {
	switch is := scenario.TraitsOf(verb); {
	case is&scenario.PerPartition != 0:
		return func(r record) bool { return r.asked(r.selected(r.step.Selection())) }
	case is&scenario.Asks != 0:
		return func(r record) bool { return r.asked(1) }
	case is&scenario.ChangesLinks != 0:
		return func(r record) bool { return r.faults == 1 }
	case is&scenario.OfApps != 0:
		return func(r record) bool { return r.clientReplies == 1 }
	case is&scenario.Arms != 0:
		// The audit has what it caught.
		return nothing
	}
	return leaves[verb]
}

func (r record) asked(requests int) bool { return r.requests >= requests && r.replies == r.requests }

func (r record) answered(nodes int) bool { return !r.nodeOutcomes || r.nodeReplies >= nodes }

func (r record) stopped() bool {
	return r.exits+r.crashes+r.signals[scenario.Kill] >= r.signals[scenario.Stop]
}

func signalled(r record) bool { return r.signals[r.step.Action.(scenario.SignalNodes).Signal] > 0 }

func started(r record) bool {
	return r.signals[scenario.Start] > 0 && (r.step.NoSettle || r.answered(r.signals[scenario.Start]))
}

func nothing(record) bool { return true }

func (r record) check() error {
	if r.step.Action == nil {
		return nil
	}
	switch whole := leavesOf(r.step.Action.Verb()); {
	case whole == nil:
		return errors.New("the judge has no handler for the verb " + r.step.Action.Verb())
	case !whole(r):
		return errors.New("what was done, or its outcome, is missing")
	}
	return nil
}
