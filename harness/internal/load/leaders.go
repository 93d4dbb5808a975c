package load

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

const (
	// Each broker is asked this often, and a millisecond less often for each partition of the topic.
	metadataInterval = 50 * time.Millisecond
	metadataWait     = 30 * time.Second
	// handover is how long a former leader has to answer what it was sent.
	handover = 250 * time.Millisecond
)

var errLeaderMoved = errors.New("the broker is no longer the leader")

// tenure is one broker's time as a partition's leader.
type tenure struct {
	node    scenario.NodeID
	address string
	// life ends a handover after another leader, or none, is known. Connections end with it.
	life context.Context
	end  context.CancelCauseFunc
}

// leaders follows who leads each partition of a topic. It asks every broker all the time and
// believes the highest leader epoch, since a silent or isolated leader never says it was replaced.
type leaders struct {
	ctx   context.Context
	topic string

	mu sync.Mutex
	// asked has each known broker, and since when it owes an answer; the zero time if it owes none.
	asked   map[string]time.Time
	epochs  map[int32]int32
	tenures map[int32]*tenure
}

// followLeaders asks the seeds, and every broker that they name, until ctx ends.
func followLeaders(ctx context.Context, topic string, seeds []string) *leaders {
	l := &leaders{ctx: ctx, topic: topic, asked: map[string]time.Time{}, epochs: map[int32]int32{}, tenures: map[int32]*tenure{}}
	for _, seed := range seeds {
		l.ask(seed)
	}
	return l
}

// of returns nil for a partition that has no leader.
func (l *leaders) of(partition int32) *tenure {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tenures[partition]
}

// silence returns how long a broker has owed an answer.
func (l *leaders) silence(address string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if since := l.asked[address]; !since.IsZero() {
		return time.Since(since)
	}
	return 0
}

func (l *leaders) setOwing(address string, owing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !owing {
		l.asked[address] = time.Time{}
	} else if l.asked[address].IsZero() {
		l.asked[address] = time.Now()
	}
}

func (l *leaders) ask(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.asked[address]; !known {
		l.asked[address] = time.Time{}
		go l.poll(address)
	}
}

func (l *leaders) poll(address string) {
	request := &kmsg.MetadataRequest{Version: wire.MetadataVersion, Topics: []kmsg.MetadataRequestTopic{{Topic: &l.topic}}}
	var c *wire.Conn
	for pause := time.Duration(0); wire.Sleep(l.ctx, pause); {
		pause = metadataInterval
		l.setOwing(address, true)
		if !c.Open() {
			var err error
			if c, err = wire.Dial(l.ctx, address, wire.LoadClient, metadataWait); err != nil {
				continue
			}
		}
		var response kmsg.MetadataResponse
		if c.Call(request, &response, metadataWait) != nil || len(response.Topics) != 1 {
			continue
		}
		l.setOwing(address, false)
		addresses := make(map[int32]string, len(response.Brokers))
		for _, broker := range response.Brokers {
			addresses[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
			l.ask(addresses[broker.NodeID])
		}
		for _, partition := range response.Topics[0].Partitions {
			l.learn(partition.Partition, partition.LeaderEpoch, partition.Leader, addresses[partition.Leader])
			pause += time.Millisecond
		}
	}
}

// learn takes one broker's word on a partition. An empty address is no leader.
func (l *leaders) learn(partition, epoch int32, node scenario.NodeID, address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An epoch has one leader, which a broker leaves out while it believes it fenced.
	if known := l.epochs[partition]; epoch < known || epoch == known && address == "" {
		return
	}
	l.epochs[partition] = epoch
	if former := l.tenures[partition]; former != nil {
		if former.address == address {
			return
		}
		time.AfterFunc(handover, func() { former.end(errLeaderMoved) })
		delete(l.tenures, partition)
	}
	if address != "" {
		next := &tenure{node: node, address: address}
		next.life, next.end = context.WithCancelCause(l.ctx)
		l.tenures[partition] = next
	}
}
