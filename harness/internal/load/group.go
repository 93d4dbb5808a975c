package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

const (
	// consumerPatience is how long a paused or silent broker can hold the consumer.
	consumerPatience = time.Second
	sessionTimeout   = 45 * time.Second
	leaveWait        = time.Second
)

var errSilent = errors.New("the broker does not answer")

// group is a consumer group that reads a load's topic from its start.
type group struct {
	spec          scenario.Load
	brokerSession time.Duration

	members []*member
	leaders *leaders
	// Members poll until stopPolling is called. They then finish what they do and leave, unless cancel is called.
	stopPolling, cancel context.CancelFunc
	running             sync.WaitGroup
	stopped             sync.Once
	reading
}

type member struct {
	membership
	// client is replaced when a copier starts over.
	client atomic.Pointer[kgo.Client]
}

// joinGroup starts a group, and waits for it to join if it can.
func joinGroup(ctx context.Context, spec scenario.Load, env Env) (*group, error) {
	g := &group{
		spec: spec, brokerSession: env.Timers.Session,
		reading: reading{load: env.Number, partitions: map[int32]delivered{}},
	}
	var life, polling context.Context
	life, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	polling, g.stopPolling = context.WithCancel(life)
	g.leaders = followLeaders(life, spec.Topic, env.Seeds)

	for i := range max(spec.Members, 1) {
		m := &member{membership: membership{consumerProtocol: spec.ConsumerProtocol}}
		g.members = append(g.members, m)
		var err error
		if options := g.options(m, env.Seeds); spec.CopyTo != "" {
			err = newCopier(g, m, options, i, env).start(life, polling)
		} else {
			err = g.read(life, polling, m, options)
		}
		if err != nil {
			g.close()
			return nil, fmt.Errorf("consumer group %s: %w", spec.Group, err)
		}
	}
	if !env.GroupBlocked {
		g.awaitJoin(ctx)
	}
	if ctx.Err() != nil {
		g.close()
		return nil, context.Cause(ctx)
	}
	return g, nil
}

func (g *group) options(m *member, seeds []string) []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(wire.GroupPrefix + g.spec.Name),
		kgo.DisableClientMetrics(),
		kgo.ConsumerGroup(g.spec.Group),
		kgo.ConsumeTopics(g.spec.Topic),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.KeepControlRecords(), // Without them, the position would stop short of a log that ends in one.
		kgo.OnPartitionsAssigned(m.onAssigned),
		kgo.WithHooks(&m.membership),
		kgo.RetryTimeoutFn(m.retryTimeout),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(500 * time.Millisecond),
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.RequestTimeoutOverhead(consumerPatience),
		kgo.Dialer(dialUnlessSilent(g.leaders)),
		kgo.MetadataMinAge(2 * metadataInterval),
		kgo.MetadataMaxAge(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * metadataInterval }),
	}
	if g.spec.ConsumerProtocol {
		options = append(options, kgo.ServerSideBalancer())
	}
	if g.spec.ReadCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	return options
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

// read starts a member that only reads. It ignores fetch errors: the client recovers by itself, also from
// a truncated log, and what it never gets shows as unread.
func (g *group) read(life, polling context.Context, m *member, options []kgo.Opt) error {
	client, err := kgo.NewClient(append(options, kgo.WithContext(life), kgo.AutoCommitInterval(time.Second))...)
	if err != nil {
		return err
	}
	m.client.Store(client)
	g.running.Go(func() {
		for polling.Err() == nil {
			client.PollFetches(polling).EachRecord(g.receive)
		}
		leave(life, client)
		client.Close()
	})
	return nil
}

func leave(ctx context.Context, client *kgo.Client) {
	ctx, cancel := context.WithTimeout(ctx, leaveWait)
	defer cancel()
	// The coordinator may be down. It then drops the member when its session ends.
	_ = client.LeaveGroupContext(ctx)
}

// committed returns the furthest offset that a member knows to be committed in a partition.
func (g *group) committed(p scenario.Partition) (furthest kgo.EpochOffset) {
	for _, m := range g.members {
		if known := m.client.Load().CommittedOffsets()[p.Topic][p.Index]; known.Offset > furthest.Offset {
			furthest = known
		}
	}
	return furthest
}

// stop waits until the group has got the last record of each producer that has ended, or is kept from it.
func (g *group) stop(ctx context.Context, producers []*producer) {
	g.stopped.Do(func() {
		defer g.close()
		var waiting sync.WaitGroup
		for _, p := range producers {
			if p.readable > 0 {
				waiting.Go(func() { (&catchUp{group: g, partition: p.partition}).wait(ctx, p.readable-1) })
			}
		}
		waiting.Wait()
		g.stopPolling()
		ctx, cancel := context.WithTimeout(ctx, leaveWait)
		defer cancel()
		defer context.AfterFunc(ctx, g.cancel)()
		g.running.Wait()
	})
}

func (g *group) close() {
	g.cancel()
	g.running.Wait()
}
