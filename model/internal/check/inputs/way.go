package inputs

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// miss is an input that gave too few outputs in a sink, or too many, with all that happened to it.
type miss struct {
	kind   verdict.AnomalyKind
	number int64
	input
	sink        sink
	got, wanted int32

	fetches []contact
	// commit is the first that passed it, and passed the first fetch of a later record. Each is zero if there was none.
	commit, passed contact
	// sends are the attempts to write its output, and elsewhere a topic that the calm start did not use and that has its id.
	sends     []*ledger.Send
	elsewhere string
}

// contact is a moment at which a client did something.
type contact struct {
	client *ledger.Client
	at     trace.Time
}

// trace gives each miss its fetches, its commit and its writes, in one pass over the history.
func (f *finder) trace(misses []*miss) {
	byNumber, byPlace := map[int64][]*miss{}, map[scenario.Partition][]*miss{}
	for _, m := range misses {
		if byNumber[m.number] = append(byNumber[m.number], m); m.place != nil {
			byPlace[m.place.Partition] = append(byPlace[m.place.Partition], m)
		}
	}
	for _, in := range byPlace {
		slices.SortStableFunc(in, func(a, b *miss) int { return cmp.Compare(a.offset, b.offset) })
	}
	// These count the misses of each partition that have their commit, and their later fetch.
	committed, passed := map[scenario.Partition]int{}, map[scenario.Partition]int{}
	commit := func(c *ledger.Commit) {
		for in := byPlace[c.Partition]; committed[c.Partition] < below(in, c.Offset); committed[c.Partition]++ {
			in[committed[c.Partition]].commit = contact{c.Client, c.At}
		}
	}
	// A commit whose app died before the answer has taken effect if the next process goes on from there.
	unanswered := map[scenario.Partition]*ledger.Commit{}
	for _, event := range f.sight.Events {
		switch c := event.Commit; {
		case c == nil || c.Client.Role != f.workers:
		case took(c):
			commit(c)
		case c.Transaction == nil && c.Result == "":
			unanswered[c.Partition] = c
		}
		fetched, is := event.Entry.(*history.Fetched)
		if !is || event.Link.Client.Role != f.workers {
			continue
		}
		p, by := f.sight.Partition(fetched.Place), contact{event.Link.Client, fetched.At}
		if c := unanswered[p]; c != nil && len(fetched.Pieces) > 0 {
			if exit := c.Client.ExitAfter(c.At); exit != nil && exit.At < fetched.At {
				delete(unanswered, p)
				if fetched.Pieces[0].From >= c.Offset {
					commit(c)
				}
			}
		}
		in := byPlace[p]
		for _, piece := range fetched.Pieces {
			first := below(in, piece.From)
			for _, m := range in[first:max(below(in, piece.To), first)] {
				m.fetches = append(m.fetches, by)
			}
			for ; passed[p] < first; passed[p]++ {
				in[passed[p]].passed = by
			}
		}
	}
	for _, s := range f.sight.Sends {
		if !f.outputs(s) {
			continue
		}
		for _, carried := range s.Inputs {
			for number := carried.From; number < carried.To; number++ {
				f.note(s, byNumber[number])
			}
		}
	}
}

// took reports whether a commit is known to have taken effect.
func took(c *ledger.Commit) bool {
	if t := c.Transaction; t != nil {
		return t.Committed || t.CommitAsked > 0 && !t.Finished
	}
	return c.Result == scenario.ResultOK
}

// below counts the misses before an offset.
func below(sorted []*miss, offset int64) int {
	count, _ := slices.BinarySearchFunc(sorted, offset, func(m *miss, offset int64) int { return cmp.Compare(m.offset, offset) })
	return count
}

func (f *finder) note(s *ledger.Send, misses []*miss) {
	for _, m := range misses {
		feed, _ := f.locate(m.number)
		if to := sink(s.Partition.Topic); to == m.sink {
			m.sends = append(m.sends, s)
		} else if feed.calm[to] == nil {
			m.elsewhere = s.Partition.Topic
		}
	}
}

// maxWay is how many of an input's fetches, and of its writes, are told.
const maxWay = 4

// way tells what happened to an input, in order. Exit is the end of a process that bears on it, or nil.
func (f *finder) way(m *miss, exit *history.Exited) (way []verdict.Waypoint) {
	type moment struct {
		at   trace.Time
		what string
	}
	moments := []moment{{m.at, "accepted"}}
	if m.place != nil {
		moments[0].what = fmt.Sprintf("fed to %s at offset %d", m.place.Partition, m.offset)
	}
	for _, fetch := range m.fetches[:min(len(m.fetches), maxWay)] {
		moments = append(moments, moment{fetch.at, "fetched by " + title(fetch.client)})
	}
	if m.commit.client != nil {
		moments = append(moments, moment{m.commit.at, "committed"})
	}
	if exit != nil {
		moments = append(moments, moment{exit.At, describeExit(exit)})
	}
	for i, s := range m.sends {
		if _, stored := f.storedAt(s); i < maxWay || stored && len(moments) < 4*maxWay {
			moments = append(moments, moment{s.At, f.describeSend(s)})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	end := fmt.Sprintf("%s in %s, where the calm start gave %d", text.Count(m.got, "output"), m.sink, m.wanted)
	if m.got == 0 {
		end = "never in " + m.sink.String()
	}
	if m.elsewhere != "" {
		end += ", but its id went to " + m.elsewhere
	}
	for _, moment := range append(moments, moment{max(f.last.At, moments[len(moments)-1].at), end}) {
		way = append(way, verdict.Waypoint{Step: f.run.StepAt(moment.at), What: moment.what})
	}
	return way
}

func title(c *ledger.Client) string {
	return trace.Client{Load: trace.Load{Name: c.Name}, App: c.Role == history.App}.Title()
}

func describeExit(exit *history.Exited) string {
	return cmp.Or(map[scenario.Signal]string{scenario.Kill: "the crash", scenario.Stop: "the stop"}[exit.Signal], "the app's exit")
}

func (f *finder) describeSend(s *ledger.Send) string {
	_, stored := f.storedAt(s)
	switch {
	case stored && s.Failed():
		return fmt.Sprintf("stored, but the app was told %s", s.Result)
	case stored:
		return "written"
	case s.Stored != nil:
		return "written in a transaction that was not committed"
	case s.Result.Acknowledged():
		return fmt.Sprintf("written with acks=%s, and not kept", s.Acks)
	}
	return fmt.Sprintf("sent, with the outcome %s", cmp.Or(s.Result, scenario.ResultNoReply))
}
