package records

import (
	"cmp"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// lane is records that one producer sent in an order. That is all of one process of a client's, unless it has several producers.
// Those are told apart by their producer ids, or else by their connections.
type lane struct {
	client   *ledger.Client
	until    *history.Exited
	producer int64
	link     *ledger.Link
}

// checkOrder notes each acknowledged record that is stored after one whose first attempt came later.
func (p *partition) checkOrder() {
	several := p.severalProducers()
	latest, seen := map[lane]try{}, map[try]bool{}
	for i := range p.log.Batches {
		b := &p.log.Batches[i]
		if b.Send == nil || b.Send.Stored != b || b.State == ledger.Aborted {
			continue
		}
		p.eachRecord(b.Send, func(t try, _ int64) {
			tries, ambiguous := p.triesOf(t)
			first := tries[0]
			if len(tries) > 1 {
				again := seen[first]
				seen[first] = true
				if again || ambiguous || p.mayHaveRemovedACopy(tries) {
					return
				}
			}
			told := slices.ContainsFunc(tries, func(t try) bool { return t.Result.Acknowledged() })
			if !told || first.Partition != p.log.Partition || t.Records != nil && !b.Has(t.index) {
				return
			}
			in := laneOf(first, several[first.Client()])
			if ahead, known := latest[in]; known && cmp.Or(first.Number-ahead.Number, int(first.index-ahead.index)) < 0 {
				p.late[first] = ahead.Send
			} else {
				latest[in] = first
			}
		})
	}
}

func laneOf(t try, several bool) lane {
	switch {
	case !several:
		return lane{client: t.Client(), until: t.Client().ExitAfter(t.At)}
	case t.Sequence != nil:
		return lane{client: t.Client(), producer: t.Sequence.Producer}
	}
	return lane{link: t.Via}
}

// severalProducers returns the clients that went back to a connection after they had written on another to the same broker.
func (p *partition) severalProducers() map[*ledger.Client]bool {
	type route struct {
		client *ledger.Client
		broker scenario.NodeID
	}
	several, current, used := map[*ledger.Client]bool{}, map[route]*ledger.Link{}, map[*ledger.Link]bool{}
	for _, s := range p.sends {
		to := route{s.Client(), s.Via.Broker}
		if !to.client.Own() && used[s.Via] && current[to] != s.Via {
			several[to.client], p.several[to.client] = true, true
		}
		current[to], used[s.Via] = s.Via, true
	}
	return several
}

// mayHaveRemovedACopy reports whether a record may have had an earlier copy. Its place in the log then says nothing about the order of writes.
func (p *partition) mayHaveRemovedACopy(tries []try) bool {
	return (p.log.Compacted || p.log.Start > 0) && slices.ContainsFunc(tries, func(t try) bool {
		return !t.Result.Refused() && !t.Unsent() && t.places() == nil
	})
}
