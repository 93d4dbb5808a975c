package expect

import (
	"fmt"

	"highwater/model/scenario"
)

// healthy looks at every partition, whatever the expectation selects.
func (r recorder) healthy() {
	if r.Healthy == nil {
		return
	}
	expected := fmt.Sprint(*r.Healthy)
	for _, p := range r.facts.Partitions {
		if !p.Whole() {
			r.record("healthy", "", expected, fmt.Sprintf("false: %s has %s", p.ID, p.PartitionState), !*r.Healthy)
			return
		}
	}
	if r.facts.Health == nil {
		r.unknown("healthy", "", expected)
		return
	}
	for _, trial := range r.facts.Health.Trials {
		if trial.Result != scenario.ResultOK {
			observed := fmt.Sprintf("false: %s got %s", trial.What, trial.Result)
			if trial.Message != "" {
				observed += " (" + trial.Message + ")"
			}
			r.record("healthy", "", expected, observed, !*r.Healthy)
			return
		}
	}
	r.record("healthy", "", expected, "true", *r.Healthy)
}
