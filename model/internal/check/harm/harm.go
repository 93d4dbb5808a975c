// Package harm finds what a rehearsed page did to its cluster: the records that it destroyed, the outages that it caused,
// the offsets that it skipped and what it left behind. Kafka may have kept every guarantee meanwhile.
package harm

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// maxEvidence is how many facts one finding lists.
const maxEvidence = 8

// walk goes through a trace once, event by event.
type walk struct {
	trace *trace.Trace
	run   *verdict.Run
	facts *trace.Cluster
	acts  map[int]trace.Act
	// step is the one that is being read, and act is nil unless that is the page's.
	step int
	act  *trace.Act
	// before is the cluster as the page found it.
	before *trace.Cluster
	page   verdict.Page

	outages
	losses
	changes
}

// Find returns the harm and the changes of a trace's page. The run has its violations and its audit.
// From the step with the number trusted on, the machine may have caused what happened, so only harm to records counts.
func Find(t *trace.Trace, s *scenario.Scenario, run *verdict.Run, trusted int) *verdict.Page {
	w := &walk{
		trace: t, run: run, facts: trace.NewCluster(t.Setup), acts: map[int]trace.Act{}, page: verdict.Page{Harm: []verdict.PageHarm{}, Changed: []string{}},
		outages: newOutages(), losses: newLosses(), changes: newChanges(),
	}
	for _, act := range t.Page.Acts {
		w.acts[act.Step] = act
	}
	last := t.Page.Acts[len(t.Page.Acts)-1].Step
	for number, step := range t.Steps {
		w.step, w.act = number, nil
		if act, ours := w.acts[number]; ours {
			if w.act = &act; w.before == nil {
				w.before = w.facts.Clone()
			}
		}
		for _, e := range step.Events {
			w.noteCause(e)
			w.noteChange(e)
			w.facts.Apply(e)
			w.checkService(e, number < trusted)
		}
		w.checkLogs(step.Probe)
		if number == last {
			w.listChanges()
		}
		if number == last && t.Page.Ended && number < trusted {
			w.checkLeft(w.expectedBy(s))
		}
	}
	w.reportLosses()
	w.checkOffsets()
	w.addFailedWrites()
	// What is left behind is harm only at the end, and often follows from the rest.
	since := func(h verdict.PageHarm) int {
		if h.Kind == scenario.HarmLeft {
			return len(t.Steps) + h.Step
		}
		return h.Step
	}
	slices.SortStableFunc(w.page.Harm, func(a, b verdict.PageHarm) int { return cmp.Compare(since(a), since(b)) })
	return &w.page
}

// A finding is a harm without its place.
type finding struct {
	kind                scenario.HarmKind
	what, advice, guard string
}

// report adds a fact to the finding for a line, and makes that if need be.
func (w *walk) report(by trace.Act, f finding, format string, args ...any) {
	i := slices.IndexFunc(w.page.Harm, func(h verdict.PageHarm) bool { return h.Kind == f.kind && h.Line == by.Line && h.What == f.what })
	if i < 0 {
		i = len(w.page.Harm)
		w.page.Harm = append(w.page.Harm, verdict.PageHarm{
			Kind: f.kind, Line: by.Line, Command: by.Command, Step: by.Step, What: f.what, Advice: f.advice, Guard: f.guard,
			Allowed: slices.Contains(w.trace.Page.Allow, f.kind),
		})
	}
	switch h, fact := &w.page.Harm[i], fmt.Sprintf(format, args...); {
	case slices.Contains(h.Evidence, fact):
	case len(h.Evidence) < maxEvidence:
		h.Evidence = append(h.Evidence, fact)
	case len(h.Evidence) == maxEvidence:
		h.Evidence = append(h.Evidence, "There is more of the same.")
	}
}

// tool begins a command for one of Kafka's tools.
func tool(name string) string { return name + `.sh --bootstrap-server "$BOOTSTRAP" ` }
