package explore

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// grade says how surely a schedule shows something.
type grade uint8

const (
	absent grade = iota
	possible
	certain
)

// question is something to look for in each side's views.
type question struct {
	name string
	// ask also returns the views that show it.
	ask func(sides [][]view) (grade, [][]view)
	// tell says in a sentence what those views show.
	tell func(shown [][]view) string
}

func (g Goal) question() question {
	return question{
		name: string(g),
		tell: func(shown [][]view) string { return g.tell(shown[0]) },
		ask: func(sides [][]view) (grade, [][]view) {
			views := sides[0]
			i := slices.IndexFunc(views, func(v view) bool { return g.reached(v) != absent })
			switch {
			case i < 0:
				return absent, nil
			case slices.ContainsFunc(views, func(v view) bool { return g.reached(v) != certain || !g.alike(v, views[i]) }):
				return possible, [][]view{views[i : i+1]}
			}
			return certain, sides
		},
	}
}

func (g Goal) reached(v view) grade {
	switch {
	case g == HiddenAck:
		return v.hides()
	case g == LostAck && v.lost != 0,
		g == Unavailable && v.probed && !v.result.Acknowledged(),
		g == StuckReassignment && v.served && v.Reassigning() &&
			!slices.ContainsFunc(v.Adding, func(id scenario.NodeID) bool { return !slices.Contains(v.ISR, id) }):
		return certain
	}
	return absent
}

// alike reports whether one expectation can state how both views reach the goal.
func (g Goal) alike(a, b view) bool {
	return g == Unavailable || a.lost == b.lost && a.hidden == b.hidden && a.assignment() == b.assignment()
}

func (g Goal) tell(views []view) string {
	switch v := views[0]; g {
	case LostAck:
		return "the acknowledged " + writes(values(v.lost)) + " gone from the leader's log"
	case HiddenAck:
		return "the acknowledged " + writes(values(v.hidden|v.doubtful&v.acknowledged)) + " in the leader's log, but no consumer can read that far"
	case Unavailable:
		return "the partition takes no writes: the answer is " + words(expectation(views, scenario.Selection{}, false).Result, "or")
	case StuckReassignment:
		return "a reassignment does not finish, though there is a leader and no added replica is behind"
	default:
		return "the goal " + string(g) + " is reached"
	}
}

func writes(values []string) string {
	if len(values) == 1 {
		return "write " + values[0] + " is"
	}
	return "writes " + words(values, "and") + " are"
}

// aspect is one thing on which two versions are compared.
type aspect struct {
	name string
	same func(a, b view) bool
	say  func(view) string
}

// aspects has the gravest first. The ELR itself is not one: it matters only through what it changes.
var aspects = []aspect{
	{"loss", func(a, b view) bool { return (a.lost == 0) == (b.lost == 0) }, func(v view) string {
		if v.lost != 0 {
			return LostAck.tell([]view{v})
		}
		return "no acknowledged write is known to be lost"
	}},
	{"visibility", func(a, b view) bool {
		return !a.served || !b.served || a.hides() == possible || b.hides() == possible || a.hides() == b.hides()
	}, func(v view) string {
		if v.hidden != 0 {
			return HiddenAck.tell([]view{v})
		}
		return "every acknowledged write in the leader's log is readable"
	}},
	{"result", func(a, b view) bool { return a.result == b.result }, func(v view) string { return "the answer is " + string(v.result) }},
	{"leader", func(a, b view) bool { return a.Leader == b.Leader }, func(v view) string { return "the leader is " + scenario.NodeName(v.Leader) }},
	{"assignment", func(a, b view) bool {
		return slices.Equal(a.Replicas, b.Replicas) && a.Reassigning() == b.Reassigning()
	}, view.assignment},
	{"isr", func(a, b view) bool { return slices.Equal(a.ISR, b.ISR) }, func(v view) string { return "the ISR is " + trace.List(v.ISR) }},
}

func (sp *space) differences() []question {
	var questions []question
	for _, a := range aspects {
		if a.name == "assignment" && !sp.has(Reassign) {
			continue
		}
		questions = append(questions, question{name: a.name, ask: a.differs, tell: func(shown [][]view) string {
			return fmt.Sprintf("on %s %s; on %s %s", lineOf(sp.profiles[0]), a.sayAll(shown[0]), lineOf(sp.profiles[1]), a.sayAll(shown[1]))
		}})
	}
	return questions
}

// differs is certain if each side has one outcome and they are not the same, and possible if one side has an outcome that the other lacks.
func (a aspect) differs(sides [][]view) (grade, [][]view) {
	for side, views := range sides {
		others := sides[1-side]
		for i, v := range views {
			if slices.ContainsFunc(others, func(other view) bool { return a.same(v, other) }) {
				continue
			}
			if a.single(views) && a.single(others) {
				return certain, sides
			}
			shown := slices.Clone(sides)
			shown[side] = views[i : i+1]
			return possible, shown
		}
	}
	return absent, nil
}

func (a aspect) single(views []view) bool {
	return !slices.ContainsFunc(views[1:], func(v view) bool { return a.say(v) != a.say(views[0]) || v.served != views[0].served })
}

func (a aspect) sayAll(views []view) string {
	var said []string
	for _, v := range views {
		if !slices.Contains(said, a.say(v)) {
			said = append(said, a.say(v))
		}
	}
	return words(said, "or")
}

func lineOf(p scenario.Profile) string { return fmt.Sprintf("%d.%d", p.Kafka.Major, p.Kafka.Minor) }
