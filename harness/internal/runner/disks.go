package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// checkpointPatience outlasts the first checkpoint of recovery points, which is the only write to a disk without replicas.
const checkpointPatience = 100 * time.Second

func (r *Runner) powerOff(ctx context.Context, c call, off scenario.PowerOff) error {
	running := slices.DeleteFunc(slices.Clone(c.nodes), func(id NodeID) bool { return !c.view.Nodes[id].Running })
	if err := r.announce(scenario.Kill, running); err != nil {
		return err
	}
	if err := together(running, func(id NodeID) error { return r.send(ctx, scenario.Kill, id) }); err != nil {
		return err
	}
	// A voter syncs its log before it answers, so a controller loses nothing.
	for _, id := range c.nodes {
		cuts, err := r.Cluster.Node(id).CutPower(off.Keep)
		if err != nil {
			return err
		}
		cuts = slices.DeleteFunc(cuts, func(cut trace.LogCut) bool { return r.stray(c.view, id, cut.Partition) })
		r.journal.Record(trace.Event{PowerCut: &trace.PowerCut{Node: id, Logs: cuts}})
	}
	return nil
}

// stray reports whether a broker's files under a partition's name belong to a topic that has been deleted.
func (r *Runner) stray(view observer.View, id NodeID, p scenario.Partition) bool {
	_, deleted := view.Deleted[p.Topic]
	return deleted && r.Cluster.Node(id).Stray(p, view.TopicIDs[p.Topic])
}

// onDisk describes one of a node's disks.
func (r *Runner) onDisk(view observer.View, id NodeID, disk int) *trace.DiskChange {
	change := &trace.DiskChange{Node: id, Disk: disk}
	for _, p := range view.All() {
		if _, on, err := r.Cluster.Node(id).Locate(p); err == nil && on == disk {
			change.Partitions = append(change.Partitions, p)
		}
	}
	return change
}

// failingDisk returns the number of the disk that a step names.
func failingDisk(c call, fail scenario.FailDisk) (int, error) {
	node, disk := c.view.Nodes[c.nodes[0]], fail.Disk
	if len(c.nodes) > 1 || !node.Serving() {
		return 0, fmt.Errorf("cannot fail a disk of %s, which is not one broker that is up at that point", fail.Broker)
	}
	if disk == 0 {
		if _, disk, _ = c.runner.Cluster.Node(node.ID).Locate(fail.Partition); disk == 0 {
			return 0, fmt.Errorf("broker %d has no replica of %s at that point: name another, or a disk by its number", node.ID, fail.Partition)
		}
	}
	if slices.ContainsFunc(node.Failed, func(d trace.DiskChange) bool { return d.Disk == disk }) {
		return 0, fmt.Errorf("disk %d of broker %d has failed already: replace it first", disk, node.ID)
	}
	return disk, nil
}

func failDiskFeasible(c call, fail scenario.FailDisk) error {
	_, err := failingDisk(c, fail)
	return err
}

var diskNoticed = regexp.MustCompile(`Stopped serving replicas in dir `)

// failDisk ends once the broker has exited, or has taken the directory offline and told the controller if it can.
func (r *Runner) failDisk(ctx context.Context, c call, fail scenario.FailDisk) error {
	disk, err := failingDisk(c, fail)
	if err != nil {
		return ImpossibleError{err}
	}
	id := c.nodes[0]
	node, p := r.Cluster.Node(id), r.process(id)
	r.journal.Record(trace.Event{DiskFailed: r.onDisk(c.view, id, disk)})
	if err := node.FailDisk(disk); err != nil {
		return err
	}

	err = r.until(ctx, checkpointPatience, fmt.Sprintf("broker %d had not noticed that its disk had failed", id), func() (bool, error) {
		noticed, _, err := countLines(node.LogPath(), r.logMarks[len(r.logMarks)-1][id], diskNoticed)
		return noticed > 0 || !p.Running(), err
	})
	if err != nil {
		return err
	} else if !p.Running() {
		<-p.recorded
		return context.Cause(r.life)
	}
	noticed := time.Now()
	return r.until(ctx, patience+2*c.view.Timers().Heartbeat, fmt.Sprintf("broker %d had not reported its failed disk", id), func() (bool, error) {
		view := r.view()
		return !view.Connected(view.Nodes[id], view.Quorum()) || r.Cluster.Relay.Heartbeat(id).Sent.After(noticed), nil
	})
}

// until waits for something that leaves no record in the metadata log. Failure says how things stand if it does not come.
func (r *Runner) until(ctx context.Context, limit time.Duration, failure string, done func() (bool, error)) error {
	for began := r.journal.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		} else if r.journal.Now() > began+limit {
			r.machine.suspect(began, failure)
			return stuck("%s after %s", failure, limit)
		}
		if err := sleep(ctx, 3*quickPoll); err != nil {
			return err
		}
	}
}

func replaceFeasible(c call) error {
	for _, id := range c.nodes {
		if c.view.Nodes[id].Running {
			return fmt.Errorf("cannot replace a disk of %s, which is up at that point: kill or stop it first", scenario.NodeName(id))
		}
	}
	return nil
}

func (r *Runner) replace(_ context.Context, c call, replace scenario.Replace) error {
	if err := replaceFeasible(c); err != nil {
		return ImpossibleError{err}
	}
	for _, id := range c.nodes {
		r.journal.Record(trace.Event{Replaced: r.onDisk(c.view, id, replace.Disk)})
		if err := r.Cluster.Node(id).Replace(replace.Disk); err != nil {
			return err
		}
	}
	return nil
}

// checkDisk waits until the controller knows where a replica is, and that one on a failed disk is gone.
func (w *wait) checkDisk(p scenario.Partition, index int, answered bool) {
	state := w.view.Partitions[p]
	id, known := state.Replicas[index], w.view.Directories[p]
	switch {
	case !answered && w.view.Nodes[id].Offline(p):
		if state.Leader == id || len(state.ISR) > 1 && slices.Contains(state.ISR, id) {
			w.await(false, "broker %d, whose disk has failed, to leave the ISR of %s", id, p)
		}
	case answered && len(known) == len(state.Replicas) && !slices.Contains(w.runner.Cluster.Node(id).Directories(), known[index]):
		// Zeros stand for a replica from before there were directory ids. A broker leaves one from a move unassigned (docs/defects.md).
		if unassigned := [16]byte{15: 1}; known[index] != [16]byte{} && (known[index] != unassigned || !w.view.Moved[p]) {
			w.await(true, "broker %d to say which disk holds %s", id, p)
		}
	}
}
