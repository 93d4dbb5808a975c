package permit_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
)

var orders, other = scenario.Partition{Topic: "orders"}, scenario.Partition{Topic: "orders", Index: 1}

func seconds(from, to time.Duration) trace.Interval {
	return trace.Interval{From: from * time.Second, To: to * time.Second}
}

// unclean has broker 2 elected in orders-0 at second 30, with 50 records. All know it by second 39.
func unclean(p scenario.Partition) []permit.Election {
	if p != orders {
		return nil
	}
	return []permit.Election{{
		Leader: 2, Former: permit.Departure{Node: 1}, Since: 29 * time.Second, At: 30 * time.Second, Until: 39 * time.Second,
		Unsafe: "broker 2 was elected uncleanly", Cut: 50, CutExact: true,
	}}
}

func TestACauseCountsOnlyForThePartitionTheOffsetsAndTheTimeThatItTouched(t *testing.T) {
	restsOn := func(p scenario.Partition, during trace.Interval) []trace.Basis {
		return []trace.Basis{{Partition: p, Interval: during}}
	}
	for name, c := range map[string]struct {
		run  trace.Run
		want bool
	}{
		"a loss above the cut":             {trace.Run{Kind: trace.LostRun, Partition: orders, Offset: 50, Interval: seconds(25, 26)}, true},
		"a loss below the cut":             {trace.Run{Kind: trace.LostRun, Partition: orders, Offset: 49, Interval: seconds(25, 26)}, false},
		"a loss afterwards":                {trace.Run{Kind: trace.LostRun, Partition: orders, Offset: 70, Interval: seconds(45, 46)}, false},
		"a loss in another partition":      {trace.Run{Kind: trace.LostRun, Partition: other, Offset: 50, Interval: seconds(25, 26)}, false},
		"a transaction that wrote there":   {trace.Run{Kind: trace.TornRun, Partition: other, RestsOn: restsOn(orders, seconds(25, 60))}, true},
		"one that did so afterwards":       {trace.Run{Kind: trace.TornRun, Partition: other, RestsOn: restsOn(orders, seconds(45, 60))}, false},
		"one that wrote only to the other": {trace.Run{Kind: trace.RolledBackRun, Partition: other, RestsOn: restsOn(other, seconds(25, 60))}, false},
		"a skip below the cut":             {trace.Run{Kind: trace.SkippedRun, Partition: orders, Offset: 10, RestsOn: restsOn(orders, seconds(25, 60))}, false},
	} {
		cause := permit.Of(permit.Breach{Run: c.run}, unclean)
		NewWithT(t).Expect(cause.Permitted).To(Equal(c.want), "%s: %s", name, cause.Why)
	}
}

func TestEveryGuaranteeButThatOfReplicasHasAKindOfBreach(t *testing.T) {
	broken := map[scenario.Guarantee]bool{scenario.ReplicasAgree: true}
	for _, kind := range []trace.RunKind{
		trace.LostRun, trace.DuplicatedRun, trace.ReorderedRun, trace.UnrefusedRun, trace.VanishedRun, trace.SkippedRun,
		trace.DirtyRun, trace.TornRun, trace.HangingRun, trace.GoneCommitRun, trace.SharedRun,
	} {
		broken[permit.Guarantee(kind)] = true
	}
	NewWithT(t).Expect(slices.Collect(maps.Keys(broken))).To(ConsistOf(scenario.Guarantees()))
}
