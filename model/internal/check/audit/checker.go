// Package audit holds a run against Kafka's guarantees. At each look it runs the checkers of records, transactions, groups
// and replicas over the history, and asks permit about what they find. It goes by the metadata, the probes and the history
// alone, so it goes on where the model has no word.
package audit

import (
	"slices"
	"time"

	"highwater/model/internal/check"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/check/records"
	"highwater/model/internal/check/script"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Checker is a check.Checker.
type Checker struct {
	run *check.Run
	permit.Tracker
	number int
	step   scenario.Step
	// starts holds when each step began, and requested when the present one's latest request was made.
	starts    []trace.Time
	requested trace.Time
	// probed is set if a probe has come since the step began, and grown holds the topics that have got partitions in it.
	probed bool
	grown  map[string]bool
	looks  looks

	// writes follows the scripted writes, and deleted has those whose topics have been deleted, and when that was.
	writes    map[scenario.Partition]*records.Writes
	deleted   []trace.Write
	deletedAt map[string]trace.Time
	scripted  map[fault]verdict.Violation
	book      script.Book

	// loads holds each load that has started, and clients what each client's figures have broken, by title.
	loads   []*load
	clients map[string]*breaches
	// latest is the figures of the latest probe, and harmed says in which partitions a client has lost records by them.
	latest figures
	harmed map[scenario.Partition]string

	disagreements []verdict.Violation
	disagreed     map[replicaPair]bool
	// emptyReleases are the steps that found nothing held.
	emptyReleases []int
	released
	auditing bool
}

// New returns the checker for a run that has begun.
func New(run *check.Run) *Checker {
	return &Checker{
		run: run, writes: map[scenario.Partition]*records.Writes{}, deletedAt: map[string]trace.Time{}, scripted: map[fault]verdict.Violation{},
		clients: map[string]*breaches{}, disagreed: map[replicaPair]bool{},
	}
}

// StepAt returns the step that had begun by a moment.
func (c *Checker) StepAt(at trace.Time) int {
	after, _ := slices.BinarySearch(c.starts, at+1)
	return max(after-1, 0)
}

// TombstoneLife is records.Run's.
func (c *Checker) TombstoneLife(topic string) time.Duration { return c.run.TombstoneLife(topic) }

// OfFramework is records.Run's.
func (c *Checker) OfFramework(topic string) bool { return c.run.Scenario.OfFramework(topic) }

// Begin is check.Checker's.
func (c *Checker) Begin(number int, step scenario.Step, recorded trace.Step) {
	c.number, c.step, c.starts, c.probed, c.grown = number, step, append(c.starts, recorded.From), false, map[string]bool{}
	c.begin(step, recorded)
	_, releases := step.Action.(scenario.Release)
	if releases && !slices.ContainsFunc(recorded.Events, func(e trace.Event) bool { return e.Reply != nil || e.Delivered != nil }) {
		c.emptyReleases = append(c.emptyReleases, number)
	}
}

// Event is check.Checker's.
func (c *Checker) Event(events []trace.Event) {
	e, facts := events[0], c.run.Facts
	c.Apply(c.number, e, facts)
	switch {
	case e.Partition != nil:
		p := e.Partition.Partition
		if _, known := facts.Partitions[p]; !known && p.Index > 0 && c.number > 0 && !c.grown[p.Topic] {
			c.book, c.grown[p.Topic] = c.book.Grown(e.At, p), true
		}
	case e.Deleted != "":
		c.book, c.deletedAt[e.Deleted] = c.book.Deleted(e.At, e.Deleted), e.At
		c.forgetWrites(e.Deleted)
	case e.Request != nil:
		c.requested = e.At
		if e.Request.Produce != nil {
			c.writesTo(e.Request.Partition).Send(c.number, c.run.Scenario.Write(c.number), e.Request.Produce.Via, e.At)
		}
	case e.Reply != nil:
		if ws := c.writes[e.Reply.Partition]; ws != nil {
			ws.Answer(c.number, *e.Reply, e.At)
		}
		if e.Reply.Call != nil {
			c.book = c.book.After(script.Call{
				Step: c.number, Action: c.step.Action, Reply: *e.Reply, Interval: trace.Interval{From: c.requested, To: e.At},
				Epoch: func(p scenario.Partition) int32 { return facts.Partitions[p].Epoch },
			})
		}
	case e.Load != nil && e.Load.Running:
		spec, _ := c.step.Action.(scenario.Load)
		c.loads = append(c.loads, &load{spec: spec})
	}
}

// Rest is check.Checker's.
func (c *Checker) Rest(at trace.Time, probe *trace.Probe, _ bool) {
	if probe == nil {
		return
	}
	c.probed = true
	c.See(at, probe, c.run.Facts)
	c.latest = recordedFigures(probe)
	if probe.Look > 0 {
		c.latest = c.look(probe.Look, slices.ContainsFunc(c.step.Expect, scenario.Expectation.Audits), false)
	} else if c.book.Called() {
		c.judgeScripts(at, probe)
	}
	c.probeWrites(at, probe)
	c.noteOutsiders(probe)
	c.judgeFigures(c.latest)
}

// End is check.Checker's.
func (c *Checker) End() check.Findings { return check.Findings{} }

// Clients returns the figures of apps and outside clients at a look that no probe has.
func (c *Checker) Clients(look int) []trace.Client { return c.look(look, true, false).clients }

// Inputs returns what became of the inputs at a look that no probe has, or nil if no feed has been drained.
func (c *Checker) Inputs(look int) *verdict.Inputs { return c.look(look, true, false).inputs }
