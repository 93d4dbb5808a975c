package kafka

import (
	"fmt"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// entries is all that a coordinator's log says up to and including one batch. It is never changed in place, and nil says nothing.
// So a log that is cut short, or that another replica takes over, gives its coordinator the right state with no rule of its own.
type entries struct {
	transactions []transaction
	offsets      []committed
	// pending are the offsets of transactions that have no marker in this log yet.
	pending []pendingOffsets
	// forgotten is set where the model has taken a log up from an observation, which shows only what its end says.
	forgotten bool
	digest    Digest
}

var forgotten = &entries{forgotten: true, digest: 1}

// transaction is the state of a transactional id. Its partitions are all that have joined.
type transaction struct {
	trace.TransactionProbe
	timeout time.Duration
}

type committed struct {
	group string
	trace.GroupOffset
}

type pendingOffsets struct {
	producer int
	group    string
	offsets  []trace.GroupOffset
}

// entriesOf returns what a replica's whole log says.
func entriesOf(r *Replica) *entries {
	if len(r.Log) == 0 || r.Log[len(r.Log)-1].entries == nil {
		return &entries{}
	}
	return r.Log[len(r.Log)-1].entries
}

func (e *entries) sum() Digest {
	if e == nil {
		return 0
	}
	return e.digest
}

// transaction returns the state of an id. Its producer is 0 if the log does not have it.
func (e *entries) transaction(id string) transaction {
	if i := slices.IndexFunc(e.transactions, func(t transaction) bool { return t.ID == id }); i >= 0 {
		return e.transactions[i]
	}
	return transaction{TransactionProbe: trace.TransactionProbe{ID: id, Result: idNotFound}}
}

const idNotFound scenario.Result = "TRANSACTIONAL_ID_NOT_FOUND"

// Absent reports whether a coordinator has said that its log does not have an id. It keeps one whose first record was refused in memory.
func Absent(t trace.TransactionProbe) bool { return t.Result == idNotFound || t.Epoch < 0 }

func (e *entries) withTransaction(t transaction) *entries {
	next := *e
	t.Result = scenario.ResultOK
	next.transactions = append(slices.DeleteFunc(slices.Clone(e.transactions), func(old transaction) bool { return old.ID == t.ID }), t)
	next.digest = e.digest.WithText(fmt.Sprint(t))
	return &next
}

func (e *entries) withOffsets(group string, offsets []trace.GroupOffset) *entries {
	next := *e
	next.offsets = slices.DeleteFunc(slices.Clone(e.offsets), func(old committed) bool {
		return old.group == group && slices.ContainsFunc(offsets, func(o trace.GroupOffset) bool { return o.Partition == old.Partition })
	})
	for _, offset := range offsets {
		next.offsets, next.digest = append(next.offsets, committed{group, offset}), next.digest.WithText(offset.Topic).With(int64(offset.Index), offset.Offset)
	}
	next.digest = next.digest.WithText(group)
	return &next
}

func (e *entries) withPending(p pendingOffsets) *entries {
	next := *e
	next.pending, next.digest = append(slices.Clip(e.pending), p), e.digest.WithText(fmt.Sprint(p))
	return &next
}

// withMarker ends a producer's transaction. Its offsets count from a commit marker on.
func (e *entries) withMarker(producer int, commits bool) *entries {
	next := *e
	for _, p := range e.pending {
		if p.producer == producer && commits {
			next = *next.withOffsets(p.group, p.offsets)
		}
	}
	next.pending = slices.DeleteFunc(slices.Clone(e.pending), func(p pendingOffsets) bool { return p.producer == producer })
	next.digest = next.digest.With(int64(producer))
	return &next
}

func (e *entries) unstable(group string) bool {
	return slices.ContainsFunc(e.pending, func(p pendingOffsets) bool { return p.group == group })
}

func (e *entries) group(name string) trace.GroupProbe {
	group := trace.GroupProbe{Name: name, Result: scenario.ResultOK}
	for _, c := range e.offsets {
		if c.group == name {
			group.Offsets = append(group.Offsets, c.GroupOffset)
		}
	}
	slices.SortFunc(group.Offsets, func(a, b trace.GroupOffset) int { return trace.ComparePartitions(a.Partition, b.Partition) })
	return group
}

// CoordinatorOf returns the partition of an internal topic whose leader coordinates a transactional id or a group.
func (s *State) CoordinatorOf(topic, key string) scenario.Partition {
	return scenario.CoordinatorOf(scenario.InternalTopic(topic, s.static.Raw), key)
}

// record appends to a coordinator's log, and reports whether the leader took it. It does not wait for the followers.
func (s *State) record(log *Partition, leader *Replica, next *entries) bool {
	if s.underMinISR(leader) && s.Node(leader.Node).Rules.Has(CoordinatorNeedsMinISR) {
		s.note(CoordinatorNeedsMinISR, log, "The ISR of the coordinator's log is below min ISR, so the coordinator can change nothing.")
		return false
	}
	s.append(log, leader, Batch{End: 1, Bytes: 1, entries: next})
	s.replicate(log)
	return true
}

// checkCoordinator gives up unless a coordinator's settings and the start of its log are known.
func (s *State) checkCoordinator(leader *Replica) {
	s.checkScopes(noSettings, s.Node(leader.Node), func(r reach) bool { return r == onCoordinators })
	if entriesOf(leader).forgotten {
		s.giveUp("a coordinator whose log is from a time that was not judged is not modelled")
	}
}
