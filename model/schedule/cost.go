package schedule

import (
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const (
	// allowance is the cluster time that a schedule may spend on each step, on average.
	allowance = 540 * time.Millisecond
	// cheap is the most that a step may cost while the schedule is over its allowance, and dearest the most at all.
	cheap, dearest = 750 * time.Millisecond, 7 * time.Second
	// bootTime is what a node takes to start on two cores.
	bootTime = 2300 * time.Millisecond
)

func takes(d time.Duration) func(scenario.Timers) time.Duration {
	return func(scenario.Timers) time.Duration { return d }
}

// oneHeartbeat is what it takes to see that a broker has applied a change.
func oneHeartbeat(timers scenario.Timers) time.Duration { return timers.Heartbeat }

func twoFetches(timers scenario.Timers) time.Duration { return 2 * timers.FetchWait }

// cost estimates the time that the step which led to a position takes on real Kafka.
func (p position) cost(step scenario.Step, rules []string, results []scenario.Result) time.Duration {
	cluster := p.cluster()
	timers := cluster.Timers()
	applied := func(rule kafka.Rule) bool { return slices.Contains(rules, rule.String()) }
	var wait time.Duration
	switch {
	case applied(kafka.LagEviction):
		wait = timers.Lag
	case applied(kafka.SessionFencing):
		wait = timers.Session
	case applied(kafka.Unfencing):
		wait = timers.Heartbeat
	}
	if write, ok := step.Action.(scenario.Produce); ok {
		refused := write.Producer != "" || write.Via != nil && cluster.Node(write.Via[0].Node).Process == verdict.Down
		switch timeout := timers.Timeout(write.Timeout); {
		case slices.Contains(results, scenario.ResultNoReply) && !refused:
			wait = max(wait, timeout+kafka.ReplyGrace)
		case applied(kafka.ProduceTimeout):
			wait = max(wait, timeout)
		}
	}
	if d, ok := step.Action.(scenario.DeleteRecords); ok && applied(kafka.DeleteWaits) {
		wait = max(wait, timers.Timeout(d.Timeout))
	}
	if slices.Contains(results, "CONCURRENT_TRANSACTIONS") && step.Action.Verb() != "release" {
		wait = max(wait, timers.ProduceTimeout())
	}
	if i := slices.IndexFunc(cluster.Faults, trace.LinkFault.Sluggish); i >= 0 && applied(kafka.SlowFetch) {
		wait += 3 * cluster.Faults[i].RoundTrip()
	}
	return traitsOf(step.Action).cost(timers) + wait
}
