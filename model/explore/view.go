package explore

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// view is what a client or an operator can see of one world.
type view struct {
	*kafka.Placement
	result scenario.Result
	probed bool
	// served is set if the leader answers; the fields after it are set only then.
	served bool
	hw     scenario.Range
	// lost and hidden are acknowledged writes. Doubtful are writes of any kind that are readable or not,
	// depending on the checkpoint that a killed broker came back with.
	lost, hidden, readable, doubtful kafka.Steps
	acknowledged                     kafka.Steps
}

func (p position) views() [][]view {
	sides := make([][]view, len(p.sides))
	for i, worlds := range p.sides {
		for _, w := range worlds {
			sides[i] = append(sides[i], viewOf(w, p.probed))
		}
	}
	return sides
}

func viewOf(w simulate.World, probed bool) view {
	p := partitionOf(w)
	v := view{Placement: p.Placement, probed: probed, acknowledged: acknowledged(w)}
	if len(w.Replies) > 0 && w.Replies[0].Node == nil {
		v.result = w.Replies[0].Result
	}
	leader := w.Leader(p)
	if leader == nil {
		return v
	}
	v.served, v.hw, v.lost = true, leader.HW, v.acknowledged
	for _, batch := range leader.Log {
		step := kafka.Steps(0).With(batch.Step)
		switch v.lost &^= step; {
		case batch.End <= leader.HW.Min:
			v.readable |= step
		case batch.End <= leader.HW.Max:
			v.doubtful |= step
		default:
			v.hidden |= step & v.acknowledged
		}
	}
	return v
}

// hides says whether an acknowledged write is above the high watermark.
func (v view) hides() grade {
	switch {
	case v.hidden != 0:
		return certain
	case v.doubtful&v.acknowledged != 0:
		return possible
	}
	return absent
}

// value is what the produce step with this number writes.
func value(step int) string { return fmt.Sprint("W", step) }

func values(steps kafka.Steps) []string {
	list := []string{}
	for step := range maxDepth + 1 {
		if steps.Has(step) {
			list = append(list, value(step))
		}
	}
	return list
}

// words joins a list as a sentence does.
func words[T ~string](items []T, conjunction string) string {
	var text strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			text.WriteString(" " + conjunction + " ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}

// expectation holds in all of some views. Only a full one looks at the records.
func expectation(views []view, selection scenario.Selection, full bool) scenario.Expectation {
	e, first := scenario.Expectation{Selection: selection}, views[0]
	agree := func(same func(view) bool) bool {
		return !slices.ContainsFunc(views, func(v view) bool { return !same(v) })
	}
	var leaders []scenario.NodeID
	hw, moving := first.hw, false
	for _, v := range views {
		if v.result != "" && !slices.Contains(e.Result, v.result) {
			e.Result = append(e.Result, v.result)
		}
		if !slices.Contains(leaders, v.Leader) {
			leaders = append(leaders, v.Leader)
		}
		hw, moving = scenario.Range{Min: min(hw.Min, v.hw.Min), Max: max(hw.Max, v.hw.Max)}, moving || v.Reassigning()
	}
	if e.Leader = scenario.Nodes(leaders...); agree(func(v view) bool { return slices.Equal(v.ISR, first.ISR) }) {
		e.ISR = scenario.Nodes(first.ISR...)
	}
	if moving && agree(func(v view) bool { return v.assignment() == first.assignment() }) {
		expectAssignment(&e, first)
	}
	if !full || !agree(func(v view) bool { return v.served }) {
		return e
	}
	if e.HW = &hw; agree(func(v view) bool { return v.lost == first.lost }) {
		e.Lost = values(first.lost)
	}
	if agree(func(v view) bool { return v.readable == first.readable && v.doubtful == 0 }) {
		e.Readable = values(first.readable)
	}
	return e
}

func expectAssignment(e *scenario.Expectation, v view) {
	e.Replicas, e.Adding, e.Removing = scenario.Nodes(v.Replicas...), scenario.Nodes(v.Adding...), scenario.Nodes(v.Removing...)
}

func (v view) assignment() string {
	if v.Reassigning() {
		return "the move is still running, with replicas " + trace.List(v.Replicas)
	}
	return "the replicas are " + trace.List(v.Replicas)
}
