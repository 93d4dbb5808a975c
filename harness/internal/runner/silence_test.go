package runner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// clockOf2 is the time as broker 2 knows it: it stands still from the fourth second to the seventh.
func clockOf2(id NodeID, now trace.Time) trace.Time {
	if id == 2 && now > 4*time.Second && now < 7*time.Second {
		return 4 * time.Second
	}
	return now
}

func silenceOf2(what string) OmegaMatcher {
	return Equal([]delay{{trace.Interval{From: 4 * time.Second, To: 7 * time.Second}, what}})
}

func TestMissingHeartbeatsAreASilenceUnlessAFaultExplainsThem(t *testing.T) {
	for name, c := range map[string]struct {
		state trace.Event
		want  OmegaMatcher
	}{
		"no fault":             {want: silenceOf2("broker 2 got no heartbeat through")},
		"another broker's cut": {cutLink(3, controller, scenario.ControllerTraffic), silenceOf2("broker 2 got no heartbeat through")},
		"its own cut":          {cutLink(2, controller, scenario.ControllerTraffic), BeEmpty()},
		"paused":               {signalled(scenario.Pause, 2), BeEmpty()},
		"no controller":        {signalled(scenario.Kill, controller), BeEmpty()},
	} {
		var s silences
		var found []delay
		view := idleRunner(c.state).view()
		for now := time.Duration(0); now < 10*time.Second; now += machineTick {
			latest := func(id NodeID) relay.Heartbeat { return relay.Heartbeat{Sent: time.Time{}.Add(clockOf2(id, now))} }
			found = append(found, s.checkHeartbeats(now, view, latest, false)...)
		}
		NewWithT(t).Expect(found).To(c.want, name)
	}
}

func TestAFollowerIsSilentOnlyIfItLacksRecordsAndCanFetch(t *testing.T) {
	for name, c := range map[string]struct {
		state trace.Event
		// rate is in records a second.
		rate int64
		want OmegaMatcher
	}{
		"under load":      {rate: 100, want: silenceOf2("broker 2 fetched nothing that it lacked")},
		"nothing to copy": {want: BeEmpty()},
		"cut":             {cutLink(2, 1, scenario.ReplicationTraffic), 100, BeEmpty()},
		"leader paused":   {signalled(scenario.Pause, 1), 100, BeEmpty()},
	} {
		var s silences
		var found []delay
		view := idleRunner(c.state).view()
		for now := time.Duration(0); now < 10*time.Second; now += fetchTick {
			offset := func(_ scenario.Partition, id NodeID) int64 { return clockOf2(id, now).Milliseconds() * c.rate / 1000 }
			found = append(found, s.checkFetches(now, view, offset, false)...)
		}
		NewWithT(t).Expect(found).To(c.want, name)
	}
}

func TestAnEvictionWithNoFaultInTheWayIsADelay(t *testing.T) {
	var s silences
	r, offset := idleRunner(), func(scenario.Partition, NodeID) int64 { return 0 }
	s.checkFetches(0, r.view(), offset, false)
	r.journal.Record(inSync(1, 2))
	NewWithT(t).Expect(s.checkFetches(9*time.Second, r.view(), offset, false)).To(Equal([]delay{
		{trace.Interval{From: 5 * time.Second, To: 9 * time.Second}, "broker 3 did not catch up with its leader"},
	}))
}
