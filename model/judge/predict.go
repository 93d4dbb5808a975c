package judge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/model/internal/expect"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Predict plays a scenario on the model alone. An expectation holds only if it does in every state that Kafka may choose.
// Of the setup it reads Kafka and ELRFlag. A step that is impossible in every state is a *scenario.Error.
func Predict(s *scenario.Scenario, setup trace.Setup, opts ...Option) (*verdict.Run, error) {
	o := gather(opts)
	if o.err != nil {
		return nil, o.err
	}
	start, skip := s.Plan(setup.Kafka, setup.ELRFlag)
	setup.Nodes, setup.Settings = trace.NodesOf(s.Cluster, start.Kafka), s.StaticConfig()
	p := &prediction{scoreboard: scoreboard{scenario: s, flipped: o.flipped}, classes: classesOf(s, simulate.Player{Version: setup.Kafka, Explain: true, Flipped: o.flipped})}
	for number := 0; skip == "" && number <= len(s.Steps) && p.brokenAt() == 0; number++ {
		if err := p.step(number, start); err != nil {
			return nil, err
		}
	}
	run := p.run(setup, "predict", s.File)
	run.Simulated, run.Complete = true, p.unknown == ""
	failure := p.conclude(run, skip == "" && p.unknown == "")
	switch unchecked := p.firstUnchecked(); {
	case skip != "":
		run.Outcome, run.Summary = verdict.Skipped, "Skipped: "+skip+"."
	case failure != "":
		run.Outcome, run.Summary = verdict.Failed, failure
	case p.unknown != "":
		run.Outcome, run.Summary = verdict.NotModelled, fmt.Sprintf("The prediction ends at %s: %s.", p.place(p.unknownAt, scenario.Partition{}), p.unknown)
	case unchecked != "":
		run.Outcome, run.Summary = verdict.NotModelled, fmt.Sprintf("Only a real run can check %s.", unchecked)
	default:
		run.Outcome, run.Summary = verdict.Passed, p.held(run)+" in every state that the model allows."
	}
	return run, nil
}

type prediction struct {
	scoreboard
	classes []*class
	// unknown is why the model has no word from the step unknownAt on.
	unknown   string
	unknownAt int
}

// class is partitions that no step can tell apart. Its worlds follow the first, and those that targets depend on.
type class struct {
	members []scenario.Partition
	player  simulate.Player
	worlds  []simulate.World
}

func classesOf(s *scenario.Scenario, player simulate.Player) []*class {
	var anchors []scenario.Partition
	named := map[scenario.Partition]bool{}
	name := func(selection scenario.Selection) {
		for _, topic := range s.AllTopics() {
			for _, index := range selection.Partitions {
				if id := (scenario.Partition{Topic: topic.Name, Index: index}); selection.Covers(id) {
					named[id] = true
				}
			}
		}
	}
	resized := map[string]bool{}
	for _, step := range s.Steps {
		for _, target := range step.Targets() {
			if target.Kind == scenario.TargetLeader || target.Kind == scenario.TargetFollower {
				anchors, named[target.Partition] = append(anchors, target.Partition), true
			}
		}
		switch a := step.Action.(type) {
		case scenario.Produce:
			name(a.Selection)
		case scenario.Elect:
			name(a.Selection)
		case scenario.Load:
			name(a.Selection)
		case scenario.Reassign:
			name(a.Selection)
			resized[a.Topic] = resized[a.Topic] || a.ReplicationFactor > 0
		}
		for _, e := range step.Expect {
			name(e.Selection)
			player.History = player.History || e.Seen != nil
			player.FencedHistory = player.FencedHistory || e.Seen != nil && e.Fenced != nil
		}
	}
	var classes []*class
	byKey := map[string]*class{}
	for _, topic := range s.AllTopics() {
		for index := range topic.Partitions {
			id, key := scenario.Partition{Topic: topic.Name, Index: index}, topic.Name+" "
			if named[id] || resized[topic.Name] {
				key += fmt.Sprint(index)
			} else if topic.Assignment != nil {
				key += fmt.Sprint(topic.Assignment[index])
			}
			if byKey[key] == nil {
				byKey[key] = &class{player: player}
				byKey[key].player.Follows = func(p scenario.Partition) bool { return p == id || slices.Contains(anchors, p) }
				classes = append(classes, byKey[key])
			}
			byKey[key].members = append(byKey[key].members, id)
		}
	}
	if classes == nil {
		classes = []*class{{player: player}}
	}
	return classes
}

func (p *prediction) step(number int, start scenario.Profile) error {
	step, checks := p.heading(number), expect.NewChecks(p.scenario, number)
	for _, c := range p.classes {
		if p.unknown != "" {
			break
		}
		var err error
		if number == 0 {
			c.worlds, err = c.player.Start(p.scenario, start)
		} else {
			c.worlds, err = c.player.Play(c.worlds, number, p.scenario.Steps[number-1])
		}
		if err := p.examine(number, c, err); err != nil {
			return err
		}
	}
	if p.unknown == "" {
		step.Agreement, step.Predicted = verdict.Predicted, p.picture()
		for _, c := range p.classes {
			if err := p.examine(number, c, p.check(number, c, checks)); err != nil {
				return err
			}
		}
	}
	if p.unknown != "" {
		step.Agreement, step.Reason, checks = verdict.Unmodelled, p.unknown, expect.NewChecks(p.scenario, number)
	} else {
		step.Transitions = p.transitions()
	}
	p.add(step, checks)
	return nil
}

// examine notes whether a class has left the model, and turns an impossible step into bad input.
func (p *prediction) examine(number int, c *class, err error) error {
	if errors.As(err, new(simulate.ImpossibleError)) {
		position := scenario.Position{File: p.scenario.File}
		if number > 0 {
			position = p.scenario.Steps[number-1].Position
		}
		return &scenario.Error{Position: position, Message: err.Error() + "; change this step or those before it"}
	}
	if err != nil {
		p.unknown, p.unknownAt = err.Error(), number
	}
	for _, w := range c.worlds {
		if w.Unmodelled != "" && p.unknown == "" {
			p.unknown, p.unknownAt = w.Unmodelled, number
		}
	}
	return nil
}

func (p *prediction) check(number int, c *class, checks *expect.Checks) (err error) {
	if number == 0 || p.unknown != "" {
		return nil
	}
	for _, w := range c.worlds {
		checks.Add(w.Facts(p.scenario, number))
	}
	if len(c.members) > 1 {
		checks.Generalise(c.members[0])
	}
	timers := c.worlds[0].Timers()
	if span := p.scenario.Steps[number-1].Hold(timers, c.worlds[0].Profile()); span > 0 {
		c.worlds, err = c.player.Hold(c.worlds, span, func(w simulate.World, elapsed time.Duration) {
			checks.Hold(w.Facts(p.scenario, number), func(d scenario.Duration) bool { return elapsed > d.In(timers) })
		})
	}
	return err
}

// picture shows each partition in the first of its allowed states.
func (p *prediction) picture() *verdict.Picture {
	first := p.classes[0].worlds[0]
	picture := &verdict.Picture{Nodes: first.NodePictures(), Faults: first.Faults}
	var replies []trace.Reply
	for _, c := range p.classes {
		states := map[string]bool{}
		for _, w := range c.worlds {
			replies = append(replies, w.Replies...)
			if len(c.members) > 0 && w.Partition(c.members[0]) != nil {
				partition := w.Partition(c.members[0])
				states[fmt.Sprint(partition.Placement, partition.Result)] = true
			}
		}
		if len(states) == 0 || c.worlds[0].Partition(c.members[0]) == nil {
			continue
		}
		shown := c.worlds[0].Picture(c.worlds[0].Partition(c.members[0]))
		if len(states) > 1 {
			shown.Choices = len(states)
		}
		for _, shown.Partition = range c.members {
			picture.Partitions = append(picture.Partitions, shown)
		}
	}
	slices.SortFunc(picture.Partitions, func(a, b verdict.PartitionPicture) int { return trace.ComparePartitions(a.Partition, b.Partition) })
	picture.Results = trace.Results(replies)
	return picture
}

func (p *prediction) transitions() []verdict.Transition {
	lists := [][]verdict.Transition{nil}
	for _, c := range p.classes {
		lists = append(lists, c.worlds[0].Notes)
	}
	return mergeNotes(lists, func(verdict.Transition) bool { return true })
}
