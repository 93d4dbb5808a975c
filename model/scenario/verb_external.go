package scenario

import "strings"

// External marks where something other than Highwater, such as a runbook's command,
// acts on the cluster. Played from a file, it does nothing.
type External struct{ Description string }

// Verb implements Action.
func (External) Verb() string { return "external" }

var externalVerb = verb{
	key:  may("external", aString, "Marks where something other than Highwater acts on the cluster."),
	read: func(_ stepReader, n *node) Action { return External{n.scalar()} }, types: []knownAction{External{}}, result: noResult,
	is: Waits | Opens | Outside, usage: Usage{Value: "TEXT"},
}

func (e External) write(writer) *written { return quoted(e.Description) }

func (e External) describe() string {
	return "external: " + printable(strings.Join(strings.Fields(e.Description), " "), 60)
}

func (e External) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	if r.outsiders = true; e.Description == thePage {
		r.pageRan = true
		r.expectBackground()
	}
	for id := range r.nodes {
		r.nodes[id] = running | paused | down
	}
	return nil
}

// thePage describes the step that a file's `after` begins with.
const thePage = "the page"

// AroundPage returns the steps before a rehearsal's page, and those that the file has under `after`.
func (s *Scenario) AroundPage() (before, after []Step) {
	for i, step := range s.Steps {
		if external, ok := step.Action.(External); ok && external.Description == thePage {
			return s.Steps[:i], s.Steps[i+1:]
		}
	}
	return s.Steps, nil
}
