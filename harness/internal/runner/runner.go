// Package runner plays steps on a real cluster and records a trace. It knows the scenario
// and the faults that it has applied, and never the model: it cannot wait for a prediction to come true.
package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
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
	stalls   *stallWatch

	aliases map[string][]NodeID
	writes  []trace.Write
	loads   []*load
	// open is set once something other than the scenario may write.
	open bool
	// logMarks holds, for each step, how long each node's log was as it began.
	logMarks []map[NodeID]int64
	// watchers wait for nodes to exit, to tell a crash from a signal.
	watchers sync.WaitGroup
	life     context.Context
	end      context.CancelCauseFunc
	closed   bool
}

// ImpossibleError is a step that cannot be done in the state that Kafka has chosen.
type ImpossibleError struct{ error }

// New returns a runner with an empty trace. Of the setup, the caller fills in what was asked for.
func New(s *scenario.Scenario, setup trace.Setup, progress func(string)) *Runner {
	t := &trace.Trace{Format: trace.Format, Began: time.Now(), Setup: setup}
	r := &Runner{scenario: s, trace: t, progress: progress, aliases: map[string][]NodeID{}}
	r.life, r.end = context.WithCancelCause(context.Background())
	return r
}

// Setup returns what runs. It is complete once Start has succeeded.
func (r *Runner) Setup() trace.Setup { return r.trace.Setup }

// Start starts the cluster, creates the topics and returns the set-up as step 0.
func (r *Runner) Start(ctx context.Context, launcher *launch.Launcher) (trace.Step, error) {
	setup := &r.trace.Setup
	start, _ := r.scenario.Plan(setup.Kafka, setup.ELRFlag)
	setup.Runtime, setup.Network = string(launcher.Runtime()), string(launcher.Network())
	if err := r.prepare(ctx, launcher, start.Kafka); err != nil {
		return trace.Step{}, err
	}
	spec := Spec(r.scenario, start)
	r.progress(fmt.Sprintf("starting %d nodes of Kafka %s", len(spec.Nodes), start.Kafka))
	r.trace.Began = time.Now()
	var err error
	if r.Cluster, err = cluster.New(ctx, launcher, spec); err != nil {
		return trace.Step{}, err
	}
	setup.Nodes, setup.Settings, setup.Source = spec.Nodes, spec.Settings, r.Cluster.Source
	r.journal, r.stalls = observer.NewJournal(r.trace.Began, *setup), watchStalls(r.trace.Began)
	r.brokers = observer.NewBrokers(func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Client) })
	r.tail = observer.Follow(r.journal, func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Controller) })
	return r.record(ctx, scenario.Step{}, r.boot)
}

// Spec returns the cluster on which a scenario starts.
func Spec(s *scenario.Scenario, start scenario.Profile) cluster.Spec {
	spec := cluster.Spec{Nodes: trace.NodesOf(s.Cluster, start.Kafka), Settings: s.StaticConfig()}
	if start.ELR != start.Kafka.ELRByDefault() {
		spec.ELR = &start.ELR
	}
	// With fewer brokers than Kafka's default of 3, no consumer group could ever start.
	const offsetsFactor = "offsets.topic.replication.factor"
	if brokers := len(s.Cluster.Brokers); brokers < 3 && spec.Settings[offsetsFactor] == "" {
		spec.Settings[offsetsFactor] = strconv.Itoa(brokers)
	}
	for _, topic := range s.AllTopics() {
		spec.Replicas += int(topic.Partitions) * topic.ReplicationFactor / len(s.Cluster.Brokers)
	}
	return spec
}

// prepare gets every version that the scenario needs now, since a download beside a running cluster would starve it.
func (r *Runner) prepare(ctx context.Context, launcher *launch.Launcher, start scenario.Version) error {
	versions := []scenario.Version{start}
	for _, step := range r.scenario.Steps {
		if roll, ok := step.Action.(scenario.Roll); ok {
			versions = append(versions, roll.Version(start, r.trace.Setup.Kafka))
		}
	}
	for _, version := range slices.Compact(versions) {
		if _, err := launcher.Prepare(ctx, version.String()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) boot(ctx context.Context) error {
	setup := &r.trace.Setup
	if err := together(setup.Nodes, func(node trace.Node) error { return r.launch(ctx, node, setup.Settings) }); err != nil {
		return err
	}
	if err := r.awaitJoined(ctx, r.scenario.Cluster.BrokerIDs()); err != nil {
		return err
	}
	setup.Startup, setup.Features = r.journal.Now(), r.view().Features
	for _, topic := range r.scenario.Topics {
		r.progress("creating topic " + topic.Name)
		reply, err := r.createTopic(ctx, topic)
		if err != nil {
			return err
		}
		if reply.Result != scenario.ResultOK {
			err := fmt.Errorf("Kafka answered the creation of topic %s with %s (%s)", topic.Name, reply.Result, reply.Message) //nolint:staticcheck // Kafka is a name.
			if reply.Result == scenario.ResultNoReply || reply.Result == "REQUEST_TIMED_OUT" {
				return err
			}
			return ImpossibleError{err}
		}
	}
	setup.Memory = r.memory(ctx)
	return nil
}

// memory returns the nodes' resident size. It is for the report alone, so a runtime that cannot give it stops nothing.
func (r *Runner) memory(ctx context.Context) int64 {
	var total atomic.Int64
	_ = together(r.trace.Setup.Nodes, func(node trace.Node) error {
		bytes, err := r.Cluster.Node(node.ID).Memory(ctx)
		total.Add(bytes)
		return err
	})
	return total.Load()
}

// Step plays the scenario's next step. If it fails, the trace keeps what was seen of it.
func (r *Runner) Step(ctx context.Context, outside func(context.Context) error) (trace.Step, error) {
	step := r.scenario.Steps[len(r.trace.Steps)-1]
	r.progress(fmt.Sprintf("step %d of %d: %s", len(r.trace.Steps), len(r.scenario.Steps), step))
	return r.record(ctx, step, func(ctx context.Context) error {
		if _, external := step.Action.(scenario.External); external {
			if r.open = true; outside != nil {
				return outside(ctx)
			}
		}
		return r.act(ctx, step)
	})
}

// record does a step's action, waits as the step asks, and probes.
func (r *Runner) record(ctx context.Context, step scenario.Step, act func(context.Context) error) (trace.Step, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.life, func() { cancel(context.Cause(r.life)) })()

	recorded := trace.Step{Interval: trace.Interval{From: r.journal.Now()}}
	if _, external := step.Action.(scenario.External); external {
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
	recorded.Events, recorded.Done = r.journal.Take(), err == nil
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

// launch starts a node, and ends the run if its process later ends without having been told to.
func (r *Runner) launch(ctx context.Context, node trace.Node, settings scenario.Config) error {
	if err := r.Cluster.Start(ctx, node, settings); err != nil {
		return err
	}
	launched := r.Cluster.Node(node.ID)
	exited := launched.Exited()
	r.watchers.Go(func() {
		select {
		case <-r.life.Done():
		case <-exited:
			if err := launched.Unwatched(); err != nil {
				r.end(err)
			} else if facts := r.view().Nodes[node.ID]; facts.Running && facts.Signal != scenario.Stop && launched.Exited() == exited {
				log, _ := launched.Log()
				r.end(fmt.Errorf("node %s ended by itself: %s", scenario.NodeName(node.ID), lastWords(log)))
			}
		}
	})
	return nil
}

// lastWords returns the line of a log that best says why the node ended.
func lastWords(log []byte) string {
	lines := bytes.Split(bytes.TrimSpace(log), []byte("\n"))
	for _, line := range slices.Backward(lines[max(0, len(lines)-200):]) {
		if !bytes.HasPrefix(line, []byte("\t")) && (bytes.Contains(line, []byte("Exception")) || bytes.Contains(line, []byte("Error"))) {
			return string(line)
		}
	}
	if last := lines[len(lines)-1]; len(last) > 0 {
		return "its log ends with " + strconv.Quote(string(last))
	}
	return "its log is empty"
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

// Finish audits the records of a run that is still sound, and returns the trace. Cause is why the run ends early, or nil.
func (r *Runner) Finish(ctx context.Context, kind trace.EndKind, cause error) *trace.Trace {
	if kind == trace.Completed {
		r.progress("auditing the records")
		if r.trace.Audit, cause = r.audit(ctx); cause != nil {
			kind = trace.Broken
		}
	}
	switch {
	case cause == nil:
	case ctx.Err() != nil:
		kind, cause = trace.Interrupted, nil
	case errors.As(cause, new(ImpossibleError)):
		kind = trace.Impossible
	}
	t := r.trace
	t.File, t.Scenario, t.Ending = r.scenario.File, r.scenario.Source, trace.Ending{Kind: kind, At: time.Since(t.Began)}
	if cause != nil {
		t.Ending.Reason = cause.Error()
	}
	if r.stalls != nil {
		t.Stalls = r.stalls.stop()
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
	r.watchers.Wait()
	for _, l := range r.loads {
		l.Stop(r.life)
	}
	if r.Cluster == nil || r.closed {
		return nil
	}
	r.closed = true
	r.stalls.stop()
	r.brokers.Close()
	r.tail.Close()
	return r.Cluster.Close()
}
