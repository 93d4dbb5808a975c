package replication

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// once leaves out all but the first of the tracks that are tied together, for what their pool must take only once.
func (m *checker) once(tracks []*track) []*track {
	if len(m.tied) < 2 {
		return tracks
	}
	first := true
	return slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool {
		if t.pool != m.tied[0].pool {
			return false
		}
		repeated := !first
		first = false
		return repeated
	})
}

// tie has the pool of scripted producers and consumers follow some more partitions, and returns the track of the first.
// It returns nothing if one of them does not exist, which ends all judging.
func (m *checker) tie(at trace.Time, ids ...scenario.Partition) []*track {
	for _, id := range ids {
		tracks := m.only(id)
		if tracks == nil {
			m.stop("a scripted producer or consumer uses " + id.String() + ", which the model does not follow")
			return nil
		}
		if t := tracks[0]; !slices.Contains(m.tied, t) {
			m.tied = append(m.tied, t)
			m.each([]*track{m.tied[0], t}, at, func(*track) *mismatch { return nil })
			m.merge(m.tied[0], t)
		}
	}
	return m.only(ids[0])
}

func (m *checker) merge(joint, t *track) {
	if joint == t {
		return
	}
	var merged []candidate
	reason := cmp.Or(joint.suspended, t.suspended)
	if len(joint.candidates)*len(t.candidates) > maxCandidates {
		reason = "the partitions of a transaction or a group allow too many states to follow"
	}
	for _, a := range joint.candidates {
		for _, b := range t.candidates {
			if a.ahead != b.ahead {
				reason = "a scripted producer or consumer that turns to a partition in the midst of a broker's fencing is not modelled"
			} else if reason == "" {
				merged = append(merged, candidate{a.Join(b.State), a.focus, a.ahead})
			}
		}
	}
	joint.candidates, joint.unjudged, t.pool = merged, cmp.Or(joint.unjudged, t.unjudged), joint.pool
	if reason != "" {
		m.suspend(joint, reason)
	}
}

// untie lets go of a topic that has been deleted.
func (m *checker) untie(topic string) {
	if i := slices.IndexFunc(m.tied, func(t *track) bool { return t.id.Topic == topic }); i >= 0 {
		m.suspend(m.tied[i], "the deletion of a topic that scripted producers or consumers use is not modelled")
		m.untied = append(m.untied, idsOf(m.tied, topic)...)
		m.tied = slices.DeleteFunc(m.tied, func(t *track) bool { return t.id.Topic == topic })
	}
}

func idsOf(tracks []*track, topic string) (ids []scenario.Partition) {
	for _, t := range tracks {
		if t.id.Topic == topic {
			ids = append(ids, t.id)
		}
	}
	return ids
}

// retie ties a new partition that has the name of one which was tied. A transaction knows its partitions by name alone,
// so its markers go to the new one.
func (m *checker) retie(at trace.Time, id scenario.Partition) {
	if slices.Contains(m.untied, id) {
		m.tie(at, id)
	}
}
