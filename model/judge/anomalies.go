package judge

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// risks remembers, from the metadata alone, the events by which Kafka may lose records.
type risks map[scenario.Partition]*risk

type risk struct {
	// deposed lists the former leaders that have not joined the ISR since, and so may not have heard.
	// Until caughtUp, some had not.
	deposed  []trace.NodeID
	caughtUp trace.Time
	// wiped lists the replicas that lost their disks and have not copied the log since.
	wiped []trace.NodeID
	// unsafe describes the latest deletion, or election of a leader that may lack committed records.
	unsafe   string
	unsafeAt trace.Time
}

func (r *risks) of(id scenario.Partition) *risk {
	if *r == nil {
		*r = risks{}
	}
	if (*r)[id] == nil {
		(*r)[id] = &risk{}
	}
	return (*r)[id]
}

// note takes an event before the cluster does.
func (r *risks) note(cluster *trace.Cluster, e trace.Event) {
	if e.Signal != nil && e.Signal.Signal == scenario.Wipe {
		for id := range cluster.Partitions {
			r.of(id).wiped = append(r.of(id).wiped, e.Signal.Node.ID)
		}
	}
	if e.Deleted != "" {
		for _, id := range cluster.Select(scenario.Selection{Topic: e.Deleted}) {
			r.of(id).unsafe, r.of(id).unsafeAt = "the topic was deleted", e.At
		}
	}
	if e.Partition == nil {
		return
	}
	before, known := cluster.Partitions[e.Partition.Partition]
	after, risk := e.Partition.PartitionState, r.of(e.Partition.Partition)
	if len(risk.deposed) > 0 {
		risk.deposed = slices.DeleteFunc(risk.deposed, func(id trace.NodeID) bool { return slices.Contains(after.ISR, id) && !slices.Contains(before.ISR, id) })
		risk.caughtUp = e.At
	}
	if known && after.Leader != before.Leader && before.Leader != scenario.NoLeader {
		risk.deposed = append(risk.deposed, before.Leader)
	}
	if known && after.Leader != before.Leader && after.Leader != scenario.NoLeader {
		// A reassignment may elect the replica whose joining finishes it.
		joined := before.Leader != scenario.NoLeader && slices.Contains(before.Adding, after.Leader) && !slices.Contains(after.Replicas, before.Leader)
		switch {
		case joined:
		case !slices.Contains(before.ISR, after.Leader) && !slices.Contains(before.ELR, after.Leader):
			risk.unsafe, risk.unsafeAt = fmt.Sprintf("broker %d was elected uncleanly", after.Leader), e.At
		case slices.Contains(risk.wiped, after.Leader):
			risk.unsafe, risk.unsafeAt = fmt.Sprintf("broker %d was elected after it lost its disk", after.Leader), e.At
		}
	}
	risk.wiped = slices.DeleteFunc(risk.wiped, func(id trace.NodeID) bool {
		return id == after.Leader || slices.Contains(after.ISR, id) && !slices.Contains(before.ISR, id)
	})
}

// noteTrimming takes a probe, which may be nil.
func (r *risks) noteTrimming(probe *trace.Probe) {
	for id, partition := range probe.ByPartition() {
		if slices.ContainsFunc(partition.Replicas, trimmed) {
			r.of(id).unsafe, r.of(id).unsafeAt = "retention or a client deleted the start of the log", probe.At
		}
	}
}

// trimmed reports whether a replica's log no longer starts at offset 0, which no fault brings about.
func trimmed(r trace.ReplicaProbe) bool {
	return len(r.Log) > 0 && r.Log[0].Offset > 0 || len(r.Log) == 0 && r.LEO() > 0
}

// loss says whether records that were acknowledged from some time on may be lost, and why.
func (r *risks) loss(id scenario.Partition, acks scenario.Acks, written trace.Time) (permitted bool, why string) {
	switch risk := r.of(id); {
	case acks == scenario.AcksNone:
		return true, "acks=0 promises nothing"
	case acks == scenario.AcksOne && (len(risk.deposed) > 0 || written < risk.caughtUp):
		return true, "acks=1 is answered before any follower has the record, and the leader changed"
	case risk.unsafe != "" && risk.unsafeAt > written:
		return true, risk.unsafe
	case acks == scenario.AcksOne:
		return false, "a record acknowledged with acks=1 must survive while its leader does"
	}
	return false, "a record acknowledged with acks=all must survive every clean election"
}

const refusalIsFinal = "an error that says nothing was appended must leave nothing in the log"

// anomalies weighs the audit's findings against what the configuration promises.
func (f *Follower) anomalies(t *trace.Trace) []verdict.Anomaly {
	var found []verdict.Anomaly
	add := func(kind verdict.AnomalyKind, writer string, records int64, permitted bool, why string) {
		if records == 0 {
			return
		}
		anomaly := verdict.Anomaly{Kind: kind, Writer: writer, Permitted: permitted, Why: why}
		for i := range found {
			if anomaly.Records = found[i].Records; found[i] == anomaly {
				found[i].Records += records
				return
			}
		}
		anomaly.Records = records
		found = append(found, anomaly)
	}
	for _, write := range t.Audit.Writes {
		writer := fmt.Sprintf("step %d", write.Step)
		if produce, _ := f.action(write.Step).(scenario.Produce); write.Fate == trace.Lost && write.Step < len(t.Steps) {
			permitted, why := f.risks.loss(write.Partition, produce.Acks, t.Steps[write.Step].From)
			add(verdict.Lost, writer, write.Records, permitted, why)
		}
		add(verdict.Duplicated, writer, write.Records*int64(max(write.Copies-1, 0)), false, "a batch that was sent once must be stored at most once")
		if write.Reordered {
			add(verdict.Reordered, writer, write.Records, f.anyUnanswered(t, write), "a write that got no answer may be appended after a later one, and no other may")
		}
		if write.RefusedButPresent {
			add(verdict.RefusedButPresent, writer, write.Records, false, refusalIsFinal)
		}
	}
	for _, load := range t.Audit.Loads {
		writer, spec := "load "+load.Name, f.loadSpec(load.Name)
		for _, loss := range load.Losses {
			permitted, why := f.risks.loss(loss.Partition, spec.Acks, loss.From)
			add(verdict.Lost, writer, loss.Records, permitted, why)
		}
		permitted, why := f.resending(spec)
		add(verdict.Duplicated, writer, load.Duplicated, permitted, why)
		if spec.Acks == scenario.AcksNone {
			permitted, why = true, "acks=0 promises nothing"
		}
		add(verdict.Reordered, writer, load.Reordered, permitted, why)
		add(verdict.RefusedButPresent, writer, load.RefusedButPresent, false, refusalIsFinal)
	}
	return found
}

// anyUnanswered reports whether the sender of a write stopped waiting without knowing that it had been appended.
func (f *Follower) anyUnanswered(t *trace.Trace, write trace.Write) bool {
	return slices.ContainsFunc(t.Audit.Writes, func(w trace.Write) bool {
		return w.Partition == write.Partition && (w.Result == scenario.ResultNoReply || w.Result == scenario.ResultSent)
	})
}

func (f *Follower) loadSpec(name string) scenario.Load {
	for _, step := range f.scenario.Steps {
		if load, ok := step.Action.(scenario.Load); ok && load.Name == name {
			return load
		}
	}
	return scenario.Load{}
}

// resending says whether a load's records may be stored twice or out of order.
func (f *Follower) resending(load scenario.Load) (permitted bool, why string) {
	switch {
	case load.Retries == 0:
		return false, "a producer that never resends must store each record once, in order"
	case !load.Idempotent:
		return true, "the producer resends without idempotence"
	}
	for _, id := range f.facts.Select(load.Selection) {
		if risk := f.risks.of(id); risk.unsafe != "" {
			return true, risk.unsafe + ", which loses the producer's sequence numbers"
		}
	}
	return false, "an idempotent producer must store each record once, in order"
}
