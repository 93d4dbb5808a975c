package runner

import (
	"context"
	"fmt"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
)

// creationPoll is how often FindCoordinator is repeated. A broker forgets a creation that the controller has refused.
const creationPoll = 100 * time.Millisecond

func exists(view observer.View, topic string) bool {
	_, ok := view.Partitions[scenario.Partition{Topic: topic}]
	return ok
}

// imply has Kafka create an internal topic that the scenario cannot do without.
func (r *Runner) imply(ctx context.Context, topic scenario.Topic) error {
	if brokers := len(r.scenario.Cluster.Brokers); topic.ReplicationFactor > brokers {
		return ImpossibleError{fmt.Errorf("%s cannot have %d replicas on %d brokers: lower its replication factor in cluster.config",
			topic.Name, topic.ReplicationFactor, brokers)}
	}
	r.progress("creating topic " + topic.Name)
	began := r.journal.Now()
	created, err := r.summon(ctx, topic.Name, patience)
	if err == nil && !created {
		r.machine.suspect(began, "topic "+topic.Name+" was not created")
		return stuck("Kafka did not create %s when it was asked for a coordinator", topic.Name)
	}
	return err
}

// summon asks for a coordinator, as a first client does, until Kafka has created the internal topic. It reports whether it has.
func (r *Runner) summon(ctx context.Context, topic string, limit time.Duration) (bool, error) {
	for deadline := r.journal.Now() + limit; ; {
		view, changed := r.journal.View()
		brokers, _ := healthy(view)
		if created := exists(view, topic); created || brokers == nil || r.journal.Now() > deadline {
			return created, nil
		}
		// Only the metadata log tells whether it worked: the first answer is always a refusal.
		_, _ = observer.FindCoordinator(ctx, r.Cluster.Node(brokers[0]).Address(launch.Client), topic, "highwater")
		select {
		case <-changed:
		case <-time.After(creationPoll):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}
