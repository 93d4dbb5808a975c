// Package runner plays steps on a real cluster and records a trace. It knows the scenario
// and the faults that it has applied, and never the model: it cannot wait for a prediction to come true.
package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/harness/internal/script"
	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Runner plays one scenario on one cluster. It is for one goroutine.
type Runner struct {
	Cluster *cluster.Cluster

	scenario *scenario.Scenario
	trace    *trace.Trace
	progress func(string)
	journal  *observer.Journal
	tail     *observer.Tail
	brokers  *observer.Brokers
	machine  *machine

	aliases  map[string][]NodeID
	spans    *segment.Spans
	loads    []*startedLoad
	scripts  scripts
	feeds    feeding
	launcher *launch.Launcher
	commands Commands
	// slots is how many apps the brokers have listeners for, and appEnds holds the ends that no step has yet.
	slots   int
	apps    map[string]*program
	appEnds []trace.AppEnd
	traps   []armed
	// open is set once something other than the scenario may write.
	open bool
	// watching is set once the cluster's address is given out, so that a request of another client opens the run.
	watching bool
	// logMarks holds, for each step, how long each node's log was as it began.
	logMarks []map[NodeID]int64
	// processes holds the latest start of each node.
	processMu sync.Mutex
	processes map[NodeID]*process
	// watchers wait for nodes to exit, to tell a crash from a signal.
	watchers sync.WaitGroup
	life     context.Context
	end      context.CancelCauseFunc
	closed   bool
}

// ImpossibleError is a step that cannot be done in the state that Kafka has chosen.
type ImpossibleError struct{ error }

// stuckError is a wait for something that Kafka never did. Whether the machine is to blame is for the judge to say.
type stuckError struct{ error }

func stuck(format string, args ...any) error { return stuckError{fmt.Errorf(format, args...)} }

// New returns a runner with an empty trace. Of the setup, the caller fills in what was asked for,
// and any settings that replace the scenario's.
func New(s *scenario.Scenario, setup trace.Setup, commands Commands, progress func(string)) *Runner {
	setup.Revision = trace.Revision
	t := &trace.Trace{Format: trace.Format, Began: time.Now(), Setup: setup}
	r := &Runner{
		scenario: s, trace: t, commands: commands, progress: progress,
		aliases: map[string][]NodeID{}, spans: segment.NewSpans(), apps: map[string]*program{}, processes: map[NodeID]*process{},
		scripts: scripts{producers: map[string]*script.Producer{}, members: map[string]*script.Member{}, groups: map[string]bool{}},
	}
	r.life, r.end = context.WithCancelCause(context.Background())
	return r
}

// Setup returns what runs. It is complete once Start has succeeded.
func (r *Runner) Setup() trace.Setup { return r.trace.Setup }

// Step plays the scenario's next step. If it fails, the trace keeps what was seen of it.
func (r *Runner) Step(ctx context.Context, outside func(context.Context) error) (trace.Step, error) {
	step := r.scenario.Steps[len(r.trace.Steps)-1]
	return r.record(ctx, step, func(ctx context.Context) error { return r.act(ctx, step, outside) })
}

// record does a step's action, waits as the step asks, and probes.
func (r *Runner) record(ctx context.Context, step scenario.Step, act func(context.Context) error) (trace.Step, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.life, func() { cancel(context.Cause(r.life)) })()

	recorded := trace.Step{Interval: trace.Interval{From: r.journal.Now()}}
	if step.Is(scenario.Outside) {
		// It takes in all that others have done since the last step.
		recorded.From = r.trace.Steps[len(r.trace.Steps)-1].To
	}
	r.markLogs()
	scene := r.view().Scene(r.aliases)
	err := act(ctx)
	if err == nil {
		err = r.observe(ctx, step, scene, &recorded)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	recorded.Troubles, recorded.Events, recorded.Done = r.machine.take(), r.journal.Take(), err == nil
	recorded.AppEnds, recorded.Undisturbed = r.takeAppEnds(), r.watching && !r.isOpen()
	if recorded.To = r.journal.Now(); len(r.aliases) > 0 {
		recorded.Aliases = maps.Clone(r.aliases)
	}
	r.trace.Steps = append(r.trace.Steps, recorded)
	return recorded, err
}

func (r *Runner) view() observer.View {
	view, _ := r.journal.View()
	return view
}

// together does something to several things at once.
func together[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = do(item) })
	}
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish takes a last look at a cluster that is still sound, and returns the trace. Cause is why the run ends early, or nil.
func (r *Runner) Finish(ctx context.Context, kind trace.EndKind, cause error) *trace.Trace {
	switch {
	case kind == trace.Completed:
		if r.trace.Audit, cause = r.audit(ctx); cause != nil {
			kind = trace.Broken
		}
	case r.auditable(ctx, kind, cause):
		// What was lost stays lost, however the run ends. If the logs cannot be read, the run has a gap for that.
		r.trace.Audit, _ = r.audit(ctx)
	}
	switch {
	case cause == nil:
	case ctx.Err() != nil:
		kind, cause = trace.Interrupted, nil
	case errors.As(cause, new(ImpossibleError)):
		kind = trace.Impossible
	case r.life.Err() != nil:
		kind, cause = trace.Broken, context.Cause(r.life)
	case errors.As(cause, new(stuckError)), errors.Is(cause, segment.ErrDamaged):
		kind = trace.Stuck
	}
	r.stopFeeds()
	r.killApps()
	t := r.trace
	t.History = r.History()
	t.File, t.Scenario, t.Ending = r.scenario.File, r.scenario.Source, trace.Ending{Kind: kind, At: time.Since(t.Began)}
	if cause != nil {
		t.Ending.Reason = cause.Error()
	}
	if r.machine != nil {
		last := &t.Steps[len(t.Steps)-1]
		last.Troubles = append(slices.Clip(last.Troubles), r.machine.take()...)
		last.AppEnds = append(slices.Clip(last.AppEnds), r.takeAppEnds()...)
		t.Stalls = r.machine.stop()
	}
	return t
}

// LogPaths returns each node's log file. Close removes them.
func (r *Runner) LogPaths() map[NodeID]string {
	paths := map[NodeID]string{}
	if r.journal != nil {
		for id := range r.view().Nodes {
			if node := r.Cluster.Node(id); node != nil {
				paths[id] = node.LogPath()
			}
		}
	}
	return paths
}

func (r *Runner) markLogs() {
	marks := map[NodeID]int64{}
	for id, path := range r.LogPaths() {
		if info, err := os.Stat(path); err == nil {
			marks[id] = info.Size()
		}
	}
	r.logMarks = append(r.logMarks, marks)
}

// Close removes the cluster. It works in any state.
func (r *Runner) Close() error {
	r.end(errors.New("the run has ended"))
	r.stopFeeds()
	r.killApps()
	r.watchers.Wait()
	for _, l := range r.loads {
		l.Stop(r.life)
	}
	for _, member := range r.scripts.members {
		member.Rest()
	}
	if r.Cluster == nil || r.closed {
		return nil
	}
	r.closed = true
	r.machine.stop()
	r.brokers.Close()
	r.tail.Close()
	return r.Cluster.Close()
}
