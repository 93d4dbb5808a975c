package runner

import (
	"cmp"
	"context"

	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// History returns what has been recorded so far.
func (r *Runner) History() history.History {
	if r.Cluster == nil {
		return history.History{}
	}
	return r.Cluster.Tap.History()
}

// Look adds to the history what the brokers hold now, outside any step.
func (r *Runner) Look(ctx context.Context) error {
	_, err := r.lookAtRest(ctx, false)
	return err
}

// Activity returns what a client has done so far, and the partitions that it last wrote to and asked for.
func (r *Runner) Activity(name string) (done wiretap.Activity, wrote, read scenario.Partition) {
	caller := history.Caller{Role: history.Outside, Name: name}
	if r.apps[name] != nil {
		caller = r.apps[name].caller()
	}
	done = r.Cluster.Tap.Activity(caller)
	topics := r.Cluster.Tap.Topics(r.view().TopicNames)
	partition := func(p history.Place) scenario.Partition {
		return scenario.Partition{Topic: cmp.Or(p.Topic, topics[p.TopicID]), Index: p.Index}
	}
	return done, partition(done.Wrote), partition(done.Read)
}

// Running reports whether there is an app of a name, and it has not ended.
func (r *Runner) Running(name string) bool { return r.apps[name] != nil && r.apps[name].Running() }
