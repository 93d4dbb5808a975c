package judge_test

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// wholeLook returns a copy of a history's look in which each digest has its whole log.
func wholeLook(recorded history.History, number int) (whole history.Look) {
	leaders := map[scenario.Partition][]history.Batch{}
	for _, whole = range recorded.Looks[:number] {
		whole.Digests, whole.Groups = slices.Clone(whole.Digests), slices.Clone(whole.Groups)
		for i, d := range whole.Digests {
			whole.Digests[i].Batches, whole.Digests[i].Kept = slices.Concat(leaders[d.Partition][d.Kept.From:d.Kept.To], d.Batches), history.Range{}
			if !d.Follower {
				leaders[d.Partition] = whole.Digests[i].Batches
			}
		}
	}
	return whole
}

// closingLook gives a copy of a trace a closing look of its own, which may be changed.
func closingLook(t *trace.Trace) *history.Look {
	t.History.Looks = append(slices.Clip(t.History.Looks), wholeLook(t.History, t.Audit.Look))
	t.Audit.Look = len(t.History.Looks)
	return &t.History.Looks[t.Audit.Look-1]
}

// changeLog changes a partition's log on every replica alike, so that no comparison of replicas gives it away.
func changeLog(look *history.Look, p scenario.Partition, change func(*history.Log)) {
	leader := &look.Digests[slices.IndexFunc(look.Digests, func(d history.Digest) bool { return d.Partition == p })].Log
	change(leader)
	for i := range look.Digests {
		if look.Digests[i].Partition == p {
			look.Digests[i].Batches, look.Digests[i].HW = leader.Batches, leader.HW
		}
	}
}

func loseBatch(log *history.Log, at int) { log.Batches = slices.Delete(log.Batches, at, at+1) }

func storeAgain(log *history.Log, at int) {
	again, last := log.Batches[at], log.Batches[len(log.Batches)-1]
	again.Offset, again.End, again.Epoch = last.End, last.End+int64(again.Count), last.Epoch
	log.Batches, log.HW = append(log.Batches, again), again.End
}

func turnMarker(log *history.Log, at int) {
	log.Batches[at].Kind = map[history.Kind]history.Kind{history.CommitMarker: history.AbortMarker, history.AbortMarker: history.CommitMarker}[log.Batches[at].Kind]
}

// atLast changes the last batch that fits in the closing log of a topic's first partition.
func atLast(topic string, fits func(history.Batch) bool, change func(log *history.Log, at int)) func(*trace.Trace) {
	return func(t *trace.Trace) {
		changeLog(closingLook(t), scenario.Partition{Topic: topic}, func(log *history.Log) {
			for at, b := range slices.Backward(log.Batches) {
				if fits(b) {
					change(log, at)
					return
				}
			}
		})
	}
}

func scriptedWrite(b history.Batch) bool { return b.Step > 0 }

func ofKind(kinds ...history.Kind) func(history.Batch) bool {
	return func(b history.Batch) bool { return slices.Contains(kinds, b.Kind) }
}

// changeEach changes a copy of each entry of one kind.
func changeEach[E any, P interface {
	*E
	history.Entry
}](change func(P)) func(*trace.Trace) {
	return func(t *trace.Trace) {
		t.History.Entries = slices.Clone(t.History.Entries)
		for i, entry := range t.History.Entries {
			if typed, is := entry.(P); is {
				t.History.Entries[i] = P(new(*typed))
				change(t.History.Entries[i].(P))
			}
		}
	}
}

// atStoredWrites offers a change to each acknowledged write of a step that the closing look shows as readable.
func atStoredWrites(change func(log *history.Log, at int)) func(*trace.Trace, offer) {
	return func(t *trace.Trace, offer offer) {
		if t.Audit.Look == 0 {
			return
		}
		for _, d := range wholeLook(t.History, t.Audit.Look).Digests {
			for at, b := range d.Batches {
				acknowledged := func(e trace.Event) bool {
					return e.Reply != nil && e.Reply.Partition == d.Partition && e.Reply.Result == scenario.ResultOK
				}
				if d.Follower || b.Offset < d.Start || b.End > d.HW || !slices.ContainsFunc(t.Steps[b.Step].Events, acknowledged) {
					continue
				}
				lawful := map[bool]string{true: "the cleaner may take a record of a compacted topic"}[d.Compacted]
				offer(b.Step, lawful, func() { changeLog(closingLook(t), d.Partition, func(log *history.Log) { change(log, at) }) })
			}
		}
	}
}

// inFetches offers a change to all that consumers have fetched.
func inFetches(change func(*history.Fetched)) func(*trace.Trace, offer) {
	return func(t *trace.Trace, offer offer) {
		if slices.ContainsFunc(t.History.Entries, func(e history.Entry) bool { _, is := e.(*history.Fetched); return is }) {
			offer(len(t.Steps)-1, "", func() { changeEach(change)(t) })
		}
	}
}

func fetchNothing(f *history.Fetched) { f.Pieces = nil }

func fetchAnotherEpoch(f *history.Fetched) {
	f.Pieces = slices.Clone(f.Pieces)
	f.Pieces[0].Epoch += 100
}

// leaveARecordOut changes no fetch of a single record, after which the next fetch would be a seek.
func leaveARecordOut(f *history.Fetched) {
	if f.Pieces = slices.Clone(f.Pieces); f.Pieces[0].Len() > 1 {
		f.Pieces[0].From++
	}
}
