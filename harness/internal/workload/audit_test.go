package workload

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	orders   = scenario.Partition{Topic: "orders"}
	resultOf = map[outcome]scenario.Result{refused: "NOT_ENOUGH_REPLICAS", unknown: "REQUEST_TIMED_OUT", acknowledged: scenario.ResultOK}
)

func leaderWith(log []byte, hw int64) LeaderLogs {
	return func(scenario.Partition) (*LeaderLog, error) {
		return &LeaderLog{Segments: io.NopCloser(bytes.NewReader(log)), HW: hw}, nil
	}
}

func noLeader(scenario.Partition) (*LeaderLog, error) { return nil, nil }

// idleLoad returns a load on one partition whose ledger the test fills.
func idleLoad() *Load {
	l := &Load{number: 1, writes: NewWrites(), ledger: newLedger(orders.Topic, []int32{0}), now: func() trace.Time { return time.Minute }}
	l.ledger.begin(0)
	return l
}

func (l *Load) conclude(o outcome, due, ended trace.Time) {
	h := l.ledger.histories[0]
	l.ledger.offer(h, due)
	l.ledger.conclude(h, delivery{due: []trace.Time{due}, outcome: o, result: resultOf[o], offset: h.records, first: attempt{began: due}, last: attempt{began: due}, ended: ended})
}

// story is a load's history, the leader's log and what the group read, as record numbers.
type story struct {
	outcomes      []outcome
	log, consumed []int64
	// hidden is how many records at the log's end are above the high watermark.
	hidden     int
	leaderless bool

	want  trace.Tally
	group trace.Group
}

// cleanStory starts with two acknowledged records and a refused one, for anomalies to use.
func cleanStory(t *rapid.T) *story {
	s := &story{outcomes: []outcome{acknowledged, acknowledged, refused}}
	s.outcomes = append(s.outcomes, rapid.SliceOfN(rapid.SampledFrom([]outcome{acknowledged, refused, unknown}), 0, 200).Draw(t, "outcomes")...)
	var late []int64
	for n, o := range s.outcomes {
		switch o {
		case acknowledged:
			s.want.Acknowledged++
			s.log = append(s.log, int64(n))
		case refused:
			s.want.Refused++
		default:
			s.want.Unknown++
			if rapid.Bool().Draw(t, "appended") {
				late = append(late, int64(n))
			}
		}
	}
	// A request that was given up on may be appended at any time.
	for _, n := range late {
		s.log = slices.Insert(s.log, rapid.IntRange(0, len(s.log)).Draw(t, "place"), n)
	}
	s.consumed = slices.Clone(s.log)
	s.want.Readable, s.group.Consumed = int64(len(s.log)), int64(len(s.log))
	return s
}

// pick returns the place in the log of an acknowledged record, from the given one of them on.
func (s *story) pick(t *rapid.T, from int) int {
	var places []int
	for i, n := range s.log {
		if s.outcomes[n] == acknowledged {
			places = append(places, i)
		}
	}
	return rapid.SampledFrom(places[from:]).Draw(t, "victim")
}

var anomalies = map[string]func(*rapid.T, *story){
	"none": func(*rapid.T, *story) {},
	"lost": func(t *rapid.T, s *story) {
		i := s.pick(t, 0)
		s.log, s.consumed = slices.Delete(s.log, i, i+1), slices.Delete(s.consumed, i, i+1)
		s.want.Lost, s.want.Readable, s.group.Consumed = 1, s.want.Readable-1, s.group.Consumed-1
	},
	"vanished": func(t *rapid.T, s *story) {
		i := s.pick(t, 0)
		s.log = slices.Delete(s.log, i, i+1)
		s.want.Lost, s.want.Readable, s.group.Vanished = 1, s.want.Readable-1, 1
	},
	"duplicated": func(t *rapid.T, s *story) {
		i := s.pick(t, 0)
		s.log = slices.Insert(s.log, rapid.IntRange(i+1, len(s.log)).Draw(t, "copy"), s.log[i])
		s.consumed = s.log
		s.want.Duplicated, s.group.Redelivered = 1, 1
	},
	"reordered": func(t *rapid.T, s *story) {
		overtaking, first := s.pick(t, 1), slices.Index(s.log, 0)
		s.log = slices.Delete(slices.Insert(s.log, overtaking+1, 0), first, first+1)
		s.want.Reordered = 1
	},
	"refused but present": func(t *rapid.T, s *story) {
		s.log = slices.Insert(s.log, s.pick(t, 0), 2)
		s.want.RefusedButPresent, s.want.Readable, s.group.Unread = 1, s.want.Readable+1, 1
	},
	"hidden": func(t *rapid.T, s *story) {
		s.hidden = rapid.IntRange(1, len(s.log)).Draw(t, "hidden")
		s.consumed = s.log[:len(s.log)-s.hidden]
		s.want.Hidden, s.want.Readable, s.group.Consumed = int64(s.hidden), int64(len(s.consumed)), int64(len(s.consumed))
	},
	"unavailable": func(_ *rapid.T, s *story) {
		s.leaderless = true
		s.want.Unavailable, s.want.Readable = s.want.Acknowledged+s.want.Unknown, 0
	},
}

func (s *story) report() (trace.Load, error) {
	l := idleLoad()
	for n, o := range s.outcomes {
		l.conclude(o, time.Duration(n), time.Duration(n))
	}
	l.group = &group{reading: reading{load: 1, partitions: map[int32]*deliveries{}}}
	for _, n := range s.consumed {
		l.group.receive(&kgo.Record{Key: loadRecord(1, n).key, Offset: n})
		l.group.receive(&kgo.Record{Key: loadRecord(2, n).key, Offset: n})
	}
	if s.leaderless {
		return l.Audit(noLeader, false)
	}
	// Each batch also has records that are not the audit's business, one of them still in flight.
	var log testLog
	for _, n := range s.log {
		log.append(loadRecord(1, n), loadRecord(2, 2), loadRecord(1, int64(len(s.outcomes))), record{})
	}
	return l.Audit(leaderWith(log.data, log.end-4*int64(s.hidden)), false)
}

func TestAuditFindsExactlyThePlantedAnomaly(t *testing.T) {
	for name, plant := range anomalies {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := cleanStory(t)
			plant(t, s)
			got, err := s.report()
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(s.want, got.Tally) + cmp.Diff(&s.group, got.Group); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			left := map[trace.RunKind]int64{
				trace.LostRun: got.Lost, trace.DuplicatedRun: got.Duplicated, trace.ReorderedRun: got.Reordered,
				trace.VanishedRun: got.Group.Vanished, trace.UnreadRun: got.Group.Unread,
			}
			for _, run := range got.Runs {
				left[run.Kind] -= run.Records
			}
			for kind, records := range left {
				if records != 0 {
					t.Fatalf("the %s runs are %d records short: %+v", kind, records, got.Runs)
				}
			}
		}))
	}
}

func TestAuditSaysWhenLostRecordsWereAcknowledged(t *testing.T) {
	l := idleLoad()
	for n := range time.Duration(5) {
		l.conclude(acknowledged, n*time.Second, n*time.Second)
	}
	var log testLog
	log.append(loadRecord(1, 0), loadRecord(1, 4))
	got, err := l.Audit(leaderWith(log.data, log.end), false)
	must(t, err)
	want := []trace.Loss{{Partition: orders, Records: 3, Interval: trace.Interval{From: time.Second, To: 3001 * time.Millisecond}}}
	if diff := cmp.Diff(want, got.Losses); diff != "" {
		t.Error(diff)
	}
}

func TestRecordsStillUnderWayAreNotLost(t *testing.T) {
	l := idleLoad()
	l.conclude(acknowledged, 0, 0)
	l.ledger.setOnWire(l.ledger.histories[0], 1)
	l.conclude(acknowledged, 0, 0)
	got, err := l.Audit(leaderWith(nil, 0), false)
	if err != nil || got.Lost != 1 {
		t.Errorf("with one of two records on the wire: %d lost, error %v", got.Lost, err)
	}

	l.ledger.setOnWire(l.ledger.histories[0], noneOnWire)
	got, err = l.Audit(func(p scenario.Partition) (*LeaderLog, error) {
		l.conclude(acknowledged, 0, 0)
		return leaderWith(nil, 0)(p)
	}, false)
	if err != nil || got.Lost != 2 {
		t.Errorf("with a third acknowledged while the log was read: %d lost, error %v", got.Lost, err)
	}
}

func TestAuditWrites(t *testing.T) {
	const notEnough, timedOut = "NOT_ENOUGH_REPLICAS", "REQUEST_TIMED_OUT"
	leaderless := scenario.Partition{Topic: "orders", Index: 1}
	want := []trace.Write{
		{Step: 1, Result: "ok", Fate: trace.Readable, Copies: 2},
		{Step: 1, Result: "ok", Fate: trace.Unavailable, Partition: leaderless},
		{Step: 2, Result: "ok", Fate: trace.Lost},
		{Step: 3, Result: "sent", Fate: trace.Lost},
		{Step: 4, Result: notEnough, Fate: trace.Absent},
		{Step: 5, Result: timedOut, Fate: trace.Absent},
		{Step: 6, Result: timedOut, Fate: trace.Readable, Copies: 1},
		{Step: 7, Result: "ok", Fate: trace.Readable, Copies: 1, Reordered: true},
		{Step: 8, Result: "ok", Fate: trace.Readable, Copies: 1},
		{Step: 9, Result: notEnough, Fate: trace.Readable, Copies: 1, RefusedButPresent: true},
		{Step: 10, Result: "ok", Fate: trace.Hidden, Copies: 1},
	}
	var log testLog
	for _, step := range []int{1, 9, 8, 7, 6, 1, 10} {
		log.append(scripted(step, 0, "same"))
	}
	writes := NewWrites()
	for i, w := range want {
		want[i].Records, want[i].Topic = 1, orders.Topic
		writes.Add(Sent{Step: w.Step, Records: 1, Reply: trace.Reply{Partition: want[i].Partition, Result: w.Result}})
	}
	got, err := writes.Audit(func(p scenario.Partition) (*LeaderLog, error) {
		if p == leaderless {
			return noLeader(p)
		}
		return leaderWith(log.data, log.end-1)(p)
	})
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALogThatCannotBeReadIsAnErrorAndNoLoss(t *testing.T) {
	cause := errors.New("no such file")
	failing := func(scenario.Partition) (*LeaderLog, error) { return nil, cause }
	l := idleLoad()
	l.conclude(acknowledged, 0, 0)
	if _, err := l.Audit(failing, false); !errors.Is(err, cause) {
		t.Errorf("a load: %v", err)
	}
	l.writes.Add(sent(1, scenario.ResultOK, 0, 1))
	if _, err := l.writes.Audit(failing); !errors.Is(err, cause) {
		t.Errorf("scripted writes: %v", err)
	}
}

// BenchmarkAudit records and audits 1 and 10 million records, and reports the ratios.
// Memory is all that this allocates; the log stands for a file and is left out.
func BenchmarkAudit(b *testing.B) {
	const small, large = 1_000_000, 10_000_000
	var log testLog
	var smallEnd int
	records := make([]record, 100)
	for log.end < large {
		for i := range records {
			records[i] = loadRecord(1, log.end+int64(i))
		}
		if log.append(records...); log.end == small {
			smallEnd = len(log.data)
		}
	}

	var seconds, allocated [2]float64
	measure := func(i int, n int64, data []byte) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		began := time.Now()
		l, due := idleLoad(), make([]trace.Time, len(records))
		for range n / int64(len(due)) {
			l.ledger.conclude(l.ledger.histories[0], delivery{due: due, outcome: acknowledged, result: scenario.ResultOK})
		}
		report, err := l.Audit(leaderWith(data, n), true)
		seconds[i] += time.Since(began).Seconds()
		runtime.ReadMemStats(&after)
		allocated[i] += float64(after.TotalAlloc - before.TotalAlloc)
		if want := (trace.Tally{Acknowledged: n, Readable: n}); err != nil || report.Tally != want {
			b.Fatalf("got %+v, error %v", report.Tally, err)
		}
	}
	for b.Loop() {
		measure(0, small, log.data[:smallEnd])
		measure(1, large, log.data)
	}
	b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
	b.ReportMetric(allocated[1]/allocated[0], "memory-ratio")
	b.ReportMetric(seconds[1]*1e9/large/float64(b.N), "ns/record")
	b.ReportMetric(allocated[1]/large/float64(b.N), "B/record")
}
