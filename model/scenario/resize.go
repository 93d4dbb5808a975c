package scenario

import (
	"cmp"
	"slices"
)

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
