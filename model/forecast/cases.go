package forecast

import "slices"

// A caseCounter puts each partition through every case. A case matters to a partition only by which of
// its few brokers are lost, so the controller is asked once for each such subset, and a case
// that touches none of them costs nothing.
type caseCounter struct {
	query *query
	// losing has, for each broker, the indexes of the cases that lose it.
	losing map[NodeID][]int32
	// base counts the partitions with no case applied, and extra what each case changes in that.
	base  Case
	extra []Case
	// noQuorum is set if the faults of all cases take the quorum. Otherwise, takingQuorum has the cases that do, which bear on every partition.
	noQuorum     bool
	takingQuorum []int32

	// The rest is scratch space for one partition. lost has a bit for each of its brokers, by case.
	brokers []NodeID
	lost    []uint64
	touched []int32
	known   []subset
}

type subset struct {
	lost      uint64
	noQuorum  bool
	condition condition
}

func newCaseCounter(s *query) *caseCounter {
	t := &caseCounter{query: s, losing: map[NodeID][]int32{}, extra: slices.Clone(s.cases), lost: make([]uint64, len(s.cases))}
	t.noQuorum = s.losesQuorum(nil)
	for i, c := range s.cases {
		if c.QuorumLost && !t.noQuorum {
			t.takingQuorum = append(t.takingQuorum, int32(i))
		}

		for _, id := range c.Lost {
			t.losing[id] = append(t.losing[id], int32(i))
		}
	}
	return t
}

func (t *caseCounter) run(rules topicRules, p Partition, target []NodeID) outcome {
	t.brokers, t.touched, t.known = append(t.brokers[:0], p.Replicas...), t.touched[:0], t.known[:0]
	for _, id := range target {
		if !slices.Contains(p.Replicas, id) {
			t.brokers = append(t.brokers, id)
		}
	}
	for bit, id := range t.brokers {
		for _, c := range t.losing[id] {
			if t.lost[c] == 0 {
				t.touched = append(t.touched, c)
			}
			t.lost[c] |= 1 << bit
		}
	}
	for _, c := range t.takingQuorum {
		if t.lost[c] == 0 {
			t.touched = append(t.touched, c)
		}
	}
	// With a plan, a case's count of stuck moves is of the plan's.
	counted := ^condition(0)
	if len(t.query.targets) > 0 && target == nil {
		counted &^= stuck
	}
	base := t.conditionOf(rules, p, target, 0, t.noQuorum)
	t.base.add(base&counted, 1)
	result, worst := outcome{worst: -1}, base
	if len(t.touched) < len(t.lost) || len(t.lost) == 0 {
		result.anyCase = base
	}
	for _, c := range t.touched {
		got := t.conditionOf(rules, p, target, t.lost[c], t.extra[c].QuorumLost)
		t.lost[c] = 0
		result.anyCase |= got
		if got > worst {
			worst, result.worst = got, c
		}
		if (got^base)&^(underReplicated|notPreferred) != 0 {
			t.extra[c].add(base&counted, -1)
			t.extra[c].add(got&counted, 1)
		}
	}
	return result
}

func (t *caseCounter) conditionOf(rules topicRules, p Partition, target []NodeID, lost uint64, noQuorum bool) condition {
	for _, known := range slices.Backward(t.known) {
		if known.lost == lost && known.noQuorum == noQuorum {
			return known.condition
		}
	}
	got := rules.stateOf(p, func(id NodeID) bool {
		bit := slices.Index(t.brokers, id)
		return bit >= 0 && lost>>bit&1 != 0 || t.query.isDown(id)
	}, target, noQuorum).condition()
	t.known = append(t.known, subset{lost, noQuorum, got})
	return got
}

func (c *Case) add(got condition, n int) {
	times := func(bit condition) int { return n * int(got&bit/bit) }
	c.Offline += times(offline)
	c.Unclean += times(unclean)
	c.Unwritable += times(unwritable)
	c.Stuck += times(stuck)
	c.AtMinISR += times(atMinISR)
}

func (t *caseCounter) totals() []Case {
	for i := range t.extra {
		c := &t.extra[i]
		c.Offline += t.base.Offline
		c.Unclean += t.base.Unclean
		c.Unwritable += t.base.Unwritable
		c.Stuck += t.base.Stuck
		c.AtMinISR += t.base.AtMinISR
	}
	return t.extra
}
