package kafka

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	concurrent     scenario.Result = "CONCURRENT_TRANSACTIONS"
	fenced         scenario.Result = "PRODUCER_FENCED"
	unmapped       scenario.Result = "INVALID_PRODUCER_ID_MAPPING"
	invalidState   scenario.Result = "INVALID_TXN_STATE"
	notAvailable   scenario.Result = "COORDINATOR_NOT_AVAILABLE"
	tooFewReplicas scenario.Result = "NOT_ENOUGH_REPLICAS"
)

// ruling is a coordinator's decision on one request.
type ruling struct {
	result scenario.Result
	// next is the state that its log must have before it answers; nil if it answers at once.
	next *transaction
	// rule and why explain it. Why is empty where there is nothing to explain.
	rule Rule
	why  string
}

func (t transaction) moved(state trace.TransactionState, epochs int16) *transaction {
	t.State, t.Epoch = state, t.Epoch+epochs
	if state != trace.Ongoing && !state.Prepared() {
		t.Partitions = nil
	}
	return &t
}

var stillWriting = ruling{result: concurrent, rule: PrepareThenMarkers, why: "The transaction before is not complete, so the coordinator has the producer wait."}

// start is TransactionCoordinator.handleInitProducerId.
func (t transaction) start(c Call) ruling {
	switch t.timeout = c.Timeout; {
	case t.Producer == 0:
		t.Producer = c.Step
		return ruling{result: scenario.ResultOK, next: t.moved(trace.Empty, 0)}
	case t.State.Prepared():
		return stillWriting
	case t.State == trace.Ongoing:
		return ruling{concurrent, t.moved(trace.PrepareAbort, 1), ProducerFencing, "The id has an open transaction, which the coordinator aborts in a higher epoch."}
	}
	return ruling{scenario.ResultOK, t.moved(trace.Empty, 1), ProducerFencing, fmt.Sprintf("The producer gets epoch %d, which fences every earlier one with its id.", t.Epoch+1)}
}

// refuses returns the ruling on a producer that is not the id's present one.
func (t transaction) refuses(c Call, rules Rules) (ruling, bool) {
	switch {
	case t.Producer != c.Producer:
		return ruling{result: unmapped}, true
	case t.Epoch != c.Epoch && rules.Has(ProducerFencing):
		return ruling{fenced, nil, ProducerFencing, fmt.Sprintf("The id is in epoch %d, so the coordinator refuses a request of epoch %d.", t.Epoch, c.Epoch)}, true
	}
	return ruling{}, false
}

// add is TransactionCoordinator.handleAddPartitionsToTransaction.
func (t transaction) add(c Call, rules Rules) ruling {
	switch refusal, refused := t.refuses(c, rules); {
	case refused:
		return refusal
	case t.State.Prepared():
		return stillWriting
	case slices.Contains(t.Partitions, c.Partition):
		return ruling{result: scenario.ResultOK}
	}
	t.Partitions = slices.SortedFunc(slices.Values(append(slices.Clone(t.Partitions), c.Partition)), trace.ComparePartitions)
	return ruling{result: scenario.ResultOK, next: t.moved(trace.Ongoing, 0)}
}

// verify is TransactionCoordinator.handleVerifyPartitionsInTransaction.
func (t transaction) verify(c Call, rules Rules) ruling {
	switch refusal, refused := t.refuses(c, rules); {
	case refused:
		return refusal
	case t.State.Prepared():
		return ruling{tooFewReplicas, nil, PartitionVerification, "The coordinator is still ending a transaction, which the leader reports as NOT_ENOUGH_REPLICAS."}
	case !slices.Contains(t.Partitions, c.Partition):
		return ruling{invalidState, nil, PartitionVerification, "The coordinator has no open transaction with this partition, so the write is refused."}
	}
	return ruling{result: scenario.ResultOK}
}

func endStates(commit bool) (prepared, complete trace.TransactionState) {
	if commit {
		return trace.PrepareCommit, trace.CompleteCommit
	}
	return trace.PrepareAbort, trace.CompleteAbort
}

const decided = "The coordinator records the decision and answers. The markers follow."

// endFirst is TransactionCoordinator.endTransactionWithTV1.
func (t transaction) endFirst(c Call, rules Rules) ruling {
	prepared, complete := endStates(c.Commit)
	switch refusal, refused := t.refuses(c, rules); {
	case refused:
		return refusal
	case t.State.Prepared():
		return stillWriting
	case t.State == trace.Ongoing && c.Released && !rules.Has(EndsWhatIsOpen):
		return ruling{result: fenced}
	case t.State == trace.Ongoing && c.Released:
		return ruling{scenario.ResultOK, t.moved(prepared, 0), EndsWhatIsOpen, "The late request has the present epoch, so it ends the transaction that is open now."}
	case t.State == trace.Ongoing:
		return ruling{scenario.ResultOK, t.moved(prepared, 0), PrepareThenMarkers, decided}
	case t.State == complete:
		return ruling{result: scenario.ResultOK}
	}
	return ruling{result: invalidState}
}

// endSecond is TransactionCoordinator.endTransaction. A request of the epoch before is a repeat while no transaction has begun since.
func (t transaction) endSecond(c Call) ruling {
	prepared, complete := endStates(c.Commit)
	repeat := t.Epoch == c.Epoch+1 && (t.State == trace.CompleteCommit || t.State == trace.CompleteAbort)
	switch {
	case t.State.Prepared():
		return stillWriting
	case t.Producer != c.Producer:
		return ruling{result: unmapped}
	case repeat && t.State == complete:
		return ruling{result: scenario.ResultOK}
	case repeat:
		return ruling{result: invalidState}
	case t.Epoch != c.Epoch:
		return ruling{fenced, nil, EpochPerTransaction, fmt.Sprintf("The id is in epoch %d by now, so a request to end a transaction of epoch %d is fenced.", t.Epoch, c.Epoch)}
	case t.State != trace.Ongoing && c.Commit:
		return ruling{result: invalidState}
	}
	return ruling{scenario.ResultOK, t.moved(prepared, 1), EpochPerTransaction, fmt.Sprintf("The coordinator records the decision, and raises the epoch to %d. The markers follow.", t.Epoch+1)}
}
