package kafka

import (
	"maps"
	"slices"
	"strconv"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// RequestKind is an admin request that concerns one partition.
type RequestKind uint8

// The kinds of request.
const (
	ReassignRequest RequestKind = iota
	CancelRequest
	PreferredRequest
	UncleanRequest
)

// Request is an admin request for one partition.
type Request struct {
	Kind     RequestKind
	Replicas []NodeID
}

// RequestFor returns what an elect or reassign step asks for one partition. Replicas is a reassignment's target.
func RequestFor(action scenario.Action, replicas []NodeID) Request {
	switch a := action.(type) {
	case scenario.Elect:
		if a.Unclean {
			return Request{Kind: UncleanRequest}
		}
		return Request{Kind: PreferredRequest}
	case scenario.Reassign:
		if a.Cancel {
			return Request{Kind: CancelRequest}
		}
	}
	return Request{ReassignRequest, replicas}
}

// Ask hands a request to the controller. A Serve move sets Partition.Result.
func (s *State) Ask(p *Partition, request Request) {
	s.checkAdmin()
	s.rememberProposals()
	p.request, p.Result = &request, ""
}

// checkAdmin gives up unless some broker can pass an admin request on to the controller.
func (s *State) checkAdmin() {
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Serving() && n.connected && !n.Fenced() {
			return
		}
	}
	s.giveUp("an admin request that cannot reach a controller is not modelled: it may take effect much later")
}

func (s *State) serve(p *Partition) {
	controller, request := s.controllerFor(p), p.request
	decision := Decision{Placement: *p.Placement}
	var result scenario.Result
	switch request.Kind {
	case ReassignRequest:
		if slices.ContainsFunc(request.Replicas, s.unregistered) {
			result = "INVALID_REPLICA_ASSIGNMENT"
		} else {
			decision, result = controller.Reassign(*p.Placement, request.Replicas)
		}
	case CancelRequest:
		decision, result = controller.Cancel(*p.Placement)
	default:
		decision, result = controller.Elect(*p.Placement, request.Kind == UncleanRequest)
	}
	if decision.Because.Has(RemovedStaysEligible) {
		s.note(RemovedStaysEligible, p, "The move would elect a broker that is in the ELR but no longer a replica, and the controller fails on it.")
	}
	p.request, p.Result = nil, result
	s.commit(p, decision)
}

func (s *State) unregistered(id NodeID) bool { return s.Node(id) == nil || s.Node(id).Status == "" }

// AlterResult returns the outcome of an alter step. It is empty where the model does not know the setting
// well enough to say whether Kafka takes it.
func (s *State) AlterResult(alter scenario.Alter, brokers []NodeID) scenario.Result {
	s.checkAdmin()
	if alter.Features != nil {
		return s.FeatureResult(alter.Features)
	}
	for _, id := range brokers {
		if n := s.Node(id); n.Process == verdict.Down && len(brokers) == 1 {
			// Such a request goes to the broker itself.
			return scenario.ResultNoReply
		} else if !n.Serving() || !n.connected {
			s.giveUp("altering a broker that is paused or cut off, or several of which one is down, is not modelled")
		}
	}
	if alter.Topic != "" && s.refusesTopicSetting(alter.Config) {
		return "INVALID_CONFIG"
	}
	rules := s.Controller().Rules
	value, sets := alter.Config[trace.MinISRSetting]
	unsets := slices.Contains(alter.Unset, trace.MinISRSetting)
	if s.ELR && rules.Has(ELRGuardsMinISR) && (len(brokers) > 0 && (sets || unsets) || alter.Cluster && unsets) {
		s.note(ELRGuardsMinISR, nil, "Under ELR, min ISR is kept by the controller for the cluster or a topic, so this change is refused.")
		return "INVALID_CONFIG"
	}
	known := true
	for _, name := range slices.Sorted(maps.Keys(alter.Config)) {
		if alter.Topic == "" && slices.Contains(staticOnly, name) {
			if !rules.Has(StaticSetting) {
				continue
			}
			s.note(StaticSetting, nil, "%s is read only at start-up, so the change is refused.", name)
			return "INVALID_REQUEST"
		}
		known = known && (name == trace.MinISRSetting || name == "unclean.leader.election.enable" || alter.Cluster && name == verificationSetting)
	}
	floor, err := strconv.Atoi(value)
	for _, name := range []string{"unclean.leader.election.enable", verificationSetting} {
		flag, setsFlag := alter.Config[name]
		known = known && (!setsFlag || flag == "true" || flag == "false")
	}
	if !known || sets && (err != nil || floor < 1) {
		return ""
	}
	return scenario.ResultOK
}

// Commits reports whether the controller writes a record for a change that it accepts. It writes none
// for a topic's setting that stays as it is (ConfigurationControlManager.incrementalAlterConfigResource).
func (s *State) Commits(change trace.ConfigChange) bool {
	topic := s.Topic(change.Topic)
	if topic == nil {
		return true
	}
	value, set := topic.Settings.Raw[change.Name]
	return set != (change.Value != nil) || set && value != *change.Value
}

// Configure applies a dynamic setting that the controller has committed.
func (s *State) Configure(change trace.ConfigChange) {
	s.rememberProposals()
	set, unset := scenario.Config{}, []string{change.Name}
	if change.Value != nil {
		set, unset = scenario.Config{change.Name: *change.Value}, nil
	}
	switch {
	case change.Topic != "":
		s.editTopic(change.Topic, func(t *Topic) { t.Settings = readSettings(t.Settings.edited(set, unset), true) })
	case change.Broker == nil:
		s.Defaults = s.Defaults.with(set, unset...)
	case s.Node(*change.Broker) != nil:
		n := s.Node(*change.Broker)
		n.Dynamic = n.Dynamic.with(set, unset...)
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if change.Name == trace.MinISRSetting && change.Broker == nil && (change.Topic == "" || change.Topic == p.ID.Topic) {
			s.commit(p, s.controllerFor(p).ClearELR(*p.Placement))
		}
	}
	s.react()
}

// Stranded reports whether there are brokers to take an admin request, and none of them reaches a controller.
func (s *State) Stranded() bool {
	return !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Broker && (n.connected || n.captive) }) && s.rival == none
}

// QuotaResult returns the outcome of a quota step.
func (s *State) QuotaResult() scenario.Result {
	s.checkAdmin()
	return scenario.ResultOK
}
