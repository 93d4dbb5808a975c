package schedule

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

var memberProposals = []proposal{
	{3, func(d *draft) scenario.Action {
		ids := d.someThatAre(verdict.Down)
		return onNodes(ids[:min(len(ids), 1)], func(broker scenario.Targets) scenario.Action { return scenario.Unregister{Broker: broker} })
	}},
	{25, (*draft).upgrade},
	{3, (*draft).finalize},
	{6, (*draft).vote},
	{3, (*draft).cutControllers},
}

// addMembers draws the quorum, and whether the cluster starts on an older version. It returns the version that it starts on.
func (d *draft) addMembers(s *scenario.Scenario) scenario.Version {
	start := d.model.Kafka
	older := slices.DeleteFunc(scenario.KnownVersions(), func(v scenario.Version) bool {
		// These two lines are the ones that long-lived clusters come from, and every further one is a download.
		return v.Line().Compare(start.Line()) >= 0 || v.Minor != 6 && v.Minor != 9
	})
	if len(older) > 0 && d.model.ELR != "on" && d.oneIn(5) {
		start = pick(d, older...)
		s.Cluster.Kafka = start
	}
	s.Cluster.Controllers = pick(d, scenario.OneController, scenario.OneController, scenario.OneController, scenario.OneController, scenario.ThreeControllers, scenario.Combined)
	if s.Cluster.Controllers != scenario.Combined && d.oneIn(8) {
		s.Cluster.ControllerConfig = pick(d, scenario.Config{uncleanSetting: "true"}, scenario.Config{trace.MinISRSetting: "2"})
	}
	s.Cluster.Dynamic = s.Cluster.Controllers == scenario.ThreeControllers && start.AtLeast(3, 9) && !d.oneIn(3)
	return start
}

// someNodes draws one node that passes a test, or none.
func (d *draft) someNodes(test func(*kafka.Node) bool) []nodeID {
	ids := d.shuffled(nodes(d.at.cluster(), test))
	return ids[:min(len(ids), 1)]
}

func (d *draft) upgrade() scenario.Action {
	old := d.someNodes(func(n *kafka.Node) bool { return n.Kafka != d.model.Kafka && n.Process == verdict.Up })
	return onNodes(old, func(nodes scenario.Targets) scenario.Action {
		return scenario.Roll{Nodes: nodes, How: scenario.Stop, ToCurrent: true, WaitForISR: true}
	})
}

func (d *draft) finalize() scenario.Action {
	if present := d.at.cluster().Features()[scenario.MetadataFeature]; d.oneIn(3) {
		return scenario.Finalize{Level: max(present-pick[int16](d, 1, 2), scenario.MetadataLevel("3.6-IV1"))}
	}
	return scenario.Finalize{}
}

func (d *draft) vote() scenario.Action {
	if !d.scenario.Cluster.Dynamic {
		return nil
	}
	voters := d.at.cluster().Voters()
	if removed := d.someNodes(func(n *kafka.Node) bool { return n.Controller && !slices.Contains(voters, n.ID) }); len(removed) > 0 && d.oneIn(2) {
		return scenario.AddController{Controller: scenario.Nodes(removed...)}
	}
	controller := scenario.Nodes(d.someNodes(func(n *kafka.Node) bool { return n.Controller })...)
	if slices.Contains(voters, controller[0].Node) != d.oneIn(5) {
		return scenario.RemoveController{Controller: controller}
	}
	return scenario.AddController{Controller: controller}
}

// cutControllers parts two dedicated controllers from each other, or one from all nodes.
func (d *draft) cutControllers() scenario.Action {
	ids := d.shuffled(nodes(d.at.cluster(), func(n *kafka.Node) bool { return !n.Broker }))
	if len(ids) < 3 {
		return nil
	} else if d.oneIn(2) {
		return isolate(scenario.Nodes(ids[0]))
	}
	pair := scenario.Nodes(ids[:2]...)
	return scenario.Cut{Link: scenario.Link{From: pair, To: pair, Traffic: scenario.ControllerTraffic, Direction: scenario.BothDirections}}
}

var (
	finalizeTraits = traits{cost: oneHeartbeat, refusals: []scenario.Result{"INVALID_UPDATE_VERSION"}}
	voteTraits     = traits{cost: takes(bootTime / 2), refusals: []scenario.Result{"DUPLICATE_VOTER", "VOTER_NOT_FOUND"}}
)
