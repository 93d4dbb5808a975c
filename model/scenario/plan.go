package scenario

import (
	"cmp"
	"fmt"
)

// ELRByDefault reports whether a new cluster of this version has eligible leader replicas on.
func (v Version) ELRByDefault() bool { return v.AtLeast(4, 1) }

// Plan returns the profile on which the scenario starts in a run of the given version, and why the run is skipped, if it is.
// ELRFlag is "on", "off", or empty for the version's default.
func (s *Scenario) Plan(run Version, elrFlag string) (start Profile, skip string) {
	start.Kafka = cmp.Or(s.Cluster.Kafka, run)
	start.ELR = elrFlag == "on" || elrFlag == "" && start.Kafka.ELRByDefault()
	if start.ELR && !start.Kafka.AtLeast(4, 0) {
		start.ELR = false
		return start, fmt.Sprintf("Kafka %s has no eligible leader replicas; they came with 4.0", start.Kafka)
	}
	if !s.Requires.Holds(start) {
		return start, fmt.Sprintf("the scenario requires %s", s.Requires)
	}
	for _, step := range s.Steps {
		if roll, ok := step.Action.(Roll); ok && roll.ToCurrent && run.Line().Compare(start.Kafka.Line()) < 0 {
			return start, fmt.Sprintf("the scenario upgrades from Kafka %s, which is newer than %s", start.Kafka, run)
		}
	}
	return start, ""
}
