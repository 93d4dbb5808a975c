package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// patience is the waits, one after another, that a command is given to do something.
var patience = []time.Duration{time.Second / 2, time.Second / 2, time.Second, time.Second, time.Second, 2 * time.Second, 2 * time.Second,
	4 * time.Second, 4 * time.Second, 6 * time.Second, 8 * time.Second, 10 * time.Second}

// briefly is the first eight seconds of that.
var briefly = patience[:7]

// Cluster is what a drill needs of a harness.Cluster.
type Cluster interface {
	Done() bool
	Played() int
	Next(context.Context) (verdict.Step, error)
	Improvise(context.Context, string) (verdict.Step, error)
	Glance(context.Context) *verdict.Picture
	Activity(client string) harness.Activity
	Clients(context.Context) ([]trace.Client, error)
	Inputs(context.Context) (*verdict.Inputs, error)
	MarkDrill(trace.Drill)
}

// Progress is told how a drill is getting on.
type Progress struct {
	Step func(verdict.Step)
	// Heading announces the calm start, each fault and the end.
	Heading func(string)
}

// player is a drill under way. After an error, every step is left out.
type player struct {
	*Drill
	ctx      context.Context
	cluster  Cluster
	progress Progress
	err      error
	// app is the instance that the present fault is aimed at.
	app string
	// over says why no further fault is played, and unchecked why the app's work is not checked.
	over, unchecked string
	// fed is set once a feed runs, and followed once the calm start has shown what its inputs give.
	fed, followed bool
	// slack is how much longer than usual the app may take to recover from the present fault.
	slack time.Duration
	// usual has the kinds of request that the app sends at each start.
	usual map[scenario.API]bool
}

// fault is one row of a drill. Play returns why it showed nothing, if it knows.
type fault struct {
	name string
	play func() string
}

// Play plays the drill on the cluster of its scenario. It returns why the drill shows nothing about the command, if that is so.
// Whatever else goes wrong is in the run that the cluster's Close returns.
func (d *Drill) Play(ctx context.Context, cluster Cluster, progress Progress) (silence string) {
	p := &player{Drill: d, ctx: ctx, cluster: cluster, progress: progress, app: d.apps[0].Name}
	silence = p.start()
	record := trace.Drill{App: p.app, WireOnly: d.spec.WireOnly}
	// Each stage is chosen by what the app has done up to then.
	for _, stage := range []func() []fault{p.kafkaFaults, p.crashes, p.deployments, p.derivedFaults} {
		for _, f := range stage() {
			record.Faults = append(record.Faults, p.row(len(record.Faults)+1, f))
		}
	}
	if cluster.Done() {
		silence = cmp.Or(silence, p.finish())
	}
	for _, app := range p.apps[1:] {
		record.Others = append(record.Others, app.Name)
	}
	record.Forbidden, record.Unchecked = p.forbidden(), p.unchecked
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

func ended(step verdict.Step, result scenario.Result) bool {
	return step.Observed != nil && slices.Contains(step.Observed.Results, result)
}

func (p *player) shown(step verdict.Step, err error) verdict.Step {
	if p.err = err; err != nil {
		p.over = cmp.Or(p.over, "a step could not be played: "+err.Error())
	}
	if step.Number > 0 {
		p.progress.Step(step)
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

// act is do for an action that holds the user's own text.
func (p *player) act(action scenario.Action) verdict.Step {
	return p.do("%s", scenario.MarshalAction(action))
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

func sprung(seen harness.Activity) bool { return !seen.Armed }

// aimAtBusiest picks the instance that has done the most, since one may have no partition.
func (p *player) aimAtBusiest() {
	busiest := slices.MaxFunc(p.apps, func(a, b scenario.App) int {
		first, second := p.cluster.Activity(a.Name), p.cluster.Activity(b.Name)
		return cmp.Compare(first.Acknowledged+first.Fetched, second.Acknowledged+second.Fetched)
	})
	p.app = busiest.Name
}

// row plays one fault, and waits for the app to recover.
func (p *player) row(number int, f fault) trace.DrillFault {
	if p.reviveAll(); p.over != "" {
		return trace.DrillFault{Name: f.name, NotShown: "not played, as " + p.over}
	}
	p.progress.Heading(fmt.Sprintf("Fault %d: %s", number, f.name))
	p.aimAtBusiest()
	p.slack = 0
	row := trace.DrillFault{Name: f.name, First: p.cluster.Played() + 1, NotShown: f.play()}
	if p.over != "" {
		row.NotShown = p.over
	} else if !p.recover() {
		row.NotShown = p.over
	}
	if row.Last = p.cluster.Played(); row.Last < row.First {
		row.First, row.Last = 0, 0
	}
	return row
}

// recover reports whether the fault has shown what the app does: it went on, it failed, or it stalled.
func (p *player) recover() bool {
	waited := p.awaitWork(p.allowed[stalled])
	if ended(waited, scenario.ResultStalled) {
		// An operator would restart it.
		for _, app := range p.apps {
			p.do("app: {kill: %s}", app.Name)
			p.restart(app.Name)
		}
		if !ended(p.awaitWork(true), scenario.ResultOK) {
			p.over = cmp.Or(p.over, "the command had stalled, and a restart did not help")
		}
		return true
	}
	p.reviveAll()
	return p.over == "" || ended(waited, scenario.ResultOK)
}

// awaitWork leaves an exit to the step that finds the app gone.
func (p *player) awaitWork(mayStall bool) verdict.Step {
	results := "ok, exited"
	if mayStall {
		results += ", stalled"
	}
	return p.do("{await_work: %s, expect: {result: [%s]}}", p.spec.Recover+p.slack, results)
}

// stop ends an instance, and reports whether it had failed before.
func (p *player) stop(name string, mayExit bool) (failed bool) {
	if mayExit || p.allowed[exited] {
		return ended(p.do("{app: {stop: %s}, expect: {result: [ok, killed, exited]}}", name), scenario.ResultExited)
	}
	return ended(p.do("app: {stop: %s}", name), scenario.ResultExited)
}

// reviveAll starts each instance again that has failed, as a supervisor would.
func (p *player) reviveAll() {
	for _, app := range p.apps {
		if p.over != "" || p.cluster.Activity(app.Name).Running {
			continue
		}
		if !p.stop(app.Name, false) {
			p.over = cmp.Or(p.over, "the command had ended: have it run until it is stopped")
		} else if !p.restart(app.Name) || !ended(p.awaitWork(true), scenario.ResultOK) {
			p.over = cmp.Or(p.over, "the command failed, and did not come back")
		}
	}
}

// openTransactionLife is how long most libraries let a transaction stay open. One that a dead process has left may hold the next up.
const openTransactionLife = time.Minute

// evict spares the group the wait for the session of an instance that is dead or frozen.
func (p *player) evict(name string) {
	seen := p.cluster.Activity(name)
	if inGroup(seen) {
		p.do("app: {evict: %s}", name)
	}
	if seen.TransactionalID != "" {
		p.slack = max(p.slack, openTransactionLife)
	}
}

func inGroup(seen harness.Activity) bool {
	return seen.Requests["JoinGroup"]+seen.Requests["ConsumerGroupHeartbeat"] > 0
}

// restart reports whether an instance that has ended could be started again.
func (p *player) restart(name string) bool {
	p.evict(name)
	earlier := p.cluster.Activity(name)
	started := failure(p.do("app: {start: %s}", name)) == ""
	// The others' work says nothing of this one.
	if started && len(p.apps) > 1 {
		p.awaitFor(briefly, func(harness.Activity) bool {
			seen := p.cluster.Activity(name)
			return seen.Fetched+seen.Acknowledged > earlier.Fetched+earlier.Acknowledged
		})
	}
	return started
}
