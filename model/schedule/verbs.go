package schedule

import (
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// traits is what making and shrinking a schedule must know of an action.
type traits struct {
	// cost estimates the time that it takes, apart from Kafka's timers.
	cost func(scenario.Timers) time.Duration
	// topic and nodes must exist, besides the step's targets, and fits must hold in every allowed state.
	topic string
	nodes []nodeID
	fits  func(position, simulate.World) bool
	// advance adds to the next position what the model does not follow.
	advance func(next *position)
	// refusals are the answers besides ok that a step allows, within a selection.
	refusals []scenario.Result
	within   scenario.Selection
	// startsTimer is set for a fault that the next step may follow before Kafka has noticed it.
	startsTimer bool
	// neverIdle is set for an action that is worth a step although the state after it may be the same.
	neverIdle bool
}

// verbs has an entry for every verb. A step whose verb has none is never admitted.
var verbs = map[string]func(scenario.Action) traits{
	"produce": of(func(a scenario.Produce) traits {
		return traits{cost: twoFetches, topic: a.Topic, fits: hasStarted(a.Producer)}
	}),

	"kill": of(signalTraits), "stop": of(signalTraits), "start": of(signalTraits),
	"pause": of(signalTraits), "resume": of(signalTraits), "wipe": of(signalTraits),
	"add_broker": always(traits{cost: takes(bootTime)}),
	"roll":       of(rollTraits),

	"cut":       always(traits{cost: twoFetches, startsTimer: true}),
	"isolate":   always(traits{cost: twoFetches, startsTimer: true}),
	"slow":      always(traits{cost: twoFetches}),
	"drop_acks": always(traits{cost: twoFetches}),
	"heal":      always(traits{cost: twoFetches}),

	"alter": of(alterTraits), "create_topic": of(createTraits), "reassign": of(reassignTraits), "elect": of(electTraits),

	"load":     loadTraits,
	"wait":     of(func(a scenario.Wait) traits { return traits{cost: a.For.In, neverIdle: true} }),
	"external": always(traits{cost: twoFetches}),

	// A random schedule runs nobody's commands.
	"app": always(neverAdmitted), "feed": always(neverAdmitted), "drain": always(neverAdmitted), "await_work": always(neverAdmitted),

	"producer": always(traits{cost: twoFetches, fits: isTied, refusals: coordinatorRefusals, neverIdle: true}),
	"commit":   of(endTraits), "abort": of(endTraits), "consume": of(consumeTraits),
	"power_off": always(traits{cost: oneHeartbeat, startsTimer: true}),
	"replace":   always(traits{cost: oneHeartbeat}),
	"fail_disk": of(failDiskTraits), "delete_records": of(deleteRecordsTraits), "add_partitions": of(addPartitionsTraits), "delete_topic": of(deleteTopicTraits),
	"unregister": always(traits{cost: oneHeartbeat, refusals: []scenario.Result{"BROKER_ID_NOT_REGISTERED"}}),
	"finalize":   always(finalizeTraits), "add_controller": always(voteTraits), "remove_controller": always(voteTraits),
	"damage": of(func(a scenario.Damage) traits {
		return traits{cost: takes(0), topic: a.Partition.Topic, neverIdle: true}
	}),
	"move_disk": of(func(a scenario.MoveDisk) traits {
		return traits{cost: takes(cheap), topic: a.Partition.Topic, neverIdle: true}
	}),
	"quota": always(traits{cost: oneHeartbeat, neverIdle: true}),
	"stall": of(func(a scenario.Stall) traits { return memberTraits(a.Member) }),
	"leave": of(func(a scenario.Leave) traits { return memberTraits(a.Member) }),
	"drop":  of(dropTraits), "hold": always(trapTraits), "release": always(releaseTraits),
}

var neverAdmitted = traits{cost: twoFetches, fits: func(position, simulate.World) bool { return false }}

func of[A scenario.Action](describe func(A) traits) func(scenario.Action) traits {
	return func(action scenario.Action) traits { return describe(action.(A)) }
}

func always(t traits) func(scenario.Action) traits { return func(scenario.Action) traits { return t } }

func traitsOf(action scenario.Action) traits {
	if action == nil {
		return traits{cost: twoFetches}
	}
	if describe, ok := verbs[action.Verb()]; ok {
		return describe(action)
	}
	return neverAdmitted
}

func signalTraits(a scenario.SignalNodes) traits {
	t := traits{cost: oneHeartbeat, startsTimer: true, fits: func(_ position, w simulate.World) bool {
		return !slices.ContainsFunc(nodesByID(a.Nodes), func(id nodeID) bool { return w.Node(id).Check(a.Signal) != nil })
	}}
	switch a.Signal {
	case scenario.Start:
		t.cost = takes(bootTime + time.Duration(len(a.Nodes)-1)*bootTime/3)
	case scenario.Stop:
		t.cost = takes(bootTime / 2)
	case scenario.Kill, scenario.Pause, scenario.Resume, scenario.Wipe, scenario.Evict:
	}
	return t
}

func rollTraits(a scenario.Roll) traits {
	t := traits{cost: takes(bootTime * 3 / 2), neverIdle: true}
	if a.Careful {
		t.refusals = []scenario.Result{scenario.ResultUnsafe}
		t.fits = func(_ position, w simulate.World) bool { return w.Node(a.Nodes[0].Node).Healthy() }
	}
	return t
}

func alterTraits(a scenario.Alter) traits {
	t := traits{cost: oneHeartbeat, topic: a.Topic}
	if a.Cluster || a.Brokers != nil {
		t.refusals = []scenario.Result{"INVALID_CONFIG", "INVALID_REQUEST", scenario.ResultNoReply}
	}
	return t
}

func createTraits(a scenario.CreateTopic) traits {
	// The new track cannot know which brokers still have a deleted topic of that name, so none may be out of touch.
	informed := func(_ position, w simulate.World) bool {
		return a.Name != deletedTopic || brokers(w, func(n *kafka.Node) bool { return n.Process != verdict.Down && !n.Healthy() }) == nil
	}
	return traits{cost: oneHeartbeat, nodes: slices.Concat(a.Assignment...), fits: informed, advance: func(next *position) {
		for index := range a.Partitions {
			next.tracks = append(next.tracks, next.tracks[0].following(scenario.Partition{Topic: a.Name, Index: index}))
		}
	}}
}

func reassignTraits(a scenario.Reassign) traits {
	t := traits{cost: oneHeartbeat, topic: a.Topic, nodes: a.Replicas, within: a.Selection, fits: func(_ position, w simulate.World) bool {
		return a.ReplicationFactor <= len(brokers(w, func(n *kafka.Node) bool { return !n.Retired() }))
	}}
	if a.Cancel {
		t.refusals = []scenario.Result{"NO_REASSIGNMENT_IN_PROGRESS", "INVALID_REPLICA_ASSIGNMENT"}
	}
	return t
}

func electTraits(a scenario.Elect) traits {
	unavailable := scenario.Result("PREFERRED_LEADER_NOT_AVAILABLE")
	if a.Unclean {
		unavailable = "ELIGIBLE_LEADERS_NOT_AVAILABLE"
	}
	return traits{cost: oneHeartbeat, topic: a.Topic, within: a.Selection, refusals: []scenario.Result{"ELECTION_NOT_NEEDED", unavailable}}
}

func loadTraits(action scenario.Action) traits {
	if stop, stops := action.(scenario.StopLoad); stops {
		return traits{
			cost: oneHeartbeat,
			fits: func(p position, _ simulate.World) bool { return slices.Contains(p.loads, stop.Name) },
			advance: func(next *position) {
				next.loads = slices.DeleteFunc(slices.Clone(next.loads), func(name string) bool { return name == stop.Name })
			},
		}
	}
	load := action.(scenario.Load)
	t := traits{cost: oneHeartbeat, topic: load.Topic, neverIdle: true, fits: func(_ position, w simulate.World) bool { return takesLoad(w, load) }}
	if load.Count == 0 {
		t.advance = func(next *position) { next.loads = append(slices.Clip(next.loads), load.Name) }
	}
	return t
}

func nodesByID(targets scenario.Targets) []nodeID {
	var ids []nodeID
	for _, target := range targets {
		if target.Kind == scenario.TargetNode {
			ids = append(ids, target.Node)
		}
	}
	return ids
}
