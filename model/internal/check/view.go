package check

import (
	"slices"

	"highwater/model/internal/scripted"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// View shows the ledgers of scripted producers and consumers a probe of the step with this number.
func (r *Run) View(number int, probe *trace.Probe) scripted.View {
	partitions := probe.ByPartition()
	leaderOf := func(p scenario.Partition) *trace.ReplicaProbe {
		if leader := r.Facts.Partitions[p].Leader; partitions[p].LeaderAnswer(leader) != nil {
			return partitions[p].Replica(leader)
		}
		return nil
	}
	return scripted.View{
		Step: number, Static: r.Setup.Settings, Unsafe: r.unsafeSince,
		Log: func(p scenario.Partition) (scripted.Log, bool) {
			leader := leaderOf(p)
			if leader == nil {
				return scripted.Log{}, false
			}
			mixed := r.guests || slices.ContainsFunc(r.loads, func(load scenario.Load) bool { return load.Transacts(p) })
			return scripted.Log{Spans: leader.Log, Start: leader.Answer.Start, HW: leader.Answer.HW, Thinned: r.Compacted(p.Topic), Mixed: mixed}, true
		},
		Transaction: func(id string) (trace.TransactionProbe, bool) {
			if i := slices.IndexFunc(probe.Transactions, func(t trace.TransactionProbe) bool { return t.ID == id }); i >= 0 {
				return probe.Transactions[i], probe.Transactions[i].Result == scenario.ResultOK || probe.Transactions[i].Result == "TRANSACTIONAL_ID_NOT_FOUND"
			}
			return trace.TransactionProbe{}, false
		},
		Group: func(name string) (trace.GroupProbe, bool) {
			i := slices.IndexFunc(probe.Groups, func(g trace.GroupProbe) bool { return g.Name == name })
			log := leaderOf(scenario.CoordinatorOf(scenario.InternalTopic(scenario.OffsetsTopic, r.Setup.Settings), name))
			// A coordinator whose high watermark lags tells an older commit, though its log has the newer.
			if i < 0 || log == nil || log.Answer.HW < log.Answer.LEO || r.guests || slices.ContainsFunc(r.loads, func(load scenario.Load) bool { return load.Group == name }) {
				return trace.GroupProbe{}, false
			}
			return probe.Groups[i], probe.Groups[i].Result == scenario.ResultOK
		},
	}
}
