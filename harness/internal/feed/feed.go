// Package feed hands apps their inputs, each with an id: as records, or through a command of the user's.
// It keeps count only to know how long to wait. What became of an input is for the judge to say.
package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"highwater/harness/internal/recorder"
	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// Env is what a feed is given of its run.
type Env struct {
	Recorder *recorder.Recorder
	IDs      *segment.IDs
	// Number counts the feeds before it.
	Number int
	// Seeds are for a feed of a topic. Dir and Variables are for one that runs a command.
	Seeds     []string
	Dir       string
	Variables []string
}

// courier takes inputs to the apps.
type courier interface {
	// hand sends one off, and has it accepted if that succeeds.
	hand(ctx context.Context, number int64)
	// flush returns once all that were sent off have an outcome.
	flush(context.Context) error
	// trouble says why the latest input was not accepted.
	trouble() string
	close()
}

// Feed is one that has started. It is safe for concurrent use.
type Feed struct {
	Spec    scenario.Feed
	env     Env
	lines   int
	link    int32
	courier courier
	// turn is held while an input is handed over, and while the feed is.
	turn sync.Mutex
	stop func()

	mu sync.Mutex
	// accepted has the place in the feed of each such input, and out says by place whether an output with its id has been seen.
	accepted []int64
	out      []bool
	// ends has the offset after its last record in each partition.
	ends map[scenario.Partition]int64
}

// Start starts a feed, which writes some lines unless it runs a command. The caller must Stop it.
func Start(spec scenario.Feed, lines []string, env Env) (_ *Feed, err error) {
	f := &Feed{Spec: spec, env: env, lines: len(lines), ends: map[scenario.Partition]int64{}}
	if spec.Run != "" {
		f.courier, f.lines = &driver{feed: f}, 1
	} else if f.courier, err = newWriter(f, lines); err != nil {
		return nil, err
	}
	f.link = env.Recorder.Open(history.Caller{Role: history.Feed}, scenario.NoLeader)
	env.Recorder.Record(&history.Feeding{Stamp: env.Recorder.Stamp(f.link, 0), Topic: spec.Topic, Lines: f.lines, Base: env.IDs.Base})
	life, end := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.run(life)
	}()
	f.stop = sync.OnceFunc(func() {
		end()
		<-done
		f.courier.close()
	})
	return f, nil
}

func (f *Feed) first() int64 { return int64(f.env.Number) * history.PerFeed }

func (f *Feed) run(life context.Context) {
	// Time that was lost, as in a hold, is not made up for.
	const slack = 100 * time.Millisecond
	due := time.Now()
	for place := range int64(history.PerFeed) {
		select {
		case <-life.Done():
			return
		case <-time.After(time.Until(due)):
		}
		f.turn.Lock()
		if life.Err() == nil {
			f.courier.hand(life, f.first()+place)
		}
		f.turn.Unlock()
		if due = due.Add(time.Second / time.Duration(f.Spec.Rate)); time.Since(due) > slack {
			due = time.Now()
		}
	}
}

// Hold stops the feed until Release is called. It fails if what was sent off has no outcome by the end of ctx.
func (f *Feed) Hold(ctx context.Context) error {
	f.turn.Lock()
	return f.courier.flush(ctx)
}

// Release ends a Hold, also one that has failed.
func (f *Feed) Release() { f.turn.Unlock() }

// Stop ends a feed that is not held. It may be called again.
func (f *Feed) Stop() { f.stop() }

// Trouble says why the latest input was not accepted.
func (f *Feed) Trouble() string { return f.courier.trouble() }

// Lines counts those that it writes in turn.
func (f *Feed) Lines() int { return f.lines }

// Drained records the end of a drain of all feeds.
func (f *Feed) Drained(results bool, stored []history.Range) {
	f.env.Recorder.Record(&history.Drained{Stamp: f.env.Recorder.Stamp(f.link, 0), Results: results, Stored: stored})
}

func (f *Feed) accept(number int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	place := number - f.first()
	f.accepted, f.out = append(f.accepted, place), append(f.out, make([]bool, max(int(place)+1-len(f.out), 0))...)
}

// Accepted counts the inputs that Kafka or the command has taken.
func (f *Feed) Accepted() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.accepted)
}

// Saw notes that some inputs have come out, of which it ignores those of other feeds. It returns how many had not before.
func (f *Feed) Saw(numbers history.Range) (news int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	numbers = numbers.Within(history.Range{From: f.first(), To: f.first() + int64(len(f.out))})
	for place := numbers.From - f.first(); place < numbers.To-f.first(); place++ {
		if !f.out[place] {
			f.out[place], news = true, news+1
		}
	}
	return news
}

// Backlog is what the apps may still have to do for a feed.
type Backlog struct {
	// Silent is set if no input has come out at all.
	Silent bool
	// Awaited counts the inputs that have not, although others of their line have.
	Awaited int
	// Unfetched is set if no app has got to the end of some partition.
	Unfetched bool
}

// Backlog takes how far the apps have fetched each partition.
func (f *Feed) Backlog(reached map[scenario.Partition]int64) Backlog {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := int64(slices.Index(f.out, true))
	backlog, gives := Backlog{Silent: first < 0}, make([]bool, f.lines)
	for place, out := range f.out {
		gives[place%f.lines] = gives[place%f.lines] || out
	}
	for _, place := range f.accepted {
		if gives[int(place)%f.lines] && !f.out[place] && (place > first || f.Spec.Run == "") {
			backlog.Awaited++
		}
	}
	for p, end := range f.ends {
		backlog.Unfetched = backlog.Unfetched || reached[p] < end
	}
	return backlog
}
