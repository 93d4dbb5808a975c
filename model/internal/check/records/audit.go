package records

import (
	"fmt"
	"maps"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func (c *checker) Finish(audit *trace.Audit) check.Report {
	c.auditing = true
	coverage := &verdict.Coverage{Checker: verdict.RecordsChecker, Gaps: []verdict.Gap{}}
	gap := func(id scenario.Partition, records int64, format string, args ...any) {
		coverage.Judged -= records
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: c.number, Through: c.number, Partition: id, Reason: fmt.Sprintf(format, args...)})
	}
	count := func(records int64) { coverage.Of, coverage.Judged = coverage.Of+records, coverage.Judged+records }
	if audit == nil {
		for _, p := range c.partitions {
			for _, w := range p.sent {
				coverage.Of += int64(c.run.Produce(w.step).Records())
			}
		}
		if coverage.Of > 0 || len(c.loads) > 0 || len(c.run.Scenario.AppSteps()) > 0 {
			gap(scenario.Partition{}, 0, "the run ended before its records were audited")
		}
		audit = &trace.Audit{}
	}
	unsure := map[scenario.Partition]map[string]int64{}
	for _, write := range audit.Writes {
		count(write.Records)
		if reason := c.auditWrite(write, audit.At); reason != "" {
			if unsure[write.Partition] == nil {
				unsure[write.Partition] = map[string]int64{}
			}
			unsure[write.Partition][reason] += write.Records
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(unsure), trace.ComparePartitions) {
		for _, reason := range slices.Sorted(maps.Keys(unsure[id])) {
			gap(id, unsure[id][reason], "%s %s", text.Count(unsure[id][reason], "record"), reason)
		}
	}
	for _, figures := range audit.Loads {
		c.judgeLoad(c.loads[slices.IndexFunc(c.loads, func(l *load) bool { return l.spec.Name == figures.Name })], figures)
		if count(figures.Acknowledged + figures.Refused + figures.Unknown + figures.Aborted); figures.Unavailable > 0 {
			gap(scenario.Partition{}, figures.Unavailable, "%s of load %s could not be looked for, since a partition has no leader that answers",
				text.Count(figures.Unavailable, "record"), figures.Name)
		}
		if figures.Untapped {
			gap(scenario.Partition{}, 0, "load %s is too fast for its transactions to be checked on the wire: give it a lower rate, or a count", figures.Name)
		}
		if group := figures.Group; group != nil && group.Copy != nil && group.Copy.Unavailable > 0 {
			gap(scenario.Partition{}, 0, "the copies of %s of load %s could not be counted, since a log has no leader that answers or has lost its start",
				text.Count(group.Copy.Unavailable, "record"), figures.Name)
		}
		if group := figures.Group; group != nil && group.Error != "" {
			gap(scenario.Partition{}, group.Unread, "group %s could not join: %s", group.Name, group.Error)
		} else if group != nil && group.Unread > 0 {
			gap(scenario.Partition{}, group.Unread, "group %s never read %s of load %s", group.Name, text.Count(group.Unread, "readable record"), figures.Name)
		}
	}
	var clients []verdict.Client
	for _, client := range audit.Clients {
		clients = append(clients, c.judgeClient(client))
		count(client.Acknowledged + client.Refused + client.Unknown + client.Aborted + client.Consumed)
		coverage.Judged -= client.Unavailable
		for _, reason := range unjudged(client) {
			gap(scenario.Partition{}, 0, "%s", reason)
		}
	}
	coverage.Gaps = append(coverage.Gaps, c.idleTraps(audit.Traps)...)
	// How many records they wrote is not known, so they count as one.
	if c.outside != nil {
		coverage.Of, coverage.Gaps = coverage.Of+1, append(coverage.Gaps, *c.outside)
	}
	if coverage.Of == 0 && len(coverage.Gaps) == 0 {
		coverage = nil
	}
	return check.Report{Coverage: coverage, Violations: c.violations(), Clients: clients}
}

// idleTraps returns a gap for each fault on a client's frames that never happened in full, since nothing was shown to survive it.
func (c *checker) idleTraps(traps []trace.Trap) (gaps []verdict.Gap) {
	for _, trap := range traps {
		if trap.Caught < trap.Wanted {
			gaps = append(gaps, verdict.Gap{Step: trap.Step, Through: trap.Step, Reason: fmt.Sprintf(
				"the step waited for %s of an app or an outside client, and %d came", text.Count(trap.Wanted, "frame"), trap.Caught)})
		}
	}
	for _, step := range c.emptyReleases {
		gaps = append(gaps, verdict.Gap{Step: step, Through: step, Reason: "nothing was held yet, so nothing was released"})
	}
	return gaps
}
