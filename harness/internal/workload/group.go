package workload

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	joinWait = 20 * time.Second
	// consumerPatience is how long a paused or silent broker can hold the consumer.
	consumerPatience = time.Second
	// A group that is being stopped has caught up as far as it can once it has read nothing for this long.
	catchUpIdle = 2 * time.Second
	leaveWait   = time.Second
)

// group is a consumer group of one member that reads a load's topic from its start.
type group struct {
	client  *kgo.Client
	cancel  context.CancelFunc
	stopped sync.Once
	reading
}

// joinGroup returns once the group has its partitions.
func joinGroup(ctx context.Context, spec scenario.Load, env Env) (*group, error) {
	g := &group{reading: reading{load: env.Number, figures: trace.Group{Name: spec.Group}, partitions: map[int32]*deliveries{}}}
	var life context.Context
	life, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	joined := make(chan struct{})
	markJoined := sync.OnceFunc(func() { close(joined) })

	var err error
	g.client, err = kgo.NewClient(
		kgo.WithContext(life),
		kgo.SeedBrokers(env.Seeds...),
		kgo.ClientID(loadClient),
		kgo.DisableClientMetrics(),
		kgo.ConsumerGroup(spec.Group),
		kgo.ConsumeTopics(spec.Topic),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { markJoined() }),
		kgo.HeartbeatInterval(500*time.Millisecond),
		kgo.AutoCommitInterval(time.Second),
		kgo.FetchMaxWait(250*time.Millisecond),
		kgo.RequestTimeoutOverhead(consumerPatience),
		kgo.Dialer(dialUnlessSilent(followLeaders(life, spec.Topic, env.Seeds))),
		kgo.MetadataMinAge(2*metadataInterval),
		kgo.MetadataMaxAge(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * metadataInterval }),
	)
	if err != nil {
		g.cancel()
		return nil, fmt.Errorf("consumer group %s: %w", spec.Group, err)
	}
	go g.poll(life)

	select {
	case <-joined:
		return g, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(joinWait):
		err = fmt.Errorf("consumer group %s found no coordinator within %v: Kafka creates its offsets topic "+
			"only while as many brokers are up as offsets.topic.replication.factor (3 by default); "+
			"start the load before the faults, or lower that setting in cluster.config", spec.Group, joinWait)
	}
	g.close()
	return nil, err
}

// dialUnlessSilent keeps the client away from brokers that accept connections and say nothing.
// It queues all requests to a broker behind one handshake after another, so a metadata request
// that chose such a broker would hide the new leader from it for many timeouts.
func dialUnlessSilent(brokers *leaders) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if brokers.silence(address) > consumerPatience {
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("%s does not answer", address)}
		}
		return (&net.Dialer{Timeout: consumerPatience}).DialContext(ctx, network, address)
	}
}

// poll ignores fetch errors: the client recovers by itself, also from a truncated log,
// and what it never gets shows as unread.
func (g *group) poll(ctx context.Context) {
	for ctx.Err() == nil {
		g.client.PollFetches(ctx).EachRecord(g.receive)
	}
}

// stop waits until the group has got the given record of each partition, or gets nothing more.
func (g *group) stop(ctx context.Context, last map[int32]int64) {
	g.stopped.Do(func() {
		defer g.close()
		for before, idle := int64(-1), time.Duration(0); idle < catchUpIdle; idle += backoff {
			deliveries, caughtUp := int64(0), true
			for partition, number := range last {
				position, got := g.progress(partition, number)
				deliveries, caughtUp = deliveries+position.Offset, caughtUp && got
			}
			if caughtUp || !sleep(ctx, backoff) {
				break
			}
			if deliveries != before {
				before, idle = deliveries, 0
			}
		}
		ctx, cancel := context.WithTimeout(ctx, leaveWait)
		defer cancel()
		// The coordinator may be down. It then drops the member when its session ends.
		_ = g.client.LeaveGroupContext(ctx)
	})
}

func (g *group) close() {
	g.cancel()
	g.client.Close()
}
