package workload

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// offsets is those from one up to, and not including, another.
type offsets struct{ from, to int64 }

// offsetSet is sorted, with gaps between its members, once it has been merged.
type offsetSet []offsets

func (s offsetSet) merged() (merged offsetSet) {
	slices.SortFunc(s, func(a, b offsets) int { return cmp.Compare(a.from, b.from) })
	for _, o := range s {
		if n := len(merged); n > 0 && o.from <= merged[n-1].to {
			merged[n-1].to = max(merged[n-1].to, o.to)
		} else {
			merged = append(merged, o)
		}
	}
	return merged
}

func (s offsetSet) has(offset int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].to > offset })
	return i < len(s) && s[i].from <= offset
}

// within counts the members in a range, and returns the first.
func (s offsetSet) within(r offsets) (count, first int64) {
	for _, o := range s {
		if from, to := max(o.from, r.from), min(o.to, r.to); from < to {
			if count == 0 {
				first = from
			}
			count += to - from
		}
	}
	return count, first
}

var allOffsets = offsets{0, math.MaxInt64}

// consumption is what clients have fetched from one partition, and what their groups have committed.
// Its methods take nil for a partition that nobody has read.
type consumption struct {
	partition scenario.Partition
	readers   map[int32]*reader
	// groups are in the order of their first fetch or commit.
	groups []*groupProgress
	// epochs has, in order, the offsets that each leader epoch has in the log.
	epochs []epochOffsets
	// undecided holds what to count for each producer's open transaction, once it is known whether that commits.
	undecided map[int64][]func(commits bool)
	// entangled are the groups whose figures cannot be told apart.
	entangled []string
}

type epochOffsets struct {
	epoch int32
	offsets
}

// reader is one client's fetches from a partition.
type reader struct {
	// got holds the records that it got, by their leader epoch, and during when. Fetched counts them with their repeats.
	got     map[int32]offsetSet
	during  map[int32]trace.Interval
	fetched int64
	// position is where it would go on, or noOffset if something other than itself is to choose that. AskedAt is the index of its latest request.
	position int64
	askedAt  int
	// seeks holds what it has jumped over by choice, and sought counts the records in there that it never got.
	seeks  offsetSet
	sought int64
	// trusted holds the records of transactions that it took for committed, and dirty those that were not.
	trusted map[int32]offsetSet
	dirty   trace.Run
}

func (r *reader) dirtied(offset, records int64) {
	if r.dirty.Records == 0 {
		r.dirty.Offset = offset
	}
	r.dirty.Records += records
}

func (r *reader) has(offset int64, epoch int32) bool {
	return r.got[epoch].has(offset) || r.got[anyEpoch].has(offset)
}

// groupProgress is one group's progress in a partition.
type groupProgress struct {
	name    string
	members []*reader
	// From is the first offset that it fetched, or a later one that a tool has set. To is the highest that it has committed.
	offsets
	// committer is the client that made that commit, at a time. Commits counts those of each client.
	committer int32
	at        trace.Time
	commits   map[int32]int64
	// skipped are the records that it has passed, and firstSkipped the offset of the first.
	skipped, firstSkipped int64
}

// involvement is the indexes of the first and the last thing that a client did in a group.
type involvement struct{ first, last int }

// consumptions replays what consumers did, partition by partition.
func (a *clientAudit) consumptions() map[scenario.Partition]*consumption {
	all, involvements, joinedAt := map[scenario.Partition]*consumption{}, make([]map[string]involvement, len(a.clients)), map[int32]int{}
	for i, e := range a.reads {
		if e.kind == joined || e.kind == committed {
			if involvements[e.client] == nil {
				involvements[e.client] = map[string]involvement{}
			}
			involvements[e.client][e.group] = involvement{cmp.Or(involvements[e.client][e.group].first, i+1), i + 1}
		}
		if e.kind == joined {
			joinedAt[e.client] = i
			continue
		}
		p := a.partitions[e.place]
		if a.deleted(p, e.at) {
			continue
		}
		if all[p] == nil {
			all[p] = &consumption{partition: p, readers: map[int32]*reader{}, undecided: map[int64][]func(bool){}}
		}
		all[p].add(i, e, joinedAt[e.client], involvements[e.client])
	}
	for _, r := range all {
		for _, reader := range r.readers {
			for epoch, got := range reader.got {
				reader.got[epoch] = got.merged()
			}
			for epoch, got := range reader.trusted {
				reader.trusted[epoch] = got.merged()
			}
			reader.seeks = reader.seeks.merged()
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(all), trace.ComparePartitions) {
		all[p].dropEntangled(a, involvements)
	}
	return all
}

func (r *consumption) group(name string) *groupProgress {
	i := slices.IndexFunc(r.groups, func(g *groupProgress) bool { return g.name == name })
	if i < 0 {
		i, r.groups = len(r.groups), append(r.groups, &groupProgress{name: name, commits: map[int32]int64{}})
	}
	return r.groups[i]
}

// add takes the i-th read. JoinedAt is the index of its client's latest contact with a group, of which it has been in some.
func (r *consumption) add(i int, e read, joinedAt int, groups map[string]involvement) {
	self := r.readers[e.client]
	if self == nil && e.kind != committed {
		self = &reader{got: map[int32]offsetSet{}, trusted: map[int32]offsetSet{}, during: map[int32]trace.Interval{}, position: noOffset}
		r.readers[e.client] = self
	}
	switch e.kind {
	case asked:
		if self.position != noOffset && e.from > self.position && joinedAt <= self.askedAt {
			self.seeks = append(self.seeks, offsets{self.position, e.from})
		}
		// Only a contact with a group can have added one.
		if self.position == noOffset || joinedAt > self.askedAt {
			for _, name := range slices.Sorted(maps.Keys(groups)) {
				r.group(name).enrol(self, e.from)
			}
		}
		self.position, self.askedAt = e.from, i
	case got:
		self.got[e.epoch], self.position, self.fetched = append(self.got[e.epoch], e.offsets), e.to, self.fetched+e.to-e.from
		self.during[e.epoch] = trace.Interval{From: cmp.Or(self.during[e.epoch].From, e.at), To: e.at}
	case trusted, unstable:
		self.dirty.Interval = trace.Interval{From: cmp.Or(self.dirty.From, e.at), To: e.at}
		if e.kind == unstable {
			self.dirtied(e.from, e.to-e.from)
		} else {
			self.trusted[e.epoch] = append(self.trusted[e.epoch], e.offsets)
		}
	case outOfRange:
		self.position = noOffset
	case committed:
		r.group(e.group).commit(self, e)
	case joined:
	}
}

func (g *groupProgress) enrol(member *reader, offset int64) {
	if g.members == nil {
		g.from = offset
	}
	if !slices.Contains(g.members, member) {
		g.members = append(g.members, member)
	}
}

// commit takes a commit by a reader, or with nil by a client that never fetched the partition, such as a tool that resets offsets.
func (g *groupProgress) commit(self *reader, e read) {
	if self == nil {
		g.from = max(g.from, e.from)
		return
	}
	// A client that assigns itself partitions may first show its group by a commit.
	if !slices.Contains(g.members, self) {
		first := e.from
		for _, got := range self.got {
			first = min(first, got[0].from)
		}
		g.enrol(self, first)
	}
	if g.commits[e.client]++; e.from > g.to {
		g.to, g.committer, g.at = e.from, e.client, e.at
	}
}

// dropEntangled leaves out the groups that one client was in at the same time, since a Fetch does not name its group.
func (r *consumption) dropEntangled(a *clientAudit, involvements []map[string]involvement) {
	all := slices.Clone(r.groups)
	r.groups = slices.DeleteFunc(r.groups, func(g *groupProgress) bool {
		own := involvements[g.committer][g.name]
		entangled := len(g.commits) > 0 && slices.ContainsFunc(all, func(other *groupProgress) bool {
			theirs := involvements[g.committer][other.name]
			return other != g && other.commits[g.committer] > 0 && theirs.first < own.last && own.first < theirs.last
		})
		if report := a.reports[g.committer]; entangled {
			r.entangled = append(r.entangled, g.name)
			report.Remarks = addNote(slices.Clip(report.Remarks), "It reads a partition in several groups at once. A Fetch does not name its group, so their skips are not counted.")
		}
		return entangled
	})
}

// batch takes each batch of the log, before its records.
func (r *consumption) batch(b batch) {
	if r == nil {
		return
	}
	if n := len(r.epochs); n == 0 || r.epochs[n-1].epoch != b.epoch() {
		r.epochs = append(r.epochs, epochOffsets{b.epoch(), offsets{from: b.offset()}})
	}
	r.epochs[len(r.epochs)-1].to = b.end()
	if producer := b.sequence().producerID; b.has(controlBit) {
		for _, count := range r.undecided[producer] {
			count(b.commits())
		}
		delete(r.undecided, producer)
	}
}

// commits reports whether a control batch is a commit marker: its one record's key is a version and the type 1.
func (b batch) commits() bool {
	marker, err := decodeRecord(&kbin.Reader{Src: b[recordsAt:]}, 0, 0)
	return err == nil && len(marker.key) >= 4 && binary.BigEndian.Uint16(marker.key[2:]) == 1
}

// record takes each record of the log, and counts it where it was passed over.
func (r *consumption) record(offset int64, b batch) {
	if r == nil {
		return
	}
	epoch := b.epoch()
	count := func(add func()) {
		if producer := b.sequence().producerID; b.has(transactionalBit) {
			r.undecided[producer] = append(r.undecided[producer], func(commits bool) {
				if commits {
					add()
				}
			})
		} else {
			add()
		}
	}
	for _, reader := range r.readers {
		if producer := b.sequence().producerID; b.has(transactionalBit) && reader.trusted[epoch].has(offset) {
			r.undecided[producer] = append(r.undecided[producer], func(commits bool) {
				if !commits {
					reader.dirtied(offset, 1)
				}
			})
		}
		if reader.seeks.has(offset) && !reader.has(offset, epoch) {
			count(func() { reader.sought++ })
		}
	}
	for _, g := range r.groups {
		if g.from <= offset && offset < g.to && !slices.ContainsFunc(g.members, func(m *reader) bool { return m.has(offset, epoch) || m.seeks.has(offset) }) {
			count(func() {
				if g.skipped++; g.skipped == 1 {
					g.firstSkipped = offset
				}
			})
		}
	}
}

// finish adds the figures to the clients' reports. Scan is nil if the partition has no leader.
func (r *consumption) finish(a *clientAudit, scan *clientScan) {
	if r == nil {
		return
	}
	for client, reader := range r.readers {
		report, distinct := a.reports[client], int64(0)
		for _, epoch := range slices.Sorted(maps.Keys(reader.got)) {
			count, _ := reader.got[epoch].within(allOffsets)
			if distinct += count; scan == nil {
				report.Unjudged = addNote(report.Unjudged, "fetched from a partition that has no leader that answers, or is one of Kafka's own")
				continue
			}
			for _, gone := range r.outside(epoch, scan) {
				if count, first := reader.got[epoch].within(gone); count > 0 {
					report.Vanished += count
					report.Runs = append(report.Runs, trace.Run{Kind: trace.VanishedRun, Partition: r.partition, Records: count, Offset: first, Interval: reader.during[epoch]})
				}
			}
		}
		report.Consumed, report.Redelivered, report.Sought = report.Consumed+distinct, report.Redelivered+reader.fetched-distinct, report.Sought+reader.sought
		if dirty := reader.dirty; dirty.Records > 0 {
			dirty.Kind, dirty.Partition = trace.DirtyRun, r.partition
			report.addFlaw(dirty)
		}
	}
	for _, name := range r.entangled {
		figures := a.groups[name]
		figures.Unsure = "a member of group " + name + " reads a partition in several groups at once"
		a.groups[name] = figures
	}
	for _, g := range r.groups {
		if g.members != nil {
			a.groups[g.name] = g.addTo(a.groups[g.name], scan != nil)
		}
		for client, commits := range g.commits {
			if scan != nil {
				a.reports[client].Commits += commits
			}
		}
		if report := a.reports[g.committer]; g.skipped > 0 {
			report.Skipped += g.skipped
			report.Runs = append(report.Runs, trace.Run{
				Kind: trace.SkippedRun, Partition: r.partition, Records: g.skipped, Offset: g.firstSkipped, Interval: trace.Interval{From: g.at, To: g.at},
			})
		}
	}
}

// addTo adds one partition to a group's figures.
func (g *groupProgress) addTo(figures trace.GroupFigures, scanned bool) trace.GroupFigures {
	all := map[int32]offsetSet{}
	for _, member := range g.members {
		figures.Redelivered += member.fetched
		for epoch, got := range member.got {
			all[epoch] = append(all[epoch], got...)
		}
	}
	for _, got := range all {
		distinct, _ := got.merged().within(allOffsets)
		figures.Redelivered -= distinct
	}
	if figures.Skipped += g.skipped; !scanned {
		figures.Unsure = "group " + g.name + " reads a partition with no leader that answers"
	}
	return figures
}

// outside returns the offsets at which the log cannot have a record of a leader epoch: those of its earlier epochs, and all from its later ones on.
func (r *consumption) outside(epoch int32, scan *clientScan) [2]offsets {
	before, after := offsets{scan.deleted, scan.deleted}, offsets{scan.end, math.MaxInt64}
	for _, e := range r.epochs {
		if epoch != anyEpoch && e.epoch < epoch {
			before.to = e.to
		} else if epoch != anyEpoch && e.epoch > epoch {
			after.from = min(after.from, e.from)
		}
	}
	return [2]offsets{before, after}
}
