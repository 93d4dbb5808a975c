package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// consumerPatience is how long a paused or silent broker can hold the consumer.
	consumerPatience = time.Second
	sessionTimeout   = 45 * time.Second
	leaveWait        = time.Second
)

var errSilent = errors.New("the broker does not answer")

// group is a consumer group of one member that reads a load's topic from its start.
type group struct {
	name, topic   string
	brokerSession time.Duration

	client  *kgo.Client
	leaders *leaders
	cancel  context.CancelFunc
	stopped sync.Once
	membership
	reading
}

// joinGroup starts a group, and waits for it to join if it can.
func joinGroup(ctx context.Context, spec scenario.Load, env Env) (*group, error) {
	g := &group{
		name: spec.Group, topic: spec.Topic, brokerSession: env.Timers.Session,
		reading: reading{load: env.Number, figures: trace.Group{Name: spec.Group}, partitions: map[int32]*deliveries{}},
	}
	var life context.Context
	life, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	g.leaders = followLeaders(life, spec.Topic, env.Seeds)

	var err error
	g.client, err = kgo.NewClient(
		kgo.WithContext(life),
		kgo.SeedBrokers(env.Seeds...),
		kgo.ClientID(wire.LoadClient),
		kgo.DisableClientMetrics(),
		kgo.ConsumerGroup(spec.Group),
		kgo.ConsumeTopics(spec.Topic),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.KeepControlRecords(), // Without them, the position would stop short of a log that ends in one.
		kgo.OnPartitionsAssigned(g.onAssigned),
		kgo.WithHooks(&g.membership),
		kgo.RetryTimeoutFn(g.retryTimeout),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(500*time.Millisecond),
		kgo.AutoCommitInterval(time.Second),
		kgo.FetchMaxWait(250*time.Millisecond),
		kgo.RequestTimeoutOverhead(consumerPatience),
		kgo.Dialer(dialUnlessSilent(g.leaders)),
		kgo.MetadataMinAge(2*metadataInterval),
		kgo.MetadataMaxAge(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * metadataInterval }),
	)
	if err != nil {
		g.cancel()
		return nil, fmt.Errorf("consumer group %s: %w", spec.Group, err)
	}
	go g.poll(life)

	if g.awaitJoin(ctx); ctx.Err() != nil {
		g.close()
		return nil, context.Cause(ctx)
	}
	return g, nil
}

// dialUnlessSilent keeps the client away from brokers that accept connections and say nothing.
// It queues all requests to a broker behind one handshake after another, so a metadata request
// that chose such a broker would hide the new leader from it for many timeouts.
func dialUnlessSilent(brokers *leaders) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if brokers.silence(address) > consumerPatience {
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("%s: %w", address, errSilent)}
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

// stop waits until the group has got the given record of each partition, or is kept from it.
func (g *group) stop(ctx context.Context, last map[int32]int64) {
	g.stopped.Do(func() {
		defer g.close()
		var waiting sync.WaitGroup
		for index, number := range last {
			c := &catchUp{group: g, partition: scenario.Partition{Topic: g.topic, Index: index}}
			waiting.Go(func() { c.wait(ctx, number) })
		}
		waiting.Wait()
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
