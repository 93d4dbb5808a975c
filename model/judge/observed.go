package judge

import (
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// observedFacts returns what expectations are checked against. Nothing in it comes from the model.
func (f *Follower) observedFacts(probe *trace.Probe) expect.Facts {
	cluster := f.seen.Facts
	facts := expect.Facts{
		Scene: cluster.Scene(f.aliases), Timers: cluster.Timers(), Profile: cluster.Profile(), Fenced: cluster.Fenced(),
		Replies: f.replies, Crashes: f.crashes, AppEnds: f.appEnds, History: f.changes,
	}
	for _, node := range cluster.SortedNodes() {
		if node.Crashed {
			facts.Exited = append(facts.Exited, node.ID)
		}
	}
	if probe != nil {
		facts.Configs, facts.Logs, facts.Clients = probe.Configs, probe.Logs, new([]trace.Client)
		if facts.Health = probe.Health; probe.Quorum != nil {
			facts.Active, facts.Voters = &probe.Quorum.Active, probe.Quorum.Voters
		}
		for _, group := range probe.Groups {
			facts.Groups = append(facts.Groups, expect.Group{GroupProbe: group})
		}
	}
	probes := probe.ByPartition()
	for _, id := range cluster.All() {
		p := expect.Partition{ID: id, PartitionState: cluster.Partitions[id]}
		if seen, probed := probes[id]; probed {
			addProbe(&p, seen)
		}
		facts.Partitions = append(facts.Partitions, p)
	}
	for _, c := range f.checkers {
		c.Supply(&facts)
	}
	return facts
}

func addProbe(p *expect.Partition, probe trace.PartitionProbe) {
	p.LEO = map[trace.NodeID]int64{}
	for _, r := range probe.Replicas {
		p.LEO[r.Node] = r.LEO()
	}
	answer := probe.LeaderAnswer(p.Leader)
	if p.Silent = answer == nil; p.Silent {
		return
	}
	p.HW, p.LSO, p.Start = scenario.Exactly(answer.HW), scenario.Exactly(answer.LSO), scenario.Exactly(answer.Start)
	p.Latest = probe.Latest
	if probe.Committed != nil {
		p.Committed = []trace.Read{*probe.Committed}
	}
	if probe.Read != nil {
		p.Reads = []trace.Read{*probe.Read}
	}
}
