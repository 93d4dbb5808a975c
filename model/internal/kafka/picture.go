package kafka

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// NodePictures shows the nodes.
func (s *State) NodePictures() []verdict.NodePicture {
	pictures := make([]verdict.NodePicture, len(s.Nodes))
	for i := range s.Nodes {
		n := &s.Nodes[i]
		pictures[i] = verdict.NodePicture{Node: n.Node, Process: n.Process, Fenced: n.Fenced()}
	}
	return pictures
}

// Picture shows a partition.
func (s *State) Picture(p *Partition) verdict.PartitionPicture {
	node := s.Node(p.Placement.Leader)
	if node == nil {
		node = s.Controller()
	}
	picture := verdict.PartitionPicture{
		Partition: p.ID, PartitionState: p.Placement.PartitionState, MinISR: s.MinISR(s.Topic(p.ID.Topic), node), Result: p.Result,
	}
	if p.Inexact {
		return picture
	}
	if leader := s.Leader(p); leader != nil && leader.HW.Min == leader.HW.Max {
		picture.HW = new(leader.HW.Min)
		if lso := s.LSO(p, leader, leader.HW); lso.Min == lso.Max {
			picture.LSO = new(lso.Min)
		}
	}
	var drawn *Replica
	var spans []trace.Span
	for i := range p.Replicas {
		if r := &p.Replicas[i]; slices.Contains(p.Placement.Replicas, r.Node) {
			if drawn == nil || len(drawn.Log) != len(r.Log) || shared(drawn.Log, r.Log) != len(r.Log) {
				drawn, spans = r, r.MergedSpans()
			}
			stale := r.Leads() && r.Node != p.Placement.Leader && s.Node(r.Node).Serving()
			picture.Logs = append(picture.Logs, verdict.ReplicaPicture{Node: r.Node, LEO: r.LEO(), Log: spans, StaleLeader: stale})
		}
	}
	return picture
}

// Coordinated shows what the coordinators say of the scripted producers and groups that their logs have, as far as the model knows.
func (s *State) Coordinated() (transactions []trace.TransactionProbe, groups []trace.GroupProbe) {
	for i := range s.Partitions {
		if p := &s.Partitions[i]; scenario.Internal(p.ID.Topic) && s.Leader(p) != nil {
			all := entriesOf(s.Leader(p))
			for _, t := range all.transactions {
				if probe, known := s.Transaction(t.ID); known {
					transactions = append(transactions, probe)
				}
			}
			for _, c := range all.offsets {
				if slices.ContainsFunc(groups, func(g trace.GroupProbe) bool { return g.Name == c.group }) {
					continue
				} else if probe, known := s.Group(c.group); known {
					groups = append(groups, probe)
				}
			}
		}
	}
	slices.SortFunc(transactions, func(a, b trace.TransactionProbe) int { return a.Producer - b.Producer })
	slices.SortFunc(groups, func(a, b trace.GroupProbe) int { return cmp.Compare(a.Name, b.Name) })
	return transactions, groups
}
