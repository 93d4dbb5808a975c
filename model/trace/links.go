package trace

import (
	"slices"

	"highwater/model/scenario"
)

// Resolver turns targets into node ids. It gives Clients for `clients`.
type Resolver func(scenario.Targets) ([]NodeID, error)

// After returns the faults in force after a link action, and the nodes that the action was aimed at.
// Those are the link's sources, or its ends if clients are among the sources. For any other action it returns ok false.
// A fault covers the given nodes only, and so not one that is added later.
func (faults LinkFaults) After(action scenario.Action, nodes []Node, timers scenario.Timers, resolve Resolver) (next LinkFaults, aimed []NodeID, ok bool, err error) {
	var link scenario.Link
	var edit func(*LinkFault)
	switch a := action.(type) {
	case scenario.Cut:
		link, edit = a.Link, impair(a.Direction, func(i *Impairment) { i.Cut = true })
	case scenario.Slow:
		link, edit = a.Link, impair(a.Direction, func(i *Impairment) {
			i.Latency, i.Jitter, i.Bandwidth = a.Latency.In(timers), a.Jitter.In(timers), a.Bandwidth
		})
	case scenario.Heal:
		if a.All {
			return LinkFaults{}, nil, true, nil
		}
		link, edit = a.Link, func(f *LinkFault) {
			impair(a.Direction, func(i *Impairment) { *i = Impairment{} })(f)
			f.DropAcks = f.DropAcks && a.Direction == scenario.Requests
		}
	case scenario.Isolate:
		aimed, err = resolve(a.Nodes)
		var others []NodeID
		for _, node := range nodes {
			if !slices.Contains(aimed, node.ID) {
				others = append(others, node.ID)
			}
		}
		links := slices.Concat(between(nodes, aimed, others, scenario.AllTraffic), between(nodes, others, aimed, scenario.AllTraffic))
		return faults.Change(links, impair(scenario.BothDirections, func(i *Impairment) { i.Cut = true })), aimed, true, err
	case scenario.DropAcks:
		aimed, err = resolve(a.Nodes)
		links := between(nodes, []NodeID{Clients}, aimed, scenario.ClientTraffic)
		return faults.Change(links, func(f *LinkFault) { f.DropAcks = true }), aimed, true, err
	default:
		return faults, nil, false, nil
	}

	from, err := resolve(link.From)
	if err != nil {
		return nil, nil, true, err
	}
	to, err := resolve(link.To)
	if link.To == nil {
		onlyClients := slices.Equal(from, []NodeID{Clients})
		for _, node := range nodes {
			if node.Broker || !onlyClients {
				to = append(to, node.ID)
			}
		}
	}
	if aimed = from; slices.Contains(from, Clients) {
		aimed = to
	}
	links := between(nodes, from, to, link.Traffic)
	if link.Mutual {
		links = append(links, between(nodes, to, from, link.Traffic)...)
	}
	return faults.Change(links, edit), aimed, true, err
}

func impair(direction scenario.Direction, edit func(*Impairment)) func(*LinkFault) {
	return func(f *LinkFault) {
		if direction != scenario.Responses {
			edit(&f.Requests)
		}
		if direction != scenario.Requests {
			edit(&f.Responses)
		}
	}
}

// between returns the links that can carry the traffic. A node's connections to itself are never among them.
func between(nodes []Node, from, to []NodeID, traffic scenario.Traffic) []Link {
	var links []Link
	add := func(source, target NodeID, kind scenario.Traffic) {
		if traffic == kind || traffic == scenario.AllTraffic {
			links = append(links, Link{source, target, kind})
		}
	}
	for _, target := range nodes {
		if !slices.Contains(to, target.ID) {
			continue
		}
		if target.Broker && slices.Contains(from, Clients) {
			add(Clients, target.ID, scenario.ClientTraffic)
		}
		for _, source := range nodes {
			if source.ID == target.ID || !slices.Contains(from, source.ID) {
				continue
			}
			if source.Broker && target.Broker {
				add(source.ID, target.ID, scenario.ReplicationTraffic)
			}
			if target.Controller {
				add(source.ID, target.ID, scenario.ControllerTraffic)
			}
		}
	}
	return links
}

// Reach says how well a node is joined to the controller quorum.
type Reach int

// The degrees of reach.
const (
	Unreached Reach = iota
	Reached
	// PartlyReached is a node that is cut from some members of the quorum only, so that all depends on which is active.
	PartlyReached
)

// Quorum returns the awake controllers that can all talk to each other, if they are a majority of the voters.
// Of several such groups it returns one with the first controller, if there is one.
// It is whole if the awake controllers fall into groups that are joined within and cut from each other, both ways.
// Otherwise all depends on which controller is active.
func (faults LinkFaults) Quorum(awake []NodeID, voters int) (members []NodeID, whole bool) {
	open := func(from, to NodeID) bool { return !faults.On(from, to, scenario.ControllerTraffic).Cut() }
	whole = true
	for _, seed := range awake {
		group := []NodeID{seed}
		for _, other := range awake {
			if other != seed && !slices.ContainsFunc(group, func(m NodeID) bool { return !open(m, other) || !open(other, m) }) {
				group = append(group, other)
			}
		}
		if len(group) > len(members) && 2*len(members) <= voters {
			members = group
		}
		whole = whole && !slices.ContainsFunc(awake, func(outsider NodeID) bool {
			return !slices.Contains(group, outsider) && (open(seed, outsider) || open(outsider, seed))
		})
	}
	if 2*len(members) <= voters {
		return nil, whole
	}
	return members, whole
}

// Reach returns how well a node is joined to the members of the quorum.
func (faults LinkFaults) Reach(node NodeID, members []NodeID) Reach {
	open := 0
	for _, member := range members {
		if !faults.On(node, member, scenario.ControllerTraffic).Cut() {
			open++
		}
	}
	switch open {
	case 0:
		return Unreached
	case len(members):
		return Reached
	}
	return PartlyReached
}
