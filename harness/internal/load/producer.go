package load

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// backoff is the pause before a retry or another try to connect.
const backoff = 25 * time.Millisecond

// producer writes a load's records to one partition. It has one request in flight, so a retry
// never overtakes a later record, and any reordering in the log is not the client's.
type producer struct {
	load      *Load
	partition scenario.Partition
	// tried is called when an attempt has ended, or none will be made. Attempted is when the latest of those began.
	tried     func()
	attempted atomic.Int64

	builder segment.Builder
	key     []byte
	// written counts its records that have an outcome. None from readable on can ever be read.
	written, readable int64
	sequence          history.Sequence
	// unanswered is set once a request has had no answer, so that it may yet arrive.
	unanswered bool

	conn   *wire.Conn
	leader *tenure
	// link is the connection's in the history, or 0 until it has carried a batch. Request is its latest.
	link, request int32
	// redialAt is the earliest time of the next try to connect.
	redialAt trace.Time
	// unreachable is how long there has been no connection to be had.
	unreachable time.Duration
}

// run writes the share of the i-th of n partitions.
func (p *producer) run(i, n int) {
	defer p.tried()
	defer p.disconnect()
	l := p.load

	// Connecting first keeps the set-up out of the first records' latency.
	p.connect(l.writing, min(l.timeout, startWait))
	l.begin()
	s := newSchedule(l.spec, i, n, l.now())
	for pause := time.Duration(0); !s.finished() && wire.Sleep(l.writing, pause); {
		var due []trace.Time
		if due, pause = s.take(l.now()); l.Resting.Load() > 0 {
			pause = max(pause, backoff)
		} else if len(due) > 0 {
			pause = p.deliver(due)
		}
	}
}

// deliver takes one batch to its outcome, and returns how long to pause before the next.
func (p *producer) deliver(due []trace.Time) time.Duration {
	result, stored := p.send(due, p.load.now())
	if stored {
		p.readable = p.written
	}
	p.tried()
	// Without a pause, a former leader would fail the whole backlog before its successor is known,
	// and a load without a rate would spin on any error.
	if result == wire.NotLeader || !result.Acknowledged() && p.load.spec.Rate == 0 {
		return backoff
	}
	return 0
}

// send makes every attempt at a batch that has been ready since some time. It returns the last one's result, and whether
// any may have stored the batch. The result is empty if the load was stopped first, so that these records have no outcome.
func (p *producer) send(due []trace.Time, ready trace.Time) (result scenario.Result, stored bool) {
	l := p.load
	if !p.connected() {
		p.recordWaiting(ready)
	}
	connected := p.connect(l.writing, l.timeout)
	if l.writing.Err() != nil {
		return "", false
	}
	// Every attempt sends the same bytes, by which a broker knows an idempotent retry.
	var request *kmsg.ProduceRequest
	batch := p.unsent(due, ready)
	for retries := l.spec.Retries; ; retries-- {
		if connected && request == nil {
			request = p.build(&batch)
		}
		sent, answer := p.recordSent(batch, connected), wire.Answer{}
		if connected {
			answer = p.conn.Produce(request)
			stored, p.unanswered = stored || !answer.Result.Refused(), p.unanswered || answer.Result == scenario.ResultNoReply
		} else {
			answer = p.unreached()
		}
		again := answer.Retriable && retries > 0
		if p.recordAnswer(sent, answer, again); !again {
			result = answer.Result
			break
		}
		p.tried()
		if connected = wire.Sleep(l.alive, backoff) && p.connect(l.alive, l.timeout); l.alive.Err() != nil {
			result = answer.Result
			break
		}
	}
	p.written += int64(len(due))
	if l.spec.Idempotent && request != nil {
		p.sequence = nextSequence(p.sequence, len(due), result)
	}
	return result, stored
}

// build returns the request for a batch, and gives that its content.
func (p *producer) build(batch *history.Sent) *kmsg.ProduceRequest {
	l := p.load
	for i := range int64(batch.Count) {
		p.key = segment.Identity{Load: l.number, Number: p.written + i}.AppendKey(p.key[:0])
		p.builder.Add(segment.Record{Key: p.key, Value: l.value})
	}
	sealed := p.builder.Seal(p.sequence, l.spec.Transactional)
	described, _ := segment.Describe(sealed, true, nil) // The builder makes no batch that cannot be read.
	batch.Content, batch.Sequence = described.Content, described.Sequence
	request := wire.ProduceRequest(p.partition, l.spec.Acks, l.timeout, sealed)
	if l.spec.Transactional {
		batch.Transactional, request.TransactionID = l.spec.Name, &l.spec.Name
	}
	return request
}

// nextSequence returns that of the batch which follows. If a batch failed, the broker may or may
// not have counted it, so the producer starts again in a new epoch, as Kafka's own does (KIP-360).
func nextSequence(s history.Sequence, records int, result scenario.Result) history.Sequence {
	switch {
	case result.Acknowledged():
		s.Number = (s.Number + int32(records)) & math.MaxInt32
		return s
	case s.Epoch == math.MaxInt16-1:
		return segment.NoSequence
	}
	return history.Sequence{Session: history.Session{Producer: s.Producer, Epoch: s.Epoch + 1}}
}

// unreached is the answer to an attempt that found no broker to send to.
func (p *producer) unreached() wire.Answer {
	if p.load.leaders.of(p.partition.Index) == nil {
		return wire.Answer{Result: scenario.ResultNoLeader, Retriable: true}
	}
	return wire.Answer{Result: scenario.ResultNoReply, Retriable: true}
}

func (p *producer) needsID() bool {
	return p.load.spec.Idempotent && !p.load.spec.Transactional && p.sequence == segment.NoSequence
}

func (p *producer) connected() bool {
	return p.load.leaders.of(p.partition.Index) == p.leader && p.conn.Open() && !p.needsID()
}

// connect reports whether there is a connection to the leader, waiting for one until the
// partition has been unreachable for as long as patience. Failing to connect sends no record,
// so it uses up no retry.
func (p *producer) connect(ctx context.Context, patience time.Duration) bool {
	l := p.load
	for since := l.now() - p.unreachable; ; {
		if p.connected() {
			return true
		}
		p.disconnect()
		leader := l.leaders.of(p.partition.Index)
		if leader != nil && (leader != p.leader || l.now() >= p.redialAt) {
			p.leader = leader
			if p.open(ctx, patience) == nil {
				p.unreachable = 0
				return true
			}
			p.redialAt = l.now() + backoff
		}
		if p.unreachable = l.now() - since; p.unreachable >= patience || !wire.Sleep(ctx, backoff) {
			return false
		}
	}
}

// open connects to the leader and has it answer once, since the relay accepts for a broker that is still starting.
func (p *producer) open(ctx context.Context, wait time.Duration) error {
	c, err := wire.Dial(p.leader.life, p.leader.address, wire.LoadClient, wait)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.Close)()
	if p.needsID() {
		p.sequence, err = newSequence(c, wait)
	} else {
		err = c.Ping(wait)
	}
	if err != nil {
		c.Close()
		return err
	}
	p.conn = c
	return nil
}

func (p *producer) disconnect() {
	if p.conn == nil {
		return
	}
	if p.load.spec.Acks == scenario.AcksNone && p.conn.Open() {
		// Closing would lose records that the broker is still to read. If it does not answer, they are lost.
		_ = p.conn.Ping(p.load.timeout)
	}
	p.conn.Close()
	p.recordClosed()
	p.conn = nil
}

func newSequence(c *wire.Conn, wait time.Duration) (history.Sequence, error) {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version = wire.InitProducerIDVersion
	var response kmsg.InitProducerIDResponse
	if err := c.Call(request, &response, wait); err != nil {
		return segment.NoSequence, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return segment.NoSequence, err
	}
	return history.Sequence{Session: history.Session{Producer: response.ProducerID, Epoch: response.ProducerEpoch}}, nil
}
