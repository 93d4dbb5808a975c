package diagnosis

import (
	"slices"
	"time"

	"highwater/harness/operator/internal/brokerlog"
	"highwater/model/scenario"
)

// A history follows one partition. Up to three lines report one change: the controller's,
// the leader's in server.log and the leader's in state-change.log. Any may be missing,
// and the partition epoch tells which are the same.
type history struct {
	Partition

	// isr is nil until a line gives it. at is the time of that line.
	isr   []scenario.NodeID
	at    time.Time
	epoch int
	// counted has bit n set if the change to epoch-n is in the counts.
	counted uint64
	// gaps counts the times that the epoch skipped a number.
	gaps    int
	pending *proposal
	// out are the brokers that were evicted for lag and have not been seen back.
	out         []scenario.NodeID
	mislabelled bool

	// told follows Kafka's own word on min ISR, which it gives from 3.5, and tells says that it does.
	told  timer
	tells bool
	// size is the ISR's, by any line, and widest the most that it has been. From 3.7 min ISR is
	// capped at the replica count, of which widest is the best sign.
	size, widest int
	// blind is set once the controller shrank the ISR while nothing told whether that went under min ISR.
	blind bool
	// below[n] follows the ISR being smaller than n+2, since an older log may give min ISR only late.
	below [MaxMinISR - 1]timer
}

// MaxMinISR is the highest min ISR that can be timed in a log from before 3.5.
const MaxMinISR = 6

type proposal struct {
	leader       scenario.NodeID
	isr, dropped []scenario.NodeID
}

func newHistory() *history {
	return &history{Partition: Partition{Removed: map[scenario.NodeID]int{}}, epoch: brokerlog.NoEpoch}
}

func (h *history) propose(e brokerlog.Event) {
	h.Uncommitted++
	h.widest = max(h.widest, len(e.From))
	h.pending = &proposal{isr: e.ISR, dropped: without(e.From, e.ISR)}
	if len(e.Brokers) > 0 {
		h.pending.leader = e.Brokers[0]
	}
}

// observe takes a line that gives the committed ISR. It returns the proposal that this commits, if any.
func (h *history) observe(e brokerlog.Event, minISR int) *proposal {
	h.mislabelled = h.mislabelled || e.Mislabelled
	if e.Unclean {
		h.UncleanElections++
	}
	if !e.HasISR {
		return nil
	}
	h.widest = max(h.widest, len(e.From))
	age := h.ageOf(e)
	var committed *proposal
	if h.pending != nil && slices.Equal(h.pending.isr, e.ISR) {
		committed, h.pending = h.pending, nil
		h.Uncommitted--
		h.LagShrinks++
		h.out = append(without(h.out, committed.dropped), committed.dropped...)
	}
	if age >= 0 {
		h.observeAgain(e, age, committed, minISR)
		return committed
	}
	if e.Kind == brokerlog.Commit || !slices.Equal(h.isr, e.ISR) {
		h.pending = nil
	}
	counted := h.count(e, committed)
	if e.Epoch != brokerlog.NoEpoch {
		if h.epoch != brokerlog.NoEpoch && e.Epoch > h.epoch+1 {
			h.gaps++
		}
		h.counted <<= e.Epoch - h.epoch
		h.epoch = e.Epoch
		if counted {
			h.counted |= 1
		}
	}
	h.isr, h.at, h.out = e.ISR, e.At, without(h.out, e.ISR)
	h.timeSize(e.At, len(e.ISR))
	h.timeFloor(e, minISR)
	return committed
}

// ageOf returns by how many epochs a line is behind the newest, or -1 for news. Where the
// numbering starts afresh, because the topic was made anew or logs were joined, so does the history.
func (h *history) ageOf(e brokerlog.Event) int {
	age := h.epoch - e.Epoch
	if e.Epoch == brokerlog.NoEpoch || age < 0 {
		return -1
	}
	madeAnew := e.Epoch == 0 && e.At.After(h.at) || e.At.Sub(h.at) > time.Minute
	joined := e.Kind == brokerlog.Commit && h.counted>>age&1 == 0 && (age >= 64 || h.at.Sub(e.At) > 5*time.Second)
	if age == 0 || !madeAnew && !joined {
		return age
	}
	h.told.set(h.at, false)
	for n := range h.below {
		h.below[n].set(h.at, false)
	}
	h.isr, h.size, h.epoch, h.counted = nil, 0, brokerlog.NoEpoch, 0
	return -1
}

// observeAgain takes a line about an epoch that is not new. It may know more than the first did.
func (h *history) observeAgain(e brokerlog.Event, age int, committed *proposal, minISR int) {
	if e.Kind != brokerlog.LeaderState && age < 64 && h.counted>>age&1 == 0 && h.count(e, committed) {
		h.counted |= 1 << age
	}
	if age == 0 && e.Floor != brokerlog.FloorUnsaid {
		h.timeFloor(e, minISR)
	}
}

// count adds the change that a line shows, and reports whether there was one.
func (h *history) count(e brokerlog.Event, committed *proposal) bool {
	before := h.isr
	switch {
	case committed != nil:
		h.shrink(committed.dropped)
		return true
	case e.Kind == brokerlog.ControllerChange:
		before = e.From
	case e.Kind == brokerlog.Commit && (e.Epoch != h.epoch+1 || len(e.ISR) >= len(before)):
		// A leader announces each shrink and, from 2.8, no expansion.
		h.Expansions++
		return true
	case before == nil:
		return false
	}
	switch {
	case len(e.ISR) < len(before):
		h.shrink(without(before, e.ISR))
	case len(e.ISR) > len(before):
		h.Expansions++
	}
	return len(e.ISR) != len(before)
}

func (h *history) shrink(dropped []scenario.NodeID) {
	h.Shrinks++
	for _, id := range dropped {
		h.Removed[id]++
	}
}

func (h *history) refuse(e brokerlog.Event) {
	h.Refused++
	// A refusal can be logged just after the expansion that ended it.
	if len(h.isr) >= e.MinISR && e.At.Sub(h.at) < 100*time.Millisecond && !e.At.IsZero() {
		return
	}
	h.told.set(e.At, true)
	h.widest = max(h.widest, e.MinISR)
	h.timeSize(e.At, e.ISRSize)
}

func (h *history) timeSize(at time.Time, size int) {
	h.size, h.widest = size, max(h.widest, size)
	for n := range h.below {
		h.below[n].set(at, size < min(n+2, h.widest))
	}
}

func (h *history) timeFloor(e brokerlog.Event, minISR int) {
	switch {
	case e.Floor != brokerlog.FloorUnsaid:
		h.tells = true
		h.told.set(e.At, e.Floor == brokerlog.FloorMissed)
	case e.Kind == brokerlog.Commit:
		// Pasting closes the gap that stands for "not under".
		h.told.set(e.At, false)
	case minISR > 0:
		h.inferFloor(e.At, minISR)
	case h.size < h.widest && !h.told.on && e.Kind == brokerlog.LeaderState && h.Shrinks > h.LagShrinks:
		h.blind = true
	}
}

// inferFloor stands in for Kafka's word.
func (h *history) inferFloor(at time.Time, minISR int) {
	if h.size > 0 {
		h.told.set(at, h.size < min(minISR, h.widest))
	}
}

func (h *history) finish(end time.Time, minISR int) {
	switch {
	case h.tells && (!h.blind || h.told.count > 0), h.Refused > 0 && minISR > MaxMinISR:
		h.UnderMinISR = h.told.spells(end)
	case minISR == 1:
		h.UnderMinISR = &Spells{}
	case minISR > 1 && minISR <= MaxMinISR:
		h.UnderMinISR = h.below[minISR-2].spells(end)
	}
}

// A timer adds up the spells in which something is so.
type timer struct {
	on             bool
	count          int
	since          time.Time
	total, longest time.Duration
}

func (t *timer) set(at time.Time, on bool) {
	switch {
	case on && !t.on:
		t.count++
		t.since = at
	case !on && t.on && !t.since.IsZero():
		length := max(at.Sub(t.since), 0)
		t.total += length
		t.longest = max(t.longest, length)
	}
	t.on = on
}

func (t *timer) spells(end time.Time) *Spells {
	open := t.on
	t.set(end, false)
	seconds := func(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
	return &Spells{Count: t.count, Seconds: seconds(t.total), LongestSeconds: seconds(t.longest), Open: open}
}

func without(set, other []scenario.NodeID) []scenario.NodeID {
	return slices.DeleteFunc(slices.Clone(set), func(id scenario.NodeID) bool { return slices.Contains(other, id) })
}
