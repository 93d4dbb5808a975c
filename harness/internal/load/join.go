package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"highwater/harness/internal/wire"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// joinWait is how long a load waits for its group, unless Kafka makes plain that it cannot join.
	joinWait = 20 * time.Second
	// firmRefusals is how many refusals in a row by the coordinator count as its last word.
	firmRefusals = 5

	offsetsTopic  = "__consumer_offsets"
	offsetsFactor = "offsets.topic.replication.factor"
)

// membership follows, through the client's hooks, whether a member has its partitions and why not.
type membership struct {
	consumerProtocol bool

	mu sync.Mutex
	// fellBack is set if the client has taken to the classic protocol instead.
	fellBack bool
	// joined stays set once the group has had its partitions, and assigned is set while it has them.
	joined, assigned bool
	// asking is the latest request of those that joining takes.
	asking kmsg.Key
	// failed is the request that last failed, and failure how. Kafka's own error is kept over a connection's.
	failed  kmsg.Key
	failure error
	// refusals counts the coordinator's errors since the group last had its partitions.
	refusals int
	// advice is set while Kafka has too few brokers to create the offsets topic.
	advice string
}

func joinsGroup(key kmsg.Key) bool {
	return key == kmsg.FindCoordinator || key == kmsg.JoinGroup || key == kmsg.SyncGroup || key == kmsg.ConsumerGroupHeartbeat
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (m *membership) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if joinsGroup(kmsg.Key(key)) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.asking = kmsg.Key(key)
		m.fellBack = m.fellBack || m.consumerProtocol && m.asking == kmsg.JoinGroup
	}
}

// OnGroupManageError implements kgo.HookGroupManageError. The client has given up its partitions, and will join again.
func (m *membership) OnGroupManageError(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.assigned = false
	kafkas := errors.As(err, new(*kerr.Error))
	if kafkas || !errors.As(m.failure, new(*kerr.Error)) {
		m.failed, m.failure = m.asking, err
	}
	// These two say only that another broker, or this one in a moment, is the coordinator.
	if kafkas && m.asking != kmsg.FindCoordinator && !errors.Is(err, kerr.NotCoordinator) && !errors.Is(err, kerr.CoordinatorLoadInProgress) {
		m.refusals++
	}
}

func (m *membership) onAssigned(context.Context, *kgo.Client, map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.joined, m.assigned, m.refusals, m.advice = true, true, 0, ""
}

// retryTimeout keeps the client from retrying a step of joining by itself, which would hide Kafka's answer:
// a SyncGroup that is sent again is told only that a rebalance is in progress. The client starts over instead.
func (m *membership) retryTimeout(key int16) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.assigned && joinsGroup(kmsg.Key(key)) {
		return time.Nanosecond
	}
	return sessionTimeout
}

// state reports whether the group has ever joined, and whether Kafka has made plain that it cannot join now.
func (m *membership) state() (joined, refused bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.joined, m.refusals >= firmRefusals || m.advice != ""
}

// reason says why the group has never joined. It is empty if it has.
func (m *membership) reason() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var refusal *kerr.Error
	switch {
	case m.fellBack:
		return "the brokers do not offer the consumer protocol, so it used the classic one"
	case m.joined:
		return ""
	case errors.As(m.failure, &refusal):
		reason := fmt.Sprintf("Kafka answered %s with %s", m.failed.Name(), wire.ResultOf(refusal.Code))
		if m.failed == kmsg.FindCoordinator && m.advice != "" {
			reason += ": " + m.advice
		}
		return reason
	case m.failure != nil:
		return fmt.Sprintf("no coordinator could be reached: %v", m.failure)
	}
	return "Kafka has not answered the request to join"
}

// state reports whether every member has joined, and whether one cannot.
func (g *group) state() (joined, refused bool) {
	joined = true
	for _, m := range g.members {
		hasJoined, isRefused := m.state()
		joined, refused = joined && hasJoined, refused || isRefused
	}
	return joined, refused
}

func (g *group) reason() (first string) {
	for _, m := range g.members {
		first = cmp.Or(first, m.reason())
	}
	return first
}

// awaitJoin returns when the group has its partitions, cannot get them, or has had its time.
func (g *group) awaitJoin(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, joinWait)
	defer cancel()
	for checked := time.Now(); wire.Sleep(ctx, 5*time.Millisecond); {
		if time.Since(checked) > time.Second {
			g.checkOffsetsTopic(ctx)
			checked = time.Now()
		}
		if joined, refused := g.state(); joined || refused {
			return
		}
	}
}

// checkOffsetsTopic sets or clears the advice.
func (g *group) checkOffsetsTopic(ctx context.Context) {
	m := g.members[0]
	m.mu.Lock()
	wanted := !m.joined && m.failed == kmsg.FindCoordinator
	m.mu.Unlock()
	advice := ""
	if wanted {
		advice = offsetsTopicAdvice(ctx, kadm.NewClient(m.client.Load()))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.joined {
		m.advice = advice
	}
}

// offsetsTopicAdvice is empty unless the controller, asked for a dry run, says that it has too few brokers for the
// offsets topic. FindCoordinator does not tell, and counting brokers would not do: one that was killed still gets replicas.
func offsetsTopicAdvice(ctx context.Context, admin *kadm.Client) string {
	ctx, cancel := context.WithTimeout(ctx, 2*consumerPatience)
	defer cancel()
	brokers, err := admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return ""
	}
	described, err := admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID)
	if err != nil || len(described) == 0 {
		return ""
	}
	for _, config := range described[0].Configs {
		factor, err := strconv.ParseInt(config.MaybeValue(), 10, 16)
		if config.Key != offsetsFactor || err != nil {
			continue
		}
		created, _ := admin.ValidateCreateTopics(ctx, 1, int16(factor), nil, offsetsTopic) // Without an answer there is no advice.
		if refusal := created[offsetsTopic]; errors.Is(refusal.Err, kerr.InvalidReplicationFactor) {
			return fmt.Sprintf("it cannot create %s (%s). Start the load before brokers are stopped, or lower %s in cluster.config",
				offsetsTopic, strings.TrimSuffix(refusal.ErrMessage, "."), offsetsFactor)
		}
	}
	return ""
}
