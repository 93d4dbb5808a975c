package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"highwater/model/trace"
	"highwater/model/trace/history"
)

// history demands a sound one, with the looks that the trace names in their order, and each load and app that the steps have.
func (c shapeChecker) history(t *trace.Trace) error {
	if err := t.History.Validate(); err != nil {
		return err
	}
	looks := []int{0}
	for _, step := range t.Steps {
		for _, probe := range append([]trace.Probe{*cmp.Or(step.Probe, &trace.Probe{})}, step.Later...) {
			looks = append(looks, probe.Look)
		}
	}
	audit := cmp.Or(t.Audit, &trace.Audit{})
	looks = slices.DeleteFunc(append(looks, audit.Look), func(look int) bool { return look == 0 })
	if !slices.IsSorted(slices.Concat([]int{0}, looks, []int{len(t.History.Looks)})) {
		return errors.New("it names looks that its history does not have in that order")
	}
	if len(audit.Writes)+len(audit.Loads)+len(audit.Clients) > 0 || audit.Replicas != nil {
		return errors.New("its audit has figures, which only the history can give")
	}
	if t.Ending.Kind != trace.Completed {
		return nil
	}
	if audit.Look > 0 {
		c.strikeOff(t.History, t.History.Looks[audit.Look-1])
	}
	return c.whole(audit)
}

// strikeOff forgets the writes, loads and apps that the closing look accounts for. A full history accounts for them with a gap.
func (c shapeChecker) strikeOff(recorded history.History, look history.Look) {
	if clear(c.results); look.Full {
		clear(c.loads)
		clear(c.apps)
	}
	byRole := map[history.Role]map[string]bool{history.Load: c.loads, history.App: c.apps}
	for _, entry := range recorded.Entries[:look.Entries] {
		if opened, is := entry.(*history.Opened); is {
			delete(byRole[opened.Role], opened.Name)
		}
	}
}

// audit is for a trace from before revision 4. It demands each write with the outcome that it had, and each load, app and trap, and no other.
func (c shapeChecker) audit(audit *trace.Audit) error {
	if audit == nil {
		return nil
	}
	if c.revision >= 3 && audit.Replicas == nil && len(audit.Writes)+len(audit.Loads) > 0 {
		return errors.New("its audit lacks the comparison of the replicas")
	}
	for _, w := range audit.Writes {
		if result := c.results[write{w.Step, w.Partition}]; result == "" || result != w.Result || w.Fate == trace.Absent && result.Acknowledged() {
			return fmt.Errorf("its audit has a write of step %d that the step does not", w.Step)
		}
		delete(c.results, write{w.Step, w.Partition})
	}
	for _, load := range audit.Loads {
		if !c.loads[load.Name] {
			return fmt.Errorf("its audit has a load %q that never started", load.Name)
		}
		delete(c.loads, load.Name)
	}
	for _, client := range audit.Clients {
		if client.App {
			delete(c.apps, client.Name)
		}
	}
	return c.whole(audit)
}

// whole demands that nothing is left which the steps have and the audit lacks.
func (c shapeChecker) whole(audit *trace.Audit) error {
	for _, trap := range audit.Traps {
		if !c.traps[trap.Step] {
			return fmt.Errorf("its audit has a trap that step %d did not set", trap.Step)
		}
		delete(c.traps, trap.Step)
	}
	if len(c.results)+len(c.loads)+len(c.apps)+len(c.traps) > 0 {
		return errors.New("its audit lacks a write, a load, an app or a trap")
	}
	return nil
}
