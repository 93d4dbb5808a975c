package runner

import (
	"context"
	"maps"
	"time"

	"highwater/harness/internal/feed"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// The calm start has each line of a feed calmRounds times, and calmInputs in all if they come within calmTime.
const (
	calmRounds, calmInputs = 3, 100
	calmTime               = 5 * time.Second
)

// The apps are done once they have been quiet for one of these times, or for the step's own if they may be stuck.
const (
	// quietWhenDone is for when every input has come out. The calm start waits longer, since it does not know how often each will.
	quietWhenDone, quietWhenCalm = 3 * time.Second, 5 * time.Second
	// quietWhenFetched is for when some have not, although all were fetched.
	quietWhenFetched = 12 * time.Second
	resultsPoll      = time.Second
)

func (r *Runner) drainFeeds(ctx context.Context, c call, drain scenario.Drain) (trace.Reply, error) {
	within := drain.Within.In(c.view.Timers())
	for _, f := range r.feeds.all {
		if !r.feeds.calmed && !r.feeds.stopped && !r.sample(ctx, f, within) {
			return trace.Reply{Result: scenario.ResultStalled, Message: f.Trouble()}, nil
		}
	}
	flushing, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for _, f := range r.feeds.all {
		defer f.Release()
		if f.Hold(flushing) != nil {
			return trace.Reply{Result: scenario.ResultStalled, Message: f.Trouble()}, nil //nolint:nilerr // It is the step's outcome.
		}
	}
	stored, err := r.awaitQuiet(ctx, drain, within)
	if err != nil {
		return trace.Reply{Result: scenario.ResultExited, Message: err.Error()}, nil //nolint:nilerr // It is the step's outcome.
	}
	r.feeds.all[0].Drained(drain.Results != "", stored)
	r.feeds.calmed = true
	return trace.Reply{Result: scenario.ResultOK}, nil
}

// sample waits until a feed has handed over enough for the calm start. It reports false if none is accepted for too long.
func (r *Runner) sample(ctx context.Context, f *feed.Feed, within time.Duration) bool {
	first := f.Accepted()
	for accepted, began, since := first, r.journal.Now(), r.journal.Now(); sleep(ctx, workPoll) == nil; {
		now := r.journal.Now()
		if latest := f.Accepted(); latest > accepted {
			if accepted == first {
				began = now
			}
			accepted, since = latest, now
		}
		switch count := accepted - first; {
		case count >= calmRounds*f.Lines() && (count >= calmInputs || now-began > calmTime):
			return true
		case now-since > within:
			return false
		}
	}
	return false
}

// awaitQuiet returns the results as they are once the apps have done all that they will.
func (r *Runner) awaitQuiet(ctx context.Context, drain scenario.Drain, within time.Duration) (stored []history.Range, err error) {
	began := r.journal.Now()
	// advanced is when an input last came out or was fetched, and stirred when the apps last did anything about one.
	advanced, stirred, before, rows := began, began, r.work(), int64(0)
	furthest := maps.Clone(before.reached)
	for poll := workPoll; sleep(ctx, poll) == nil; {
		done, printed := r.work(), int64(0)
		if drain.Results != "" {
			if stored, err = feed.Results(ctx, drain.Results, r.feedEnv(drain.Dir), within); err != nil {
				return nil, err
			}
			poll = resultsPoll
		}
		for _, numbers := range stored {
			printed += numbers.Len()
			for _, f := range r.feeds.all {
				done.news += f.Saw(numbers)
			}
		}
		now := r.journal.Now()
		if done.news > 0 {
			if advanced = now; !r.feeds.calmed {
				r.feeds.lag = now - began
			}
		}
		for p, offset := range done.reached {
			if r.feedsTopic(p.Topic) && offset > furthest[p] {
				advanced, furthest[p] = now, offset
			}
		}
		if advanced == now || done.outputs != before.outputs || done.tried != before.tried || printed != rows {
			stirred = now
		}
		before, rows = done, printed
		if now-stirred >= r.quiet(done, within) || now-advanced >= within+r.feeds.lag {
			break
		}
	}
	return stored, nil
}

// quiet returns for how long the apps must do nothing.
func (r *Runner) quiet(done work, within time.Duration) time.Duration {
	quiet := quietWhenDone
	if !r.feeds.calmed {
		quiet = quietWhenCalm
	}
	for _, f := range r.feeds.all {
		switch backlog := f.Backlog(done.reached); {
		case r.appsGone():
		case backlog.Silent && !r.feeds.calmed, backlog.Unfetched:
			quiet = max(quiet, within+r.feeds.lag)
		case backlog.Awaited > 0:
			quiet = max(quiet, quietWhenFetched+r.feeds.lag)
		}
	}
	return quiet
}
