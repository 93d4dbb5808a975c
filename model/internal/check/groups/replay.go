package groups

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// consumption is what clients have fetched from one partition, and what their groups have committed.
type consumption struct {
	partition scenario.Partition
	readers   map[*ledger.Client]*reader
	// order has the readers, and groups the groups, by their first request.
	order  []*reader
	groups []*progress
}

// reader is one client's fetches from a partition.
type reader struct {
	client *ledger.Client
	// got holds the records that it got, and during says when. Fetched counts them with their repeats.
	got     byEpoch
	during  map[int32]trace.Interval
	fetched int64
	// position is where it would go on, or history.NoOffset if something other than itself is to choose that.
	// AskedAt is the index of its latest request.
	position int64
	askedAt  int
	// outOfRange is set once it has been told to find another offset.
	outOfRange bool
	// seeks holds what it has jumped over by choice.
	seeks offsetSet
	// trusted holds the records of transactions that it took for committed. Unstable are those of them that lay at or
	// above the last stable offset, and unfiltered the aborted ones that its library does not drop.
	trusted, unfiltered byEpoch
	unstable            []timedPiece
}

type timedPiece struct {
	history.Piece
	at trace.Time
}

// progress is one group's progress in a partition.
type progress struct {
	name    string
	members []*reader
	// from is the first offset that it is owed, since the time began.
	from  int64
	began trace.Time
	// commits are those of its members that may have taken effect.
	commits     []*ledger.Commit
	resetLatest bool
	// entangled is set if its figures cannot be told from another group's.
	entangled bool
}

// involvement is the indexes of the first and the last thing that a client did in a group.
type involvement struct{ first, last int }

// replay follows the consumers through a ledger's events.
type replay struct {
	*ledger.Sight
	partitions map[scenario.Partition]*consumption
	// involved has the groups of each client, and contacted the index of its latest contact with one.
	involved  map[*ledger.Client]map[string]involvement
	contacted map[*ledger.Client]int
	// readSince has when each group first read each topic.
	readSince map[[2]string]trace.Time
}

func replayReads(sight *ledger.Sight) map[scenario.Partition]*consumption {
	r := replay{
		Sight: sight, partitions: map[scenario.Partition]*consumption{},
		involved: map[*ledger.Client]map[string]involvement{}, contacted: map[*ledger.Client]int{}, readSince: map[[2]string]trace.Time{},
	}
	for i, event := range sight.Events {
		r.add(i+1, event)
	}
	for _, c := range r.partitions {
		for _, reader := range c.order {
			reader.got.merge()
			reader.trusted.merge()
			reader.unfiltered.merge()
			reader.seeks = reader.seeks.merged()
		}
		r.markEntangled(c)
	}
	return r.partitions
}

func (r *replay) add(index int, event ledger.Event) {
	client := event.Link.Client
	switch e := event.Entry.(type) {
	case *history.LookedUp:
		r.contacted[client] = r.involve(client, e.Group, index)
	case *history.Joining:
		r.contacted[client] = r.involve(client, e.Group, index)
	case *history.Positioned:
		if c := r.consumption(e.Place, e.At); c != nil {
			r.position(c, c.reader(client), e, index)
		}
	case *history.OutOfRange:
		if c := r.consumption(e.Place, e.At); c != nil {
			c.reader(client).position, c.reader(client).outOfRange = history.NoOffset, true
		}
	case *history.Fetched:
		if c := r.consumption(e.Place, e.At); c != nil {
			c.reader(client).fetch(e, dropsAborted(cmp.Or(event.Link.Library, client.Library)))
		}
	case *history.Committing:
		if c := r.consumption(e.Place, e.At); c != nil && !refused(event.Commit.Outcome) {
			r.involve(client, e.Group, index)
			r.commit(c, event.Commit)
		}
	}
}

// refused reports whether a request to a coordinator is known to have had no effect.
func refused(o ledger.Outcome) bool {
	return o.Result != "" && o.Result != scenario.ResultOK && !o.Result.Doubtful()
}

func (r *replay) involve(client *ledger.Client, group string, index int) int {
	if r.involved[client] == nil {
		r.involved[client] = map[string]involvement{}
	}
	r.involved[client][group] = involvement{cmp.Or(r.involved[client][group].first, index), index}
	return index
}

// consumption returns nil for a topic that has been deleted since.
func (r *replay) consumption(place history.Place, at trace.Time) *consumption {
	p := r.Partition(place)
	if r.Gone(p, at) {
		return nil
	}
	if r.partitions[p] == nil {
		r.partitions[p] = &consumption{partition: p, readers: map[*ledger.Client]*reader{}}
	}
	return r.partitions[p]
}

func (c *consumption) reader(client *ledger.Client) *reader {
	if c.readers[client] == nil {
		c.readers[client] = &reader{
			client: client, got: byEpoch{}, trusted: byEpoch{}, unfiltered: byEpoch{}, during: map[int32]trace.Interval{}, position: history.NoOffset,
		}
		c.order = append(c.order, c.readers[client])
	}
	return c.readers[client]
}

func (c *consumption) group(name string) *progress {
	i := slices.IndexFunc(c.groups, func(g *progress) bool { return g.name == name })
	if i < 0 {
		i, c.groups = len(c.groups), append(c.groups, &progress{name: name})
	}
	return c.groups[i]
}

func (r *replay) position(c *consumption, self *reader, e *history.Positioned, index int) {
	contacted := r.contacted[self.client] > self.askedAt
	// Highwater's own consumers never seek.
	if self.position != history.NoOffset && e.Offset > self.position && !contacted && !self.client.Own() {
		self.seeks = append(self.seeks, history.Range{From: self.position, To: e.Offset})
	}
	// Only a contact with a group can have added one.
	if self.position == history.NoOffset || contacted {
		for _, name := range slices.Sorted(maps.Keys(r.involved[self.client])) {
			g := c.group(name)
			known := g.members != nil
			r.enrol(c, g, self, e.Offset, e.At)
			g.resetLatest = g.resetLatest || e.ResetLatest && (known || g.from < e.Offset)
		}
	}
	self.position, self.askedAt = e.Offset, index
}

// enrol makes a reader a member. A group is owed a partition from where it began, or all of one that was added while it read the topic.
func (r *replay) enrol(c *consumption, g *progress, member *reader, offset int64, at trace.Time) {
	if g.members == nil {
		topic := [2]string{g.name, c.partition.Topic}
		since := cmp.Or(r.readSince[topic], at)
		added := slices.ContainsFunc(r.Grown, func(grown ledger.Grown) bool {
			return grown.At > since && grown.First.Topic == c.partition.Topic && grown.First.Index <= c.partition.Index
		})
		r.readSince[topic], g.began = since, at
		if !added {
			g.from = offset
		}
	}
	if !slices.Contains(g.members, member) {
		g.members = append(g.members, member)
	}
}

// commit takes a commit by a reader, or by a client that never fetched the partition, such as a tool that resets offsets.
func (r *replay) commit(c *consumption, commit *ledger.Commit) {
	g, self := c.group(commit.Group), c.readers[commit.Client]
	if self == nil {
		g.from = max(g.from, commit.Offset)
		return
	}
	// A client that assigns itself partitions may first show its group by a commit.
	if !slices.Contains(g.members, self) {
		first := commit.Offset
		for _, got := range self.got {
			first = min(first, got[0].From)
		}
		r.enrol(c, g, self, first, commit.At)
	}
	g.commits = append(g.commits, commit)
}

// dropsAborted is false for kafka-go, whose Reader parses the list of aborted transactions and never uses it (read.go).
func dropsAborted(library string) bool { return !strings.Contains(library, "kafka-go") }

// fetch takes an answer. A read_committed consumer drops a producer's records from each offset that the broker names up to its marker.
func (r *reader) fetch(e *history.Fetched, filters bool) {
	var ahead []history.Aborted
	if e.Isolation != nil {
		ahead = slices.SortedFunc(slices.Values(e.Isolation.Aborted), func(a, b history.Aborted) int { return cmp.Compare(a.First, b.First) })
	}
	dropping := map[int64]bool{}
	for _, piece := range e.Pieces {
		for ; len(ahead) > 0 && ahead[0].First < piece.To; ahead = ahead[1:] {
			dropping[ahead[0].Producer] = true
		}
		if piece.Kind.Marker() {
			delete(dropping, piece.Producer)
			continue
		}
		r.got.add(piece)
		r.position, r.fetched = piece.To, r.fetched+piece.Len()
		r.during[piece.Epoch] = trace.Interval{From: cmp.Or(r.during[piece.Epoch].From, e.At), To: e.At}
		switch {
		case e.Isolation == nil || piece.Kind != history.Transactional:
		case dropping[piece.Producer] && !filters:
			r.unfiltered.add(piece)
		case dropping[piece.Producer]:
		case piece.To > e.Isolation.LSO:
			piece.From = max(piece.From, e.Isolation.LSO)
			r.unstable = append(r.unstable, timedPiece{piece, e.At})
			fallthrough
		default:
			r.trusted.add(piece)
		}
	}
}

// markEntangled marks the groups to which one client committed at the same time, since a Fetch does not name its group.
func (r *replay) markEntangled(c *consumption) {
	for _, g := range c.groups {
		if len(g.commits) == 0 {
			continue
		}
		committer := g.commits[len(g.commits)-1].Client
		own := r.involved[committer][g.name]
		g.entangled = slices.ContainsFunc(c.groups, func(other *progress) bool {
			theirs := r.involved[committer][other.name]
			overlaps := other != g && theirs.first < own.last && own.first < theirs.last
			return overlaps && slices.ContainsFunc(other.commits, func(c *ledger.Commit) bool { return c.Client == committer })
		})
	}
}
