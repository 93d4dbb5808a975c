// Package records is the checker that holds every record written against Kafka's guarantees. It goes by the metadata,
// the probes and the audit alone, so it goes on where the model has no word.
package records

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type checker struct {
	run        *check.Run
	partitions map[scenario.Partition]*partition
	number     int
	step       scenario.Step
	// loads holds each load that has started, and what its latest figures break.
	loads []*load
	// scripted holds the scripted writes' violations.
	scripted map[fault]verdict.Violation
	// clients holds what each client's figures have broken, by title, and harmed the partitions in which one has lost records.
	clients map[string]*breaches
	harmed  map[scenario.Partition]string
	// starts holds when each step began, and emptyReleases the steps that found nothing held.
	starts        []trace.Time
	emptyReleases []int
	// outside is the steps in which a trace of revision 0 shows records of other clients, or nil. OutsideFrom is when they may have begun.
	outside     *verdict.Gap
	outsideFrom trace.Time
	open        bool
	auditing    bool
}

// partition is one partition's leaders and scripted writes.
type partition struct {
	id scenario.Partition
	history
	writes
	// deletedAt is when its topic was last deleted, which takes its records lawfully.
	deletedAt trace.Time
}

// New returns the checker for a run that has begun.
func New(run *check.Run) check.Checker {
	return &checker{run: run, partitions: map[scenario.Partition]*partition{}, scripted: map[fault]verdict.Violation{}, clients: map[string]*breaches{}}
}

func (c *checker) partition(id scenario.Partition) *partition {
	if c.partitions[id] == nil {
		c.partitions[id] = &partition{id: id}
	}
	return c.partitions[id]
}

func (c *checker) Begin(number int, step scenario.Step, recorded trace.Step) {
	c.number, c.step = number, step
	if _, external := step.Action.(scenario.External); external && !c.open {
		c.open, c.outsideFrom = true, recorded.From
	}
	c.starts = append(c.starts, recorded.From)
	if _, releases := step.Action.(scenario.Release); releases && !slices.ContainsFunc(recorded.Events, func(e trace.Event) bool { return e.Reply != nil }) {
		c.emptyReleases = append(c.emptyReleases, number)
	}
}

func (c *checker) noteOutsiders() {
	if c.outside == nil {
		c.outside = &verdict.Gap{Step: c.number, Reason: "other clients wrote records, which are not audited"}
	}
	c.outside.Through = c.number
}

func (c *checker) Event(events []trace.Event) {
	switch e := events[0]; {
	case e.Partition != nil:
		if _, known := c.run.Facts.Partitions[e.Partition.Partition]; known {
			c.partition(e.Partition.Partition).change(c.number, e.At, e.Partition.Partition, e.Partition.PartitionState, c.run)
		}
	case e.Deleted != "":
		for _, id := range c.run.Facts.Select(scenario.Selection{Topic: e.Deleted}) {
			c.partitions[id] = &partition{id: id, deletedAt: e.At}
		}
	case e.Request != nil && e.Request.Produce != nil:
		id := e.Request.Partition
		c.partition(id).send(c.number, e.At, e.Request.Produce.Via != c.run.Facts.Partitions[id].Leader)
	case e.Reply != nil && e.Reply.Partition.Topic != "":
		if w := c.partition(e.Reply.Partition).find(c.number); w != nil {
			w.result, w.offset = e.Reply.Result, e.Reply.Offset
		}
	case e.Load != nil && e.Load.Running:
		spec, _ := c.step.Action.(scenario.Load)
		c.loads = append(c.loads, &load{spec: spec})
	}
}

func (c *checker) Rest(at trace.Time, probe *trace.Probe, _ bool) {
	if probe == nil {
		return
	}
	for _, seen := range probe.Partitions {
		p, id := c.partition(seen.Partition), c.run.Facts.Partitions[seen.Partition].Leader
		var leader *trace.ReplicaProbe
		if seen.LeaderAnswer(id) != nil {
			leader = seen.Replica(id)
		}
		if p.see(at, seen, leader, c.run.Facts); leader != nil {
			c.readLog(p, at, *leader)
		}
		// A trace of revision 0 has no audit of clients, but their records may show.
		if c.open && c.run.Setup.Revision == 0 && c.holdsForeignRecords(seen) {
			c.noteOutsiders()
		}
	}
	for _, l := range c.loads {
		i := slices.IndexFunc(probe.Loads, func(figures trace.Load) bool { return figures.Name == l.spec.Name })
		if l.current = i >= 0; l.current {
			c.judgeLoad(l, probe.Loads[i])
		}
	}
	c.harmed = map[scenario.Partition]string{}
	for _, client := range probe.Clients {
		c.judgeClient(client)
	}
}

func (c *checker) holdsForeignRecords(seen trace.PartitionProbe) bool {
	return !slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Covers(seen.Partition) }) &&
		slices.ContainsFunc(seen.Replicas, func(r trace.ReplicaProbe) bool {
			return slices.ContainsFunc(r.Log, func(span trace.Span) bool { return span.Step == 0 })
		})
}

// Supply gives `lost` and `violates` what they ask for.
func (c *checker) Supply(facts *expect.Facts) {
	if !slices.ContainsFunc(c.step.Expect, func(e scenario.Expectation) bool { return e.Lost != nil || e.Violates != nil }) {
		return
	}
	for i := range facts.Partitions {
		seen, p := &facts.Partitions[i], c.partition(facts.Partitions[i].ID)
		if seen.LEO != nil && !seen.Silent {
			seen.Lost = new(expect.Values(c.run.Scenario, p.lostSteps()))
		}
		if n := len(p.elections); c.outside != nil && n > 0 && p.elections[n-1].until > c.outsideFrom {
			seen.Untracked = "other clients have written and the leader has changed, so records may be lost that Highwater does not know of"
		}
		if seen.Silent && (len(p.sent) > 0 || slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Covers(p.id) })) {
			facts.Unaudited = p.id.String() + " has no leader that answers"
		}
		facts.Unaudited, seen.Untracked = cmp.Or(facts.Unaudited, seen.Untracked), cmp.Or(seen.Untracked, c.harmed[p.id])
	}
	if facts.Clients != nil {
		for _, client := range *facts.Clients {
			if reasons := unjudged(client); reasons != nil {
				facts.Unaudited = cmp.Or(facts.Unaudited, reasons[0])
			}
		}
	}
	if slices.ContainsFunc(c.loads, func(l *load) bool { return !l.current }) {
		return
	}
	facts.Violated = &[]scenario.Guarantee{}
	for _, v := range c.violations() {
		if !v.Permitted {
			*facts.Violated = append(*facts.Violated, v.Guarantee)
		}
	}
}

func (c *checker) End() check.Findings { return check.Findings{} }

// violations returns what is known to be broken, in the order in which it showed.
func (c *checker) violations() []verdict.Violation {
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
	return all
}

func (c *checker) Violations() []verdict.Violation { return c.violations() }
