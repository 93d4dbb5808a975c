package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/launch/power"
	"highwater/harness/internal/observer"
	"highwater/harness/internal/script"
	"highwater/harness/internal/segment"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

const (
	// holdPoll is how often the cluster is probed while an expectation is held. Metadata changes are never missed.
	holdPoll = 100 * time.Millisecond
	// extraValues is how many values a consumer's reading lists beyond those expected.
	extraValues = 100
	// crashNotice is how long a runtime may take to say that a process has ended.
	crashNotice = 2 * time.Second
)

// observe waits for the end of a step, and probes. Scene is the cluster as the step began.
func (r *Runner) observe(ctx context.Context, step scenario.Step, scene trace.Scene, recorded *trace.Step) error {
	// What a consumer has read is judged against the logs as they were then.
	if _, consumes := step.Action.(scenario.Consume); !step.Settles() && len(step.Expect) == 0 && !consumes {
		at, err := r.settle(ctx, false)
		at.noteIn(recorded)
		return err
	}
	var health *trace.Health
	if step.TriesHealth(r.view().Profile()) {
		var err error
		if health, err = r.tryHealth(ctx, step.Settles()); err != nil {
			return err
		}
	}
	probe, at, err := r.probeAtRest(ctx, step, scene, step.Settles())
	at.noteIn(recorded)
	if recorded.Probe = probe; err != nil {
		return err
	}
	last := new(*probe)
	probe.Health = health
	for end := probe.At + step.Hold(at.view.Timers(), at.view.Profile()); r.journal.Now() < end; {
		if err := sleep(ctx, min(holdPoll, end-r.journal.Now())); err != nil {
			return err
		}
		later, at, err := r.probeAtRest(ctx, step, scene, false)
		if err != nil {
			return err
		}
		if at.noteIn(recorded); !alike(*last, *later) {
			recorded.Later, last = append(recorded.Later, *later), later
		}
	}
	return nil
}

func alike(a, b trace.Probe) bool {
	a.At = b.At
	return reflect.DeepEqual(a, b)
}

// probeAtRest probes a cluster whose metadata did not change meanwhile, so that the probe shows one state.
func (r *Runner) probeAtRest(ctx context.Context, step scenario.Step, scene trace.Scene, timers bool) (*trace.Probe, rest, error) {
	for began := r.journal.Now(); ; {
		at, err := r.settle(ctx, timers)
		if err != nil {
			return nil, at, err
		}
		probe, err := r.probe(ctx, step, scene, at)
		if errors.As(err, new(stuckError)) {
			r.awaitCrash(ctx, at.view)
		}
		r.tail.Sync()
		switch steady := r.view().Latest == at.view.Latest && !errors.Is(err, errMoved); {
		case steady && err != nil, ctx.Err() != nil:
			return nil, at, errors.Join(err, ctx.Err())
		case steady:
			if probe.look != nil {
				probe.Look = r.keep(probe.look)
			}
			return probe.Probe, at, nil
		case r.journal.Now() > began+2*patience:
			r.machine.suspect(began, "the metadata kept changing")
			return nil, at, stuck("the metadata never stood still for long enough to probe the brokers")
		}
	}
}

// awaitCrash gives the runtime time to tell of a node whose end has broken a probe's connection.
func (r *Runner) awaitCrash(ctx context.Context, probed observer.View) {
	if view, changed := r.journal.View(); view.Latest == probed.Latest {
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(crashNotice):
			r.machine.suspect(probed.Latest, "a node did not answer a probe")
		}
	}
}

// pendingProbe is a probe with its look, if it needs one. The history gets that only if the probe is kept.
type pendingProbe struct {
	*trace.Probe
	look *pendingLook
}

func (r *Runner) probe(ctx context.Context, step scenario.Step, scene trace.Scene, at rest) (*pendingProbe, error) {
	probe := &pendingProbe{Probe: &trace.Probe{After: at.view.Events}}
	var expected []scenario.Expectation
	for i, e := range step.Expect {
		if !e.When.Holds(at.view.Profile()) {
			continue
		}
		expected = append(expected, e)
		if err := errors.Join(r.probeConfig(ctx, probe.Probe, i, e, scene, at.view), r.probeLogs(probe.Probe, i, e, scene)); err != nil {
			return nil, err
		}
	}
	for _, p := range at.view.All() {
		partition, err := r.probePartition(ctx, p, expected, at)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", p, err)
		}
		probe.Partitions = append(probe.Partitions, partition)
	}
	var err error
	if r.needsLook(expected) {
		probe.look, err = r.look(ctx, at, slices.ContainsFunc(expected, expectsViolations))
	}
	if err == nil {
		err = r.probeCoordinators(ctx, probe.Probe, expected, at)
	}
	if err == nil && slices.ContainsFunc(expected, func(e scenario.Expectation) bool { return e.Active != nil || e.Voters != nil }) {
		probe.Quorum, err = r.probeQuorum(ctx, at.view)
	}
	probe.At = r.journal.Now()
	return probe, err
}

func (r *Runner) probePartition(ctx context.Context, p scenario.Partition, expected []scenario.Expectation, at rest) (trace.PartitionProbe, error) {
	probe, state := trace.PartitionProbe{Partition: p}, at.view.Partitions[p]
	for _, id := range state.Replicas {
		replica := trace.ReplicaProbe{Node: id}
		if answer, ok := at.answers[p][id]; ok {
			replica.Answer = &answer.ReplicaAnswer
		}
		if replica.Answer != nil || !r.stray(at.view, id, p) {
			if err := r.readDisk(ctx, p, &replica, at.view.Compacted[p.Topic]); err != nil {
				return probe, err
			}
		}
		probe.Replicas = append(probe.Replicas, replica)
	}
	var err error
	if probe.Read, err = r.readValues(ctx, p, expected, at, false); err == nil {
		probe.Committed, err = r.readValues(ctx, p, expected, at, true)
	}
	if err == nil {
		probe.Latest, err = r.readLatest(ctx, p, expected, at)
	}
	return probe, err
}

// readLatest is readValues for the last value of each key.
func (r *Runner) readLatest(ctx context.Context, p scenario.Partition, expected []scenario.Expectation, at rest) (map[string]string, error) {
	limit := -1
	for _, e := range expected {
		if e.Latest != nil && e.Covers(p) {
			limit = max(limit, len(e.Latest)+extraValues)
		}
	}
	if limit < 0 || !at.leads(p) {
		return nil, nil
	}
	latest, err := script.Latest(ctx, r.Cluster.Node(at.view.Partitions[p].Leader).Address(launch.Client), p, limit)
	if err != nil {
		return nil, stuckError{err}
	}
	return latest, nil
}

// readValues consumes a partition, if an expectation asks what it holds and its leader answers.
func (r *Runner) readValues(ctx context.Context, p scenario.Partition, expected []scenario.Expectation, at rest, committed bool) (*trace.Read, error) {
	limit, leader := -1, at.view.Partitions[p].Leader
	for _, e := range expected {
		values := e.Readable
		if committed {
			values = e.Committed
		}
		if values != nil && e.Covers(p) {
			limit = max(limit, len(values)+extraValues)
		}
	}
	if limit < 0 || !at.leads(p) {
		return nil, nil
	}
	read, err := script.Consume(ctx, r.Cluster.Node(leader).Address(launch.Client), p, committed, limit)
	if err != nil {
		return nil, stuckError{err}
	}
	return &read, nil
}

// readDisk adds a replica's log to its broker's answer.
func (r *Runner) readDisk(ctx context.Context, p scenario.Partition, replica *trace.ReplicaProbe, compacted bool) (err error) {
	node := r.Cluster.Node(replica.Node)
	open := func() (io.ReadCloser, error) { return node.Segments(ctx, p.Topic, p.Index) }
	// A file that a follower truncates and fills again in the middle of a read seems damaged, but only once.
	if replica.Log, err = r.spans.Of(replica.Node, p, open); errors.Is(err, segment.ErrDamaged) {
		replica.Log, err = r.spans.Of(replica.Node, p, open)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if folder, _, missing := node.Locate(p); replica.Answer == nil && len(replica.Log) == 0 && missing == nil {
		_, replica.Base, _ = power.LastSegment(folder)
	}
	a := replica.Answer
	if a == nil {
		return nil
	}
	first := a.LEO
	if len(replica.Log) > 0 {
		first = replica.Log[0].Offset
	}
	a.Start, err = r.startBelow(ctx, history.Replica{Partition: p, Node: replica.Node}, a.Start, first, compacted)
	return err
}

// startBelow returns a log's start, and asks again if its files begin later. Retention may have taken a segment since the broker
// answered, and its records must not look lost. Some releases move the start only a moment after that (UnifiedLog.deleteSegments).
func (r *Runner) startBelow(ctx context.Context, replica history.Replica, start, first int64, compacted bool) (_ int64, err error) {
	for end := r.journal.Now() + choiceTime; start < first; {
		if start, err = script.LogStart(ctx, r.Cluster.Node(replica.Node).Address(launch.Client), replica.Partition); err != nil {
			return 0, stuck("broker %d did not say where %s starts: %w", replica.Node, replica.Partition, err)
		}
		if start >= first || compacted || r.journal.Now() > end {
			break
		}
		err = sleep(ctx, quickPoll)
	}
	return start, err
}

// probeConfig reads a topic's settings from a healthy broker, and a node's from that node.
func (r *Runner) probeConfig(ctx context.Context, probe *trace.Probe, index int, e scenario.Expectation, scene trace.Scene, view observer.View) error {
	if e.Config == nil {
		return nil
	}
	nodes, err := scene.Resolve(e.Node)
	if err != nil {
		return ImpossibleError{err}
	}
	var wanted []trace.ConfigProbe
	for _, id := range nodes {
		if node := view.Nodes[id]; node.Broker && !node.Serving() || !node.Awake() {
			return ImpossibleError{fmt.Errorf("node %s is not up to tell its settings", scenario.NodeName(id))}
		}
		wanted = append(wanted, trace.ConfigProbe{Expectation: index, Node: id})
	}
	brokers, _ := healthy(view)
	for _, p := range view.Select(scenario.Selection{Topic: e.Topic, Partitions: []int32{0}}) {
		if leader := view.Partitions[p].Leader; e.Node == nil && slices.Contains(brokers, leader) {
			wanted = append(wanted, trace.ConfigProbe{Expectation: index, Topic: p.Topic, Node: leader})
		} else if e.Node == nil && brokers != nil {
			wanted = append(wanted, trace.ConfigProbe{Expectation: index, Topic: p.Topic, Node: brokers[0]})
		}
	}
	for _, config := range wanted {
		listener := launch.Client
		if !view.Nodes[config.Node].Broker {
			listener = launch.Controller
		}
		address := r.Cluster.Node(config.Node).Address(listener)
		if config.Values, err = observer.Settings(ctx, address, config.Topic, config.Node, slices.Sorted(maps.Keys(e.Config))); err != nil {
			return stuck("reading settings from node %s: %w", scenario.NodeName(config.Node), err)
		}
		probe.Configs = append(probe.Configs, config)
	}
	return nil
}

func (r *Runner) probeLogs(probe *trace.Probe, index int, e scenario.Expectation, scene trace.Scene) error {
	if e.Log == nil {
		return nil
	}
	nodes, err := scene.Resolve(e.Log.Nodes)
	if err != nil {
		return ImpossibleError{err}
	}
	marks := r.logMarks[len(r.logMarks)-1]
	if e.Since != "" {
		marks = r.logMarks[1+slices.IndexFunc(r.scenario.Steps, func(s scenario.Step) bool { return s.ID == e.Since })]
	}
	for _, id := range nodes {
		found := trace.LogProbe{Expectation: index, Node: id}
		if found.Count, found.First, err = countLines(r.Cluster.Node(id).LogPath(), marks[id], e.Log.Matches); err != nil {
			return err
		}
		probe.Logs = append(probe.Logs, found)
	}
	return nil
}

func countLines(path string, from int64, pattern *regexp.Regexp) (count int64, first string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return 0, "", err
	}
	lines := bufio.NewScanner(file)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		if line := lines.Bytes(); pattern.Match(line) {
			if count++; count == 1 {
				first = text.Clip(string(line), 500)
			}
		}
	}
	return count, first, lines.Err()
}
