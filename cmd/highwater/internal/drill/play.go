package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// fault is one row of a drill. Breaks and repair are steps; the first has %s for the partition whose leader it aims at.
type fault struct {
	name, breaks, repair string
	// hold is the least time between the two. A restart needs none, since the broker takes seconds to come back.
	hold time.Duration
}

// leaderFaults end with the isolation, after which some libraries take longest to find their way back.
var leaderFaults = []fault{
	{"a clean restart of the leader", "{stop: leader, %s, as: restarted}", "start: restarted", 0},
	{"a killed leader", "{kill: leader, %s, as: killed}", "start: killed", 0},
	{"a paused leader", "{pause: leader, %s, as: paused}", "resume: paused", time.Second},
	{"an isolated leader", "{isolate: leader, %s}", "heal: all", time.Second},
}

const lostAck = "a lost acknowledgement"

// patience is the waits, one after another, that a command is given to do something.
var patience = []time.Duration{time.Second, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 14 * time.Second}

const allPatience = "30 s"

// Cluster is what a drill needs of a harness.Cluster.
type Cluster interface {
	Done() bool
	Played() int
	Next(context.Context) (verdict.Step, error)
	Improvise(context.Context, string) (verdict.Step, error)
	Activity(client string) harness.Activity
	Clients(context.Context) ([]trace.Client, error)
	MarkDrill(trace.Drill)
}

// player is a drill under way. After an error, every step is left out.
type player struct {
	*Drill
	ctx     context.Context
	cluster Cluster
	show    func(verdict.Step)
	err     error
	// over says why no further fault is played, and loaded is set once a load feeds the command.
	over   string
	loaded bool
}

// Play plays the drill on the cluster of its scenario. It returns why the drill shows nothing about the command, if that is so.
// Whatever else goes wrong is in the run that the cluster's Close returns.
func (d *Drill) Play(ctx context.Context, cluster Cluster, show func(verdict.Step)) (silence string) {
	p := &player{Drill: d, ctx: ctx, cluster: cluster, show: show}
	var started verdict.Step
	for !cluster.Done() && p.over == "" {
		if started = p.shown(cluster.Next(ctx)); !cluster.Done() && failure(started) != "" {
			p.over = "the set-up failed"
		}
	}
	if p.over == "" {
		silence = p.warmUp(started)
		// The run has the command's output once, with the step that started it.
		why, _, _ := strings.Cut(silence, "; its output ends:")
		p.over = cmp.Or(p.over, why)
	}
	forbidden := []scenario.Figure{scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureSkipped}
	record := trace.Drill{App: d.app, Forbidden: slices.DeleteFunc(forbidden, func(figure scenario.Figure) bool { return d.allowed[figure] })}
	if seen := p.activity(); seen.Writes > 0 || seen.Fetches == 0 {
		record.Faults = append(record.Faults, p.row(lostAck, p.loseAck))
	}
	record.Faults = append(record.Faults, p.coordinatorRows()...)
	for _, f := range leaderFaults {
		record.Faults = append(record.Faults, p.row(f.name, func() string { return p.breakLeader(f, cmp.Or(p.activity().Wrote, p.activity().Read)) }))
	}
	if cluster.Done() {
		p.finish()
	}
	cluster.MarkDrill(record)
	return silence
}

// ShowedAnything reports whether some fault of a drill was played in full.
func ShowedAnything(run *verdict.Run) bool {
	return slices.ContainsFunc(run.Drill, func(row verdict.DrillRow) bool { return row.NotShown == "" })
}

// failure returns what a step has seen instead of what it expected, or nothing.
func failure(step verdict.Step) string {
	if i := slices.IndexFunc(step.Checks, func(c verdict.Check) bool { return c.Fails }); i >= 0 {
		return step.Checks[i].Observed
	}
	return ""
}

func (p *player) shown(step verdict.Step, err error) verdict.Step {
	if p.err = err; err != nil {
		p.over = cmp.Or(p.over, "a step could not be played: "+err.Error())
	}
	if step.Number > 0 {
		p.show(step)
	}
	// A step that was refused has done nothing, so the command can still be stopped and audited.
	if errors.Is(err, harness.ErrRefused) {
		p.err = nil
	}
	return step
}

func (p *player) do(format string, args ...any) verdict.Step {
	if p.err != nil {
		return verdict.Step{}
	}
	return p.shown(p.cluster.Improvise(p.ctx, fmt.Sprintf(format, args...)))
}

func (p *player) activity() harness.Activity { return p.cluster.Activity(p.app) }

// await waits until something is so, for as long as the command runs.
func (p *player) await(done func(harness.Activity) bool) bool { return p.awaitFor(patience, done) }

func (p *player) awaitFor(waits []time.Duration, done func(harness.Activity) bool) bool {
	for _, wait := range waits {
		if seen := p.activity(); done(seen) || !seen.Running || p.err != nil {
			break
		}
		p.do("wait: %s", wait)
	}
	return done(p.activity())
}

// progress counts what the command is there for: the records that it writes or, if it writes none, those that it reads.
func progress(seen harness.Activity) int64 {
	if seen.Writes > 0 {
		return seen.Acknowledged
	}
	return seen.Fetched
}

func on(partition scenario.Partition) string {
	return fmt.Sprintf("topic: %q, partition: %d", partition.Topic, partition.Index)
}

// warmUp waits until records flow, and says why not.
func (p *player) warmUp(started verdict.Step) string {
	if why := failure(started); why != "" && p.activity().Writes == 0 {
		return "the command sent no records: " + why
	}
	if !p.await(func(seen harness.Activity) bool { return seen.Writes+seen.Fetches > 0 }) {
		return "the command sent no records: " + cmp.Or(p.activity().Complaint, "it connected, and neither wrote nor fetched. If its topic is missing, name it with --topic")
	}
	// A consumer needs something to read, and a program that writes what it reads needs it to write anything.
	if seen := p.activity(); seen.Writes == 0 && seen.Read.Topic != "" {
		p.loaded = p.do("load: {name: feed, topic: %q, rate: 50, idempotent: true}", seen.Read.Topic).Number > 0
		p.do("wait: 2s")
	}
	if !p.await(func(seen harness.Activity) bool { return progress(seen) > 0 }) && p.err == nil {
		return "no record of the command's was acknowledged or fetched: " + p.outcomes()
	}
	return ""
}

// figures returns the command's figures so far, or none.
func (p *player) figures() trace.Client {
	clients, _ := p.cluster.Clients(p.ctx) // If the logs cannot be read, the audit will say so.
	return *cmp.Or(trace.FindClient(clients, p.app), &trace.Client{})
}

func (p *player) outcomes() string {
	var names []string
	for _, result := range slices.Sorted(maps.Keys(p.figures().Results)) {
		names = append(names, string(result))
	}
	if names == nil {
		return cmp.Or(p.activity().Complaint, "it got no answer to a write, and no record to a fetch")
	}
	return "its writes ended in " + strings.Join(names, ", ")
}

// row plays one fault, and waits for the command to recover. Play returns why it showed nothing, if it knows.
func (p *player) row(name string, play func() string) trace.DrillFault {
	if p.over == "" && !p.activity().Running {
		p.revive()
	}
	if p.over != "" {
		return trace.DrillFault{Name: name, NotShown: "not played, as " + p.over}
	}
	row := trace.DrillFault{Name: name, First: p.cluster.Played() + 1, NotShown: play()}
	repaired := progress(p.activity())
	recovered := p.await(func(seen harness.Activity) bool { return progress(seen) > repaired })
	switch {
	case p.over != "":
		row.NotShown = p.over
	case !p.activity().Running:
		// A command that has failed under the fault has shown what it does.
		if p.revive(); p.over != "" && !recovered {
			row.NotShown = p.over
		}
	case !recovered:
		p.over = "the command had stopped making progress"
		row.NotShown = "the command wrote or read no record in the " + allPatience + " after the repair"
	}
	if row.Last = p.cluster.Played(); row.Last < row.First {
		row.First, row.Last = 0, 0
	}
	return row
}

// revive starts a command again that has failed, as a supervisor would.
func (p *player) revive() {
	if failure(p.do("app: {stop: %s}", p.app)) == "" {
		p.over = cmp.Or(p.over, "the command had ended: have it run until it is stopped")
		return
	}
	before := progress(p.activity())
	if failure(p.do("app: {start: %s}", p.app)) != "" || !p.await(func(seen harness.Activity) bool { return progress(seen) > before }) {
		p.over = cmp.Or(p.over, "the command failed, and did not come back")
	}
}

func (p *player) loseAck() string {
	if p.figures().Acks == "0" {
		// There is no acknowledgement to lose, so the request goes instead.
		p.do("drop: {request: Produce, client: %s}", p.app)
	} else {
		p.do("drop: {response: Produce, client: %s}", p.app)
	}
	if !p.await(func(seen harness.Activity) bool { return !seen.Armed }) {
		return "the command wrote nothing meanwhile"
	}
	return ""
}

func (p *player) breakLeader(f fault, partition scenario.Partition) string {
	before := p.activity()
	p.do(f.breaks, on(partition))
	if p.over != "" {
		return p.over
	}
	// A consumer's fetch is open all the time, and a writer must be caught in the act.
	wrote := func(seen harness.Activity) bool { return seen.Writes > before.Writes || seen.Writes == 0 || p.loaded }
	if f.hold > 0 {
		p.do("wait: %s", f.hold)
		p.await(wrote)
	} else {
		// A library may hold its writes back until the broker has returned.
		p.awaitFor(patience[:4], wrote)
	}
	if p.do("%s", f.repair); !wrote(p.activity()) {
		return "the command wrote nothing meanwhile"
	}
	return ""
}

// finish stops the command, and expects what a drill demands. So `run` gives the replay the same verdict.
func (p *player) finish() {
	if p.loaded {
		p.do("load: {stop: feed}")
	}
	// A command may write its first records only as it stops.
	if p.do("app: {stop: %s}", p.app); p.err != nil {
		return
	}
	seen, expected := p.activity(), []string{"client: " + p.app}
	demand := func(figure scenario.Figure, applies bool) {
		if applies && !p.allowed[figure] {
			expected = append(expected, string(figure)+": 0")
		}
	}
	if seen.Writes > 0 || seen.Fetches == 0 {
		expected = append(expected, "acknowledged: {min: 1}")
	}
	demand(scenario.FigureLost, seen.Acknowledged > 0)
	demand(scenario.FigureDuplicated, seen.Acknowledged > 0)
	figures := p.figures()
	demand(scenario.FigureSkipped, figures.Commits > 0)
	if waived := p.waived(figures); waived != nil {
		p.do("expect: {violates: [%s]}", strings.Join(waived, ", "))
	}
	if len(expected) > 1 {
		p.do("expect: {%s}", strings.Join(expected, ", "))
	}
}

// waived returns the guarantees that the command's figures break without permission, as far as they are allowed to.
func (p *player) waived(figures trace.Client) (guarantees []string) {
	waive := func(guarantee scenario.Guarantee, kind scenario.Figure, broken bool) {
		if broken && p.allowed[kind] {
			guarantees = append(guarantees, string(guarantee))
		}
	}
	has := func(kind trace.RunKind) bool {
		return slices.ContainsFunc(figures.Flaws, func(r trace.Run) bool { return r.Kind == kind })
	}
	waive(scenario.NoSkip, scenario.FigureSkipped, figures.Skipped > 0)
	waive(scenario.NoLoss, scenario.FigureLost, has(trace.RolledBackRun))
	waive(scenario.NoAbortedRead, torn, has(trace.UnaskedRun))
	waive(scenario.AtomicTransaction, torn, has(trace.TornRun))
	return guarantees
}
