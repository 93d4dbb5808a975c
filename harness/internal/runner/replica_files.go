package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// diskOf returns the disk on which the one broker of a step has its replica of a partition.
func diskOf(c call, p scenario.Partition) (int, error) {
	if len(c.nodes) != 1 {
		return 0, fmt.Errorf("%s is not one broker at that point", c.step.Targets())
	}
	_, disk, err := c.runner.Cluster.Node(c.nodes[0]).Locate(p)
	if err != nil {
		return 0, fmt.Errorf("broker %d has no replica of %s at that point: name another", c.nodes[0], p)
	}
	return disk, nil
}

// filledBy says how each kind of file comes to have something in it.
var filledBy = map[scenario.ReplicaFile]string{
	scenario.TopicIDFile:      "start and stop the broker first",
	scenario.LeaderEpochsFile: "write to the partition first",
	scenario.OffsetIndexFile:  "give the topic index.interval.bytes: 1, and write to it in two steps or more",
	scenario.TimeIndexFile:    "write to the partition first, and stop the broker cleanly",
	scenario.AbortIndexFile:   "abort a transaction in the partition first",
	scenario.ProducersFile:    "write to the partition first, and stop the broker cleanly",
}

func damageFeasible(c call, damage scenario.Damage) error {
	_, err := diskOf(c, damage.Partition)
	if err == nil && c.view.Nodes[c.nodes[0]].Running {
		return fmt.Errorf("cannot damage a file of broker %d, which is up at that point: kill or stop it first", c.nodes[0])
	}
	return err
}

func (r *Runner) damage(_ context.Context, c call, damage scenario.Damage) error {
	if err := damageFeasible(c, damage); err != nil {
		return ImpossibleError{err}
	}
	id := c.nodes[0]
	name, err := r.Cluster.Node(id).Damage(damage)
	if errors.Is(err, fs.ErrNotExist) {
		return ImpossibleError{fmt.Errorf("broker %d's replica of %s has no %s file with anything in it at that point: %s", id, damage.Partition, damage.File, filledBy[damage.File])}
	} else if err == nil {
		r.journal.Record(trace.Event{Damaged: &trace.Damage{Node: id, Partition: damage.Partition, File: name}})
	}
	return err
}

func moveDiskFeasible(c call, move scenario.MoveDisk) error {
	_, err := diskOf(c, move.Partition)
	if err == nil && !c.view.Nodes[c.nodes[0]].Serving() {
		return fmt.Errorf("broker %d cannot move a replica, as it is not up at that point", c.nodes[0])
	}
	return err
}

// moveDisk waits for as long as the copy grows, unless the step does not settle.
func (r *Runner) moveDisk(ctx context.Context, c call, move scenario.MoveDisk) error {
	if err := moveDiskFeasible(c, move); err != nil {
		return ImpossibleError{err}
	}
	id, target := c.nodes[0], move.Disk
	if present, _ := diskOf(c, move.Partition); target == 0 {
		target = present%c.view.Nodes[id].Disks + 1
	}
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: move.Verb(), Partition: move.Partition, Node: &id}})
	began := r.journal.Now()
	reply := r.Cluster.MoveReplica(ctx, id, move.Partition, target, patience)
	reply.Latency = r.journal.Now() - began
	if err := r.answer(ctx.Err(), reply); err != nil || reply.Result != scenario.ResultOK || !c.step.Settles() {
		return err
	}
	node := r.Cluster.Node(id)
	for moved := false; !moved; {
		copied := node.Copied(move.Partition, target)
		err := r.until(ctx, 2*patience+detour(c.view), fmt.Sprintf("broker %d had got no further with moving %s", id, move.Partition), func() (bool, error) {
			now := node.Copied(move.Partition, target)
			_, disk, _ := node.Locate(move.Partition)
			moved = disk == target && now < 0 && node.Copies(move.Partition) == 1
			return moved || now > copied, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
