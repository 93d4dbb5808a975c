package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/script"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// Finish is check.Checker's. Its report has the audit with all that the history gives.
func (c *Checker) Finish(recorded *trace.Audit) check.Report {
	c.auditing = true
	audit, found := c.closingAudit(recorded)
	records := &counter{Coverage: verdict.Coverage{Checker: verdict.RecordsChecker, Gaps: []verdict.Gap{}}, last: c.number}
	if recorded == nil {
		c.coverUnaudited(records)
	} else {
		c.coverWrites(records, audit.Writes, recorded.Look == 0)
	}
	report := check.Report{Clients: c.judgeFigures(found), Inputs: found.inputs}
	c.coverFigures(records, found)
	records.Gaps = append(records.Gaps, c.idleTraps(audit.Traps)...)
	// How many records they wrote is not known, so they count as one.
	if c.outside != nil {
		records.Of, records.Gaps = records.Of+1, append(records.Gaps, *c.outside)
	}
	transactions := c.coverScripted(verdict.TransactionsChecker, c.book.Transactions, found, func(l trace.Load) *trace.Checked {
		return &cmp.Or(l.Transactions, &trace.TransactionTally{}).Checked
	})
	groups := c.coverScripted(verdict.GroupsChecker, c.book.Groups, found, func(l trace.Load) *trace.Checked { return l.Groups })
	for _, coverage := range []verdict.Coverage{records.Coverage, transactions, groups, c.coverReplicas(found.replicas), c.coverInputs(found.inputs)} {
		if coverage.Of > 0 || len(coverage.Gaps) > 0 {
			report.Coverage = append(report.Coverage, coverage)
		}
	}
	if report.Violations = c.Violations(); recorded != nil {
		report.Audit = &audit
	}
	return report
}

// closingAudit works the audit out from its look. A trace from before revision 4 has it whole.
func (c *Checker) closingAudit(recorded *trace.Audit) (trace.Audit, figures) {
	audit := *cmp.Or(recorded, &trace.Audit{})
	if audit.Look == 0 {
		return audit, figures{loads: audit.Loads, clients: audit.Clients, replicas: audit.Replicas}
	}
	found := c.look(audit.Look, true, true)
	c.probed = c.probed || !found.full
	audit.Writes, audit.Loads, audit.Clients, audit.Replicas = c.auditWrites(audit.At, found.logs), found.loads, found.clients, found.replicas
	return audit, found
}

// counter adds up a coverage, whose gaps are at the last step.
type counter struct {
	verdict.Coverage
	last int
}

func (c *counter) count(records int64) { c.Of, c.Judged = c.Of+records, c.Judged+records }

// gap takes some records that have been counted off those that were judged.
func (c *counter) gap(p scenario.Partition, records int64, format string, args ...any) {
	c.Judged -= records
	c.Gaps = append(c.Gaps, verdict.Gap{Step: c.last, Through: c.last, Partition: p, Reason: fmt.Sprintf(format, args...)})
}

var everywhere scenario.Partition

func (c *Checker) coverUnaudited(records *counter) {
	for _, ws := range c.writes {
		for _, w := range ws.Unfound(false) {
			records.Of += w.Records
		}
	}
	if records.Of > 0 || len(c.loads) > 0 || len(c.run.Scenario.Commands()) > 0 {
		records.gap(everywhere, 0, "the run ended before its records were audited")
	}
}

// coverWrites takes the closing fate of each scripted write. Concluded is set if those are a recorder's.
func (c *Checker) coverWrites(records *counter, fates []trace.Write, concluded bool) {
	unsure := map[scenario.Partition]map[string]int64{}
	for _, fate := range fates {
		records.count(fate.Records)
		ws, reason := c.writes[fate.Partition], ""
		switch {
		case fate.Fate == trace.Unavailable && fate.Result != scenario.ResultNoLeader:
			reason = "could not be looked for, since the partition has no leader that answers"
		case concluded && fate.Fate == trace.Removed && ws != nil && ws.Present(fate.Step) && !c.run.Compacted(fate.Topic):
			reason = "went missing as if by retention, but no probe showed that the log's start had moved"
		case concluded && fate.Fate == trace.Removed && ws != nil && ws.Lasting(fate.Step) && !c.open:
			// That recorder took any keyed record that had gone from a compacted log for removed.
			fate.Fate, fate.Copies = trace.Lost, 0
			fallthrough
		default:
			c.takeFate(fate)
			continue
		}
		if unsure[fate.Partition] == nil {
			unsure[fate.Partition] = map[string]int64{}
		}
		unsure[fate.Partition][reason] += fate.Records
	}
	for _, p := range ledger.Partitions(unsure) {
		for _, reason := range slices.Sorted(maps.Keys(unsure[p])) {
			records.gap(p, unsure[p][reason], "%s %s", text.Count(unsure[p][reason], "record"), reason)
		}
	}
}

func (c *Checker) coverFigures(records *counter, found figures) {
	if found.full {
		records.gap(everywhere, 0, "the history has reached its limit of %s entries or %s hashed records, so nothing in it was judged: write less, or for a shorter time",
			text.Number(history.MaxEntries), text.Number(history.MaxHashes))
	}
	for _, figures := range found.loads {
		c.coverLoad(records, figures)
	}
	for _, client := range found.clients {
		records.count(client.Acknowledged + client.Refused + client.Unknown + client.Aborted + client.Consumed)
		records.Judged -= client.Unavailable
		for _, reason := range unjudged(client.Title(), client.Load) {
			records.gap(everywhere, 0, "%s", reason)
		}
	}
	for _, p := range ledger.Partitions(found.unexplained) {
		records.count(found.unexplained[p])
		records.gap(p, found.unexplained[p], "the log has %s that no client is known to have sent", text.Count(found.unexplained[p], "record"))
	}
}

func (c *Checker) coverLoad(records *counter, figures trace.Load) {
	spec := c.loads[slices.IndexFunc(c.loads, func(l *load) bool { return l.spec.Name == figures.Name })].spec
	concluded := figures.Acknowledged + figures.Refused + figures.Unknown + figures.Aborted
	records.count(max(concluded, spec.Count))
	if missing := spec.Count - concluded; missing > 0 {
		records.gap(everywhere, missing, "%s of the %s of load %s never had an outcome", text.Number(missing), text.Count(spec.Count, "record"), spec.Name)
	}
	records.Judged -= figures.Unavailable
	for _, reason := range unjudged("load "+spec.Name, figures) {
		records.gap(everywhere, 0, "%s", reason)
	}
	if figures.Untapped {
		records.gap(everywhere, 0, "load %s was too fast for its transactions to be recorded by the release that played it", spec.Name)
	}
	group := cmp.Or(figures.Group, &trace.Group{})
	if group.Copy != nil && group.Copy.Unavailable > 0 {
		records.gap(everywhere, 0, "the copies of %s of load %s could not be counted, since a log has no leader that answers or has lost its start",
			text.Count(group.Copy.Unavailable, "record"), spec.Name)
	}
	switch {
	case group.Error != "":
		records.gap(everywhere, group.Unread, "group %s could not join: %s", group.Name, group.Error)
	case group.Unread > 0:
		records.gap(everywhere, group.Unread, "group %s never read %s of load %s", group.Name, text.Count(group.Unread, "readable record"), spec.Name)
	case group.Consumed > 0 && figures.Groups == nil && c.run.Setup.Revision >= 2 && c.run.Setup.Revision < 4 && (spec.Rate == 0 || spec.Rate > tappedRate):
		records.gap(everywhere, 0, "load %s was too fast for its group to be recorded by the release that played it", spec.Name)
	}
}

// tappedRate is the highest at which a release before revision 4 recorded a load's group.
const tappedRate = 10_000

// unjudged says what the audit of a load or a client cannot vouch for.
func unjudged(title string, figures trace.Load) (reasons []string) {
	for _, what := range figures.Unjudged {
		reasons = append(reasons, title+" "+what)
	}
	if figures.Unavailable > 0 && reasons == nil {
		reasons = append(reasons, fmt.Sprintf("%s of %s could not be looked for, since a partition has no leader that answers", text.Count(figures.Unavailable, "record"), title))
	}
	return reasons
}

// idleTraps returns a gap for each fault on single frames that never happened in full, since nothing was shown to survive it.
func (c *Checker) idleTraps(traps []trace.Trap) (gaps []verdict.Gap) {
	for _, trap := range traps {
		if trap.Caught < trap.Wanted {
			gaps = append(gaps, verdict.Gap{Step: trap.Step, Through: trap.Step, Reason: fmt.Sprintf(
				"the step was to catch %s, and %d came", text.Count(trap.Wanted, "frame"), trap.Caught)})
		}
	}
	for _, step := range c.emptyReleases {
		gaps = append(gaps, verdict.Gap{Step: step, Through: step, Reason: "nothing was held yet, so nothing was released"})
	}
	return gaps
}

// coverScripted adds up a checker's tally of the scripted steps, and those of each load and client.
func (c *Checker) coverScripted(checker verdict.Checker, scripted trace.Checked, found figures, of func(trace.Load) *trace.Checked) verdict.Coverage {
	if !c.probed && scripted.Of > 0 {
		scripted.Unjudged, scripted.Why = scripted.Of, []string{"the run ended with no look at the logs and the coordinators"}
	}
	add := func(title string, figures trace.Load) {
		tally := cmp.Or(of(figures), &trace.Checked{})
		scripted.Of, scripted.Unjudged = scripted.Of+tally.Of, scripted.Unjudged+tally.Unjudged
		for _, why := range tally.Why {
			scripted.Why = append(slices.Clip(scripted.Why), title+" "+why)
		}
	}
	for _, load := range found.loads {
		add("load "+load.Name, load)
	}
	for _, client := range found.clients {
		add(client.Title(), client.Load)
	}
	return script.Coverage(checker, scripted, c.number)
}

func (c *Checker) coverReplicas(compared *trace.Comparison) verdict.Coverage {
	replicas := &counter{Coverage: verdict.Coverage{Checker: verdict.ReplicasChecker, Gaps: []verdict.Gap{}}, last: c.number}
	if compared != nil {
		replicas.count(compared.Partitions)
		for _, p := range compared.Unread {
			replicas.gap(p, 1, "an in-sync replica could not be read, since its broker does not answer or the partition was changing")
		}
	}
	return replicas.Coverage
}

func (c *Checker) coverInputs(found *verdict.Inputs) verdict.Coverage {
	inputs := &counter{Coverage: verdict.Coverage{Checker: verdict.InputsChecker, Gaps: []verdict.Gap{}}, last: c.number}
	if found == nil {
		return inputs.Coverage
	}
	if inputs.count(found.Fed); found.Unchecked != "" {
		inputs.gap(everywhere, found.Fed, "%s", found.Unchecked)
		return inputs.Coverage
	}
	inputs.Judged -= found.Unsure
	for _, doubt := range found.Doubts {
		inputs.gap(everywhere, 0, "%s", doubt)
	}
	return inputs.Coverage
}
