package kafka

import (
	"encoding/binary"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// AppendKey appends bytes that are equal for two states, descended from one start, exactly if they behave alike.
// Notes and committed Changes play no part.
func (s *State) AppendKey(key []byte) []byte {
	k := keyWriter(key)
	k.numbers(int64(s.Now.Min), int64(s.Now.Max), int64(len(s.loads)), int64(len(s.Faults)), int64(len(s.Unmodelled)))
	k.flags(s.ELR, s.Open, s.unheard, s.limited)
	k.settings(s.Defaults)
	k.numbers(s.topicEdits, int64(s.voters), int64(s.rival), int64(len(s.strays)), int64(s.features[scenario.MetadataFeature]))
	for _, f := range s.Faults {
		k.numbers(int64(f.From), int64(f.To), int64(f.Traffic[1]))
		k.flags(f.DropAcks, f.Requests.Cut, f.Responses.Cut)
		for _, way := range [...]trace.Impairment{f.Requests, f.Responses} {
			k.numbers(int64(way.Latency), int64(way.Jitter), way.Bandwidth)
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		k.text(string(n.Process))
		k.text(string(n.Status))
		k.numbers(int64(n.Kafka.Major), int64(n.Kafka.Minor), int64(n.Timers.Lag))
		k.flags(n.registered, n.clean, n.lapsed, n.dismissed, n.refused)
		k.flags(n.newVolume, n.blankVoter, n.leaving, n.retired, n.captive, s.votes(n))
		k.numbers(int64(len(n.Failed)))
		k.settings(n.Static)
		k.settings(n.Dynamic)
	}
	for i := range s.Partitions {
		k.settings(s.Topic(s.Partitions[i].ID.Topic).Settings)
		k.partition(&s.Partitions[i])
	}
	if s.transacting {
		k.coordination(s)
	}
	s.stamps(func(t *stamp) {
		if k.flags(t.set); t.set {
			k.numbers(int64(t.Min), int64(t.Max))
		}
	})
	return k
}

type keyWriter []byte

func (k *keyWriter) partition(p *Partition) {
	k.placement(p.Placement)
	k.text(string(p.Result))
	k.ids(p.unassigned)
	k.flags(p.Inexact, p.request != nil, p.write.muted, p.syncsAtWill, p.MayDisagree)
	k.numbers(int64(p.write.via), p.write.end, int64(len(p.Replicas)))
	k.ids(p.mayLeave, p.mayJoin)
	for i := range p.Replicas {
		r := &p.Replicas[i]
		k.numbers(int64(r.Node), r.HW.Min, r.HW.Max, int64(len(r.Log)), int64(len(r.followers)))
		if k.flags(r.view == nil, r.view == p.Placement, r.unread != nil, r.emptyEpoch, r.missedHW, r.lostEpoch); r.view != nil {
			k.numbers(int64(r.minISR))
		}
		if r.view != nil && r.view != p.Placement {
			k.placement(r.view)
		}
		k.flags(r.offline, r.unreported, r.dropped, r.unplaced, r.assigning, r.refused == p.Placement)
		if k.numbers(r.Start.Min, r.Start.Max, int64(r.synced)); r.Leads() {
			k.numbers(r.epochStart)
		}
		k.log(r.Log)
		for _, f := range r.followers {
			k.numbers(f.leo)
		}
	}
}

func (k *keyWriter) coordination(s *State) {
	k.numbers(int64(len(s.appends)), int64(len(s.marked)), int64(s.Answer.Call.Epoch), int64(s.Answer.Call.Trap))
	k.text(string(s.Answer.Result))
	if k.flags(s.call != nil); s.call != nil {
		k.text(string(s.call.API) + string(s.call.outcome))
		k.flags(s.call.writing, s.call.muted, s.call.retrying)
	}
	// Which markers were written first makes no difference.
	var marked Digest
	for _, m := range s.marked {
		marked += Digest(0).WithText(m.id).WithText(m.partition.Topic).With(int64(m.partition.Index))
	}
	for _, a := range s.appends {
		marked += Digest(a.end).WithText(a.partition.Topic).With(int64(a.partition.Index))
	}
	k.numbers(int64(marked))
	for _, d := range s.deadlines {
		if d.short {
			k.numbers(int64(d.Min), int64(d.Max))
		}
	}
}

// log writes the newest batches, and a digest for all before them.
func (k *keyWriter) log(log []Batch) {
	const newest = 8
	if older := len(log) - newest; older > 0 {
		*k, log = binary.LittleEndian.AppendUint64(*k, uint64(log[older-1].digest)), log[older:]
	}
	for _, batch := range log {
		if k.numbers(int64(batch.Epoch), batch.End, int64(batch.Step)); batch.by.producer != 0 || batch.entries != nil {
			k.numbers(int64(batch.digest))
		}
	}
}

func (k *keyWriter) placement(p *Placement) {
	k.numbers(int64(p.Leader), int64(p.Epoch), int64(p.LastKnown))
	k.ids(p.Replicas, p.ISR, p.ELR, p.Adding, p.Removing, p.formerELR)
}

func (k *keyWriter) settings(s *Settings) {
	k.numbers(int64(len(s.Raw)), int64(s.minISR), int64(len(s.unclean)), s.leaderRate)
}

func (k *keyWriter) numbers(numbers ...int64) {
	for _, n := range numbers {
		*k = binary.AppendVarint(*k, n)
	}
}

func (k *keyWriter) ids(lists ...[]NodeID) {
	for _, ids := range lists {
		k.numbers(int64(len(ids)))
		for _, id := range ids {
			k.numbers(int64(id))
		}
	}
}

func (k *keyWriter) flags(flags ...bool) {
	var bits byte
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	*k = append(*k, bits)
}

func (k *keyWriter) text(text string) { *k = append(append(*k, text...), 0) }
