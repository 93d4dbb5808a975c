package groups

import (
	"cmp"
	"slices"
	"sort"

	"highwater/model/trace/history"
)

// offsetSet is sorted, with gaps between its members, once it has been merged.
type offsetSet []history.Range

// with returns the set with more offsets. It needs merging afterwards.
func (s offsetSet) with(r history.Range) offsetSet {
	if n := len(s); n > 0 && s[n-1].To == r.From {
		s[n-1].To = r.To
		return s
	}
	return append(s, r)
}

func (s offsetSet) merged() (merged offsetSet) {
	slices.SortFunc(s, func(a, b history.Range) int { return cmp.Compare(a.From, b.From) })
	for _, r := range s {
		if n := len(merged); n > 0 && r.From <= merged[n-1].To {
			merged[n-1].To = max(merged[n-1].To, r.To)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// within returns the members that lie in some ranges.
func (s offsetSet) within(ranges ...history.Range) (inside []history.Range) {
	for _, r := range ranges {
		for _, member := range s.from(r.From) {
			if member.From >= r.To {
				break
			}
			if shared := member.Within(r); shared.Len() > 0 {
				inside = append(inside, shared)
			}
		}
	}
	return inside
}

// takeFrom returns what is left of some ranges without the members.
func (s offsetSet) takeFrom(ranges []history.Range) (rest []history.Range) {
	for _, r := range ranges {
		for _, member := range s.from(r.From) {
			if member.From >= r.To {
				break
			}
			if member.From > r.From {
				rest = append(rest, history.Range{From: r.From, To: member.From})
			}
			r.From = member.To
		}
		if r.Len() > 0 {
			rest = append(rest, r)
		}
	}
	return rest
}

// from returns the members that end after an offset.
func (s offsetSet) from(offset int64) offsetSet {
	return s[sort.Search(len(s), func(i int) bool { return s[i].To > offset }):]
}

func size(ranges []history.Range) (count int64) {
	for _, r := range ranges {
		count += r.Len()
	}
	return count
}

// byEpoch is offsets by the leader epoch of their records. The two together name a record in every log.
type byEpoch map[int32]offsetSet

func (e byEpoch) add(piece history.Piece) { e[piece.Epoch] = e[piece.Epoch].with(piece.Range) }

func (e byEpoch) merge() {
	for epoch, set := range e {
		e[epoch] = set.merged()
	}
}

func (e byEpoch) size() (count int64) {
	for _, set := range e {
		count += size(set)
	}
	return count
}

// takeFrom returns those of some offsets of an epoch that it lacks.
func (e byEpoch) takeFrom(ranges []history.Range, epoch int32) []history.Range {
	return e[history.AnyEpoch].takeFrom(e[epoch].takeFrom(ranges))
}
