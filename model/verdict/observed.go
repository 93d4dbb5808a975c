package verdict

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// PictureOf shows what was observed: the facts so far, a probe if one was taken, and a step's replies.
func PictureOf(facts *trace.Cluster, probe *trace.Probe, replies []trace.Reply) *Picture {
	picture := &Picture{Faults: facts.Faults, Results: trace.Results(replies)}
	for _, node := range facts.SortedNodes() {
		shown := NodePicture{Node: node.Node, Process: processOf(node), Fenced: node.Fenced(), Active: node.ID == facts.Controller && node.Running}
		shown.Observer = node.Controller && !facts.Votes(node.ID)
		shown.Stale = !shown.Active && probe != nil && probe.Quorum != nil && slices.Contains(probe.Quorum.Active, node.ID)
		for _, failed := range node.Failed {
			shown.FailedDisks = append(shown.FailedDisks, failed.Disk)
		}
		picture.Nodes = append(picture.Nodes, shown)
	}
	if probe != nil {
		picture.Transactions, picture.Groups = probe.Transactions, probe.Groups
	}
	probes, results := probe.ByPartition(), map[scenario.Partition]scenario.Result{}
	for _, reply := range replies {
		results[reply.Partition] = reply.Result
	}
	for _, id := range facts.All() {
		p := PartitionPicture{Partition: id, PartitionState: facts.Partitions[id], MinISR: facts.MinISR(id), Result: results[id]}
		if answer := probes[id].LeaderAnswer(p.Leader); answer != nil {
			if p.HW = new(answer.HW); facts.Revision >= 2 {
				p.LSO = new(answer.LSO)
			}
		}
		for _, r := range probes[id].Replicas {
			replica := ReplicaPicture{Node: r.Node, LEO: r.LEO(), Log: r.Log}
			if r.Answer != nil {
				replica.Start, replica.StaleLeader = r.Answer.Start, r.Node != p.Leader && r.Answer.Leader == r.Node
			}
			p.Logs = append(p.Logs, replica)
		}
		picture.Partitions = append(picture.Partitions, p)
	}
	return picture
}

func processOf(node *trace.NodeFacts) Process {
	switch {
	case !node.Running:
		return Down
	case node.Signal == scenario.Pause:
		return Paused
	case node.Signal == scenario.Stop:
		return Stopping
	case node.Broker && !node.Joined:
		return Starting
	}
	return Up
}

// Lag returns how far a group's commit is behind the high watermark, and whether that is known. It is negative for a commit beyond it.
func (p *Picture) Lag(commit trace.GroupOffset) (lag int64, known bool) {
	i := slices.IndexFunc(p.Partitions, func(partition PartitionPicture) bool { return partition.Partition == commit.Partition })
	if i < 0 || p.Partitions[i].HW == nil {
		return 0, false
	}
	return *p.Partitions[i].HW - commit.Offset, true
}
