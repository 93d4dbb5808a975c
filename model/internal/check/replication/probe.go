package replication

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// probe compares what the replicas said and held with the model. An answer picks a high watermark from the allowed range.
func (t *track) probe(run *check.Run, probe trace.PartitionProbe, settled bool) *mismatch {
	if len(t.candidates) > 0 {
		defer t.noteElection(t.candidates[0])()
	}
	miss := t.require(func(c candidate) *mismatch {
		p := c.partition()
		for _, seen := range probe.Replicas {
			r := p.Replica(seen.Node)
			if r == nil {
				continue
			}
			miss := c.compareView(r, seen)
			if miss == nil && p.Inexact {
				miss = t.compareUnderLoad(c, run, r, seen, probe, settled)
			} else if miss == nil {
				miss = c.compareExactly(r, seen)
			}
			if miss != nil {
				return miss
			}
		}
		return cmp.Or(t.compareProgress(c, probe, settled), c.compareRead(run, probe), c.compareLatest(run, probe), c.compareStable(run, probe))
	})
	if miss != nil {
		return miss
	}
	for _, c := range t.candidates {
		p := c.partition()
		for _, seen := range probe.Replicas {
			if r := p.Replica(seen.Node); r != nil && seen.Answer != nil && !p.Inexact && !c.Trails(p, r) {
				if r.HW, r.Start.Min = *scenario.Exactly(seen.Answer.HW), seen.Answer.Start; !p.Expires {
					r.Start.Max = seen.Answer.Start
				}
			}
		}
	}
	placement := t.candidates[0].partition().Placement
	if answer := probe.LeaderAnswer(placement.Leader); answer != nil {
		t.led, t.ledEpoch = *answer, placement.Epoch
	}
	if t.candidates[0].partition().Compacted {
		return t.compareOffsets(probe)
	}
	return cmp.Or(compareEpochs(probe), t.compareOffsets(probe))
}

// noteElection keeps electedLate up to date for a probe, and returns what to call after it. A follower learns the high watermark one fetch late.
// If it is elected under load and below min ISR, it keeps that one until the ISR has grown (Partition.maybeIncrementLeaderHW).
func (t *track) noteElection(c candidate) (probed func()) {
	p := c.partition()
	loaded := !c.Quiet(p)
	t.electedLate = t.electedLate || p.Placement.Epoch != t.ledEpoch && (loaded || t.loaded)
	return func() {
		leader := c.Leader(p)
		t.electedLate, t.loaded = t.electedLate && (leader == nil || c.Frozen(leader)), loaded
	}
}

// compareOffsets checks that each write is stored where its acknowledgement said.
func (t *track) compareOffsets(probe trace.PartitionProbe) *mismatch {
	acknowledged := t.acknowledged
	t.acknowledged = nil
	for _, replica := range probe.Replicas {
		for _, span := range replica.Log {
			i, found := slices.BinarySearchFunc(acknowledged, span.Step, func(write trace.Span, step int) int { return write.Step - step })
			if found && acknowledged[i].Offset != span.Offset {
				return differs(replica.Node, fmt.Sprintf("the write of step %d at offset", span.Step), acknowledged[i].Offset, span.Offset, "")
			}
		}
	}
	return nil
}

// compareProgress holds a leader under load to what it had at the last probe. Within an epoch neither of its offsets
// falls, and once the followers have caught up, all that it had then, or as the epoch began, is committed.
func (t *track) compareProgress(c candidate, probe trace.PartitionProbe, settled bool) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if !p.Inexact || leader == nil || answer == nil {
		return nil
	}
	var before trace.ReplicaAnswer
	if t.ledEpoch == p.Placement.Epoch {
		before = t.led
	}
	least := before.HW
	if settled && t.commitsAll(c, leader) {
		least = max(least, before.LEO)
		for _, span := range probe.Replica(leader.Node).Log {
			if span.Epoch < p.Placement.Epoch || span.Step != 0 {
				least = max(least, span.End())
			}
		}
	}
	switch {
	case answer.LEO < before.LEO:
		return differs(leader.Node, "log end", fmt.Sprint("at least ", before.LEO), answer.LEO, "")
	case scenario.Internal(p.ID.Topic) && answer.LEO < leader.LEO():
		// Each of the model's records in a coordinator's log stands for one or more.
		return differs(leader.Node, "log end", fmt.Sprint("at least ", leader.LEO()), answer.LEO, "")
	case answer.HW < least:
		return differs(leader.Node, "high watermark", fmt.Sprint("at least ", least), answer.HW, kafka.ShortestLogHW.String())
	}
	return nil
}

// commitsAll reports whether nothing holds the high watermark back: every replica is in sync and keeps up, or is fenced and out of the ISR.
func (t *track) commitsAll(c candidate, leader *kafka.Replica) bool {
	p := c.partition()
	stuck := c.Frozen(leader) && (c.Unforeseen(p.ID) || t.electedLate)
	return leader.HW.Min == leader.LEO() && !stuck && !slices.ContainsFunc(p.Placement.Replicas, func(id trace.NodeID) bool {
		if !slices.Contains(p.Placement.ISR, id) {
			return !c.Node(id).Fenced()
		}
		return id != leader.Node && !c.KeepsUp(p, p.Replica(id))
	})
}

func differs(node trace.NodeID, what string, predicted, observed any, rule string) *mismatch {
	return &mismatch{fmt.Sprintf("broker %d has %s %v", node, what, predicted), fmt.Sprintf("broker %d has %s %v", node, what, observed), rule}
}

func (c candidate) compareView(r *kafka.Replica, seen trace.ReplicaProbe) *mismatch {
	leader, ok := r.Believes()
	if ok && seen.Answer == nil && c.Node(r.Node).Healthy() {
		return &mismatch{predicted: fmt.Sprintf("broker %d answers for its replica", r.Node), observed: "no answer"}
	}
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
	if miss := c.compareLog(r, seen); miss != nil {
		return miss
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

// compareUnderLoad holds offsets to invariants. Every high watermark was read before any log end.
func (t *track) compareUnderLoad(c candidate, run *check.Run, r *kafka.Replica, seen trace.ReplicaProbe, probe trace.PartitionProbe, settled bool) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if leader == nil || answer == nil || seen.Answer == nil {
		return nil
	}
	hwRule := kafka.ShortestLogHW.String()
	if slices.Contains(p.Placement.ISR, r.Node) && seen.Answer.LEO < answer.HW {
		return differs(r.Node, "log end", fmt.Sprintf("at least %d, the high watermark", answer.HW), seen.Answer.LEO, hwRule)
	}
	if slices.Contains(p.Placement.ISR, r.Node) && seen.Answer.HW > answer.LEO {
		return differs(leader.Node, "log end", fmt.Sprintf("at least %d, broker %d's high watermark", seen.Answer.HW, r.Node), answer.LEO, hwRule)
	}
	if r != leader && !c.KeepsUp(p, r) {
		return nil
	}
	predicted, observed := run.StepsIn(p.ID, r.Spans()...), run.StepsIn(p.ID, seen.Log...)
	// An outsider's DeleteRecords leaves no mark in the metadata log.
	if lostStart := (c.Open || p.Expires || p.Trimmed) && run.LogStart(seen) > 0; lostStart || p.Compacted {
		if miss := c.compareCleanedSteps(r, predicted, observed, lostStart); miss != nil {
			return miss
		}
		// No later record can have replaced a log's last one.
		onDisk := trace.ReplicaProbe{Base: seen.Base, Log: seen.Log}
		if !lostStart && !p.TombstonesExpire && onDisk.LEO() < seen.Answer.LEO {
			return differs(r.Node, "on its disk a log that ends at", seen.Answer.LEO, onDisk.LEO(), kafka.Compaction.String())
		}
	} else if miss := compareDisk(seen); miss != nil {
		return miss
	} else if !slices.Equal(predicted, observed) {
		return differs(r.Node, "the writes of steps", predicted, observed, c.lastRule())
	}
	if !settled || !c.Quiet(p) {
		return nil
	}
	if seen.Answer.LEO != answer.LEO {
		return differs(r.Node, "log end", answer.LEO, seen.Answer.LEO, kafka.FollowersFetch.String())
	}
	if r == leader && t.commitsAll(c, leader) && answer.HW != answer.LEO {
		return differs(r.Node, "high watermark", answer.LEO, answer.HW, hwRule)
	}
	return nil
}

// compareDisk checks that a log holds every offset up to the end that its broker had named just before.
func compareDisk(seen trace.ReplicaProbe) *mismatch {
	var end int64
	for _, span := range seen.Log {
		if span.Offset == end {
			end = span.End()
		}
	}
	if end < seen.Answer.LEO {
		return differs(seen.Node, "on its disk every offset up to", seen.Answer.LEO, end, "")
	}
	return nil
}

// compareRead checks that a consumer got the scripted values below the high watermark.
func (c candidate) compareRead(run *check.Run, probe trace.PartitionProbe) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if probe.Read == nil || leader == nil || answer == nil || p.Inexact ||
		slices.ContainsFunc(p.Placement.ISR, func(id trace.NodeID) bool { return c.Trails(p, p.Replica(id)) }) {
		return nil
	}
	got, _ := c.Read(leader, answer.Start, answer.HW, math.MaxInt64, false)
	return c.compareConsumed(expect.Excerpts(run.Scenario, got), *probe.Read, "below the high watermark", kafka.ShortestLogHW)
}

// compareStable checks the last stable offset, and what a read_committed consumer got below it.
func (c candidate) compareStable(run *check.Run, probe trace.PartitionProbe) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	if run.Setup.Revision < 2 || leader == nil || answer == nil {
		return nil
	}
	lso := scenario.Range{Max: answer.HW}
	if !p.Inexact {
		lso = c.LSO(p, leader, *scenario.Exactly(answer.HW))
	}
	if !lso.Contains(answer.LSO) {
		return differs(leader.Node, "last stable offset", lso, answer.LSO, kafka.LastStableOffset.String())
	}
	if probe.Committed == nil || p.Inexact || slices.ContainsFunc(p.Placement.ISR, func(id trace.NodeID) bool { return c.Trails(p, p.Replica(id)) }) {
		return nil
	}
	got, _ := c.Read(leader, answer.Start, answer.LSO, math.MaxInt64, true)
	return c.compareConsumed(expect.Excerpts(run.Scenario, got), *probe.Committed, "that are committed", kafka.AbortedRecordsHidden)
}

// compareConsumed lets a consumer have read fewer where retention or compaction may have acted meanwhile.
func (c candidate) compareConsumed(predicted, read trace.Read, which string, rule kafka.Rule) *mismatch {
	if p := c.partition(); (p.Expires || p.Thinned()) && (predicted.More > 0 || subsequence(read.Values, predicted.Values)) {
		return nil
	}
	return compareValues(predicted, read, which, rule)
}

func compareValues(predicted, read trace.Read, which string, rule kafka.Rule) *mismatch {
	listed := min(len(predicted.Values), len(read.Values))
	total := func(r trace.Read) int64 { return int64(len(r.Values)) + r.More }
	if total(predicted) == total(read) && slices.Equal(predicted.Values[:listed], read.Values[:listed]) {
		return nil
	}
	return &mismatch{
		fmt.Sprintf("a consumer reads the %d values %s", total(predicted), which),
		fmt.Sprintf("a consumer reads %d values, or other ones", total(read)), rule.String(),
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

// logText shows the end of a log.
func logText(log []trace.Span) string {
	const shown = 4
	var parts []string
	if len(log) > shown {
		parts, log = []string{"…"}, log[len(log)-shown:]
	}
	for _, span := range log {
		writer := fmt.Sprintf("step %d", span.Step)
		switch {
		case span.Marker != "":
			writer = fmt.Sprintf("%s marker of producer epoch %d", span.Marker, span.ProducerEpoch)
		case span.Step == 0:
			writer = "another writer"
		case span.Through != 0:
			writer = fmt.Sprintf("steps %d to %d", span.Step, span.Through)
		}
		parts = append(parts, fmt.Sprintf("%s up to %d in epoch %d", writer, span.End(), span.Epoch))
	}
	return "[" + strings.Join(parts, "; ") + "]"
}
