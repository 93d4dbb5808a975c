package replication

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// frame suspends what a frame between nodes bears on, unless the model knows that losing it changes nothing.
func (m *checker) frame(f trace.Frame) {
	if drop, drops := m.run.Scenario.Step(f.Step).Action.(scenario.Drop); drops && kafka.SentAgainAtOnce(drop) {
		return
	}
	for _, t := range m.all() {
		if t.suspended == "" && m.bears(f, t) {
			m.suspend(t, kafka.FrameGap(f.API))
		}
	}
}

func (m *checker) bears(f trace.Frame, t *track) bool {
	return kafka.FrameBears(f, m.run.Facts.Partitions[t.id].Replicas)
}

// stalls reports whether the relay still keeps a frame that bears on a track.
func (m *checker) stalls(t *track) bool {
	return slices.ContainsFunc(m.run.Facts.Held, func(f trace.Frame) bool { return m.bears(f, t) })
}
