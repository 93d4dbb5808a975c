package replication

import (
	"fmt"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// exited takes the end of a stop. The controller fences a broker before it lets it go, but that record may be read later.
func (m *checker) exited(at trace.Time, id trace.NodeID) {
	m.unsure[id] = m.nodes.suspended != ""
	status := m.cluster().Node(id).Status
	m.dismissed[id] = !m.unsure[id] && (status == trace.ShuttingDown || status == trace.Unfenced) &&
		!slices.ContainsFunc(m.cluster().Moves(), func(move kafka.Move) bool { return move.Kind == kafka.Exit && move.Node == id })
	m.do(m.all(), at, func(c candidate) { c.Exit(id) })
}

// noteOwnShutdown begins a gap if a broker that nothing has touched leaves the cluster and then ends by itself.
// After a fatal error Kafka goes through some of a controlled shutdown, and may or may not leave its mark of a clean one.
func (m *checker) noteOwnShutdown(change *trace.BrokerChange, events []trace.Event) {
	if change == nil || change.Status != trace.ShuttingDown && change.Status != trace.Fenced || !m.run.Facts.Nodes[change.Node].Serving() {
		return
	}
	if slices.ContainsFunc(events, func(e trace.Event) bool { return e.Crashed != nil && e.Crashed.Node == change.Node }) {
		m.unsure[change.Node] = true
		m.suspend(&m.nodes, "a broker that shuts itself down is not modelled")
	}
}

func (m *checker) broker(at trace.Time, change *trace.BrokerChange) {
	if change.Status == trace.Unfenced {
		delete(m.unsure, change.Node)
	}
	owed := m.dismissed[change.Node]
	delete(m.dismissed, change.Node)
	m.cluster().Now = kafka.At(at)
	if m.nodes.suspended != "" {
		m.cluster().Apply(kafka.Move{Kind: kafka.SetStatus, Partition: -1, Node: change.Node, Status: change.Status})
		return
	}
	if owed && change.Status != trace.Fenced {
		m.diverge(at, scenario.Partition{}, &mismatch{
			fmt.Sprintf("broker %d is fenced as its controlled shutdown ends", change.Node), "no such change", kafka.ControlledShutdown.String(),
		})
	}
	if move, ok := m.cluster().brokerMove(*change); ok && m.beatsTimers && move.Pace == kafka.Timed {
		m.overtaken(at, fmt.Sprintf("the fencing of broker %d", change.Node))
	}
	silence := m.untouchedFence(change)
	m.each(m.once(m.all()), at, func(t *track) *mismatch {
		miss := t.broker(change)
		for i := range t.candidates {
			t.candidates[i].ahead = nil
		}
		return miss
	})
	m.blameSilence(silence)
}

func (m *checker) overtaken(at trace.Time, by string) {
	detail := fmt.Sprintf("the step has `settle: false`, but %s overtook it at %s", by, check.Clock(at))
	m.findings.Delay, m.beatsTimers = &trace.Trouble{Kind: trace.Stalled, Interval: trace.Interval{From: at, To: at}, Detail: detail}, false
}

// untouchedFence describes a fence that no fault explains, or is empty.
func (m *checker) untouchedFence(change *trace.BrokerChange) string {
	if change == nil || change.Status != trace.Fenced || !m.cluster().Node(change.Node).Healthy() {
		return ""
	}
	if _, allowed := m.cluster().brokerMove(*change); allowed {
		return ""
	}
	return fmt.Sprintf("broker %d was fenced although no step had touched it", change.Node)
}

// blameSilence rewords a divergence that has just been found, if it is that a broker fell silent.
func (m *checker) blameSilence(silence string) {
	if d := m.findings.Divergence; d != nil && silence != "" {
		d.Observed, d.Silence = silence, true
	}
}
