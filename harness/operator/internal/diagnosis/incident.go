package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/harness/operator/internal/brokerlog"
	"highwater/model/scenario"
)

// An incident sums events up as they come.
type incident struct {
	partitions map[string]*history
	brokers    map[scenario.NodeID]*Broker
	byTopic    map[string][]*history
	// minISR has each topic's setting as the logs last gave it.
	minISR        map[string]int
	assumedMinISR int
	// evictedBy counts evictions by the leader that asked for them.
	evictedBy map[scenario.NodeID]int
	// leaving has the brokers in a controlled shutdown, until their sessions end or they return.
	leaving map[scenario.NodeID]bool
	// stops counts each broker's shutdowns by its own log.
	stops       map[scenario.NodeID]int
	unsupported map[scenario.NodeID]bool
	// owner is the broker that each log has named as its own, and disks says what befell that one's disk.
	owner          map[string]scenario.NodeID
	disks          map[string]disk
	sawLeaderState bool
	// byLastKnown has the partitions whose last known leader was elected, and byOutsider those with any other unclean election.
	byLastKnown, byOutsider map[string]bool
}

type disk struct{ failed, full bool }

func newIncident(minISR int) *incident {
	return &incident{
		partitions: map[string]*history{}, byTopic: map[string][]*history{}, brokers: map[scenario.NodeID]*Broker{},
		minISR: map[string]int{}, assumedMinISR: minISR, evictedBy: map[scenario.NodeID]int{}, leaving: map[scenario.NodeID]bool{},
		stops: map[scenario.NodeID]int{}, unsupported: map[scenario.NodeID]bool{}, owner: map[string]scenario.NodeID{}, disks: map[string]disk{},
		byLastKnown: map[string]bool{}, byOutsider: map[string]bool{},
	}
}

func (in *incident) apply(e brokerlog.Event) {
	switch e.Kind {
	case brokerlog.Proposal:
		in.partition(e.Partition).propose(e)
		in.noteOwner(e)
	case brokerlog.Expansion:
		// Before 2.4 no line shows a commit, but the next change starts from what was committed.
		if h := in.partition(e.Partition); h.pending != nil && slices.Equal(h.pending.isr, e.From) {
			for _, isr := range [][]scenario.NodeID{e.From, e.ISR} {
				in.apply(brokerlog.Event{Kind: brokerlog.Commit, At: e.At, Partition: e.Partition, ISR: isr, HasISR: true, Epoch: brokerlog.NoEpoch})
			}
		}
	case brokerlog.Commit, brokerlog.LeaderState, brokerlog.ControllerChange:
		if e.LastKnownLeader {
			in.byLastKnown[strings.Clone(e.Partition)] = true
		} else if e.Unclean {
			in.byOutsider[strings.Clone(e.Partition)] = true
		}
		in.sawLeaderState = in.sawLeaderState || e.Kind == brokerlog.LeaderState
		if shrink := in.partition(e.Partition).observe(e, in.minISROf(e.Partition)); shrink != nil {
			for _, id := range shrink.dropped {
				in.broker(id).Evicted++
				in.evictedBy[shrink.leader]++
			}
		}
	case brokerlog.Refusal:
		in.minISR[topicOf(e.Partition)] = e.MinISR
		in.partition(e.Partition).refuse(e)
	case brokerlog.Setting:
		if in.minISR[e.Topic] != e.MinISR {
			in.minISR[strings.Clone(e.Topic)] = e.MinISR
			for _, h := range in.byTopic[e.Topic] {
				h.inferFloor(e.At, e.MinISR)
			}
		}
	case brokerlog.Truncation:
		in.partition(e.Partition).Truncations++
	case brokerlog.DiskFailure, brokerlog.DiskFull:
		was := in.disks[e.File]
		in.disks[e.File] = disk{failed: was.failed || e.Kind == brokerlog.DiskFailure, full: was.full || e.Kind == brokerlog.DiskFull}
		in.noteOwner(e)
	case brokerlog.Stop:
		for _, id := range e.Brokers {
			in.stops[id]++
		}
		in.noteOwner(e)
	case brokerlog.Unsupported:
		for _, id := range e.Brokers {
			in.unsupported[id] = true
		}
	case brokerlog.Return:
		for _, id := range e.Brokers {
			delete(in.leaving, id)
		}
	case brokerlog.Fencing, brokerlog.Shutdown, brokerlog.FetchError:
		for _, id := range e.Brokers {
			in.count(id, e.Kind)
		}
	}
}

func (in *incident) noteOwner(e brokerlog.Event) {
	if len(e.Brokers) == 1 {
		in.owner[e.File] = e.Brokers[0]
	}
}

// owners names the brokers whose disks match, or their logs where no line gives the id.
func (in *incident) owners(match func(disk) bool) (names []string) {
	for file, d := range in.disks {
		if id, known := in.owner[file]; known && match(d) {
			names = append(names, fmt.Sprint("broker ", id))
		} else if match(d) {
			names = append(names, "the node that wrote "+file)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (in *incident) count(id scenario.NodeID, kind brokerlog.Kind) {
	b := in.broker(id)
	switch kind {
	case brokerlog.Fencing:
		// A broker that has shut down lets its session end, and 4.x logs that as a fencing.
		if !in.leaving[id] {
			b.Fenced++
		}
		delete(in.leaving, id)
	case brokerlog.Shutdown:
		b.Shutdowns++
		in.leaving[id] = true
	default:
		b.FetchErrors++
	}
}

func (in *incident) partition(name string) *history {
	if in.partitions[name] == nil {
		// The name is a part of its line, which should not be kept with it.
		name = strings.Clone(name)
		in.partitions[name] = newHistory()
		in.byTopic[topicOf(name)] = append(in.byTopic[topicOf(name)], in.partitions[name])
	}
	return in.partitions[name]
}

func (in *incident) broker(id scenario.NodeID) *Broker {
	if in.brokers[id] == nil {
		in.brokers[id] = &Broker{}
	}
	return in.brokers[id]
}

func (in *incident) minISROf(partition string) int {
	return cmp.Or(in.minISR[topicOf(partition)], in.assumedMinISR)
}

func topicOf(partition string) string { return partition[:strings.LastIndexByte(partition, '-')] }
