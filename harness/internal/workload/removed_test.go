package workload

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// startingAt returns a leader that has the log, all of it below the high watermark.
func (l *testLog) startingAt(start int64, compacted bool) LeaderLogs {
	return func(scenario.Partition) (*LeaderLog, error) {
		return &LeaderLog{Segments: io.NopCloser(bytes.NewReader(l.data)), Start: start, HW: l.end, Compacted: compacted}, nil
	}
}

func TestOnlyWhatRetentionOrCompactionTookIsRemoved(t *testing.T) {
	ok := func(step int, offset int64) Sent { return sent(step, scenario.ResultOK, offset, 1) }
	blind := func(step int) Sent { return sent(step, scenario.ResultSent, 0, 1) }
	in := func(epoch int32, s Sent) Sent { s.Epoch = epoch; return s }
	of := func(step int) record { return scripted(step, 0, "v") }
	outsider := func(key string) record { return record{key: []byte(key)} }
	const removed, lost, readable = trace.Removed, trace.Lost, trace.Readable

	for name, test := range map[string]struct {
		writes []Sent
		// files are the records in the segments, from offset first on.
		files        []record
		first, start int64
		compacted    bool
		want         []trace.Fate
	}{
		"expired":                    {writes: []Sent{ok(1, 0), ok(2, 1)}, files: []record{of(2)}, first: 1, start: 1, want: []trace.Fate{removed, readable}},
		"all expired":                {writes: []Sent{ok(1, 0), ok(2, 1)}, start: 1, want: []trace.Fate{removed, lost}},
		"still in the files":         {writes: []Sent{ok(1, 0), ok(2, 1)}, files: []record{of(1), of(2)}, start: 1, want: []trace.Fate{removed, readable}},
		"head missing above start":   {writes: []Sent{ok(1, 0), ok(2, 1)}, files: []record{of(2)}, first: 1, want: []trace.Fate{lost, readable}},
		"files hold another record":  {writes: []Sent{ok(1, 0)}, files: []record{outsider("x")}, start: 1, want: []trace.Fate{lost}},
		"offset given out again":     {writes: []Sent{ok(1, 0), ok(2, 1), in(1, ok(3, 1))}, start: 2, want: []trace.Fate{removed, lost, removed}},
		"written to a former leader": {writes: []Sent{in(1, ok(1, 0)), in(NotToLeader, ok(2, 0))}, start: 1, want: []trace.Fate{removed, lost}},
		"never acknowledged":         {writes: []Sent{sent(1, "REQUEST_TIMED_OUT", 0, 1)}, files: []record{of(1)}, start: 1, want: []trace.Fate{trace.Absent}},
		"acks=0 before the start":    {writes: []Sent{blind(1), ok(2, 1), blind(3)}, files: []record{of(2)}, first: 1, start: 1, want: []trace.Fate{removed, readable, lost}},
		"acks=0 that took no offset": {writes: []Sent{ok(1, 0), blind(2), ok(3, 1)}, start: 2, want: []trace.Fate{removed, lost, removed}},
		"acks=0 and no retention":    {writes: []Sent{blind(1)}, want: []trace.Fate{lost}},
		"key written again": {
			writes: []Sent{ok(1, 0), ok(2, 1)}, files: []record{outsider("1.0"), outsider("02.0")}, first: 2, compacted: true, want: []trace.Fate{removed, lost},
		},
		"key written again, not compacted": {writes: []Sent{ok(1, 0)}, files: []record{outsider("1.0")}, first: 1, want: []trace.Fate{lost}},
	} {
		t.Run(name, func(t *testing.T) {
			w, log := NewWrites(), testLog{end: test.first}
			for _, s := range test.writes {
				w.Add(s)
			}
			for _, r := range test.files {
				log.append(r)
			}
			writes, err := w.Audit(log.startingAt(test.start, test.compacted))
			must(t, err)
			var got []trace.Fate
			for _, write := range writes {
				got = append(got, write.Fate)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

// acknowledge has a load's producer get an answer for a batch, a millisecond after it was sent. NoOffset is acks=0.
func (l *Load) acknowledge(at trace.Time, epoch int32, offset int64, records int) {
	p := producer{load: l, partition: orders}
	d := delivery{due: make([]trace.Time, records), outcome: acknowledged, result: scenario.ResultSent, ended: at + ms}
	d.first, d.last = attempt{at, epoch}, attempt{at, epoch}
	if offset != noOffset {
		d.result, d.offset = scenario.ResultOK, offset
		p.noteOffset(&d)
	}
	l.ledger.conclude(l.ledger.histories[0], d)
}

// read has a load's group get records with consecutive numbers and offsets.
func (l *Load) read(number, offset, count int64) {
	if l.group == nil {
		l.group = &group{reading: reading{load: 1, partitions: map[int32]*deliveries{}}}
	}
	for i := range count {
		l.group.receive(&kgo.Record{Key: loadRecord(1, number+i).key, Offset: offset + i})
	}
}

func logOf(first int64, numbers ...int64) *testLog {
	log := &testLog{end: first}
	for _, n := range numbers {
		log.append(loadRecord(1, n))
	}
	return log
}

func wantAudit(t *testing.T, l *Load, logs LeaderLogs, tally trace.Tally, runs ...trace.Run) trace.Load {
	t.Helper()
	got, err := l.Audit(logs, false)
	must(t, err)
	if diff := cmp.Diff(tally, got.Tally) + cmp.Diff(runs, got.Runs); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	return got
}

// runOf takes its times in milliseconds.
func runOf(kind trace.RunKind, records, offset int64, from, to trace.Time) trace.Run {
	return trace.Run{Kind: kind, Partition: orders, Records: records, Offset: offset, Interval: trace.Interval{From: from * ms, To: to * ms}}
}

func TestExpiredRecordsAreNeitherLostNorVanishedNorUnread(t *testing.T) {
	l := idleLoad()
	l.acknowledge(0, 0, 0, 6)
	l.read(0, 0, 1)
	l.read(4, 4, 2)
	got := wantAudit(t, l, logOf(2, 2, 3, 4, 5).startingAt(4, false), trace.Tally{Acknowledged: 6, Readable: 2, Removed: 4})
	if *got.Group != (trace.Group{Consumed: 3}) {
		t.Errorf("%+v", got.Group)
	}
}

func TestRetentionDoesNotHideATruncation(t *testing.T) {
	for name, reuse := range map[string]func(*Load){
		"by another load": func(l *Load) {
			other := idleLoad()
			other.writes = l.writes
			other.acknowledge(500*ms, 1, 3, 4)
		},
		"by a step": func(l *Load) {
			s := sent(1, scenario.ResultOK, 3, 4)
			s.Epoch = 1
			l.writes.Add(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := idleLoad()
			l.acknowledge(10*ms, 0, 0, 5)
			l.read(0, 0, 4)
			reuse(l)
			wantAudit(t, l, logOf(7).startingAt(7, false), trace.Tally{Acknowledged: 5, Removed: 3, Lost: 2},
				runOf(trace.LostRun, 2, 3, 10, 12), runOf(trace.VanishedRun, 1, 3, 10, 12))
		})
	}
}

func TestAWriterThatLearnsOfAnEpochLateLosesNothing(t *testing.T) {
	l, other := idleLoad(), idleLoad()
	other.writes = l.writes
	other.acknowledge(10*ms, 1, 0, 1)
	l.acknowledge(20*ms, 0, 1, 1)
	wantAudit(t, l, logOf(2).startingAt(2, false), trace.Tally{Acknowledged: 1, Removed: 1})
}

func TestAProducerSeesATruncationBeforeItLearnsOfTheEpoch(t *testing.T) {
	l := idleLoad()
	p := producer{load: l, partition: orders}
	for i, offset := range []int64{0, 1, 1} {
		at := attempt{began: trace.Time(i) * 10 * ms}
		d := delivery{due: []trace.Time{0}, outcome: acknowledged, result: scenario.ResultOK, offset: offset, first: at, last: at, ended: at.began}
		p.noteOffset(&d)
		l.ledger.conclude(l.ledger.histories[0], d)
	}
	wantAudit(t, l, logOf(2).startingAt(2, false), trace.Tally{Acknowledged: 3, Removed: 2, Lost: 1}, runOf(trace.LostRun, 1, 1, 10, 11))
}

func TestWithoutOffsetsTheOrderTellsRemovedFromLost(t *testing.T) {
	l := idleLoad()
	l.acknowledge(0, 0, noOffset, 8)
	wantAudit(t, l, logOf(3, 3, 4, 7).startingAt(3, false), trace.Tally{Acknowledged: 8, Readable: 3, Removed: 3, Lost: 2},
		runOf(trace.LostRun, 2, -1, 0, 2))
	// Five records are missing before the first that is left, and only two offsets.
	wantAudit(t, l, logOf(2, 5, 6, 7).startingAt(2, false), trace.Tally{Acknowledged: 8, Readable: 3, Removed: 2, Lost: 3},
		runOf(trace.LostRun, 3, -1, 0, 2))
}

func TestALateCopyThatOutlivesTheFirstIsNotReordered(t *testing.T) {
	l := idleLoad()
	l.acknowledge(0, 0, 0, 2)
	log := logOf(1, 1, 0)
	wantAudit(t, l, log.startingAt(0, true), trace.Tally{Acknowledged: 2, Readable: 2})
	wantAudit(t, l, log.startingAt(1, false), trace.Tally{Acknowledged: 2, Readable: 2})
	wantAudit(t, l, log.startingAt(0, false), trace.Tally{Acknowledged: 2, Readable: 2, Reordered: 1}, runOf(trace.ReorderedRun, 1, 2, 0, 2))
}
