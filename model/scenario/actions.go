package scenario

import (
	"slices"
	"strconv"
	"time"
)

// Target returns the replicas that a reassignment asks for, given a partition's present assignment.
// It is nil for a cancellation.
func (r Reassign) Target(replicas, removing []NodeID, brokers []Broker, partition int32) []NodeID {
	if r.ReplicationFactor == 0 {
		return r.Replicas
	}
	kept := slices.DeleteFunc(slices.Clone(replicas), func(id NodeID) bool { return slices.Contains(removing, id) })
	return resize(kept, r.ReplicationFactor, brokers, partition)
}

// ThrottleSettings returns what a throttled reassignment sets on its topic and on each running broker.
// They stay until a step alters them, as Kafka never removes a throttle by itself.
func (r Reassign) ThrottleSettings() (topic, broker Config) {
	rate := strconv.FormatInt(r.Throttle, 10)
	return Config{"leader.replication.throttled.replicas": "*", "follower.replication.throttled.replicas": "*"},
		Config{"leader.replication.throttled.rate": rate, "follower.replication.throttled.rate": rate}
}

// Version returns the version on which a roll restarts a node.
func (r Roll) Version(node, run Version) Version {
	switch {
	case r.ToCurrent:
		return run
	case !r.To.IsZero():
		return r.To
	}
	return node
}

// Timeout returns a write's timeout: the given one, or the default.
func (t Timers) Timeout(given Duration) time.Duration {
	if given.IsZero() {
		return t.ProduceTimeout()
	}
	return given.In(t)
}

// Hold returns how long a step's expectations must stay true after it has ended.
func (s Step) Hold(timers Timers, profile Profile) time.Duration {
	var longest time.Duration
	for _, e := range s.Expect {
		if e.When.Holds(profile) {
			longest = max(longest, e.For.In(timers))
		}
	}
	return longest
}

// Targets returns every target of the step's action.
func (s Step) Targets() Targets { return targetsOf(s.Action) }

func targetsOf(action Action) Targets {
	switch a := action.(type) {
	case Produce:
		return a.Via
	case SignalNodes:
		return a.Nodes
	case Cut:
		return slices.Concat(a.From, a.To)
	case Slow:
		return slices.Concat(a.From, a.To)
	case Heal:
		return slices.Concat(a.From, a.To)
	case Isolate:
		return a.Nodes
	case DropAcks:
		return a.Nodes
	case Alter:
		return a.Brokers
	case Roll:
		return a.Nodes
	}
	return nil
}
