package judge

import (
	"slices"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// observedFacts returns what expectations are checked against. Nothing in it comes from the model.
func (f *Follower) observedFacts(probe *trace.Probe) expect.Facts {
	facts := expect.Facts{
		Scene: f.facts.Scene(f.aliases), Timers: f.facts.Timers(), Profile: f.facts.Profile(), Fenced: f.facts.Fenced(),
		Replies: f.replies, History: f.history,
	}
	if probe != nil {
		facts.Configs, facts.Logs, facts.Loads = probe.Configs, probe.Logs, probe.Loads
	}
	probes := probe.ByPartition()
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
		p.LEO[r.Node] = r.LEO()
	}
	answer := probe.LeaderAnswer(p.Leader)
	if p.Silent = answer == nil; p.Silent {
		return
	}
	p.HW = scenario.Exactly(answer.HW)
	if probe.Read != nil {
		p.Reads = []trace.Read{*probe.Read}
	}
	held := scriptedSteps(probe.Replica(p.Leader).Log)
	lost := slices.DeleteFunc(slices.Clone(f.acknowledged[p.ID]), func(step int) bool { return slices.Contains(held, step) })
	p.Lost = &trace.Read{}
	if len(lost) > 0 {
		p.Lost = new(expect.Values(f.scenario, lost))
	}
}
