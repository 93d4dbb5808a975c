package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

type load struct {
	spec scenario.Load
	breaches
}

// breaches are the violations of one load or client.
type breaches struct {
	// permitted are those in its latest figures.
	permitted []verdict.Violation
	// forbidden are the others, from all its figures so far. Later figures cannot take one back.
	forbidden []verdict.Violation
}

// keep takes the violations in the newest figures. A permitted one keeps the step at which it first showed.
// Of a forbidden one, only the records beyond those already known are added, so that an earlier `violates` does not cover them.
func (l *breaches) keep(found []verdict.Violation) {
	before := l.permitted
	l.permitted = nil
	for _, v := range found {
		same := func(known verdict.Violation) bool {
			return known.Guarantee == v.Guarantee && known.Partition == v.Partition && known.Why == v.Why
		}
		if v.Permitted {
			if i := slices.IndexFunc(before, same); i >= 0 {
				v.Step, v.Caused = before[i].Step, before[i].Caused
			}
			l.permitted = append(l.permitted, v)
			continue
		}
		for _, known := range l.forbidden {
			if same(known) {
				v.Records -= known.Records
			}
		}
		if v.Records > 0 {
			l.forbidden = append(l.forbidden, v)
		}
	}
}

// breach is a run with what permits it, or else what was promised.
type breach struct {
	trace.Run
	permit.Cause
}

// judgeWriter finds what the newest figures of a load or a client break, and keeps that. Blank names the writer.
func (c *Checker) judgeWriter(kept *breaches, blank verdict.Violation, figures trace.Client, spec scenario.Load) (all []breach) {
	var found []verdict.Violation
	index := map[verdict.Violation]int{}
	for _, run := range c.runsOf(figures, spec) {
		v := blank
		if v.Guarantee = permit.Guarantee(run.Kind); run.Kind == trace.AbandonedRun {
			all = append(all, breach{Run: run})
		}
		if v.Guarantee == "" || run.Topic != "" && run.From < c.deletedAt[run.Topic] && c.run.Setup.Revision < 4 {
			continue
		}
		cause := c.cause(run, spec)
		all = append(all, breach{run, cause})
		v.Permitted, v.Why, v.Step, v.Partition = cause.Permitted, cause.Why, c.number, run.Partition
		if _, known := index[v]; !known {
			index[v], found = len(found), append(found, v)
		}
		sum := &found[index[v]]
		sum.Records += run.Records
		sum.Cover(run.Offset, run.Records)
		sent := cmp.Or(run.Sent, &trace.Sending{Ended: run.To})
		sum.Blame(cmp.Or(cause.Step(), c.StepAt(sent.Ended)))
	}
	kept.keep(found)
	return all
}

// judgeFigures returns the clients, with what they have come to harm by explained.
func (c *Checker) judgeFigures(found figures) (clients []verdict.Client) {
	for _, l := range c.loads {
		if i := slices.IndexFunc(found.loads, func(figures trace.Load) bool { return figures.Name == l.spec.Name }); i >= 0 {
			c.judgeWriter(&l.breaches, verdict.Violation{Writer: "load " + l.spec.Name}, trace.Client{Load: found.loads[i]}, l.spec)
		}
	}
	c.harmed = map[scenario.Partition]string{}
	for _, client := range found.clients {
		title := client.Title()
		c.clients[title] = cmp.Or(c.clients[title], &breaches{})
		all := c.judgeWriter(c.clients[title], verdict.Violation{Writer: title, OfClient: true}, client, scenario.Load{})
		for _, b := range all {
			if b.Kind == trace.LostRun {
				c.harmed[b.Partition] = title + " has lost acknowledged records there, which `lost` cannot list: count them with `client`"
			}
		}
		clients = append(clients, c.explain(client, all))
	}
	if found.replicas != nil {
		c.judgeReplicas(found.replicas.Disagreements)
	}
	return clients
}

// replicaPair is two replicas, either of which may be the one that leads.
type replicaPair struct {
	partition scenario.Partition
	low, high trace.NodeID
}

// judgeReplicas keeps the first disagreement of each pair of replicas. Nothing permits one.
func (c *Checker) judgeReplicas(found []trace.Disagreement) {
	for _, d := range found {
		pair := replicaPair{d.Partition, min(d.Leader, d.Follower), max(d.Leader, d.Follower)}
		if c.disagreed[pair] {
			continue
		}
		c.disagreed[pair] = true
		what := fmt.Sprintf("hold other records from offset %d on", d.Offset)
		if d.ByKey {
			what = fmt.Sprintf("differ in the last value of %s, first at offset %d", text.Count(d.Records, "key"), d.Offset)
		}
		c.disagreements = append(c.disagreements, verdict.Violation{
			Guarantee: scenario.ReplicasAgree, Step: c.number, InAudit: c.auditing, Partition: d.Partition, Writer: fmt.Sprint("broker ", d.Follower),
			Records: d.Records, Offsets: history.Range{From: d.Offset, To: d.Offset + d.Records},
			Why: fmt.Sprintf("brokers %d and %d are both in sync, and %s", d.Leader, d.Follower, what),
		})
	}
}

// Violations returns what is known to be broken. Those of records come first, in the order in which they showed.
func (c *Checker) Violations() []verdict.Violation {
	var all []verdict.Violation
	for _, key := range slices.SortedFunc(maps.Keys(c.scripted), fault.compare) {
		all = append(all, c.scripted[key])
	}
	for _, l := range c.loads {
		all = slices.Concat(all, l.permitted, l.forbidden)
	}
	for _, title := range slices.Sorted(maps.Keys(c.clients)) {
		all = slices.Concat(all, c.clients[title].permitted, c.clients[title].forbidden)
	}
	slices.SortStableFunc(all, func(a, b verdict.Violation) int { return a.Step - b.Step })
	return slices.Concat(all, c.book.Violations, c.disagreements)
}

// Supply gives the expectations the figures, and `lost` and `violates` what they ask for.
func (c *Checker) Supply(facts *expect.Facts) {
	for i := range facts.Groups {
		name := facts.Groups[i].Name
		facts.Groups[i].Wire, facts.Groups[i].Scripted = c.latest.groups[name], c.book.Figures[name]
	}
	// With no probe there are no figures either.
	if facts.Clients == nil || c.latest.full {
		facts.Clients = nil
		return
	}
	facts.Loads, facts.Clients, facts.Inputs = c.latest.loads, &c.latest.clients, c.latest.inputs
	if !slices.ContainsFunc(c.step.Expect, func(e scenario.Expectation) bool { return e.Lost != nil || e.Violates != nil }) {
		return
	}
	for i := range facts.Partitions {
		c.supplyLost(facts, &facts.Partitions[i])
	}
	reasons := slices.Concat(c.book.Transactions.Why, c.book.Groups.Why)
	for _, client := range c.latest.clients {
		reasons = append(unjudged(client.Title(), client.Load), reasons...)
	}
	if len(reasons) > 0 {
		facts.Unaudited = cmp.Or(facts.Unaudited, reasons[0])
	}
	if len(c.latest.loads) < len(c.loads) {
		return
	}
	facts.Violated = &[]scenario.Guarantee{}
	for _, v := range c.Violations() {
		if !v.Permitted {
			*facts.Violated = append(*facts.Violated, v.Guarantee)
		}
	}
}

func (c *Checker) supplyLost(facts *expect.Facts, seen *expect.Partition) {
	ws, elections := c.writes[seen.ID], c.Elections(seen.ID)
	if seen.LEO != nil && !seen.Silent {
		var lost []int
		if ws != nil {
			lost = ws.Lost()
		}
		seen.Lost = new(expect.Values(c.run.Scenario, lost))
	}
	if n := len(elections); c.outside != nil && n > 0 && elections[n-1].Until > c.openedAt {
		seen.Untracked = "other clients have written and the leader has changed, so records may be lost that Highwater does not know of"
	}
	if seen.Silent && (ws != nil || slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Covers(seen.ID) })) {
		facts.Unaudited = seen.ID.String() + " has no leader that answers"
	}
	facts.Unaudited, seen.Untracked = cmp.Or(facts.Unaudited, seen.Untracked), cmp.Or(seen.Untracked, c.harmed[seen.ID])
}
