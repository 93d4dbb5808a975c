package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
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
	// id is segment.NoSequence until the coordinator has given one, and again after any trouble.
	id    history.Sequence
	begun int
}

// share is one partition's part in the open transaction.
type share struct {
	*producer
	schedule *schedule
	// due is the batch to send next, which has been ready since some time.
	due   []trace.Time
	ready trace.Time
	// batches counts those of the transaction that have had an outcome, and result is the last one's.
	batches int
	result  scenario.Result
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

	l.begin()
	began := l.now()
	for i, s := range t.shares {
		s.schedule = newSchedule(l.spec, i, len(t.shares), began)
	}
	unfinished := func(s *share) bool { return !s.schedule.finished() }
	for pause := time.Duration(0); slices.ContainsFunc(t.shares, unfinished) && wire.Sleep(l.writing, pause); {
		now, taking := l.now(), []*share(nil)
		for _, s := range t.shares {
			if s.due, _ = s.schedule.take(now); len(s.due) > 0 {
				s.ready = now
				s.recordWaiting(now)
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
		if t.id = segment.NoSequence; l.writing.Err() == nil {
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
	result := scenario.ResultOK
	for _, s := range taking {
		if s.batches > 0 && s.result != scenario.ResultOK {
			result = s.result
		}
		queueing = queueing || s.batches == batchesPerTransaction
	}
	commit := result == scenario.ResultOK && t.begun%abortEvery != 0
	ended := t.end(commit)
	for _, s := range taking {
		// An error does not prove an abort: an earlier attempt may have been taken.
		if commit {
			s.readable = s.written
		}
		s.tried()
	}
	// Under protocol 1, only a new epoch keeps a request that is still on its way out of the next transaction (KAFKA-17754).
	unanswered := slices.ContainsFunc(taking, func(s *share) bool { return s.unanswered })
	if result != scenario.ResultOK || ended != scenario.ResultOK || unanswered || t.coordinator.unanswered {
		t.id = segment.NoSequence
	}
	return queueing && result == scenario.ResultOK && ended == scenario.ResultOK
}

// identify gets a producer id and a new epoch, unless it has them. That aborts whatever is open.
func (t *transactor) identify(ctx context.Context) scenario.Result {
	if t.id != segment.NoSequence {
		return scenario.ResultOK
	}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version, request.TransactionalID = wire.InitProducerIDVersion, &t.load.spec.Name
	request.TransactionTimeoutMillis = int32(loadTransactionTimeout.Milliseconds())
	response, result := askCoordinator(ctx, t.coordinator, request, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	if result == scenario.ResultOK {
		t.id, t.coordinator.unanswered = history.Sequence{Session: history.Session{Producer: response.ProducerID, Epoch: response.ProducerEpoch}}, false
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
		Version: wire.AddPartitionsVersion, TransactionalID: l.spec.Name, ProducerID: t.id.Producer, ProducerEpoch: t.id.Epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{topic},
	}
	// A load that is stopped now still ends the transaction that this may have opened.
	_, result := askCoordinator(l.alive, t.coordinator, request, wire.FirstAddError)
	return result
}

func (t *transactor) end(commit bool) scenario.Result {
	l := t.load
	request := &kmsg.EndTxnRequest{
		Version: wire.TransactionVersions[loadProtocol].End, TransactionalID: l.spec.Name, ProducerID: t.id.Producer, ProducerEpoch: t.id.Epoch, Commit: commit,
	}
	asked := l.recorder.Stamp(l.begin(), l.recorder.NewRequest())
	l.recorder.Record(&history.Ending{Stamp: asked, Session: t.id.Session, Commit: commit, Protocol: loadProtocol})
	_, result := askCoordinator(l.alive, t.coordinator, request, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode })
	l.recorder.Record(&history.Answered{Stamp: l.recorder.Stamp(asked.Link, asked.Request), Result: result})
	return result
}

// write sends the batches that are due, until one fails.
func (s *share) write() {
	for s.batches = 0; len(s.due) > 0; {
		result, _ := s.send(s.due, s.ready)
		if s.due = nil; result == "" {
			return
		}
		if s.batches, s.result = s.batches+1, result; result == scenario.ResultOK && s.batches < batchesPerTransaction {
			s.ready = s.load.now()
			s.due, _ = s.schedule.take(s.ready)
		}
	}
}

// refuse gives the batch that is due its outcome, when no transaction could be opened for it.
func (s *share) refuse(result scenario.Result) {
	s.recordAnswer(s.recordSent(s.unsent(s.due, s.ready), false), wire.Answer{Result: result}, false)
	s.written += int64(len(s.due))
	s.tried()
}
