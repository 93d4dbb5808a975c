package scenario

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/text"
)

// everyTopic, as an expectation's topic, undoes what it inherits. No topic can have this name.
const everyTopic = "*"

var (
	controllerName  = regexp.MustCompile(`^c\d+$`)
	controllerNames = []string{"c1", "c2", "c3", "c4", "c5"}
	targetWords     = []string{"leader", "follower", "controller"}
	reservedWords   = slices.Concat(targetWords, []string{"clients", "none", "all"})
)

func (r *reader) brokerID(n *node) NodeID {
	id := n.nodeID()
	if _, known := r.nodes[id]; !known || r.dedicated(id) {
		ids := each(r.brokers, func(b Broker) string { return NodeName(b.ID) })
		n.fail("broker %d is not in this cluster (it has %s)", id, listing(ids))
	}
	return id
}

// known reads the name of something that the text has introduced.
func known(n *node, what string, names map[string]bool) string {
	if _, ok := names[n.scalar()]; !ok {
		n.fail("there is no %s %s so far: %s", what, n.describe(), wayOut(n.text, "the scenario has", slices.Sorted(maps.Keys(names))))
	}
	return n.text
}

// target reads any target. Leader and follower are those of the first partition of within.
func (r *reader) target(n *node, within Selection) Target {
	target := Target{Position: n.Position}
	switch word := n.keyword(); {
	case n.kind == mapNode:
		f := n.fields(targetForm)
		kind := f.exactlyOne("rack", "coordinator", "txn")
		target = r.prefixed(f.get(kind), kind)
		target.Position = n.Position
	case n.kind != scalarNode:
		n.mustBe("a target, such as 3, leader or rack:a")
	case n.isNumber():
		target.Node = r.brokerID(n)
	case word == "leader":
		target.Kind, target.Partition = TargetLeader, r.partitionOf(n, within)
	case word == "follower":
		target.Kind, target.Partition = TargetFollower, r.partitionOf(n, within)
	case word == "controller":
		target.Kind = TargetActiveController
	case word == "clients":
		n.fail("clients only open connections: write {from: clients, to: BROKER} in cut, slow or heal")
	case controllerName.MatchString(word):
		target = r.controller(n)
	case strings.HasPrefix(word, "rack:"), strings.HasPrefix(word, "coordinator:"), strings.HasPrefix(word, "txn:"):
		name := *n
		_, name.text, _ = strings.Cut(n.text, ":")
		kind, _, _ := strings.Cut(word, ":")
		target = r.prefixed(&name, kind)
	case r.aliases[n.text]:
		target.Kind, target.Name = TargetAlias, n.text
	default:
		names := slices.Concat(targetWords, slices.Sorted(maps.Keys(r.aliases)))
		n.fail("%s is not a target, and no earlier step keeps it with `as`: %s", n.describe(),
			wayOut(n.text, "write an id, a list such as [1, 2], rack:NAME, coordinator:GROUP, txn:PRODUCER, c1,", names))
	}
	return target
}

func controllerTarget(at Position, index int) Target {
	target := Target{Position: at, Node: FirstControllerID + NodeID(index)}
	if NodeName(target.Node) != controllerNames[index] {
		target.Name = controllerNames[index]
	}
	return target
}

// controller reads a name such as c2.
func (r *reader) controller(n *node) Target {
	names := controllerNames[:len(r.controllers)]
	if !r.combined {
		names = each(r.controllers, func(id NodeID) string { return controllerNames[id-FirstControllerID] })
	}
	if !slices.Contains(names, n.keyword()) {
		n.fail("controller %s is not in this cluster (it has %s): see cluster.controllers", text.Clip(n.keyword(), 20), listing(names))
	}
	index := slices.Index(controllerNames, n.keyword())
	if r.combined {
		return Target{Position: n.Position, Node: r.controllers[index]}
	}
	return controllerTarget(n.Position, index)
}

// prefixed reads the name in a target such as rack:NAME.
func (r *reader) prefixed(name *node, kind string) Target {
	if kind == "rack" {
		rack := r.rack(name)
		return Target{Position: name.Position, Kind: TargetRack, Name: rack, Controllers: slices.Contains(slices.Collect(maps.Values(r.controllerRacks)), rack)}
	}
	return r.coordinator(name, kind)
}

func (r *reader) rack(n *node) string {
	name := n.rackName()
	var racks []string
	for _, broker := range r.brokers {
		if broker.Rack != "" && !slices.Contains(racks, broker.Rack) {
			racks = append(racks, broker.Rack)
		}
	}
	for _, id := range r.controllers {
		if rack := r.controllerRacks[id]; rack != "" && !slices.Contains(racks, rack) {
			racks = append(racks, rack)
		}
	}
	if !slices.Contains(racks, name) {
		n.fail("rack %q is not in this cluster (it has %s)", name, listing(racks))
	}
	return name
}

func (r *reader) partitionOf(n *node, within Selection) Partition {
	p := r.firstPartition(within)
	if p.Topic == "" {
		n.fail("there is no topic to have a %s: add one under topics, or name a broker", n.keyword())
	}
	return p
}

func (r *reader) firstPartition(within Selection) Partition {
	p := Partition{Topic: within.Topic}
	if p.Topic == "" {
		p.Topic, _ = r.firstTopic()
	}
	if len(within.Partitions) > 0 {
		p.Index = within.Partitions[0]
	}
	return p
}

// distinct reads targets, none of them twice.
func distinct(items []*node, read func(*node) Target) Targets {
	targets := make(Targets, 0, len(items))
	seen := map[Target]bool{}
	for _, item := range items {
		target := read(item)
		targets = append(targets, target)
		if target.Position = (Position{}); seen[target] {
			item.fail("%s is listed twice: remove one", target)
		}
		seen[target] = true
	}
	return targets
}

func (r *reader) targets(n *node, within Selection) Targets {
	return distinct(n.atLeastOne(), func(item *node) Target { return r.target(item, within) })
}

// brokerTargets reads targets for something that a dedicated controller cannot do.
func (r *reader) brokerTargets(n *node, within Selection) Targets {
	targets := r.targets(n, within)
	for i, target := range targets {
		targets[i] = r.asBroker(n.label, target)
	}
	return targets
}

func (r *reader) oneBroker(n *node, within Selection) Targets {
	targets := r.brokerTargets(n, within)
	if len(targets) > 1 || len(r.certainNodes(targets[0])) > 1 {
		n.fail("%s takes one broker: name one", n.label)
	}
	return targets
}

// asBroker leaves the controllers out of a rack, and refuses any other target that is a dedicated controller.
func (r *reader) asBroker(key string, target Target) Target {
	target.Controllers = false
	if r.dedicated(target.Node) || target.Kind == TargetActiveController && !r.combined || target.Kind == TargetRack && r.certainNodes(target) == nil {
		target.fail("%s takes brokers, and %s is a dedicated controller: name a broker", key, target)
	}
	return target
}

// fixedTarget reads a node, a rack or an alias in an expected set.
func (r *reader) fixedTarget(n *node) Target {
	if slices.Contains(targetWords, n.keyword()) {
		n.fail("%s cannot expect %s, which changes as the run goes: use an id, or keep it with `as` on a step", n.label, n.keyword())
	}
	target := r.target(n, Selection{})
	if target.Partition.Topic != "" {
		n.fail("%s cannot expect %s, which changes as the run goes: use an id, or keep it with `as` on a step", n.label, target)
	}
	return target
}

func (r *reader) member(n *node) Target { return r.asBroker(n.label, r.fixedTarget(n)) }

// set returns the items of an expected set, which may be empty.
func (n *node) set(of string) []*node {
	if n.keyword() == "none" {
		return nil
	}
	if n.kind == nullNode {
		n.mustBe("a list of " + of + " ([] for none)")
	}
	return n.oneOrMore()
}

func (r *reader) members(n *node) Targets { return distinct(n.set("brokers"), r.member) }

func (r *reader) exited(n *node) Targets { return distinct(n.set("nodes"), r.fixedTarget) }

func (r *reader) expectedControllers(n *node) Targets {
	return distinct(n.set("controllers"), func(item *node) Target {
		if item.keyword() == "controller" {
			return r.target(item, Selection{})
		}
		target := r.fixedTarget(item)
		if target.Kind != TargetAlias && (target.Kind != TargetNode || !slices.Contains(r.controllers, target.Node)) {
			item.fail("%s takes controllers, and %s is none: write one such as c1", n.label, target)
		}
		return target
	})
}

func (r *reader) leaders(n *node) Targets {
	return distinct(n.atLeastOne(), func(item *node) Target {
		if word := item.keyword(); word == "none" || word == "-1" {
			return Target{Position: item.Position, Node: NoLeader}
		}
		return r.member(item)
	})
}

func (r *reader) topicName(n *node) string {
	if _, ok := r.topics[n.scalar()]; !ok {
		n.fail("there is no topic %s so far: %s", n.describe(), wayOut(n.text, "the scenario has", r.topicNames))
	}
	return n.text
}

// topicOr reads a topic's name, which may be absent where there is one topic.
func (r *reader) topicOr(n *node, at Position) string {
	if n != nil {
		return r.topicName(n)
	}
	name, only := r.firstTopic()
	if name == "" {
		at.fail("there is no topic so far: add one under topics")
	}
	if !only {
		at.fail("there are several topics (%s): say which with `topic`", listing(r.topicNames))
	}
	return name
}

// partitionList returns nil for `all`.
func (r *reader) partitionList(n *node, topic string) []int32 {
	if n.keyword() == "all" {
		return nil
	}
	seen := map[int32]bool{}
	return each(n.atLeastOne(), func(item *node) int32 {
		if !item.isNumber() {
			item.mustBe("a number, a list of numbers or all")
		}
		index := int32(item.number(0, math.MaxInt32))
		if count := r.topics[topic].partitions; index >= count {
			item.fail("topic %s has no partition %d (its last is %d)", topic, index, count-1)
		}
		if seen[index] {
			item.fail("partition %d is listed twice: remove one", index)
		}
		seen[index] = true
		return index
	})
}
