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

// Activity returns what a client has done so far, and its traffic in each partition that is not a framework's own.
func (r *Runner) Activity(name string) (wiretap.Activity, map[scenario.Partition]wiretap.Traffic) {
	caller := history.Caller{Role: history.Outside, Name: name}
	if r.apps[name] != nil {
		caller = r.apps[name].caller()
	}
	done := r.Cluster.Tap.Activity(caller)
	named, partitions := r.placeNames(), map[scenario.Partition]wiretap.Traffic{}
	for place, traffic := range done.Places {
		// Some requests name a topic, and others give its id.
		if p := named(place); !r.scenario.OfFramework(p.Topic) {
			traffic.Wrote, traffic.Asked = max(traffic.Wrote, partitions[p].Wrote), max(traffic.Asked, partitions[p].Asked)
			partitions[p] = traffic
		}
	}
	return done, partitions
}

// placeNames returns what names the partition that a request so far has meant.
func (r *Runner) placeNames() func(history.Place) scenario.Partition {
	topics := r.Cluster.Tap.Topics(r.view().TopicNames)
	return func(p history.Place) scenario.Partition {
		return scenario.Partition{Topic: cmp.Or(p.Topic, topics[p.TopicID]), Index: p.Index}
	}
}

// Running reports whether there is an app of a name, and it has not ended.
func (r *Runner) Running(name string) bool { return r.apps[name] != nil && r.apps[name].Running() }
