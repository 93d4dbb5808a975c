package workload

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const ms = time.Millisecond

func TestOutagesRunFromTheFirstUnansweredRecordToTheNextAcknowledgement(t *testing.T) {
	l := idleLoad()
	l.conclude(acknowledged, 0, 5*ms)
	l.conclude(acknowledged, 5000*ms, 5005*ms) // idle time is no outage
	l.conclude(refused, 6000*ms, 6001*ms)
	l.conclude(acknowledged, 6020*ms, 6030*ms)
	l.conclude(acknowledged, 7000*ms, 9000*ms)
	l.conclude(unknown, 59_000*ms, 59_001*ms) // lasts until now
	got, _ := l.ledger.snapshot(l.now, false)

	outage := func(from, to time.Duration) trace.Outage {
		return trace.Outage{Partition: orders, Interval: trace.Interval{From: from * ms, To: to * ms}}
	}
	if diff := cmp.Diff([]trace.Outage{outage(6000, 6030), outage(7000, 9000), outage(59_000, 60_000)}, got.Outages); diff != "" {
		t.Error(diff)
	}
	if got.Outage != 2*time.Second || got.Max != 2*time.Second || got.P99 != got.Max || got.P50.Round(ms) != 5*ms || got.Throughput != 4.0/60 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheLongestOutagesAreKept(t *testing.T) {
	l := idleLoad()
	for i := range time.Duration(3 * maxOutages) {
		l.conclude(acknowledged, i*time.Second, i*time.Second+shortestOutage+i%3*ms)
	}
	got, _ := l.ledger.snapshot(l.now, false)
	if len(got.Outages) != maxOutages {
		t.Fatalf("%d outages", len(got.Outages))
	}
	for _, outage := range got.Outages {
		if outage.To-outage.From != shortestOutage+2*ms {
			t.Fatalf("kept %v", outage)
		}
	}
}

func TestSeriesKeepsEveryRecordInItsSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := series{width: firstSliceWidth}
		moments := rapid.SliceOf(rapid.Int64Range(0, int64(time.Hour))).Draw(t, "moments")
		for _, moment := range moments {
			s.at(time.Duration(moment)).Refused++
		}
		all := s.over(trace.Interval{From: time.Minute, To: time.Minute + time.Hour})
		for _, moment := range moments {
			all[time.Duration(moment)/(all[1].At-time.Minute)].Refused--
		}
		for _, slice := range all {
			if slice.Refused != 0 || len(all) > maxSlices {
				t.Fatalf("slice %+v of %d", slice, len(all))
			}
		}
	})
}

func TestARecordIsRefusedOnlyIfEveryAttemptWas(t *testing.T) {
	for want, histories := range map[outcome][][]scenario.Result{
		refused:      {{ResultOf(19)}, {ResultOf(19), scenario.ResultNoLeader}},
		unknown:      {{ResultOf(6)}, {ResultOf(20)}, {ResultOf(7), ResultOf(19)}, {scenario.ResultNoReply, ResultOf(19)}},
		acknowledged: {{scenario.ResultSent}, {ResultOf(7), ResultOf(0)}},
	} {
		for _, attempts := range histories {
			got := refused
			for _, result := range attempts {
				got = got.after(result)
			}
			if got != want {
				t.Errorf("%v: outcome %d, want %d", attempts, got, want)
			}
		}
	}
}
