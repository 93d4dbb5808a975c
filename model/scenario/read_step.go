package scenario

import (
	"cmp"
	"slices"
)

func (r *reader) steps(items []*node, before int) []Step {
	if room := max(maxSteps-before, 0); len(items) > room {
		items[room].fail("this makes more than %d steps, which is the limit: split the scenario", maxSteps)
	}
	if len(items) == 0 {
		return nil
	}
	return each(items, r.step)
}

// stepReader reads one step.
type stepReader struct {
	*reader
	step fields
	// beside is what the `topic` and `partition` beside the verb select.
	beside Selection
}

var verbNames = each(verbKeys, func(k key) string { return k.name })

// Verbs returns every verb of the file format, in the order of the manual.
func Verbs() []string { return slices.Clone(verbNames) }

func (r *reader) step(n *node) Step {
	if n.kind != mapNode {
		n.fail("a step must be a map, such as `kill: 3`, not %s", n.describe())
	}
	for _, e := range n.entries {
		if name := e.key.keyword(); !stepForm.has(name) && expectForm.has(name) {
			e.key.fail("%s is not a key of a step: indent it under expect, or under the verb", e.key.describe())
		}
	}
	f := n.fields(stepForm)
	s := stepReader{reader: r, step: f, beside: r.beside(f)}
	step := Step{
		Position: n.Position,
		ID:       optional(f.get("id"), r.stepID, ""),
		Note:     f.text("note"),
		NoSettle: !optional(f.get("settle"), (*node).flag, true),
	}
	for i, name := range f.names {
		if !slices.Contains(verbNames, name) {
			continue
		}
		if step.Action != nil {
			f.entries[i].key.fail("a step has one verb, and this has %s already: start a new step with `- %s:`", step.Action.Verb(), name)
		}
		step.Action = s.action(name, f.entries[i].value)
	}
	if as := f.get("as"); as != nil {
		step.As = as.alias(step.Action)
	}
	if wait, ok := step.Action.(Wait); ok && wait.Settled && step.NoSettle {
		f.get("settle").fail("`wait: settled` cannot have `settle: false`: remove one")
	}
	if grace := f.first("grace"); grace != nil {
		if f.get(string(Stop)) == nil {
			grace.fail("grace is how long a stop waits before it kills, and this step is no stop: remove it")
		}
		step.Grace = f.get("grace").timeout()
	}
	r.begin(step)
	if expect := f.get("expect"); expect != nil {
		for _, item := range expect.oneOrMore() {
			step.Expect = append(step.Expect, r.expectation(item, step, inherited(step.Action, s.beside)))
		}
	}
	r.end(step)
	return step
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

func (n *node) alias(action Action) string {
	if word := n.keyword(); n.isNumber() || slices.Contains(reservedWords, word) || controllerName.MatchString(word) {
		n.fail("%s already has a meaning as a target: choose another name", n.describe())
	}
	if targets := targetsOf(action); len(targets) == 0 || len(targets) == 1 && targets[0].Kind == TargetClients {
		n.fail("`as` keeps the nodes of a step's target, and this step has none: remove it")
	}
	return n.name()
}

// inherited returns the partitions that a step's expectations cover unless they say otherwise.
func inherited(action Action, beside Selection) Selection {
	switch a := action.(type) {
	case Produce:
		return a.Selection
	case Reassign:
		return a.Selection
	case Elect:
		return a.Selection
	case Load:
		return a.Selection
	case CreateTopic:
		return Selection{Topic: a.Name}
	case Alter:
		if a.Topic != "" && a.Topic != beside.Topic {
			return Selection{Topic: a.Topic}
		}
	}
	return beside
}

func (r *reader) beside(f fields) Selection {
	topic, partition := f.get("topic"), f.get("partition")
	switch {
	case topic == nil && partition == nil:
		return Selection{}
	case f.first("produce", "reassign", "elect", "load") != nil:
		// These verbs may hold the other half themselves; see selection.
		return Selection{}
	case f.get("create_topic") != nil:
		f.first("topic", "partition").fail("create_topic names its own topic: remove this key")
	}
	selection := Selection{Topic: r.topicOr(topic, f.Position)}
	if partition != nil {
		selection.Partitions = r.partitionList(partition, selection.Topic)
	} else if f.get("alter") == nil {
		selection.Partitions = []int32{0}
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

func (s stepReader) action(verb string, n *node) Action {
	switch verb {
	case "produce":
		return s.produce(n.fields(produceForm))
	case "cut":
		return Cut{s.link(n.fields(cutForm))}
	case "slow":
		return s.slow(n.fields(slowForm))
	case "heal":
		if n.keyword() == "all" {
			return Heal{All: true}
		}
		f := n.fields(healForm)
		readDelay(f)
		return Heal{Link: s.link(f)}
	case "isolate":
		return Isolate{s.targets(n, s.beside)}
	case "drop_acks":
		return DropAcks{s.brokerTargets(n, s.beside)}
	case "alter":
		return s.alter(n.fields(alterForm))
	case "create_topic":
		return s.createTopic(n.fields(createTopicForm))
	case "reassign":
		return s.reassign(n.fields(reassignForm))
	case "elect":
		return s.elect(n)
	case "add_broker":
		return s.addBroker(n)
	case "roll":
		return s.roll(n)
	case "load":
		return s.load(n.fields(loadForm))
	case "wait":
		if n.keyword() == "settled" {
			return Wait{Settled: true}
		}
		return Wait{For: n.duration()}
	case "external":
		return External{n.scalar()}
	}
	read := s.targets
	if Signal(verb) == Wipe {
		read = s.brokerTargets
	}
	action := SignalNodes{Signal(verb), read(n, s.beside)}
	s.checkSignal(action.Signal, action.Nodes)
	return action
}
