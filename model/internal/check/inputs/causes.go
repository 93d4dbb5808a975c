package inputs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"highwater/internal/text"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// KeepTrying is the cure for a program that gives up on a write.
const KeepTrying = "Check the result of every send. If one fails, send it again, or stop before you commit or confirm its input. " +
	"Let the library's delivery timeout and retries outlast an outage."

// WorkOnce is the cure for a program that does its work again after a restart.
const WorkOnce = "That is usual for at least once. For exactly once, commit the offsets in one transaction with the outputs, " +
	"or have the receiver drop an id that it already has."

const (
	commitLater = "Commit an offset only once its work is done: turn auto-commit off, and wait for each send to be acknowledged, " +
		"or the database to commit, before you commit."
	finishFirst   = "On SIGTERM, stop fetching, finish and flush the work in hand, and only then commit and close."
	confirmLater  = "Confirm an input only once its write is acknowledged, or keep it on disk until then."
	markLater     = "Note an input as seen only once its output is acknowledged, or in one transaction with that."
	commitInside  = "Commit the offsets inside the transaction, and after an abort go back to the last commit."
	resumeAtStart = "Commit offsets, start from them, and set `auto.offset.reset=earliest` for a partition that has none."
	neverSwallow  = "Do not go on after an error such as a full buffer, a timeout or a failed call: try again, or stop before you commit or confirm the input."
	keepAlive     = "Look in the app's log for why it stopped. If it is only slow, give it a lower rate or a longer time to recover."
	fenceZombies  = "An instance must drop the work in hand when it loses a partition. For exactly once, commit the offsets in one transaction " +
		"with the outputs, with the group's metadata."
)

// cause is why some inputs miss. What goes on from a count of them, and has %s for "was" or "were".
type cause struct {
	what, cure string
	// at is when it came about, and exit the end of a process that it rests on, or nil.
	at   trace.Time
	exit *history.Exited
}

const pending = "%s still waiting at the end: the app had not got that far"

// explain sums the misses up by cause and step. It also counts the missing ones that the apps are done with.
func (f *finder) explain(misses []*miss) (findings []verdict.Finding, finished int64) {
	type key struct {
		kind verdict.AnomalyKind
		sink sink
		what string
		step int
	}
	f.trace(misses)
	progress, index := f.progress(), map[key]int{}
	for _, m := range misses {
		var why cause
		if m.kind == verdict.Repeated {
			why = f.whyRepeated(m)
		} else if why = f.whyMissing(m, progress); why.what != pending {
			finished++
		}
		k := key{m.kind, m.sink, why.what, f.run.StepAt(why.at)}
		if _, known := index[k]; !known {
			index[k] = len(findings)
			findings = append(findings, verdict.Finding{
				Kind: m.kind, Topic: string(m.sink), Step: k.step, Cause: why.what, Cure: why.cure, Input: f.feeds[0].Base + m.number, Way: f.way(m, why.exit),
			})
		}
		findings[index[k]].Records++
	}
	for i, finding := range findings {
		were := "were"
		if finding.Records == 1 {
			were = "was"
		}
		findings[i].Cause = text.Count(finding.Records, "input") + " " + fmt.Sprintf(finding.Cause, were) + "."
	}
	slices.SortStableFunc(findings, func(a, b verdict.Finding) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Step-b.Step) })
	return findings, finished
}

// progress has, for each end of a process, when the newest input was fed of which that process had an output acknowledged.
// Under nil it has the newest of all.
type progress map[*history.Exited]trace.Time

func (f *finder) progress() progress {
	newest := progress{}
	for _, s := range f.sight.Sends {
		if !f.outputs(s) || !s.Result.Acknowledged() || s.Acks == scenario.AcksNone {
			continue
		}
		exit := s.Client().ExitAfter(s.At)
		if feed, place := f.locate(s.Inputs[len(s.Inputs)-1].To - 1); feed != nil && place < len(feed.inputs) {
			at := feed.inputs[place].at
			newest[exit], newest[nil] = max(newest[exit], at), max(newest[nil], at)
		}
	}
	return newest
}

// An end of a process explains an input's loss if it came within inHand of it, unless inputs that are newer by overtaken had come out.
const inHand, overtaken = 40 * time.Second, 3 * time.Second

// interruption returns the end of a process that had an input in hand, or nil.
func (f *finder) interruption(m *miss, newest progress) *history.Exited {
	holders := m.fetches
	if n := len(m.sends); n > 0 {
		holders = []contact{{m.sends[n-1].Client(), m.sends[n-1].At}}
	} else if m.place == nil {
		for _, client := range f.sight.Clients {
			// The command may learn of its success after the app has died.
			holders = append(holders, contact{client, m.at - time.Second/2})
		}
	}
	for _, holder := range slices.Backward(holders) {
		if exit := holder.client.ExitAfter(holder.at); exit != nil && exit.At < min(holder.at+inHand, f.last.At) && newest[exit] < m.at+overtaken {
			return exit
		}
	}
	return nil
}

func (f *finder) whyMissing(m *miss, newest progress) cause {
	var last *ledger.Send
	for _, s := range m.sends {
		if _, stored := f.storedAt(s); !stored {
			last = s
		}
	}
	exit, committed := f.interruption(m, newest), m.commit.client != nil
	latest := newest[nil]
	switch {
	case last != nil && last.Transaction == nil && last.Result.Acknowledged():
		acks, _ := f.run.Cures(cmp.Or(last.Via.Library, last.Client().Library), last.Via.Framework)
		if last.Acks == scenario.AcksAll {
			acks = ""
		}
		return cause{what: "%s written with acks=" + last.Acks.String() + ", and Kafka did not keep the output", cure: acks, at: last.At}
	case m.place != nil && !committed && (m.passed.client == nil || exit == nil && len(m.fetches) > 0 && m.sink != results && latest < m.at):
		return cause{what: pending, cure: keepAlive, at: f.last.At}
	case m.place != nil && len(m.fetches) == 0:
		return cause{what: "%s never fetched: the app went on from a later offset", cure: resumeAtStart, at: cmp.Or(m.passed.at, m.commit.at)}
	case last != nil && committed && (last.Stored != nil || last.Transaction != nil && !last.Transaction.Committed):
		return cause{"%s written in a transaction that was aborted, and committed as done all the same", commitInside,
			cmp.Or(last.Transaction, &ledger.Transaction{}).To, exit}
	case exit != nil && m.place == nil:
		return cause{"%s accepted while only in memory, and lost in " + describeExit(exit), confirmLater, exit.At, exit}
	case exit != nil && len(m.fetches) > 0 && m.fetches[len(m.fetches)-1].at > exit.At:
		return cause{"%s in hand at " + describeExit(exit) + ", fetched again after it, and then left out as if done", markLater, exit.At, exit}
	case exit != nil && (!committed || m.commit.at > exit.At):
		return cause{"%s fetched before " + describeExit(exit) + ", and not again: the app went on from a later offset", resumeAtStart, exit.At, exit}
	case exit != nil && exit.Signal == scenario.Stop:
		return cause{"%s committed before the work was done, and lost in the stop", finishFirst, exit.At, exit}
	case exit != nil:
		return cause{"%s committed before the work was done, and lost in " + describeExit(exit), commitLater, exit.At, exit}
	case last != nil:
		return cause{what: fmt.Sprintf("%%s given up on after a write ended in %s", cmp.Or(last.Result, scenario.ResultNoReply)),
			cure: KeepTrying, at: max(last.At, last.Ended)}
	}
	taken := m.at
	if n := len(m.fetches); n > 0 {
		taken = m.fetches[n-1].at
	}
	return cause{what: "%s dropped inside the app, which went on without writing the output", cure: neverSwallow, at: taken}
}

func (f *finder) whyRepeated(m *miss) cause {
	stored := slices.DeleteFunc(slices.Clone(m.sends), func(s *ledger.Send) bool {
		_, stored := f.storedAt(s)
		return !stored
	})
	// The fetches that count are the last before the first output, and the one after that.
	again := 1
	if len(stored) > 0 {
		again = max(slices.IndexFunc(m.fetches, func(c contact) bool { return c.at > stored[0].At }), 1)
	}
	if again < len(m.fetches) {
		first, second := m.fetches[again-1], m.fetches[again]
		if exit := first.client.ExitAfter(first.at); exit != nil && exit.At <= second.at {
			return redone(exit)
		}
		if first.client != second.client {
			return cause{what: "%s done by two instances, as a partition went from one to the other", cure: fenceZombies, at: second.at}
		}
		if len(stored) < 2 || second.at < stored[len(stored)-1].At {
			return cause{what: "%s fetched and done again by the same process, as after a rebalance or a failed commit", cure: WorkOnce, at: second.at}
		}
	}
	if i := slices.IndexFunc(stored, (*ledger.Send).Failed); i >= 0 {
		s := stored[i]
		if exit := s.Client().ExitAfter(s.At); exit != nil && exit.At < stored[len(stored)-1].At {
			return redone(exit)
		}
		_, resend := f.run.Cures(cmp.Or(s.Via.Library, s.Client().Library), s.Via.Framework)
		if s.Sequence != nil {
			resend = "Leave resending to the idempotent library: a write that failed may have been stored, and a new send of it is a new record."
		}
		return cause{what: "%s written again after a write that had been stored seemed to fail", cure: resend, at: s.Ended}
	}
	if len(stored) == 0 {
		return cause{what: "%s done more than once", cure: WorkOnce, at: m.at}
	}
	if exit := stored[0].Client().ExitAfter(stored[0].At); exit != nil && exit.At < stored[len(stored)-1].At {
		return redone(exit)
	}
	return cause{what: "%s done more than once", cure: WorkOnce, at: stored[len(stored)-1].At}
}

func redone(exit *history.Exited) cause {
	return cause{"%s done before " + describeExit(exit) + ", and again after it", WorkOnce, exit.At, exit}
}
