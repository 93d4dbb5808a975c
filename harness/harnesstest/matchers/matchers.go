// Package matchers has Gomega matchers for a *harnesstest.Topic or a *harnesstest.Client, and is meant to be imported with a dot.
// A matcher looks at the cluster each time that it is tried, so Eventually and Consistently take the topic or the client itself.
// One for a topic succeeds if every partition matches; Topic.Partition picks one.
package matchers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"highwater/harness/harnesstest"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type partition = verdict.PartitionPicture

// HaveISR succeeds if exactly these brokers are in sync, in any order.
func HaveISR(brokers ...scenario.NodeID) types.GomegaMatcher {
	return &matcher{wanted: "ISR " + trace.List(brokers), holds: func(p partition) bool { return sameSet(p.ISR, brokers) }}
}

// HaveELR succeeds if exactly these brokers are eligible leader replicas, in any order.
func HaveELR(brokers ...scenario.NodeID) types.GomegaMatcher {
	return &matcher{wanted: "ELR " + trace.List(brokers), holds: func(p partition) bool { return sameSet(p.ELR, brokers) }}
}

// HaveReplicas succeeds if the assignment is this, in order.
func HaveReplicas(brokers ...scenario.NodeID) types.GomegaMatcher {
	return &matcher{wanted: "replicas " + trace.List(brokers), holds: func(p partition) bool { return slices.Equal(p.Replicas, brokers) }}
}

// HaveLeader succeeds if the controller has made this broker the leader.
func HaveLeader(broker scenario.NodeID) types.GomegaMatcher {
	return &matcher{wanted: "leader " + scenario.NodeName(broker), holds: func(p partition) bool { return p.Leader == broker }}
}

// BeOffline succeeds if there is no leader.
func BeOffline() types.GomegaMatcher { return HaveLeader(scenario.NoLeader) }

// HaveHighWatermark succeeds if the leader answers, with this high watermark.
func HaveHighWatermark(offset int64) types.GomegaMatcher {
	return &matcher{wanted: fmt.Sprint("high watermark ", offset), holds: func(p partition) bool { return p.HW != nil && *p.HW == offset }}
}

// HaveLastStableOffset succeeds if the leader answers, with this last stable offset.
func HaveLastStableOffset(offset int64) types.GomegaMatcher {
	return &matcher{wanted: fmt.Sprint("last stable offset ", offset), holds: func(p partition) bool { return p.LSO != nil && *p.LSO == offset }}
}

func sameSet(sorted, given []scenario.NodeID) bool {
	return slices.Equal(sorted, slices.Sorted(slices.Values(given)))
}

type matcher struct {
	wanted string
	holds  func(partition) bool
	// seen is what the last try found: the partitions that did not match, or all if all did.
	seen []partition
}

func (m *matcher) Match(actual any) (bool, error) {
	topic, ok := actual.(*harnesstest.Topic)
	if !ok || topic == nil {
		return false, fmt.Errorf("only a topic from Cluster.Topic can have %s, and this is a %T", m.wanted, actual)
	}
	partitions, err := topic.State()
	if err != nil {
		return false, err
	}
	if m.seen = slices.DeleteFunc(slices.Clone(partitions), m.holds); len(m.seen) > 0 {
		return false, nil
	}
	m.seen = partitions
	return true, nil
}

func (m *matcher) FailureMessage(actual any) string { return m.message(actual, "to") }

func (m *matcher) NegatedFailureMessage(actual any) string { return m.message(actual, "not to") }

func (m *matcher) message(actual any, to string) string {
	const shown = 10
	var text strings.Builder
	fmt.Fprintf(&text, "Expected %v %s have %s, but", actual, to, m.wanted)
	for _, p := range m.seen[:min(len(m.seen), shown)] {
		if fmt.Fprintf(&text, "\n    %s has %s", p.Partition, p.PartitionState); p.HW != nil {
			fmt.Fprintf(&text, ", high watermark %d", *p.HW)
		}
		if p.LSO != nil && *p.LSO != *p.HW {
			fmt.Fprintf(&text, ", last stable offset %d", *p.LSO)
		}
	}
	if len(m.seen) > shown {
		fmt.Fprintf(&text, "\n    and %d more", len(m.seen)-shown)
	}
	return text.String()
}
