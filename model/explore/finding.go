package explore

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
)

// follow returns the position after each move of a schedule, as far as it stays within the model.
func (sp *space) follow(way schedule[move]) []position {
	var trail []position
	p := sp.start(way.layout, true)
	for i, m := range way.moves {
		if p = sp.play(p, m); way.outcomes != nil {
			p = p.only(way.outcomes[i])
		} else if p.gap != "" {
			break
		}
		trail = append(trail, p)
	}
	return trail
}

// certainly reports whether a schedule answers a question whatever Kafka chooses.
func (sp *space) certainly(way schedule[move], q question) bool {
	way.outcomes = nil
	trail := sp.follow(way)
	if len(trail) < len(way.moves) {
		return false
	}
	shown, _ := q.ask(trail[len(trail)-1].views())
	return shown == certain
}

// conclude writes up each answer, and a schedule that answers several questions once.
func (sp *space) conclude(result Result, questions []question, answers []answer[move]) *Result {
	result.Faults, result.Findings = sp.Faults, []Finding{}
	var told []string
	for i, a := range answers {
		identity := fmt.Sprint(a.schedule, a.grade)
		if a.grade == absent || slices.Contains(told, identity) {
			continue
		}
		told, result.Findings = append(told, identity), append(result.Findings, sp.finding(questions[i], a))
	}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(len(a.Scenario.Steps), len(b.Scenario.Steps)) })
	return &result
}

func (sp *space) finding(q question, a answer[move]) Finding {
	layout, trail := sp.layouts[a.layout], sp.follow(a.schedule)
	_, shown := q.ask(trail[len(trail)-1].views())
	f := Finding{Summary: capital(q.tell(shown)) + ".", Certain: a.grade == certain}
	if a.possibleIn < len(a.moves) {
		f.PossibleIn = a.possibleIn
	}
	if f.PowerCuts = trail[len(trail)-1].powerCuts; f.PowerCuts > 0 && sp.mostCuts < maxDepth {
		f.Summary += fmt.Sprintf(" That takes %s, and no schedule of up to %d steps does it with fewer.", text.Count(f.PowerCuts, "power cut"), sp.Depth)
	}
	s := *layout.Scenario
	s.Name, s.Title, s.Description = "found-"+q.name, capital(q.tell(shown)), sp.describe(f, layout)
	selection := scenario.Selection{Topic: s.Topics[0].Name, Partitions: []int32{0}}
	for i, m := range a.moves {
		step := m.step()
		if write, ok := step.Action.(scenario.Produce); ok {
			write.Values = []string{value(i + 1)}
			step.Action = write
		}
		switch step.Note = sp.note(trail[i], m); {
		case i == len(a.moves)-1:
			step.Expect = sp.expectations(shown, func(views []view) scenario.Expectation { return finalExpectation(q, views, selection) })
		case f.Certain && !m.hurried:
			step.Expect = sp.expectations(trail[i].views(), func(views []view) scenario.Expectation { return expectation(views, selection, false) })
		}
		if _, fails := m.action.(scenario.FailDisk); fails && trail[i].sides[0][0].Exited() != nil {
			step.Expect = append(step.Expect, scenario.Expectation{Selection: selection, Exited: scenario.Nodes(trail[i].sides[0][0].Exited()...)})
		}
		s.Steps = append(s.Steps, step)
	}
	if last := len(s.Steps) - 1; last >= 0 {
		s.Steps[last].Expect = append(s.Steps[last].Expect, sp.violations(&s, shown)...)
	}
	f.Scenario = &s
	return f
}

// violations expects a loss that nothing permits, since a run fails on one that is not expected.
func (sp *space) violations(s *scenario.Scenario, shown [][]view) []scenario.Expectation {
	var expected []scenario.Expectation
	for side, profile := range sp.profiles {
		player := simulate.Player{Flipped: sp.flipped, Audit: true}
		worlds, err := player.Start(s, profile)
		for i := 0; i < len(s.Steps) && err == nil; i++ {
			worlds, err = player.Play(worlds, i+1, s.Steps[i])
		}
		if !slices.ContainsFunc(worlds, func(w simulate.World) bool {
			return viewOf(w, false).lost == shown[side][0].lost &&
				slices.ContainsFunc(w.Losses(partitionOf(w).ID), func(loss simulate.Loss) bool { return !loss.Permitted })
		}) {
			continue
		}
		e := scenario.Expectation{Violates: []scenario.Guarantee{scenario.NoLoss}}
		if len(sp.profiles) > 1 {
			e.When = only(profile)
		}
		expected = append(expected, e)
	}
	return expected
}

// only holds on a profile's line of releases.
func only(profile scenario.Profile) scenario.Condition {
	return scenario.Condition{Kafka: []scenario.Constraint{{Operator: "=", Version: profile.Kafka.Line(), WholeLine: true}}}
}

// finalExpectation states what was found, so that a run passes only if Kafka shows it.
func finalExpectation(q question, views []view, selection scenario.Selection) scenario.Expectation {
	e, v := expectation(views, selection, true), views[0]
	if q.name == string(HiddenAck) && v.hides() == possible {
		// The lowest checkpoint is the one that is sure to hide the write.
		e.HW = scenario.Exactly(v.hw.Min)
	}
	if q.name == "assignment" && !slices.ContainsFunc(views, func(other view) bool { return other.assignment() != v.assignment() }) {
		expectAssignment(&e, v)
	}
	return e
}

// expectations has one for each side, unless they are the same.
func (sp *space) expectations(sides [][]view, expect func([]view) scenario.Expectation) []scenario.Expectation {
	older := expect(sides[0])
	if len(sides) == 1 {
		return []scenario.Expectation{older}
	}
	newer := expect(sides[1])
	if reflect.DeepEqual(older, newer) {
		return []scenario.Expectation{older}
	}
	older.When, newer.When = only(sp.profiles[0]), only(sp.profiles[1])
	return []scenario.Expectation{older, newer}
}

// note explains a step by the rules that applied in it, in the first of Kafka's choices.
func (sp *space) note(p position, m move) string {
	write, _ := m.action.(scenario.Produce)
	sentences := func(w simulate.World) string {
		var said []string
		for _, note := range w.Notes {
			// A stale leader is noted at every step, and matters only where it is written to.
			if note.Rule != kafka.StaleView.String() || write.Via != nil {
				said = append(said, note.Sentence)
			}
		}
		return strings.Join(said, " ")
	}
	older, newer := sentences(p.sides[0][0]), sentences(p.sides[len(p.sides)-1][0])
	if older == newer {
		return older
	}
	const nothing = "Nothing changes."
	return fmt.Sprintf("On %s: %s On %s: %s", lineOf(sp.profiles[0]), cmp.Or(older, nothing), lineOf(sp.profiles[1]), cmp.Or(newer, nothing))
}

func (sp *space) describe(f Finding, l layout) string {
	var profiles []string
	for _, p := range sp.profiles {
		profiles = append(profiles, fmt.Sprintf("Kafka %s with ELR %s", p.Kafka, [...]string{"off", "on"}[bit(p.ELR)]))
	}
	lines := []string{fmt.Sprintf("A search of the model found this schedule for %s.", words(profiles, "and"))}
	if f.Certain {
		lines = append(lines, "It ends this way in every outcome that the model allows, and the run passes when Kafka follows it.")
	} else {
		lines = append(lines, "This ending is only possible: Kafka is free to go another way, and the last expectation then fails.")
	}
	if l.origin != "" {
		lines = append(lines, l.origin)
	}
	if sp.Flip != "" {
		lines = append(lines, fmt.Sprintf("The model's rule %s was turned round, so this is no statement about Kafka.", sp.Flip))
	}
	return strings.Join(lines, " ")
}

func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }
