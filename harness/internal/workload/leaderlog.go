package workload

import (
	"context"
	"fmt"
	"io"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// LeaderLog is a partition as its leader has it.
type LeaderLog struct {
	// Segments are the .log files, concatenated. The audit closes them.
	Segments io.ReadCloser
	// Start is the log start offset. Ask for it with LogStart after Segments have been opened: with an
	// earlier answer, a segment that retention has deleted in between would look lost.
	Start int64
	HW    int64
	// Compacted is set if the topic's cleanup.policy includes compact, or did at some time in the run.
	Compacted bool
	// Reelected is set if the partition has had another leader.
	Reelected bool
}

// LeaderLogs opens a partition's log. It returns nil if the partition has no leader that answers.
type LeaderLogs func(scenario.Partition) (*LeaderLog, error)

// LogStart asks a broker, at its own client address and not the relay's, where its replica of a partition starts.
func LogStart(ctx context.Context, address string, p scenario.Partition) (int64, error) {
	c, err := dial(ctx, address, wire.StepClient, fetchWait)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	return c.listOffset(p, logStart, fetchWait)
}

// leaderScan is one pass over a leader's log.
type leaderScan struct {
	LeaderLog
	// deleted is the offset below which records may be missing from the files because the log start has passed them.
	// From there on the files still hold whatever the log had, even below its start.
	deleted int64
}

// scan hands each batch of a partition's log to visit. It returns nil if there is no leader.
func (logs LeaderLogs) scan(p scenario.Partition, visit func(*LeaderLog, batch) error) (*leaderScan, error) {
	log, err := logs(p)
	if err != nil {
		return nil, fmt.Errorf("audit %v: %w", p, err)
	} else if log == nil {
		return nil, nil
	}
	defer log.Segments.Close()
	scan := &leaderScan{LeaderLog: *log, deleted: log.Start}
	err = eachBatch(log.Segments, func(b batch) error {
		scan.deleted = min(scan.deleted, b.offset())
		return visit(log, b)
	})
	if err != nil {
		return nil, fmt.Errorf("audit %v: %w", p, err)
	}
	return scan, nil
}

// copyRemoved reports whether a record that is stored at an offset may have had an earlier copy, at the offset that
// was acknowledged. Its place in the log then says nothing about the order of writes.
func (log *LeaderLog) copyRemoved(acknowledged, stored int64) bool {
	return acknowledged != noOffset && acknowledged < stored && (log.Compacted || acknowledged < log.Start)
}

// noOffset stands for the offset of a record that no broker has told.
const noOffset = -1
