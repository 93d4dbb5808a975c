package scenario

import (
	"cmp"
	"slices"
	"strings"
)

func (r *reader) steps(items []*node, before int) []Step {
	if room := max(maxSteps-before, 0); len(items) > room {
		items[room].fail("this makes more than %d steps, which is the limit: split the scenario", maxSteps)
	}
	if len(items) == 0 {
		return nil
	}
	steps := each(items, r.step)
	for _, check := range r.named {
		check()
	}
	return steps
}

// stepReader reads one step.
type stepReader struct {
	*reader
	step fields
	// beside is what the `topic` and `partition` beside the verb select.
	beside Selection
}

func (r *reader) step(n *node) Step {
	if n.kind != mapNode {
		n.fail("a step must be a map, such as `kill: 3`, not %s", n.describe())
	}
	for _, e := range n.entries {
		if e.key.text == unknownKey {
			e.key.fail("Highwater has no action of the type %s: use one of package scenario's, by value", e.value.describe())
		}
		if name := e.key.keyword(); !stepForm.has(name) && expectForm.has(name) {
			e.key.fail("%s is not a key of a step: indent it under expect, or under the verb", e.key.describe())
		}
	}
	refuseVerbKeys(n)
	f := n.fields(stepForm)
	step := Step{
		Position: n.Position,
		ID:       optional(f.get("id"), r.stepID, ""),
		Note:     f.text("note"),
		At:       f.text("at"),
		NoSettle: !optional(f.get("settle"), (*node).flag, true),
	}
	if key := f.first("at"); key != nil && !r.pageRan {
		key.fail("at names a section of a rehearsed page, so it goes with a step under `after`: move the step there, or remove it")
	} else if key != nil && strings.TrimSpace(step.At) == "" {
		key.fail("at has no heading: write that of a section of the page, or remove it")
	}
	row := f.verb()
	s := stepReader{reader: r, step: f, beside: r.beside(f, row)}
	if row.read != nil {
		step.Action = row.read(s, f.get(row.name))
	}
	if key := f.first("keep"); key != nil && !slices.Contains(row.usage.Beside, "keep") {
		key.fail("keep is what survives a power_off, and this step is none: remove it")
	}
	if key := f.first("disk"); key != nil && !slices.Contains(row.usage.Beside, "disk") {
		key.fail("disk goes with replace, fail_disk or move_disk, and this step is none of them: remove it")
	}
	if as := f.get("as"); as != nil {
		step.As = as.alias(step.Targets())
	}
	if grace := f.first("grace"); grace != nil {
		if app, _ := step.Action.(SignalApp); row.name != string(Stop) && app.Signal != Stop {
			grace.fail("grace is how long a stop waits before it kills, and this step is no stop: remove it")
		}
		step.Grace = f.get("grace").timeout()
	}
	r.follow(step, func() []Expectation {
		_, consumes := step.Action.(Consume)
		for _, item := range optional(f.get("expect"), (*node).oneOrMore, nil) {
			step.Expect = append(step.Expect, r.expectation(item, consumes, func(n *node) Result { return row.result(n, step) }, inherited(step.Action, s.beside)))
		}
		return step.Expect
	})
	return step
}

// refuseVerbKeys finds a key of a step's verb that stands beside it.
func refuseVerbKeys(step *node) {
	for _, named := range step.entries {
		row := verbNamed(named.key.keyword())
		for _, e := range step.entries {
			if name := e.key.keyword(); row.name != "" && !stepForm.has(name) && row.shape.hasKey(name) {
				e.key.fail("%s is a key of %s, and not of the step: move it inside", e.key.describe(), row.name)
			}
		}
	}
}

// verb returns the row of a step's verb, which has no name if the step only expects.
func (f fields) verb() verb {
	found := verb{result: noResult}
	for i, name := range f.names {
		if row := verbNamed(name); row.name != "" {
			if found.name != "" {
				f.entries[i].key.fail("a step has one verb, and this has %s already: start a new step with `- %s:`", found.name, name)
			}
			found = *row
		}
	}
	return found
}

func (r *reader) stepID(n *node) string {
	if n.isNumber() {
		n.fail("a step's id cannot be a number, which would be taken for its place: use a word")
	}
	if r.stepIDs[n.name()] {
		n.fail("there is already a step %q: give each its own id", n.text)
	}
	return n.text
}

func (n *node) alias(targets Targets) string {
	if word := n.keyword(); n.isNumber() || slices.Contains(reservedWords, word) || controllerName.MatchString(word) {
		n.fail("%s already has a meaning as a target: choose another name", n.describe())
	}
	if len(targets) == 0 || len(targets) == 1 && targets[0].Kind == TargetClients {
		n.fail("`as` keeps the nodes of a step's target, and this step has none: remove it")
	}
	return n.name()
}

// inherited returns the partitions that a step's expectations cover unless they say otherwise.
func inherited(action Action, beside Selection) Selection {
	switch t := traitsOf(action); {
	case t.covers != nil:
		return *t.covers
	case t.topic != "" && t.topic != beside.Topic:
		return Selection{Topic: t.topic}
	}
	return beside
}

// standard returns the partitions that `topic` selects beside a verb if `partition` is left out.
func (b besideRule) standard() []int32 {
	if b == namesTopic {
		return nil
	}
	return []int32{0}
}

func (r *reader) beside(f fields, row verb) Selection {
	key := f.first("topic", "partition")
	if key == nil || row.beside == belongsToVerb {
		return Selection{}
	}
	if row.beside == isRefused {
		key.fail("%s names its own topic: remove this key", row.name)
	}
	selection := Selection{r.topicOr(f.get("topic"), f.Position), row.beside.standard()}
	if partition := f.get("partition"); partition != nil {
		selection.Partitions = r.partitionList(partition, selection.Topic)
	}
	return selection
}

// own returns a verb's `topic` or `partition`, which may also stand beside it.
func (s stepReader) own(f fields, name string) *node {
	inside, outside := f.get(name), s.step.get(name)
	if inside != nil && outside != nil {
		outside.fail("%s is given both in and beside %s: remove one", name, f.form.what)
	}
	return cmp.Or(inside, outside)
}

func (s stepReader) selection(f fields, standard []int32) Selection {
	selection := Selection{s.topicOr(s.own(f, "topic"), f.Position), standard}
	if partition := s.own(f, "partition"); partition != nil {
		selection.Partitions = s.partitionList(partition, selection.Topic)
	}
	return selection
}
