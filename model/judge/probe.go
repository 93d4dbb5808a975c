package judge

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// probe compares what the replicas said and held with the model. An answer picks a high watermark from the allowed range.
func (t *track) probe(s *scenario.Scenario, probe trace.PartitionProbe, settled bool) *mismatch {
	miss := t.require(func(c candidate) *mismatch {
		p := c.partition()
		for _, seen := range probe.Replicas {
			r := p.Replica(seen.Node)
			if r == nil {
				continue
			}
			miss := c.compareView(r, seen)
			if miss == nil && p.Inexact {
				miss = c.compareUnderLoad(r, seen, probe, settled)
			} else if miss == nil {
				miss = c.compareExactly(r, seen)
			}
			if miss != nil {
				return miss
			}
		}
		return c.compareRead(s, probe)
	})
	if miss != nil {
		return miss
	}
	for _, c := range t.candidates {
		p := c.partition()
		for _, seen := range probe.Replicas {
			if r := p.Replica(seen.Node); r != nil && seen.Answer != nil && !p.Inexact && !c.Trails(p, r) {
				r.HW = *scenario.Exactly(seen.Answer.HW)
			}
		}
	}
	return compareEpochs(probe)
}

func differs(node trace.NodeID, what string, predicted, observed any, rule string) *mismatch {
	return &mismatch{fmt.Sprintf("broker %d has %s %v", node, what, predicted), fmt.Sprintf("broker %d has %s %v", node, what, observed), rule}
}

func (c candidate) compareView(r *kafka.Replica, seen trace.ReplicaProbe) *mismatch {
	leader, ok := r.Believes()
	if !ok || seen.Answer == nil || seen.Answer.Leader == leader {
		return nil
	}
	// A broker's Metadata names no leader that it knows to be fenced.
	if seen.Answer.Leader == scenario.NoLeader && c.Node(leader).Fenced() {
		return nil
	}
	return differs(r.Node, "in its own view leader", scenario.NodeName(leader), scenario.NodeName(seen.Answer.Leader), kafka.StaleView.String())
}

func (c candidate) compareExactly(r *kafka.Replica, seen trace.ReplicaProbe) *mismatch {
	if !slices.Equal(r.Spans(), seen.Log) {
		return differs(r.Node, "the log", logText(r.Spans()), logText(seen.Log), c.lastRule())
	}
	// A slow follower may have fetched between its answer and the reading of its disk.
	if seen.Answer == nil || c.Trails(c.partition(), r) {
		return nil
	}
	if seen.Answer.LEO != r.LEO() {
		return differs(r.Node, "log end", r.LEO(), seen.Answer.LEO, c.lastRule())
	}
	if !r.HW.Contains(seen.Answer.HW) {
		return differs(r.Node, "high watermark", r.HW, seen.Answer.HW, c.hwRule())
	}
	return nil
}

// hwRule returns the last rule that bore on the high watermark.
func (c candidate) hwRule() string {
	for _, note := range slices.Backward(c.Notes) {
		if strings.Contains(note.Rule, kafka.ShortestLogHW.String()) {
			return note.Rule
		}
	}
	return kafka.ShortestLogHW.String()
}

// compareUnderLoad holds offsets to invariants. The leader's high watermark was read before any log end.
func (c candidate) compareUnderLoad(r *kafka.Replica, seen trace.ReplicaProbe, probe trace.PartitionProbe, settled bool) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if leader == nil || answer == nil || seen.Answer == nil {
		return nil
	}
	hwRule := kafka.ShortestLogHW.String()
	if slices.Contains(p.Placement.ISR, r.Node) && seen.Answer.LEO < answer.HW {
		return differs(r.Node, "log end", fmt.Sprintf("at least %d, the high watermark", answer.HW), seen.Answer.LEO, hwRule)
	}
	if r != leader && !c.KeepsUp(p, r) {
		return nil
	}
	predicted, observed := scriptedSteps(r.Spans()), scriptedSteps(seen.Log)
	// An outsider's DeleteRecords leaves no mark in the metadata log.
	if c.Open && trimmed(seen) {
		predicted = predicted[max(len(predicted)-len(observed), 0):]
	}
	if !slices.Equal(predicted, observed) {
		return differs(r.Node, "the writes of steps", predicted, observed, c.lastRule())
	}
	if !settled || !c.Quiet(p) {
		return nil
	}
	if seen.Answer.LEO != answer.LEO {
		return differs(r.Node, "log end", answer.LEO, seen.Answer.LEO, kafka.FollowersFetch.String())
	}
	if r == leader && r.HW.Min == r.LEO() && answer.HW != answer.LEO && !slices.ContainsFunc(p.Placement.Replicas, func(id trace.NodeID) bool {
		return !slices.Contains(p.Placement.ISR, id) || id != r.Node && !c.KeepsUp(p, p.Replica(id))
	}) {
		return differs(r.Node, "high watermark", answer.LEO, answer.HW, hwRule)
	}
	return nil
}

// compareRead checks that a consumer got the scripted values below the high watermark.
func (c candidate) compareRead(s *scenario.Scenario, probe trace.PartitionProbe) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if probe.Read == nil || leader == nil || answer == nil || p.Inexact ||
		slices.ContainsFunc(p.Placement.ISR, func(id trace.NodeID) bool { return c.Trails(p, p.Replica(id)) }) {
		return nil
	}
	committed := slices.DeleteFunc(leader.Spans(), func(span trace.Span) bool { return span.End() > answer.HW })
	predicted, read := expect.Values(s, scriptedSteps(committed)), *probe.Read
	listed := min(len(predicted.Values), len(read.Values))
	total := func(r trace.Read) int64 { return int64(len(r.Values)) + r.More }
	if total(predicted) == total(read) && slices.Equal(predicted.Values[:listed], read.Values[:listed]) {
		return nil
	}
	return &mismatch{
		fmt.Sprintf("a consumer reads the %d values below the high watermark", total(predicted)),
		fmt.Sprintf("a consumer reads %d values, or other ones", total(read)), kafka.ShortestLogHW.String(),
	}
}

// compareEpochs is log matching: an epoch starts at the same offset in every log that has it.
func compareEpochs(probe trace.PartitionProbe) *mismatch {
	starts := map[int32]int64{}
	for _, replica := range probe.Replicas {
		for i, span := range replica.Log {
			if i == 0 && span.Offset > 0 || i > 0 && replica.Log[i-1].Epoch == span.Epoch {
				continue
			}
			if start, known := starts[span.Epoch]; known && start != span.Offset {
				return differs(replica.Node, fmt.Sprintf("epoch %d from offset", span.Epoch), start, span.Offset, kafka.Truncation.String())
			}
			starts[span.Epoch] = span.Offset
		}
	}
	return nil
}

func scriptedSteps(log []trace.Span) []int {
	var steps []int
	for _, span := range log {
		if span.Step != 0 {
			steps = append(steps, span.Step)
		}
	}
	return steps
}

// logText shows the end of a log.
func logText(log []trace.Span) string {
	const shown = 4
	var parts []string
	if len(log) > shown {
		parts, log = []string{"…"}, log[len(log)-shown:]
	}
	for _, span := range log {
		writer := fmt.Sprintf("step %d", span.Step)
		if span.Step == 0 {
			writer = "another writer"
		}
		parts = append(parts, fmt.Sprintf("%s up to %d in epoch %d", writer, span.End(), span.Epoch))
	}
	return "[" + strings.Join(parts, "; ") + "]"
}
