package judge

import (
	"slices"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func probesByPartition(probe *trace.Probe) map[scenario.Partition]trace.PartitionProbe {
	probes := map[scenario.Partition]trace.PartitionProbe{}
	if probe != nil {
		for _, p := range probe.Partitions {
			probes[p.Partition] = p
		}
	}
	return probes
}

// logEnd is a replica's own word if it gave one, and otherwise what its disk holds.
func logEnd(r trace.ReplicaProbe) int64 {
	switch {
	case r.Answer != nil:
		return r.Answer.LEO
	case len(r.Log) > 0:
		return r.Log[len(r.Log)-1].End()
	}
	return 0
}

// observedFacts returns what expectations are checked against. Nothing in it comes from the model.
func (f *Follower) observedFacts(probe *trace.Probe) expect.Facts {
	facts := expect.Facts{
		Scene: f.facts.Scene(f.aliases), Timers: f.facts.Timers(), Profile: f.facts.Profile(), Fenced: f.facts.Fenced(),
		Replies: f.replies, History: f.history,
	}
	if probe != nil {
		facts.Configs, facts.Logs, facts.Loads = probe.Configs, probe.Logs, probe.Loads
	}
	probes := probesByPartition(probe)
	for _, id := range f.facts.Select(scenario.Selection{}) {
		p := expect.Partition{ID: id, PartitionState: f.facts.Partitions[id]}
		if seen, probed := probes[id]; probed {
			f.addProbe(&p, seen)
		}
		facts.Partitions = append(facts.Partitions, p)
	}
	return facts
}

func (f *Follower) addProbe(p *expect.Partition, probe trace.PartitionProbe) {
	p.LEO = map[trace.NodeID]int64{}
	for _, r := range probe.Replicas {
		p.LEO[r.Node] = logEnd(r)
	}
	answer := answerOf(probe, p.Leader)
	if p.Silent = answer == nil; p.Silent {
		return
	}
	p.HW = scenario.Exactly(answer.HW)
	if probe.Read != nil {
		p.Reads = []trace.Read{*probe.Read}
	}
	held := scriptedSteps(replicaOf(probe, p.Leader).Log)
	lost := slices.DeleteFunc(slices.Clone(f.acknowledged[p.ID]), func(step int) bool { return slices.Contains(held, step) })
	p.Lost = &trace.Read{}
	if len(lost) > 0 {
		p.Lost = new(expect.Values(f.scenario, lost))
	}
}

func (f *Follower) observedPicture(probe *trace.Probe) *verdict.Picture {
	picture := &verdict.Picture{Faults: f.facts.Faults, Results: distinctResults(f.replies)}
	for _, node := range f.facts.SortedNodes() {
		picture.Nodes = append(picture.Nodes, verdict.NodePicture{Node: node.Node, Process: processOf(node), Fenced: node.Fenced()})
	}
	probes, results := probesByPartition(probe), map[scenario.Partition]scenario.Result{}
	for _, reply := range f.replies {
		results[reply.Partition] = reply.Result
	}
	for _, id := range f.facts.Select(scenario.Selection{}) {
		p := verdict.PartitionPicture{Partition: id, PartitionState: f.facts.Partitions[id], MinISR: f.facts.MinISR(id), Result: results[id]}
		if answer := answerOf(probes[id], p.Leader); answer != nil {
			p.HW = new(answer.HW)
		}
		for _, r := range probes[id].Replicas {
			stale := r.Node != p.Leader && r.Answer != nil && r.Answer.Leader == r.Node
			p.Logs = append(p.Logs, verdict.ReplicaPicture{Node: r.Node, LEO: logEnd(r), Log: r.Log, StaleLeader: stale})
		}
		picture.Partitions = append(picture.Partitions, p)
	}
	return picture
}

func processOf(node *trace.NodeFacts) verdict.Process {
	switch {
	case !node.Running:
		return verdict.Down
	case node.Signal == scenario.Pause:
		return verdict.Paused
	case node.Signal == scenario.Stop:
		return verdict.Stopping
	case node.Broker && !node.Joined:
		return verdict.Starting
	}
	return verdict.Up
}

func distinctResults(replies []trace.Reply) []scenario.Result {
	var results []scenario.Result
	for _, reply := range replies {
		if reply.Result != "" && !slices.Contains(results, reply.Result) {
			results = append(results, reply.Result)
		}
	}
	slices.Sort(results)
	return results
}
