package ledger

import (
	"cmp"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// hearingLag is the longest that a healthy broker is taken to be behind the controller.
const hearingLag = time.Second

// reader builds a ledger, entry by entry.
type reader struct {
	*Ledger
	callers map[history.Caller]*Client
	links   map[int32]*Link
	// awaited has what takes the answer to each open request.
	awaited map[int32]request
	// unfinished has each session's transactions that have had no clear end, and latest each transactional id's newest.
	unfinished map[session][]*Transaction
	latest     map[string]*Transaction
}

// request is one that awaits its answer.
type request interface {
	answer(r *reader, a *history.Answered)
}

// Read returns the ledger of the entries of a valid history, and of those that the trace gives for scripted steps. Each list is in the order of time.
func Read(recorded, scripted []history.Entry, topics map[history.TopicID]string) *Ledger {
	r := reader{
		Ledger:  &Ledger{topics: topics, deleted: map[string]trace.Time{}},
		callers: map[history.Caller]*Client{}, links: map[int32]*Link{}, awaited: map[int32]request{},
		unfinished: map[session][]*Transaction{}, latest: map[string]*Transaction{},
	}
	for len(recorded)+len(scripted) > 0 {
		next := &recorded
		if len(recorded) == 0 || len(scripted) > 0 && scripted[0].When().At < recorded[0].When().At {
			next = &scripted
		}
		r.add((*next)[0])
		*next = (*next)[1:]
	}
	for _, s := range r.Sends {
		// A broker may hear of a deletion after Highwater has.
		lag := hearingLag
		if s.Client().Role == history.Script {
			lag = 0
		}
		s.Gone = r.Gone(s.Partition, max(s.At-lag, 0))
	}
	return r.Ledger
}

func (r *reader) add(entry history.Entry) {
	stamp := entry.When()
	link := r.links[stamp.Link]
	switch e := entry.(type) {
	case *Deleted:
		r.deleted[e.Topic] = e.At
	case *Grown:
		r.Grown = append(r.Grown, *e)
	case *history.Opened:
		r.open(e)
	case *history.Named:
		if e.Framework != "" {
			link.Framework = e.Framework
			break
		}
		link.Library = e.Library
		if link.Client.Library == "" || !e.Guessed {
			link.Client.Library = e.Library
		}
	case *history.Unread:
		link.Client.Unread, link.Client.Active = Note(link.Client.Unread, e.What), true
		if e.Writes {
			link.Client.Opaque++
		}
	case *history.Failed:
		link.Client.Failures, link.Client.Active = Note(link.Client.Failures, e.Why), true
	case *history.Exited:
		link.Client.Exited, link.Client.Exits = e.At, append(link.Client.Exits, e)
	case *history.Waiting:
		link.Client.Waiting[r.Partition(e.Place)] = e.Ready
	case *history.Sent:
		r.send(link, e)
	case *history.Answered:
		if open := r.awaited[e.Request]; open != nil {
			delete(r.awaited, e.Request)
			open.answer(r, e)
		}
	case *history.Undelivered:
		for _, s := range link.told {
			s.Result, s.Offset = scenario.ResultNoReply, history.NoOffset
		}
	case *history.Handled:
		link.handled = max(link.handled, e.Request)
	case *history.Ending:
		r.awaited[e.Request] = r.end(link.Client, e)
	case *history.Withdrawn:
		if end, open := r.awaited[e.Request].(*ending); open {
			delete(r.awaited, e.Request)
			end.withdraw()
		}
	case *history.Committing:
		r.commit(link, e)
	case *history.Deleting:
		d := &Deletion{Deleting: e, Partition: r.Partition(e.Place)}
		r.Deletions, r.awaited[e.Request] = append(r.Deletions, d), &d.Outcome
		r.Events = append(r.Events, Event{Entry: e, Link: link, Deletion: d})
	case *history.Positioned, *history.Fetched:
		link.Client.Active, r.Events = true, append(r.Events, Event{Entry: e, Link: link})
	default:
		r.Events = append(r.Events, Event{Entry: e, Link: link})
	}
}

func (r *reader) open(e *history.Opened) {
	client := r.callers[e.Caller]
	if client == nil {
		client = &Client{Caller: e.Caller, Interval: trace.Interval{From: e.At, To: e.At}, Waiting: map[scenario.Partition]trace.Time{}}
		r.callers[e.Caller], r.Clients = client, append(r.Clients, client)
	}
	r.links[e.Link] = &Link{Client: client, Broker: e.Broker}
}

func (r *reader) send(link *Link, e *history.Sent) {
	s := &Send{Sent: e, Number: len(r.Sends), Via: link, Partition: r.Partition(e.Place), Offset: history.NoOffset}
	if e.Transactional != "" {
		s.Transaction = r.enlist(link.Client, e.Transactional, e.Sequence.Session, e.At)
		s.Transaction.Sends = append(s.Transaction.Sends, s)
	}
	delete(link.Client.Waiting, s.Partition)
	link.Client.Active, r.Sends, r.awaited[e.Request] = true, append(r.Sends, s), s
}

func (s *Send) answer(_ *reader, a *history.Answered) {
	s.Outcome, s.Again = Outcome{a.At, a.Result}, a.Again
	switch a.Result {
	case "DUPLICATE_SEQUENCE_NUMBER":
		// A broker that remembers only the sequence number says so with this error, and every library takes it for a success.
		s.Result = scenario.ResultOK
	case scenario.ResultOK:
		s.Offset = max(a.Offset, history.NoOffset)
	default:
	}
	link := s.Via
	if len(link.told) > 0 && link.told[0].Ended != a.At {
		link.told = link.told[:0]
	}
	link.told, link.Client.To = append(link.told, s), max(link.Client.To, a.At)
}

func (o *Outcome) answer(_ *reader, a *history.Answered) { *o = Outcome{a.At, a.Result} }

func (r *reader) commit(link *Link, e *history.Committing) {
	c := &Commit{Committing: e, Client: link.Client, Partition: r.Partition(e.Place)}
	if e.Transactional != "" {
		c.Transaction = r.enlist(link.Client, e.Transactional, e.Session, e.At)
	}
	r.Commits, r.awaited[e.Request] = append(r.Commits, c), &c.Outcome
	r.Events = append(r.Events, Event{Entry: e, Link: link, Commit: c})
}

func oldest(protocol, other int) int { return min(cmp.Or(protocol, other), other) }
