package expect

import (
	"slices"

	"highwater/model/trace"
)

// drained looks at every partition, whatever the expectation selects.
func (r recorder) drained() {
	if r.Drained == nil {
		return
	}
	brokers := r.nodes(r.Drained)
	expected := "no replica on " + trace.List(brokers)
	for _, p := range r.facts.Partitions {
		if slices.ContainsFunc(p.Replicas, func(id NodeID) bool { return slices.Contains(brokers, id) }) {
			r.record("drained", p.ID.String(), expected, "replicas "+trace.List(p.Replicas), false)
			return
		}
	}
	r.record("drained", "", expected, "none", true)
}

func (r recorder) quorum() {
	if r.Active != nil && r.facts.Active == nil {
		r.unknown("active", "", "["+r.Active.String()+"]")
	} else if r.Active != nil {
		r.set("active", "", r.Active, *r.facts.Active, r.record)
	}
	if r.Voters != nil && r.facts.Voters == nil {
		r.unmeasured("voters", "", r.facts.Scene.List(r.nodes(r.Voters)), "no controller acts as the leader")
	} else {
		r.set("voters", "", r.Voters, r.facts.Voters, r.record)
	}
}
