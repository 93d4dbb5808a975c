package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// transactionPace is the least time from one transaction's start to the next one's, unless records are queueing.
	transactionPace = 50 * time.Millisecond
	// batchesPerTransaction is the most batches that a transaction takes from one partition.
	batchesPerTransaction = 16
	// abortEvery says which transactions are aborted on purpose: the fifth, the tenth, and so on.
	abortEvery = 5
	// loadTransactionTimeout is the default of Kafka's own producer.
	loadTransactionTimeout = time.Minute

	// loadProtocol is the one that every supported Kafka speaks.
	loadProtocol = 1
)

// transactor writes a load's records in transactions, one after another. Each takes what is due in every partition.
type transactor struct {
	load        *Load
	coordinator *coordinatorLink
	shares      []*share
	// id is noSequence until the coordinator has given one, and again after any trouble.
	id    sequence
	begun int
}

// share is one partition's part in the open transaction.
type share struct {
	*producer
	schedule *schedule
	// due is the batch to send next, and sent has those that wait for the transaction's end.
	due  []trace.Time
	sent []delivery
}

func (t *transactor) run(producers []*producer) {
	l := t.load
	var connecting sync.WaitGroup
	for _, p := range producers {
		defer p.tried()
		defer p.disconnect()
		t.shares = append(t.shares, &share{producer: p})
		connecting.Go(func() { p.connect(l.writing, min(l.timeout, startWait)) })
	}
	// As with connecting, this keeps the set-up out of the first records' latency. If it fails, the first transaction tries again.
	first, cancel := context.WithTimeout(l.writing, startWait)
	t.identify(first)
	cancel()
	connecting.Wait()

	began := l.ledger.begin(l.now())
	for i, s := range t.shares {
		s.schedule = newSchedule(l.spec, i, len(t.shares), began)
	}
	unfinished := func(s *share) bool { return !s.schedule.finished() }
	for pause := time.Duration(0); slices.ContainsFunc(t.shares, unfinished) && sleep(l.writing, pause); {
		now, taking := l.now(), []*share(nil)
		for _, s := range t.shares {
			if s.due, _ = s.schedule.take(now); len(s.due) > 0 {
				l.ledger.offer(s.history, now)
				taking = append(taking, s)
			}
		}
		if pause = transactionPace; taking != nil && t.transact(taking) {
			pause = 0
		}
		pause -= l.now() - now
	}
}

// transact takes one transaction to its outcome, and reports whether it went well and left records queueing.
func (t *transactor) transact(taking []*share) (queueing bool) {
	l := t.load
	if refusal := t.begin(taking); refusal != scenario.ResultOK {
		if t.id = noSequence; l.writing.Err() == nil {
			for _, s := range taking {
				s.refuse(refusal)
			}
		}
		return false
	}
	var writing sync.WaitGroup
	for _, s := range taking {
		writing.Go(s.write)
	}
	writing.Wait()

	t.begun++
	result, known := scenario.ResultOK, aborted
	for _, s := range taking {
		if n := len(s.sent); n > 0 && s.sent[n-1].outcome != acknowledged {
			result = s.sent[n-1].result
		}
		queueing = queueing || len(s.sent) == batchesPerTransaction
	}
	commit := result == scenario.ResultOK && t.begun%abortEvery != 0
	ended := t.end(commit)
	if commit {
		// An error does not prove an abort: an earlier attempt may have been taken.
		if result, known = ended, unknown; ended == scenario.ResultOK {
			known = acknowledged
		}
	}
	for _, s := range taking {
		s.conclude(result, known)
	}
	// Under protocol 1, only a new epoch keeps a request that is still on its way out of the next transaction (KAFKA-17754).
	unanswered := slices.ContainsFunc(taking, func(s *share) bool { return s.unanswered })
	if result != scenario.ResultOK || ended != scenario.ResultOK || unanswered || t.coordinator.unanswered {
		t.id = noSequence
	}
	return queueing && result == scenario.ResultOK
}

// identify gets a producer id and a new epoch, unless it has them. That aborts whatever is open.
func (t *transactor) identify(ctx context.Context) scenario.Result {
	if t.id != noSequence {
		return scenario.ResultOK
	}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version, request.TransactionalID = wire.InitProducerIDVersion, &t.load.spec.Name
	request.TransactionTimeoutMillis = int32(loadTransactionTimeout.Milliseconds())
	response, result := askCoordinator(ctx, t.coordinator, request, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	if result == scenario.ResultOK {
		t.id, t.coordinator.unanswered = sequence{producerID: response.ProducerID, epoch: response.ProducerEpoch}, false
		for _, s := range t.shares {
			s.sequence, s.unanswered = t.id, false
		}
	}
	return result
}

func (t *transactor) begin(taking []*share) scenario.Result {
	l := t.load
	if result := t.identify(l.writing); result != scenario.ResultOK {
		return result
	}
	topic := kmsg.AddPartitionsToTxnRequestTopic{Topic: l.spec.Topic}
	for _, s := range taking {
		topic.Partitions = append(topic.Partitions, s.partition.Index)
	}
	request := &kmsg.AddPartitionsToTxnRequest{
		Version: addPartitionsVersion, TransactionalID: l.spec.Name, ProducerID: t.id.producerID, ProducerEpoch: t.id.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{topic},
	}
	// A load that is stopped now still ends the transaction that this may have opened.
	_, result := askCoordinator(l.alive, t.coordinator, request, firstAddError)
	return result
}

func (t *transactor) end(commit bool) scenario.Result {
	request := &kmsg.EndTxnRequest{Version: transactionVersions[loadProtocol].end, TransactionalID: t.load.spec.Name, ProducerID: t.id.producerID, ProducerEpoch: t.id.epoch, Commit: commit}
	_, result := askCoordinator(t.load.alive, t.coordinator, request, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode })
	return result
}

// write sends the batches that are due, until one fails.
func (s *share) write() {
	for len(s.due) > 0 {
		d, sent := s.send(s.due)
		if s.due = nil; !sent {
			return
		}
		if s.sent = append(s.sent, d); d.outcome == acknowledged && len(s.sent) < batchesPerTransaction {
			s.due, _ = s.schedule.take(s.load.now())
		}
	}
}

// refuse gives the batch that is due its outcome, when no transaction could be opened for it.
func (s *share) refuse(result scenario.Result) {
	now := attempt{s.load.now(), s.epoch}
	s.sent, s.written = []delivery{{due: s.due, first: now, last: now}}, s.written+int64(len(s.due))
	s.conclude(result, refused)
}

// conclude gives what was sent the outcome of its transaction.
func (s *share) conclude(result scenario.Result, known outcome) {
	for _, d := range s.sent {
		d.result, d.outcome, d.ended = result, known, s.load.now()
		s.load.ledger.conclude(s.history, d)
	}
	s.sent = nil
	s.tried()
}
