package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/model/scenario"
)

// Producers is what the scripted producers know, which is only what they have been told. It is never changed in place.
type Producers struct {
	started []producer
	// held are their requests that the relay holds, the oldest first.
	held []heldCall
}

type producer struct {
	// Call has its name, its ids, its epoch and its protocol.
	Call
	next  map[scenario.Partition]int32
	added []scenario.Partition
}

type heldCall struct {
	Call
	// ends is that of its broker when it was caught.
	ends int
}

// Start returns the call of a `producer` step, on a cluster that offers a protocol.
func Start(step int, spec scenario.Producer, offered int, timers scenario.Timers) Call {
	return Call{
		API: InitAPI, Step: step, Name: spec.Name, ID: spec.TransactionalID, Protocol: cmp.Or(spec.Protocol, offered),
		Timeout: spec.TimeoutIn(timers), Wait: timers.ProduceTimeout(),
	}
}

func (ps Producers) find(name string) int {
	return slices.IndexFunc(ps.started, func(p producer) bool { return p.Name == name })
}

// Started reports whether a producer has been given an id. Only such a one can write or end a transaction.
func (ps Producers) Started(name string) bool { return ps.find(name) >= 0 }

// Write returns the call of a produce step for one partition, whose leader is via.
func (ps Producers) Write(step int, write scenario.Produce, to scenario.Partition, via NodeID, wait time.Duration) Call {
	p := ps.started[ps.find(write.Producer)]
	c := p.Call
	c.API, c.Step, c.Partition, c.Write, c.Sequence, c.Via, c.Wait = ProduceAPI, step, to, write, p.next[to], via, wait
	if c.Protocol == 1 && !slices.Contains(p.added, to) {
		c.API = AddAPI
	}
	return c
}

// Of returns the ids, the epoch and the protocol of a producer that has been started.
func (ps Producers) Of(name string) Call { return ps.started[ps.find(name)].Call }

// End returns the call of a commit or an abort.
func (ps Producers) End(step int, end scenario.EndTransaction, wait time.Duration) Call {
	c := ps.Of(end.Producer)
	c.API, c.Step, c.Commit, c.Wait = EndAPI, step, end.Commit, wait
	return c
}

// After returns what the producers know once a call that was not released has its answer.
func (ps Producers) After(c Call, answer Answer) Producers {
	i, ok := ps.find(c.Name), answer.Result == scenario.ResultOK
	if c.API == InitAPI && !ok {
		return ps
	}
	var p producer
	if ps.started = slices.Clone(ps.started); i < 0 {
		i, ps.started = len(ps.started), append(ps.started, p)
	} else if c.API != InitAPI {
		p = ps.started[i]
	}
	switch {
	case c.API == InitAPI:
		p.Call = Call{Name: c.Name, ID: c.ID, Protocol: c.Protocol, Timeout: c.Timeout}
	case c.API == EndAPI:
		p.added = nil
	case answer.Call.API == ProduceAPI:
		p.wrote(c, answer)
	}
	if ok && answer.Call.Producer != 0 {
		p.Producer, p.Epoch, p.next = answer.Call.Producer, answer.Call.Epoch, nil
	}
	ps.started[i] = p
	return ps
}

func (p *producer) wrote(c Call, answer Answer) {
	if c.API == AddAPI && answer.Call.Sent {
		p.added = append(slices.Clip(p.added), c.Partition)
	}
	if answer.Result.Refused() || !answer.Call.Sent {
		p.Rebuffed = p.Rebuffed || answer.Call.Sent
		return
	}
	next := map[scenario.Partition]int32{}
	maps.Copy(next, p.next)
	next[c.Partition] += int32(c.Write.Records())
	p.next = next
}

// Hold returns the producers with one more request that the relay holds: the one with which a call has just ended in a state.
// If there is no state that has caught it, the broker that it is held for is none.
func (ps Producers) Hold(c Call, s *State) Producers {
	held := heldCall{Call: c}
	held.Via, held.Traps, held.Released = none, nil, true
	if s != nil && s.Answer.Call.Trap != 0 {
		held.API, held.Via, held.ends = s.Answer.Call.API, s.Answer.caughtAt, s.Node(s.Answer.caughtAt).ends
	}
	ps.held = append(slices.Clip(ps.held), held)
	return ps
}

// Held counts the requests that the relay holds.
func (ps Producers) Held() int { return len(ps.held) }

// Release returns the oldest of them, and the producers without it.
func (ps Producers) Release(s *State) (Call, Producers) {
	c := ps.held[0].Call
	c.Lost, ps.held = c.Via == none || s.Node(c.Via).ends != ps.held[0].ends, ps.held[1:]
	return c, ps
}

// AppendKey appends bytes that are equal for producers that will do the same in a state.
func (ps Producers) AppendKey(key []byte, s *State) []byte {
	for _, p := range ps.started {
		key = fmt.Append(key, p.Name, p.Producer, p.Epoch, p.Protocol, p.Rebuffed, p.next, p.added)
	}
	for _, h := range ps.held {
		key = fmt.Append(key, h.Step, h.API, h.Epoch, h.Sequence, h.Via, s.Node(h.Via).ends != h.ends)
	}
	return key
}
