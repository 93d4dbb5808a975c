package inputs_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/inputs"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// The connections of a service's run.
const (
	feeder int32 = iota + 1
	app
	otherApp
)

// service is the history of one that reads `in`. An input's number is also its offset, and each thing takes 10 ms.
type service struct {
	entries []history.Entry
	logs    map[string]*history.Log
	now     trace.Time
	next    int64
}

func (*service) StepAt(trace.Time) int         { return 1 }
func (*service) OfFramework(topic string) bool { return topic == "changelog" }

func (*service) Cures(string, history.Framework) (acks, resend string) {
	return "Set acks.", "Set idempotence."
}

func (s *service) stamp(link int32) history.Stamp {
	s.now += 10 * time.Millisecond
	return history.Stamp{At: s.now, Link: link, Request: int32(len(s.entries) + 1)}
}

func (s *service) add(entry history.Entry) { s.entries = append(s.entries, entry) }

func (s *service) answer(to history.Stamp, result scenario.Result, offset int64) {
	to.At = s.stamp(to.Link).At
	s.add(&history.Answered{Stamp: to, Result: result, Offset: offset})
}

// send writes the ids of some inputs, each in a record of its own.
func (s *service) send(link int32, topic string, numbers history.Range, stored bool, result scenario.Result) {
	if s.logs[topic] == nil {
		s.logs[topic] = &history.Log{Partition: scenario.Partition{Topic: topic}}
	}
	log, sent := s.logs[topic], &history.Sent{Stamp: s.stamp(link), Place: history.Place{Topic: topic}, Acks: scenario.AcksOne}
	sent.Content, sent.Inputs = history.Content{Count: int32(numbers.Len()), Hash: uint64(sent.At)}, []history.Carried{{Range: numbers}}
	s.add(sent)
	if s.answer(sent.Stamp, result, log.End); stored {
		log.Batches = append(log.Batches, history.Batch{Offset: log.End, End: log.End + numbers.Len(), Content: sent.Content})
		log.End += numbers.Len()
	}
}

func (s *service) feed(count int64) history.Range {
	numbers := history.Range{From: s.next, To: s.next + count}
	s.next += count
	s.send(feeder, "in", numbers, true, scenario.ResultOK)
	return numbers
}

func (s *service) fetch(link int32, numbers history.Range) history.Range {
	s.add(&history.Fetched{Stamp: s.stamp(link), Place: history.Place{Topic: "in"}, Pieces: []history.Piece{{Range: numbers}}})
	return numbers
}

func (s *service) take() history.Range { return s.fetch(app, s.feed(1)) }

func (s *service) write(numbers history.Range) { s.send(app, "out", numbers, true, scenario.ResultOK) }

func (s *service) commit(numbers history.Range) {
	commit := &history.Committing{Stamp: s.stamp(app), Place: history.Place{Topic: "in"}, Offset: numbers.To}
	s.add(commit)
	s.answer(commit.Stamp, scenario.ResultOK, 0)
}

func (s *service) exit(signal scenario.Signal) {
	s.add(&history.Exited{Stamp: s.stamp(app), Signal: signal})
}

func (s *service) copyOne() {
	in := s.take()
	s.write(in)
	s.commit(in)
}

// started returns a service whose calm start has had 60 inputs, each of them given to work.
func started(lines int, work func(*service)) *service {
	s := &service{logs: map[string]*history.Log{}}
	for link, caller := range []history.Caller{{Role: history.Feed}, {Role: history.App, Name: "app"}, {Role: history.App, Name: "app-2"}} {
		s.add(&history.Opened{Stamp: s.stamp(int32(link + 1)), Caller: caller, Broker: 1})
	}
	s.add(&history.Feeding{Stamp: s.stamp(feeder), Topic: "in", Lines: lines, Base: 5e14})
	for range 60 {
		work(s)
	}
	s.add(&history.Drained{Stamp: s.stamp(feeder)})
	return s
}

func (s *service) sight() *ledger.Sight {
	sight := &ledger.Sight{Ledger: ledger.Read(s.entries, nil, nil), Logs: map[scenario.Partition]*ledger.Log{}}
	for _, log := range s.logs {
		log.HW = log.End
		sight.Logs[log.Partition] = ledger.NewLog(*log)
	}
	sight.Match()
	return sight
}

func (s *service) drained() *verdict.Inputs {
	s.add(&history.Drained{Stamp: s.stamp(feeder)})
	return inputs.Find(s.sight(), s)
}

func TestEachWayToLoseOrRepeatAnInputHasItsOwnCause(t *testing.T) {
	for cause, c := range map[string]struct {
		kind verdict.AnomalyKind
		bug  func(*service)
	}{
		"committed before the work was done, and lost in the crash": {verdict.Missing, func(s *service) { s.commit(s.take()); s.exit(scenario.Kill) }},
		"committed before the work was done": {verdict.Missing, func(s *service) {
			s.add(&history.Committing{Offset: s.take().To, Stamp: s.stamp(app), Place: history.Place{Topic: "in"}})
			s.exit(scenario.Kill)
		}},
		"left out as if done": {verdict.Missing, func(s *service) {
			in := s.take()
			s.exit(scenario.Kill)
			s.commit(s.fetch(app, in))
		}},
		"lost in the stop":                  {verdict.Missing, func(s *service) { s.commit(s.take()); s.exit(scenario.Stop) }},
		"fetched before the crash, and not": {verdict.Missing, func(s *service) { s.take(); s.exit(scenario.Kill) }},
		"never fetched":                     {verdict.Missing, func(s *service) { s.feed(1) }},
		"dropped inside the app":            {verdict.Missing, func(s *service) { s.commit(s.take()) }},
		"written with acks=1":               {verdict.Missing, func(s *service) { s.send(app, "out", s.take(), false, scenario.ResultOK) }},
		"ended in NOT_ENOUGH_REPLICAS":      {verdict.Missing, func(s *service) { s.send(app, "out", s.take(), false, "NOT_ENOUGH_REPLICAS") }},
		// The abort is the cause, also where the write itself was never stored.
		"a transaction that was aborted": {verdict.Missing, func(s *service) {
			in, session := s.take(), history.Session{Producer: 7}
			s.send(app, "out", in, false, "REQUEST_TIMED_OUT")
			sent := s.entries[len(s.entries)-2].(*history.Sent)
			sent.Transactional, sent.Sequence = "copier", &history.Sequence{Session: session}
			abort := &history.Ending{Stamp: s.stamp(app), Session: session}
			s.add(abort)
			s.answer(abort.Stamp, scenario.ResultOK, 0)
		}},
		"done before the crash, and again": {verdict.Repeated, func(s *service) {
			in := s.take()
			s.write(in)
			s.exit(scenario.Kill)
			s.write(s.fetch(app, in))
		}},
		"by two instances": {verdict.Repeated, func(s *service) {
			in := s.take()
			s.send(otherApp, "out", s.fetch(otherApp, in), true, scenario.ResultOK)
			s.write(in)
		}},
		"by the same process": {verdict.Repeated, func(s *service) {
			in := s.take()
			s.write(in)
			s.write(s.fetch(app, in))
		}},
		"seemed to fail": {verdict.Repeated, func(s *service) {
			in := s.take()
			s.send(app, "out", in, true, scenario.ResultNoReply)
			s.write(in)
		}},
	} {
		g, s := NewWithT(t), started(1, (*service).copyOne)
		c.bug(s)
		s.copyOne()
		found := s.drained()
		g.Expect([]int64{found.Fed, found.Missing + found.Repeated}).To(Equal([]int64{62, 1}), cause)
		g.Expect(found.Findings).To(ConsistOf(And(HaveField("Kind", c.kind), HaveField("Cause", ContainSubstring(cause)), HaveField("Input", int64(5e14+60)))))
	}
}

func TestAFindingFollowsOneInput(t *testing.T) {
	s := started(1, (*service).copyOne)
	s.commit(s.take())
	s.exit(scenario.Kill)
	found := s.drained()
	var way []string
	for _, point := range found.Findings[0].Way {
		way = append(way, point.What)
	}
	NewWithT(t).Expect(way).To(Equal([]string{"fed to in-0 at offset 60", "fetched by the app", "committed", "the crash", "never in out"}))
	NewWithT(t).Expect(found.Seen).To(Equal(verdict.LosesRecords))
}

func TestAFilterAndAFanOutAreLearnedLineByLine(t *testing.T) {
	work := func(s *service) {
		in := s.take()
		for range in.From % 3 {
			s.write(in)
		}
		s.send(app, "changelog", in, true, scenario.ResultOK)
	}
	g, s := NewWithT(t), started(3, work)
	for range 30 {
		work(s)
	}
	s.send(app, "changelog", history.Range{To: 9}, true, scenario.ResultOK)
	g.Expect(s.drained()).To(And(HaveField("Seen", verdict.ExactlyOnce), HaveField("Fed", int64(90)), HaveField("Doubts", BeEmpty())))
	s.write(s.fetch(app, s.feed(3)))
	g.Expect(s.drained()).To(And(HaveField("Missing", int64(1)), HaveField("Repeated", int64(1))), "one output for each of the three lines")
}

func TestWorkThatCannotBeToldFromALossIsNotChecked(t *testing.T) {
	for why, work := range map[string]func(*service){
		"no id came out": func(s *service) { s.take() },
		"only some inputs": func(s *service) {
			if in := s.take(); in.From%2 == 0 {
				s.write(in)
			}
		},
	} {
		s := started(1, work)
		s.take()
		NewWithT(t).Expect(s.drained()).To(And(HaveField("Unchecked", ContainSubstring(why)), HaveField("Seen", BeEmpty()), HaveField("Findings", BeEmpty())))
	}
}

func TestInputsThatStillWaitAreMissingButShowNoLoss(t *testing.T) {
	g, s := NewWithT(t), started(1, (*service).copyOne)
	s.fetch(app, s.feed(5))
	s.feed(5)
	g.Expect(s.drained()).To(And(HaveField("Missing", int64(10)), HaveField("Seen", BeEmpty()), HaveField("Findings", HaveLen(1))))
	s.feed(5)
	g.Expect(inputs.Find(s.sight(), s).Fed).To(BeEquivalentTo(70), "what is fed after the latest drain does not count")
}

// BenchmarkIDs follows inputs in batches of 100, of which one in ten is lost and one in ten is repeated.
func BenchmarkIDs(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		s := started(1, (*service).copyOne)
		for batch := range count / 100 {
			in := s.fetch(app, s.feed(100))
			for range [10]int{0, 2, 1, 1, 1, 1, 1, 1, 1, 1}[batch%10] {
				s.write(in)
			}
			s.commit(in)
		}
		s.drained()
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if found := inputs.Find(s.sight(), s); found.Missing != int64(count/10) {
					b.Fatal(found.Missing)
				}
			}
		})
	}
}
