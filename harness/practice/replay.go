package practice

import (
	"fmt"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Replay returns a scenario file that repeats a practice run with no outsider. What other tools changed in the metadata
// becomes verbs, and what Kafka chose freely is pinned, since later steps may rely on it. Their records are left out.
func Replay(run *verdict.Run) []byte {
	s := *run.Source
	s.Topics, s.Steps = slices.Clone(s.Topics), nil
	r := replayer{facts: trace.NewCluster(run.Trace.Setup), created: map[string]bool{}}
	apps := scenario.ActionsOf[scenario.App](run.Source.Steps)
	for number, recorded := range run.Trace.Steps {
		if !recorded.Done {
			break
		}
		if number > 0 {
			r.step(withoutOutsiders(run.Source.Steps[number-1], apps), recorded.Events)
			continue
		}
		for i, topic := range s.Topics {
			s.Topics[i], r.created[topic.Name] = placed(topic, recorded.Events), true
		}
		for _, e := range recorded.Events {
			r.facts.Apply(e)
		}
	}
	s.Steps = r.steps
	text := scenario.Marshal(&s)
	// Outsiders can do what the format refuses, such as a topic of more partitions than its limit.
	if _, err := scenario.Parse(s.File, text); err != nil {
		return []byte(run.Trace.Scenario)
	}
	return text
}

// withoutOutsiders leaves out what a step expects of outside clients, since a replay has none to measure.
func withoutOutsiders(step scenario.Step, apps []scenario.App) scenario.Step {
	step.Expect = slices.DeleteFunc(slices.Clone(step.Expect), func(e scenario.Expectation) bool {
		return e.Client != nil && !slices.ContainsFunc(apps, func(app scenario.App) bool { return app.Name == e.Client.Name })
	})
	return step
}

type replayer struct {
	facts   *trace.Cluster
	created map[string]bool
	steps   []scenario.Step
}

func (r *replayer) step(step scenario.Step, events []trace.Event) {
	external := step.Is(scenario.Outside)
	switch last := len(r.steps) - 1; {
	case !external:
		r.steps = append(r.steps, r.pinned(step, events))
	case len(events) > 0 && last >= 0 && !r.steps[last].Settles():
		// Kafka's timers had their time while nobody did anything.
		r.add(scenario.Wait{Settled: true})
	}
	// Without a broker coming or going, only a request changes a leader.
	elections := external && !slices.ContainsFunc(events, func(e trace.Event) bool { return e.Broker != nil })
	born := map[string]bool{}
	for i, e := range events {
		switch {
		case e.Deleted != "":
			r.mark("topic %s was deleted", e.Deleted)
			delete(born, e.Deleted)
		case e.Config != nil:
			r.config(step.Action, *e.Config)
		case e.Feature != nil && !is[scenario.Alter](step.Action):
			r.add(scenario.Alter{Features: map[string]int16{e.Feature.Name: e.Feature.Level}})
		case e.Partition == nil:
		case r.facts.Partitions[e.Partition.Partition].Replicas != nil:
			r.change(step.Action, *e.Partition, elections)
		case !born[e.Partition.Topic]:
			born[e.Partition.Topic] = true
			r.birth(step.Action, *e.Partition, events[i:])
		}
		r.facts.Apply(e)
	}
}

func is[T scenario.Action](action scenario.Action) bool {
	_, ok := action.(T)
	return ok
}

func (r *replayer) add(action scenario.Action) {
	r.steps = append(r.steps, scenario.Step{Action: action})
}

// mark stands for a change that no verb can make.
func (r *replayer) mark(format string, args ...any) {
	r.add(scenario.External{Description: fmt.Sprintf(format, args...)})
}

// pinned returns a step of the user's own, with the choices that Kafka made in it.
func (r *replayer) pinned(step scenario.Step, events []trace.Event) scenario.Step {
	var replies []trace.Reply
	for _, e := range events {
		if e.Reply != nil {
			replies = append(replies, *e.Reply)
		}
	}
	results := trace.Results(replies)
	refused := slices.ContainsFunc(results, func(result scenario.Result) bool { return result != scenario.ResultOK })
	if a, ok := step.Action.(scenario.CreateTopic); ok && !refused {
		step.Action, r.created[a.Name] = scenario.CreateTopic{Topic: placed(a.Topic, events)}, true
	}
	if a, ok := step.Action.(scenario.SignalNodes); ok {
		a.Nodes = slices.Clone(a.Nodes)
		for i, target := range a.Nodes {
			if target.Kind == scenario.TargetActiveController && step.As == "" {
				a.Nodes[i] = scenario.Target{Node: r.facts.Controller}
			}
		}
		step.Action = a
	}
	// A request that Kafka refused would end the replay there.
	if refused && !step.Is(scenario.Writes) && !slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return e.Result != nil }) {
		step.Expect = append(slices.Clip(step.Expect), scenario.Expectation{Result: results})
	}
	return step
}

// placed returns a topic with the replicas that its partitions were born with.
func placed(topic scenario.Topic, events []trace.Event) scenario.Topic {
	born := map[int32][]scenario.NodeID{}
	for _, e := range events {
		if e.Deleted == topic.Name {
			break
		}
		if p := e.Partition; p != nil && p.Topic == topic.Name && born[p.Index] == nil {
			born[p.Index] = p.Replicas
		}
	}
	if len(born) > 0 {
		topic.Assignment, topic.Partitions, topic.ReplicationFactor = nil, int32(len(born)), len(born[0])
		for index := range topic.Partitions {
			topic.Assignment = append(topic.Assignment, born[index])
		}
	}
	return topic
}

// birth takes the first partition that a topic gains in a step.
func (r *replayer) birth(action scenario.Action, first trace.PartitionChange, events []trace.Event) {
	switch own, _ := action.(scenario.CreateTopic); {
	case own.Name == first.Topic:
	case first.Index > 0:
		r.mark("topic %s got more partitions", first.Topic)
	case r.created[first.Topic]:
		r.mark("topic %s was created again", first.Topic)
	default:
		// Kafka writes a new topic's settings before its partitions.
		config := maps.Clone(r.facts.Topics[first.Topic])
		r.created[first.Topic] = true
		r.add(scenario.CreateTopic{Topic: placed(scenario.Topic{Name: first.Topic, Config: config}, events)})
	}
}

func (r *replayer) config(action scenario.Action, change trace.ConfigChange) {
	move, _ := action.(scenario.Reassign)
	unborn := change.Topic != "" && r.facts.Partitions[scenario.Partition{Topic: change.Topic}].Replicas == nil
	if unborn || is[scenario.Alter](action) || move.Throttle > 0 {
		return
	}
	alter := scenario.Alter{Topic: change.Topic, Cluster: change.Topic == "" && change.Broker == nil}
	if change.Broker != nil {
		alter.Brokers = scenario.Nodes(*change.Broker)
	}
	if change.Value == nil {
		alter.Unset = []string{change.Name}
	} else {
		alter.Config = scenario.Config{change.Name: *change.Value}
	}
	r.add(alter)
}

func (r *replayer) change(action scenario.Action, now trace.PartitionChange, elections bool) {
	before := r.facts.Partitions[now.Partition]
	selection := scenario.Selection{Topic: now.Topic, Partitions: []int32{now.Index}}
	switch {
	case is[scenario.Reassign](action):
	case !slices.Equal(goal(before), goal(now.PartitionState)):
		r.add(scenario.Reassign{Selection: selection, Replicas: goal(now.PartitionState)})
	case elections && now.Leader != before.Leader && now.Leader != scenario.NoLeader && slices.Equal(before.Replicas, now.Replicas):
		r.add(scenario.Elect{Selection: selection, Unclean: before.Leader == scenario.NoLeader})
	}
}

// goal returns the replicas that a partition has once any move is done.
func goal(p trace.PartitionState) []scenario.NodeID {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id scenario.NodeID) bool { return slices.Contains(p.Removing, id) })
}
