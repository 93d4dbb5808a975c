package workload

import (
	"maps"
	"math"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Caller is an app, the tapped clients of a load, or all the outside clients that have one client id.
type Caller struct {
	Name string
	App  bool
	Load bool
}

// Place is a partition as a request names it: by its topic's name, or by its id.
type Place struct {
	Topic   string
	TopicID [16]byte
	Index   int32
}

// Clients is the history of what apps and outside clients asked and were told. It is for one goroutine.
type Clients struct {
	began   time.Time
	clients []client
	callers map[Caller]int32
	places  []Place
	placed  map[Place]int32
	links   []link
	// sends are in the order of their arrival, and their records are numbered in that order. Contents and stamps hold their fingerprints.
	sends    []send
	contents []uint64
	stamps   []uint32
	reads    []read

	transactions []transaction
	commits      []commit
	faults       []fault
	// rebalances counts each group's, and forgotten has when it or its offsets were last deleted.
	rebalances map[string]int64
	forgotten  map[string]trace.Time

	// The rest is no part of a Snapshot. Unfinished has each session's transactions that have had no clear end.
	unfinished                    map[Session][]int32
	groups                        map[string]*members
	transactionalIDs, committedTo map[string]bool
}

// client is what is known of a caller, its records aside.
type client struct {
	Caller
	trace.Interval
	library string
	// opaque counts the writes that could not be decoded.
	opaque            int64
	unjudged, remarks []string
	activity          Activity
	// protocol is the oldest of its EndTxn requests, and ended when its process last ended.
	protocol int
	ended    trace.Time
}

// Activity is a rough count of what a caller has done so far. It needs no log.
type Activity struct {
	// Requests counts all its frames, Writes its batches, and Fetches its Fetch requests.
	Requests, Writes, Fetches int64
	// Acknowledged and Fetched count records, each time that they pass.
	Acknowledged, Fetched int64
	Commits               int64
	// Wrote and Read are the partitions that it last wrote to and asked for.
	Wrote, Read Place
	// Group and TransactionalID are the latest that it has used. InTransactions is set if it commits offsets in those.
	Group, TransactionalID string
	InTransactions         bool
	// Ended counts its EndTxn requests that had a clear answer.
	Ended int64
	// Complaint is the latest thing that was wrong with its connections.
	Complaint string
}

// link is one connection.
type link struct {
	client int32
	broker scenario.NodeID
	// handled is the first send that the broker is not known to have read.
	handled int
}

// send is one attempt to write one batch.
type send struct {
	// first is the number of its first record.
	first       int64
	count       int32
	place, link int32
	transaction int32
	acks        scenario.Acks
	sequence    sequence
	// due is when its first record was made, as far as its timestamp can be believed.
	due, began, ended trace.Time
	// result is empty until the attempt has ended.
	result scenario.Result
	offset int64
}

// NewClients returns an empty history, whose clock counts from began.
func NewClients(began time.Time) *Clients {
	return &Clients{
		began: began, callers: map[Caller]int32{}, placed: map[Place]int32{}, rebalances: map[string]int64{}, forgotten: map[string]trace.Time{},
		unfinished: map[Session][]int32{}, groups: map[string]*members{}, transactionalIDs: map[string]bool{}, committedTo: map[string]bool{},
	}
}

// Introduce makes a caller known, so that it has figures even if it never connects.
func (c *Clients) Introduce(caller Caller, at trace.Time) {
	if _, known := c.callers[caller]; !known {
		c.callers[caller] = int32(len(c.clients))
		c.clients = append(c.clients, client{Caller: caller, Interval: trace.Interval{From: at, To: at}})
	}
}

// Exited notes that an app's process has ended, so that it will never end the transactions that it has open.
func (c *Clients) Exited(caller Caller, at trace.Time) {
	if i, known := c.callers[caller]; known {
		c.clients[i].ended = at
	}
}

// Activity returns what a caller has done so far.
func (c *Clients) Activity(caller Caller) Activity {
	if i, known := c.callers[caller]; known {
		return c.clients[i].activity
	}
	return Activity{}
}

// Empty reports whether there is no client to give figures for.
func (c *Clients) Empty() bool { return !slices.ContainsFunc(c.clients, client.matters) }

// matters is false for an outside client that has only administered the cluster.
func (c client) matters() bool {
	return c.App || c.activity.Writes+c.activity.Fetches > 0 || c.activity.TransactionalID != "" || c.activity.Complaint != "" || c.unjudged != nil
}

// Snapshot returns the history as it is now, for an audit on another goroutine. What is only ever appended to is shared.
func (c *Clients) Snapshot() *Clients {
	frozen := *c
	frozen.clients, frozen.links, frozen.sends = slices.Clone(c.clients), slices.Clone(c.links), slices.Clone(c.sends)
	frozen.transactions, frozen.commits = slices.Clone(c.transactions), slices.Clone(c.commits)
	frozen.callers, frozen.rebalances, frozen.forgotten = maps.Clone(c.callers), maps.Clone(c.rebalances), maps.Clone(c.forgotten)
	frozen.placed, frozen.unfinished, frozen.groups, frozen.transactionalIDs, frozen.committedTo = nil, nil, nil, nil, nil
	return &frozen
}

func (c *Clients) place(p Place) int32 {
	i, known := c.placed[p]
	if !known {
		i = int32(len(c.places))
		c.placed[p], c.places = i, append(c.places, p)
	}
	return i
}

// Link adds to the history what passes on one connection.
type Link struct {
	history *Clients
	number  int32
}

// Connect begins a connection.
func (c *Clients) Connect(caller Caller, broker scenario.NodeID, at trace.Time) Link {
	c.Introduce(caller, at)
	c.links = append(c.links, link{client: c.callers[caller], broker: broker})
	return Link{c, int32(len(c.links) - 1)}
}

func (l Link) client() *client { return &l.history.clients[l.history.links[l.number].client] }

// Mark stands for the place of a request among a connection's writes.
type Mark int

// Request notes any frame from the client. Give its mark to Handled once it is answered.
func (l Link) Request(at trace.Time) Mark {
	client := l.client()
	client.activity.Requests++
	client.To = max(client.To, at)
	return Mark(len(l.history.sends))
}

// Handled notes that the broker has read all that came before a request, since it takes them in turn.
func (l Link) Handled(before Mark) {
	link := &l.history.links[l.number]
	link.handled = max(link.handled, int(before))
}

// Close notes that the broker will read nothing more.
func (l Link) Close() { l.Handled(math.MaxInt) }

// Library names the client's library. A guess does not replace a name.
func (l Link) Library(name string, guessed bool) {
	if client := l.client(); client.library == "" || !guessed {
		client.library = name
	}
}

// maxNotes is how many different things are kept in each list about a client.
const maxNotes = 10

func addNote(notes []string, note string) []string {
	if len(notes) == maxNotes || slices.Contains(notes, note) {
		return notes
	}
	return append(notes, note)
}

// Unjudged notes something that the audit cannot vouch for. It goes on from the client's name.
func (l Link) Unjudged(what string) { l.client().unjudged = addNote(l.client().unjudged, what) }

// Undecoded is Unjudged for a frame that could not be read. Writes is set if it may have stored records.
func (l Link) Undecoded(what string, writes bool) {
	client := l.client()
	if client.activity.Complaint = "it " + what; writes {
		client.opaque++
		client.activity.Writes++
	}
	l.Unjudged(what)
}

// Remark notes why a connection never reached a broker.
func (l Link) Remark(why string) {
	client := l.client()
	client.remarks, client.activity.Complaint = addNote(client.remarks, "A connection failed: "+why+"."), why
}

// Attempt is a batch that awaits its outcome.
type Attempt int

// Send notes one partition's records in a Produce request. With acks=0 the attempt has ended already.
func (l Link) Send(place Place, acks scenario.Acks, records []byte, at trace.Time) (Attempt, error) {
	c, client := l.history, l.client()
	s := send{first: int64(len(c.contents)), link: l.number, transaction: noTransaction, acks: acks, sequence: noSequence, due: at, began: at, offset: noOffset}
	rest, err := eachEntry(records, func(entry []byte) error {
		if b := asBatch(entry); b != nil && b.sequence().producerID >= 0 {
			s.sequence = b.sequence()
		}
		return recordsOf(entry, func(r record) {
			// A record may carry any time, such as that of an old event. Only one from the client's own lifetime says how long it has waited.
			if made := time.Duration(r.timestamp-c.began.UnixMilli()) * time.Millisecond; s.count == 0 && made >= client.From {
				s.due = min(made, at)
			}
			f := r.fingerprint()
			s.count, c.contents, c.stamps = s.count+1, append(c.contents, f.content), append(c.stamps, f.stamp)
		})
	})
	if err == nil && (len(rest) > 0 || s.count == 0) {
		err = errMalformed
	}
	if err != nil {
		c.contents, c.stamps = c.contents[:s.first], c.stamps[:s.first]
		return 0, err
	}
	s.place = c.place(place)
	attempt := Attempt(len(c.sends))
	c.sends = append(c.sends, s)
	client.activity.Writes++
	if client.activity.Wrote = place; acks == scenario.AcksNone {
		l.Conclude(attempt, scenario.ResultSent, noOffset, at)
	}
	return attempt, nil
}

// Conclude gives an attempt the outcome that the client got. The offset counts only if that is ok.
func (l Link) Conclude(attempt Attempt, result scenario.Result, offset int64, at trace.Time) {
	s, client := &l.history.sends[attempt], l.client()
	// A broker that remembers only the sequence number says so with this error, and every library takes it for a success.
	if result == "DUPLICATE_SEQUENCE_NUMBER" {
		result, offset = scenario.ResultOK, noOffset
	}
	if s.result, s.ended = result, at; result == scenario.ResultOK {
		s.offset = max(offset, noOffset)
	}
	if client.To = max(client.To, at); result.Acknowledged() {
		client.activity.Acknowledged += int64(s.count)
	}
}
