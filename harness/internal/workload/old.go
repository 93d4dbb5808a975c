package workload

import (
	"io"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Leader is superseded by LeaderLogs.
type Leader func(scenario.Partition) (log io.ReadCloser, hw int64, ok bool, err error)

func (leader Leader) logs(p scenario.Partition) (*LeaderLog, error) {
	log, hw, ok, err := leader(p)
	if err != nil || !ok {
		return nil, err
	}
	return &LeaderLog{Segments: log, HW: hw}, nil
}

// AuditWrites is superseded by Writes.Audit.
func AuditWrites(writes []trace.Write, leader Leader) error {
	all := NewWrites()
	for _, w := range writes {
		all.Add(Sent{Step: w.Step, Records: max(w.Records, 1), Reply: trace.Reply{Partition: w.Partition, Result: w.Result}})
	}
	fates, err := all.Audit(leader.logs)
	copy(writes, fates)
	return err
}

// Report is superseded by Audit.
func (l *Load) Report(leader Leader, series bool) (trace.Load, error) {
	return l.Audit(leader.logs, series)
}

// Spans is superseded by Writes.Spans.
func Spans(segments io.Reader) ([]trace.Span, error) {
	return NewWrites().Spans(0, scenario.Partition{}, func() (io.ReadCloser, error) { return io.NopCloser(segments), nil })
}
