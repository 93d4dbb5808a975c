package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/harness/internal/feed"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// feeding is what the runner keeps of a run's inputs.
type feeding struct {
	all []*feed.Feed
	// stopped is set once they have been, and calmed once the calm start is over.
	stopped, calmed bool
	// lag is how long after its last input the calm start's last output came. Every wait for work allows for that.
	lag time.Duration
	// outputs counts those with ids that the apps have written.
	outputs int64
}

// workPoll is how often a wait for the apps looks at what they have done.
const workPoll = 50 * time.Millisecond

// aboutWork makes a handler of a step that has one outcome for all apps.
func aboutWork[A scenario.Action](act func(*Runner, context.Context, call, A) (trace.Reply, error)) func(*Runner, context.Context, call) error {
	return acting(func(r *Runner, ctx context.Context, c call, action A) error {
		if err := workFeasible(c); err != nil {
			return ImpossibleError{err}
		}
		began := r.journal.Now()
		reply, err := act(r, ctx, c, action)
		reply.Client, reply.Latency = new("the apps"), r.journal.Now()-began
		return r.answer(errors.Join(err, context.Cause(ctx)), reply)
	})
}

func workFeasible(c call) error {
	if spec, starts := c.step.Action.(scenario.Feed); starts && spec.Topic != "" {
		if err := present(c.view, scenario.Selection{Topic: spec.Topic}); err != nil {
			return err
		}
	}
	return CheckStep(c.runner.scenario, c.step, c.runner.commands.Allowed)
}

// switchFeed starts a feed or stops them all: the two share a verb.
func (r *Runner) switchFeed(_ context.Context, _ call, action scenario.Action) (trace.Reply, error) {
	ok := trace.Reply{Result: scenario.ResultOK}
	if _, stops := action.(scenario.StopFeeds); stops {
		r.stopFeeds()
		return ok, nil
	}
	spec, starts := action.(scenario.Feed)
	if !starts {
		return ok, unhandled(action)
	}
	lines, err := feed.Lines(r.scenario, spec)
	if err != nil {
		return ok, ImpossibleError{err}
	}
	r.open, r.feeds.stopped = true, false
	started, err := feed.Start(spec, lines, r.feedEnv(spec.Dir))
	if err == nil {
		r.feeds.all = append(r.feeds.all, started)
	}
	return ok, err
}

func (r *Runner) feedEnv(dir string) feed.Env {
	return feed.Env{
		Recorder: r.Cluster.Tap.Recorder, IDs: r.Cluster.Tap.Follow(), Number: len(r.feeds.all),
		Seeds: r.addresses(r.Cluster.ClientAddress), Dir: r.scenario.Path(dir), Variables: r.variables(r.Bootstrap()),
	}
}

func (r *Runner) stopFeeds() {
	for _, f := range r.feeds.all {
		f.Stop()
	}
	r.feeds.stopped = true
}

// work is a rough count of what the apps have done, or with none the outside clients, outside the topics of frameworks.
type work struct {
	// outputs counts what they have written with ids, tried the attempts at that, and news the inputs that have just come out first.
	outputs, tried        int64
	news                  int
	acknowledged, fetched int64
	reached               map[scenario.Partition]int64
}

func (r *Runner) feedsTopic(topic string) bool {
	return slices.ContainsFunc(r.feeds.all, func(f *feed.Feed) bool { return f.Spec.Topic == topic })
}

func (r *Runner) work() work {
	workers := history.Outside
	if len(r.apps) > 0 {
		workers = history.App
	}
	activities, outputs := r.Cluster.Tap.Activities(workers), r.Cluster.Tap.TakeOutputs()
	done, named := work{reached: map[scenario.Partition]int64{}}, r.placeNames()
	for _, output := range outputs {
		if topic := named(output.Place).Topic; output.Role == workers && !r.scenario.OfFramework(topic) && !r.feedsTopic(topic) {
			r.feeds.outputs += output.Len()
			for _, f := range r.feeds.all {
				done.news += f.Saw(output.Range)
			}
		}
	}
	for _, activity := range activities {
		for place, traffic := range activity.Places {
			if p := named(place); !r.scenario.OfFramework(p.Topic) {
				done.acknowledged, done.fetched, done.tried = done.acknowledged+traffic.Acknowledged, done.fetched+traffic.Fetched, done.tried+traffic.Tried
				done.reached[p] = max(done.reached[p], traffic.Reached)
			}
		}
	}
	done.outputs = r.feeds.outputs
	return done
}

// appsGone reports whether there have been apps, and none runs.
func (r *Runner) appsGone() bool {
	return len(r.apps) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(r.apps)), func(p *program) bool { return p.Running() })
}

// awaitWork goes by what the apps are there for: the outputs of inputs, or else the records that they write, or else those that they read.
func (r *Runner) awaitWork(ctx context.Context, c call, await scenario.AwaitWork) (trace.Reply, error) {
	before, limit := r.work(), await.Within.In(c.view.Timers())
	what, count := "wrote or read no record", func(w work) int64 { return w.acknowledged + w.fetched }
	switch {
	case before.outputs > 0:
		what, count = "wrote no output", func(w work) int64 { return w.outputs }
	case before.fetched > 0 && (r.feeds.calmed || before.acknowledged == 0):
		what, count = "read no record", func(w work) int64 { return w.fetched }
	case before.acknowledged > 0:
		what, count = "had no record acknowledged", func(w work) int64 { return w.acknowledged }
	}
	for end := r.journal.Now() + limit + r.feeds.lag; count(r.work()) == count(before); {
		switch {
		case r.appsGone():
			return trace.Reply{Result: scenario.ResultExited, Message: "no app is running"}, nil
		case r.journal.Now() > end:
			return trace.Reply{Result: scenario.ResultStalled, Message: fmt.Sprintf("they %s in %s", what, limit)}, nil
		}
		if err := sleep(ctx, workPoll); err != nil {
			return trace.Reply{}, err
		}
	}
	return trace.Reply{Result: scenario.ResultOK}, nil
}
