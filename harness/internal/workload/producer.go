package workload

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// backoff is the pause before a retry or another try to connect.
const backoff = 25 * time.Millisecond

// producer writes a load's records to one partition. It has one request in flight, so a retry
// never overtakes a later record, and any reordering that the audit finds is not the client's.
type producer struct {
	load      *Load
	partition scenario.Partition
	history   *history
	// tried is called when an attempt has ended, or none will be made.
	tried func()

	builder  batchBuilder
	key      []byte
	written  int64
	sequence sequence
	// unanswered is set once a request has had no answer, so that it may yet arrive.
	unanswered bool
	// epoch is the latest leader epoch that it knows of, and acknowledged the end of its last acknowledged batch.
	epoch        int32
	acknowledged kgo.EpochOffset

	conn   *conn
	leader *tenure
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
	s := newSchedule(l.spec, i, n, l.ledger.begin(l.now()))
	for pause := time.Duration(0); !s.finished() && sleep(l.writing, pause); {
		var due []trace.Time
		if due, pause = s.take(l.now()); len(due) > 0 {
			pause = p.deliver(due)
		}
	}
}

// deliver takes one batch to its outcome, and returns how long to pause before the next.
func (p *producer) deliver(due []trace.Time) time.Duration {
	l := p.load
	l.ledger.offer(p.history, l.now())
	d, sent := p.send(due)
	if !sent {
		return 0
	}
	l.ledger.conclude(p.history, d)
	p.tried()

	// Without a pause, a former leader would fail the whole backlog before its successor is known,
	// and a load without a rate would spin on any error.
	if d.result == notLeader || d.outcome != acknowledged && l.spec.Rate == 0 {
		return backoff
	}
	return 0
}

// send makes every attempt at one batch. It reports false if the load was stopped first, so that these records have no outcome.
func (p *producer) send(due []trace.Time) (delivery, bool) {
	l := p.load
	connected := p.connect(l.writing, l.timeout)
	if l.writing.Err() != nil {
		return delivery{}, false
	}

	d := delivery{due: due, outcome: refused}
	// Every attempt sends the same bytes, by which a broker knows an idempotent retry.
	var request *kmsg.ProduceRequest
	for retries := l.spec.Retries; ; retries-- {
		p.epoch = max(p.epoch, l.leaders.epoch(p.partition.Index))
		if d.last = (attempt{l.now(), p.epoch}); request == nil {
			d.first = d.last
		}
		var a answer
		switch {
		case !connected:
			a = p.unreached()
		case request == nil:
			request = p.request(len(due))
			a = p.conn.produce(request)
		default:
			l.ledger.resend()
			a = p.conn.produce(request)
		}
		d.result, d.offset, d.outcome, d.ended = a.result, a.offset, d.outcome.after(a.result), l.now()
		p.unanswered = p.unanswered || connected && a.result == scenario.ResultNoReply
		if !a.retriable || retries <= 0 {
			break
		}
		l.ledger.retry(p.history, d.last.began)
		p.tried()
		connected = sleep(l.alive, backoff) && p.connect(l.alive, l.timeout)
		if l.alive.Err() != nil {
			break
		}
	}
	if d.result == scenario.ResultOK {
		p.noteOffset(&d)
	}
	p.written += int64(len(due))
	if l.spec.Idempotent && request != nil {
		p.sequence = p.sequence.after(len(due), d.outcome)
	}
	return d, true
}

// noteOffset tells the run's writes where an acknowledged batch went.
func (p *producer) noteOffset(d *delivery) {
	// An idempotent retry is answered with the offset of the first attempt, so only that attempt's epoch is certain.
	epoch := d.first.epoch
	if d.offset < p.acknowledged.Offset {
		// The log has been truncated, which takes a new epoch, even if no broker has told of it yet.
		epoch = max(epoch, p.acknowledged.Epoch+1)
		p.epoch = max(p.epoch, epoch)
		d.last.epoch = p.epoch
	}
	p.acknowledged = kgo.EpochOffset{Epoch: d.last.epoch, Offset: d.offset + int64(len(d.due))}
	p.load.writes.acknowledged(p.partition, epochStart{epoch, d.offset, d.first.began})
}

func (p *producer) request(records int) *kmsg.ProduceRequest {
	l := p.load
	for i := range int64(records) {
		p.key = identity{load: l.number, number: p.written + i}.appendKey(p.key[:0])
		p.builder.add(record{key: p.key, value: l.value})
	}
	request := produceRequest(p.partition, l.spec.Acks, l.timeout, p.builder.seal(p.sequence))
	if l.spec.Transactional {
		makeTransactional(request, l.spec.Name)
	}
	return request
}

// after returns the sequence for the batch that follows. If a batch failed, the broker may or may
// not have counted it, so the producer starts again in a new epoch, as Kafka's own does (KIP-360).
func (s sequence) after(records int, known outcome) sequence {
	switch {
	case known == acknowledged:
		s.next = (s.next + int32(records)) & math.MaxInt32
		return s
	case s.epoch == math.MaxInt16-1:
		return noSequence
	}
	return sequence{producerID: s.producerID, epoch: s.epoch + 1}
}

// unreached is the answer to an attempt that found no broker to send to.
func (p *producer) unreached() answer {
	if p.load.leaders.of(p.partition.Index) == nil {
		return answer{result: scenario.ResultNoLeader, retriable: true}
	}
	return answer{result: scenario.ResultNoReply, retriable: true}
}

// connect reports whether there is a connection to the leader, waiting for one until the
// partition has been unreachable for as long as patience. Failing to connect sends no record,
// so it uses up no retry.
func (p *producer) connect(ctx context.Context, patience time.Duration) bool {
	l := p.load
	for since := l.now() - p.unreachable; ; {
		leader := l.leaders.of(p.partition.Index)
		needsID := l.spec.Idempotent && !l.spec.Transactional && p.sequence == noSequence
		if leader == p.leader && p.conn.open() && !needsID {
			return true
		}
		p.disconnect()
		if leader != nil && (leader != p.leader || l.now() >= p.redialAt) {
			p.leader = leader
			if p.open(ctx, patience, needsID) == nil {
				p.unreachable = 0
				return true
			}
			p.redialAt = l.now() + backoff
		}
		if p.unreachable = l.now() - since; p.unreachable >= patience || !sleep(ctx, backoff) {
			return false
		}
	}
}

// open connects to the leader and has it answer once, since the relay accepts for a broker that is still starting.
func (p *producer) open(ctx context.Context, wait time.Duration, needsID bool) error {
	c, err := dial(p.leader.life, p.leader.address, p.load.clientID, wait)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.Close)()
	if needsID {
		p.sequence, err = c.newSequence(wait)
	} else {
		err = c.Ping(wait)
	}
	if err != nil {
		c.Close()
		return err
	}
	p.conn = c
	if p.load.spec.Acks == scenario.AcksNone {
		p.load.ledger.setOnWire(p.history, p.written)
	}
	return nil
}

func (p *producer) disconnect() {
	if p.conn == nil {
		return
	}
	if p.load.spec.Acks == scenario.AcksNone && p.conn.open() {
		// Closing would lose records that the broker is still to read. If it does not answer, they are lost.
		_ = p.conn.Ping(p.load.timeout)
	}
	p.conn.Close()
	p.conn = nil
	p.load.ledger.setOnWire(p.history, noneOnWire)
}

func (c *conn) newSequence(wait time.Duration) (sequence, error) {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version = wire.InitProducerIDVersion
	var response kmsg.InitProducerIDResponse
	if err := c.Call(request, &response, wait); err != nil {
		return noSequence, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return noSequence, err
	}
	return sequence{producerID: response.ProducerID, epoch: response.ProducerEpoch}, nil
}
