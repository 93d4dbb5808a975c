package expect

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// nodes resolves an expected set. A name that stands for no node adds none.
func (r recorder) nodes(targets scenario.Targets) []NodeID {
	var ids []NodeID
	for _, target := range targets {
		found, _ := r.facts.Scene.Resolve(scenario.Targets{target})
		ids = append(ids, found...)
	}
	return ids
}

func (r recorder) set(key, subject string, targets scenario.Targets, observed []NodeID, record recordFunc) {
	if targets != nil {
		expected := slices.Compact(slices.Sorted(slices.Values(r.nodes(targets))))
		record(key, subject, r.facts.Scene.List(expected), r.facts.Scene.List(observed), slices.Equal(expected, observed))
	}
}

func (r recorder) fenced(fenced []NodeID, record recordFunc) {
	r.set("fenced", "", r.Fenced, fenced, record)
}

// metadata checks the keys that the metadata log holds.
func (r recorder) metadata(id scenario.Partition, state trace.PartitionState, record recordFunc) {
	name := id.String()
	if r.Leader != nil {
		leaders := r.nodes(r.Leader)
		expected := strings.ReplaceAll(strings.Trim(trace.List(leaders), "[]"), ", ", " or ")
		record("leader", name, expected, scenario.NodeName(state.Leader), slices.Contains(leaders, state.Leader))
	}
	if r.Replicas != nil {
		expected := r.nodes(r.Replicas)
		record("replicas", name, trace.List(expected), trace.List(state.Replicas), slices.Equal(expected, state.Replicas))
	}
	r.set("isr", name, r.ISR, state.ISR, record)
	r.set("elr", name, r.ELR, state.ELR, record)
	r.set("adding", name, r.Adding, state.Adding, record)
	r.set("removing", name, r.Removing, state.Removing, record)
	if r.ISRSize != nil {
		record("isr_size", name, r.ISRSize.String(), fmt.Sprint(len(state.ISR)), r.ISRSize.Contains(int64(len(state.ISR))))
	}
	if r.Racks != nil {
		racks := map[string]bool{}
		for _, node := range r.facts.Scene.Nodes {
			if slices.Contains(state.Replicas, node.ID) {
				racks[node.Rack] = true
			}
		}
		record("racks", name, r.Racks.String(), fmt.Sprint(len(racks)), r.Racks.Contains(int64(len(racks))))
	}
}

// seen counts how often the metadata keys, all together, went from false to true.
func (r recorder) seen() {
	from := r.checks.number
	if r.Since != "" {
		from = 1 + slices.IndexFunc(r.checks.scenario.Steps, func(s scenario.Step) bool { return s.ID == r.Since })
	}
	subjects := []scenario.Partition{{}}
	if r.Leader != nil || r.Replicas != nil || r.ISR != nil || r.ELR != nil || r.Adding != nil || r.Removing != nil || r.ISRSize != nil || r.Racks != nil {
		subjects = nil
		for _, p := range r.facts.Partitions {
			if r.Covers(p.ID) {
				subjects = append(subjects, p.ID)
			}
		}
	}
	for _, id := range subjects {
		var state trace.PartitionState
		var fenced []NodeID
		var keys []string
		var count int64
		test := func() bool {
			holds := id.Topic == "" || state.Replicas != nil
			keys = keys[:0]
			note := func(key, _, expected, _ string, ok bool) { holds, keys = holds && ok, append(keys, key+" "+expected) }
			r.metadata(id, state, note)
			r.fenced(fenced, note)
			return holds
		}
		held := test()
		for _, change := range r.facts.History {
			switch {
			case change.Partition.Topic == "":
				fenced = change.Fenced
			case change.Partition == id:
				state = change.State
			default:
				continue
			}
			was := held
			if held = test(); held && !was && change.Step >= from {
				count++
			}
		}
		r.record("seen", subject(id), strings.Join(keys, ", ")+", "+times(r.Seen.String()), times(fmt.Sprint(count)), r.Seen.Contains(count))
	}
}

func times(count string) string {
	if count == "1" || strings.HasSuffix(count, " 1") {
		return count + " time"
	}
	return count + " times"
}
