package replication

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// forwardingTime is how long an admin request that got no answer may still take effect. A broker keeps trying to
// forward it for a minute (ForwardingManager), and its last try may wait for another half.
const forwardingTime = 90 * time.Second

// suspend stops judging a partition, or with the nodes' track the whole cluster, because the model has no word on it.
func (m *checker) suspend(t *track, reason string) {
	if t != &m.nodes {
		t.suspended, t.unjudged, t.candidates = reason, reason, nil
		return
	}
	t.suspended, t.unjudged = reason, reason
	for _, partition := range m.all()[1:] {
		m.suspend(partition, cmp.Or(partition.suspended, reason))
	}
}

// resume takes suspended tracks up again from what was observed, where the cause is gone and the cluster has settled.
func (m *checker) resume(at trace.Time, probe *trace.Probe, probes map[scenario.Partition]trace.PartitionProbe) {
	if m.nodes.suspended != "" && !m.resumeNodes(at) {
		return
	}
	for _, t := range m.once(m.all()[1:]) {
		if t.suspended != "" && slices.Contains(m.tied, t) {
			m.adopt(at, m.tied, probe, probes)
		} else if t.suspended != "" {
			m.adopt(at, []*track{t}, probe, probes)
		}
	}
}

// adopt takes up all the tracks of a pool, or none.
func (m *checker) adopt(at trace.Time, tracks []*track, probe *trace.Probe, probes map[scenario.Partition]trace.PartitionProbe) {
	c := m.cluster().clone()
	c.Notes = nil
	fresh, adopted := poolOf(c), make([]track, len(tracks))
	for i, t := range tracks {
		if at < t.pendingUntil || m.stalls(t) || !c.Adopt(m.run.Facts.Partitions[t.id], probes[t.id], probe, m.writesIn(t.id)) {
			return
		}
		adopted[i], fresh.unjudged = track{id: t.id, pool: fresh, lastGap: t.lastGap}, t.unjudged
	}
	for i := range adopted {
		t := &adopted[i]
		if t.aim(); t.rest(kafka.Timed) != nil || t.probe(m.run, probes[t.id], true) != nil || m.probeCoordinator(t, probe) != nil || c.Unmodelled != "" {
			return
		}
	}
	for i, t := range tracks {
		*t = adopted[i]
	}
}

func (m *checker) resumeNodes(at trace.Time) bool {
	for _, unsure := range m.unsure {
		if unsure {
			return false
		}
	}
	c := m.cluster().clone()
	if c.Now = kafka.At(at); at < m.nodes.pendingUntil || m.stalls(&m.nodes) || !c.Resume() {
		return false
	}
	resumed := track{pool: &pool{candidates: []candidate{c}, unjudged: m.nodes.unjudged}, lastGap: m.nodes.lastGap}
	if resumed.rest(kafka.Timed) != nil {
		return false
	}
	m.nodes = resumed
	return true
}

// writesIn returns what gives the scripted writes in a span of a partition's log.
func (m *checker) writesIn(id scenario.Partition) func(trace.Span) []kafka.Write {
	return func(span trace.Span) (writes []kafka.Write) {
		for _, step := range m.run.StepsIn(id, span) {
			writes = append(writes, kafka.Write{Step: step, Produce: m.run.Scenario.Write(step), Sequence: m.sequences[write{step, id}]})
		}
		return writes
	}
}

// count adds the step to the coverage. It counts as judged only if all of it was.
func (m *checker) count() {
	switch {
	case m.findings.Divergence != nil:
	case m.stopped != "":
		m.addGap(&m.nodes, m.stopped)
	case m.nodes.unjudged != "":
		m.addGap(&m.nodes, m.nodes.unjudged)
	default:
		for _, t := range m.all() {
			if t.unjudged != "" {
				m.addGap(t, t.unjudged)
			}
		}
	}
	if m.findings.Gap == "" || m.findings.Divergence != nil {
		m.coverage.Judged++
	}
}

// addGap lengthens a track's gap by this step, or begins one.
func (m *checker) addGap(t *track, reason string) {
	if t.id.Topic == "" {
		m.findings.Gap = reason
	} else {
		// The step's reason names one of its own partitions, if any has a gap.
		own := func(p scenario.Partition) bool { return m.step.Selection().Covers(p) }
		if m.findings.Gap == "" || own(t.id) && !slices.ContainsFunc(m.findings.GapIn, own) {
			m.findings.Gap = t.id.String() + ": " + reason
		}
		m.findings.GapIn = append(m.findings.GapIn, t.id)
	}
	gaps := m.coverage.Gaps
	if i := t.lastGap - 1; i >= 0 && gaps[i].Through == m.number-1 && gaps[i].Reason == reason {
		gaps[i].Through = m.number
		return
	}
	m.coverage.Gaps = append(m.coverage.Gaps, verdict.Gap{Step: m.number, Through: m.number, Partition: t.id, Reason: reason})
	t.lastGap = len(m.coverage.Gaps)
}

// judged returns the tracks that have been judged throughout this step.
func (m *checker) judged() []*track {
	if m.nodes.unjudged != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.all()), func(t *track) bool { return t.unjudged != "" })
}
