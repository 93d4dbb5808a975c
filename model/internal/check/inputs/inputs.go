// Package inputs follows each input of a run's feeds to the outputs that have its id. The calm start, which ends with
// the first drain, says how many outputs each line of a feed gives, and where. Every input is held against that.
package inputs

import (
	"fmt"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// Run is what the checker needs to know of the rest of a run.
type Run interface {
	// StepAt returns the step that had begun by a moment.
	StepAt(trace.Time) int
	// OfFramework reports whether a topic is a framework's own.
	OfFramework(topic string) bool
	// Cures names the settings with which a library waits for all replicas, and resends without duplicates.
	Cures(library string, framework history.Framework) (acks, resend string)
}

// feed is one feed's inputs, by their places in it.
type feed struct {
	*history.Feeding
	inputs []input
	// calm and final count the outputs of each input by where they went: at the end of the calm start, and now.
	calm, final map[sink][]int32
}

// input is how one was handed over. It is zero for one that never was, or not by the latest drain.
type input struct {
	fed bool
	at  trace.Time
	// place is where Kafka has it. That is nil for the input of a command.
	place  *ledger.Log
	offset int64
}

// sink is a topic, or results.
type sink string

// results stands for what a command prints. No topic has that name.
const results sink = ""

func (s sink) String() string {
	if s == results {
		return "the results"
	}
	return string(s)
}

type finder struct {
	sight *ledger.Sight
	run   Run
	feeds []*feed
	// workers is the role of the clients whose work counts: apps if there are any, since a feed's or a drain's command may be a client too.
	workers history.Role
	// first and last are those of the drains.
	first, last *history.Drained
	// unreadable is a partition with inputs or outputs that has no leader that answers.
	unreadable scenario.Partition
}

// Find returns what became of the inputs, or nil if no feed has been drained.
func Find(sight *ledger.Sight, run Run) *verdict.Inputs {
	f := &finder{sight: sight, run: run, workers: history.Outside}
	if slices.ContainsFunc(sight.Clients, func(c *ledger.Client) bool { return c.Role == history.App }) {
		f.workers = history.App
	}
	for _, event := range sight.Events {
		switch e := event.Entry.(type) {
		case *history.Feeding:
			f.feeds = append(f.feeds, &feed{Feeding: e, calm: map[sink][]int32{}, final: map[sink][]int32{}})
		case *history.Drained:
			if f.last = e; f.first == nil {
				f.first = e
			}
		}
	}
	if f.feeds == nil || f.first == nil {
		return nil
	}
	found := &verdict.Inputs{}
	f.findInputs()
	f.countOutputs()
	var misses []*miss
	followed := false
	for number, feed := range f.feeds {
		learned := feed.learn(f.first.At)
		followed, found.Learned = followed || learned.follows(), append(found.Learned, learned.describe())
		found.Doubts = append(found.Doubts, learned.doubts()...)
		misses = append(misses, feed.judge(int64(number)*history.PerFeed, learned, found)...)
	}
	switch {
	case f.unreadable.Topic != "":
		return &verdict.Inputs{Fed: found.Fed, Unchecked: fmt.Sprintf("%s has no leader that answers, so its records cannot be counted", f.unreadable)}
	case !followed:
		return &verdict.Inputs{Fed: found.Fed, Learned: found.Learned, Unchecked: f.whyUnfollowed()}
	}
	var finished int64
	found.Findings, finished = f.explain(misses)
	// What the apps have yet to come to is not lost, and shows no guarantee either.
	if finished > 0 || found.Missing == 0 {
		found.Seen = verdict.DeliveryOf(found.Missing, found.Repeated)
	}
	return found
}

func (f *finder) whyUnfollowed() string {
	for _, feed := range f.feeds {
		if len(feed.calm) > 0 {
			return "only some inputs of each line came out in the calm start, so no loss can be told from a filter"
		}
	}
	if f.first.Results {
		return "no id came out in the calm start, in a topic or in the results"
	}
	return "no id came out in the calm start, in any topic"
}

// locate returns an input's feed and its place in that. The feed is nil for a number that only looks like an input's.
func (f *finder) locate(number int64) (*feed, int) {
	if number < 0 || number/history.PerFeed >= int64(len(f.feeds)) {
		return nil, 0
	}
	return f.feeds[number/history.PerFeed], int(number % history.PerFeed)
}

func (f *finder) findInputs() {
	hand := func(number int64, in input) {
		feed, place := f.locate(number)
		if feed == nil || in.at > f.last.At {
			return
		}
		feed.inputs = append(feed.inputs, make([]input, max(place+1-len(feed.inputs), 0))...)
		feed.inputs[place] = in
	}
	for _, event := range f.sight.Events {
		if e, is := event.Entry.(*history.Driven); is {
			hand(e.Input, input{fed: true, at: e.At})
		}
	}
	for _, s := range f.sight.Sends {
		if s.Client().Role != history.Feed {
			continue
		}
		offset, stored := f.storedAt(s)
		for _, carried := range s.Inputs {
			for i := int64(0); stored && i < carried.Len(); i++ {
				hand(carried.From+i, input{true, s.At, f.sight.Logs[s.Partition], offset + int64(carried.Record) + i})
			}
		}
	}
}

// storedAt reports whether a read_committed consumer gets a send's records, or did before retention or compaction took them.
func (f *finder) storedAt(s *ledger.Send) (offset int64, stored bool) {
	log := f.sight.Logs[s.Partition]
	switch {
	case s.Gone:
		return 0, false
	case log == nil:
		if !s.Result.Refused() {
			f.unreadable = s.Partition
		}
		return 0, false
	case s.Stored != nil:
		// A marker that is on its way to the followers has decided the transaction already.
		decided := s.Stored.State == ledger.Marked && s.Transaction != nil && s.Transaction.Committed
		return s.Stored.Offset, s.Stored.State == ledger.Committed || decided
	case s.Offset == history.NoOffset, s.Transaction != nil && !s.Transaction.Committed:
		return 0, false
	}
	there := log.At(s.Offset)
	cleaned := log.Compacted && s.Offset < log.End && (there == nil || there.Kind == history.Emptied)
	return s.Offset, cleaned || s.Offset < log.Deleted
}

// outputs reports whether a send can have outputs. What an app writes back to a fed topic is an input again.
func (f *finder) outputs(s *ledger.Send) bool {
	if s.Inputs == nil || s.Client().Role != f.workers || f.run.OfFramework(s.Partition.Topic) {
		return false
	}
	for _, feed := range f.feeds {
		if feed.Topic == s.Partition.Topic {
			return false
		}
	}
	return true
}

func (f *finder) countOutputs() {
	count := func(numbers history.Range, to sink, calm bool) {
		for number := numbers.From; number < numbers.To; number++ {
			feed, place := f.locate(number)
			if feed == nil || place >= len(feed.inputs) {
				continue
			}
			counts := feed.final
			if calm {
				counts = feed.calm
			}
			if counts[to] == nil {
				counts[to] = make([]int32, len(feed.inputs))
			}
			counts[to][place]++
		}
	}
	for _, s := range f.sight.Sends {
		if !f.outputs(s) {
			continue
		}
		if _, stored := f.storedAt(s); !stored {
			continue
		}
		for _, carried := range s.Inputs {
			if count(carried.Range, sink(s.Partition.Topic), false); s.At <= f.first.At {
				count(carried.Range, sink(s.Partition.Topic), true)
			}
		}
	}
	for _, numbers := range f.first.Stored {
		count(numbers, results, true)
	}
	for _, numbers := range f.last.Stored {
		count(numbers, results, false)
	}
}

// judge counts a feed's inputs, and returns those that gave too few outputs or too many. First is the number of its first.
func (feed *feed) judge(first int64, learned calmStart, found *verdict.Inputs) (misses []*miss) {
	for place := learned.from; place < len(feed.inputs); place++ {
		in := feed.inputs[place]
		if !in.fed {
			continue
		}
		var fewer, more *miss
		unsure := false
		for _, to := range learned.sinks {
			wanted, got := learned.lines[to][place%feed.Lines], int32(0)
			if counts := feed.final[to]; counts != nil {
				got = counts[place]
			}
			unsure = unsure || wanted.least != wanted.most
			if got < wanted.least && fewer == nil {
				fewer = &miss{kind: verdict.Missing, number: first + int64(place), input: in, sink: to, got: got, wanted: wanted.least}
			} else if got > wanted.most && more == nil {
				more = &miss{kind: verdict.Repeated, number: first + int64(place), input: in, sink: to, got: got, wanted: wanted.most}
			}
		}
		if found.Fed++; unsure || !learned.follows() {
			found.Unsure++
		}
		if fewer != nil {
			found.Missing, misses = found.Missing+1, append(misses, fewer)
		}
		if more != nil {
			found.Repeated, misses = found.Repeated+1, append(misses, more)
		}
	}
	return misses
}
