package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Reassign moves the selected partitions of one topic.
type Reassign struct {
	Selection
	// Exactly one of Replicas, ReplicationFactor and Cancel is set. Target works out the second.
	Replicas          []NodeID
	ReplicationFactor int
	Cancel            bool
	// Throttle is in bytes a second; 0 for none.
	Throttle int64
}

// Verb implements Action.
func (Reassign) Verb() string { return "reassign" }

var reassignVerb = verb{
	key:  may("reassign", object(reassignForm), "Moves partitions, or cancels a move."),
	read: stepReader.reassign, types: []knownAction{Reassign{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | Administers | PerPartition, usage: Usage{Key: "replicas"},
}

var reassignForm = newForm("reassign", "{replicas: [1, 2, 3]}",
	topicKey, partitionKey,
	may("replicas", someIDs, "The new replicas, in order."),
	may("replication_factor", integer(1, maxBrokers), "The new number of replicas. Highwater picks the brokers."),
	may("cancel", aFlag, "With true, cancels the move in progress."),
	may("throttle", aSize, "Bytes a second for the move, such as 1MB/s."),
)

func (s stepReader) reassign(value *node) Action {
	f := value.fields(reassignForm)
	move := Reassign{Selection: s.selection(f, []int32{0}), Throttle: optional(f.get("throttle"), (*node).bandwidth, 0)}
	goal := f.exactlyOne("replicas", "replication_factor", "cancel")
	switch n := f.get(goal); goal {
	case "replicas":
		move.Replicas = s.replicas(n)
	case "replication_factor":
		if move.ReplicationFactor = int(n.number(1, math.MaxInt16)); move.ReplicationFactor > len(s.brokers) {
			s.failFactor(n)
		}
	default:
		f.atMostOne("cancel", "throttle")
		move.Cancel = n.mustBeTrue()
	}
	return move
}

func (r Reassign) write(w writer) *written {
	return w.putSelection(mapping(), r.Selection, []int32{0}).putAny("replicas", writeIDs(r.Replicas)).
		putIf(r.ReplicationFactor > 0, "replication_factor", bare(r.ReplicationFactor)).
		putIf(r.Cancel, "cancel", bare(true)).putIf(r.Throttle > 0, "throttle", bare(formatBytes(r.Throttle)+"/s"))
}

func (r Reassign) describe() string {
	if r.Cancel {
		return fmt.Sprint("cancel reassignment of ", r.Selection)
	}
	goal := fmt.Sprintf("RF %d", r.ReplicationFactor)
	if r.Replicas != nil {
		goal = "[" + Nodes(r.Replicas...).String() + "]"
	}
	return fmt.Sprintf("reassign %s to %s", r.Selection, goal) + when(r.Throttle > 0, " at "+formatBytes(r.Throttle)+"/s")
}

func (r Reassign) traits() traits { return traits{covers: &r.Selection} }

// ThrottleSettings returns what a throttled reassignment sets on its topic and on each running broker.
// They stay until a step alters them, as Kafka never removes a throttle by itself.
func (r Reassign) ThrottleSettings() (topic, broker Config) {
	rate := strconv.FormatInt(r.Throttle, 10)
	return Config{"leader.replication.throttled.replicas": "*", "follower.replication.throttled.replicas": "*"},
		Config{"leader.replication.throttled.rate": rate, "follower.replication.throttled.rate": rate}
}

// Target returns the replicas that a reassignment asks for, given a partition's present assignment.
// It is nil for a cancellation.
func (r Reassign) Target(replicas, removing []NodeID, brokers []Broker, partition int32) []NodeID {
	if r.ReplicationFactor == 0 {
		return r.Replicas
	}
	kept := slices.DeleteFunc(slices.Clone(replicas), func(id NodeID) bool { return slices.Contains(removing, id) })
	return resize(kept, r.ReplicationFactor, brokers, partition)
}

// resize returns the replicas that `reassign: {replication_factor}` moves a partition to.
// It keeps the current order and drops from the end. It adds brokers from the racks that the
// partition uses least, and the partition's number picks among equals, so that a topic spreads.
// The order of brokers does not matter. With too few of them, the result is shorter than factor.
func resize(current []NodeID, factor int, brokers []Broker, partition int32) []NodeID {
	replicas := slices.Clone(current[:min(len(current), factor)])
	used := map[string]int{}
	var free []Broker
	for _, broker := range brokers {
		if slices.Contains(replicas, broker.ID) {
			used[broker.Rack]++
		} else {
			free = append(free, broker)
		}
	}
	slices.SortFunc(free, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	for len(replicas) < factor && len(free) > 0 {
		least := slices.MinFunc(free, func(a, b Broker) int { return cmp.Compare(used[a.Rack], used[b.Rack]) })
		equals := slices.DeleteFunc(slices.Clone(free), func(b Broker) bool { return used[b.Rack] > used[least.Rack] })
		pick := equals[int(partition)%len(equals)]
		replicas = append(replicas, pick.ID)
		used[pick.Rack]++
		free = slices.DeleteFunc(free, func(b Broker) bool { return b == pick })
	}
	return replicas
}
