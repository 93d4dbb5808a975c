package scenario

import (
	"cmp"
	"fmt"
	"slices"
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
	if s.Cluster.Dynamic && !start.Kafka.AtLeast(3, 9) {
		return start, fmt.Sprintf("Kafka %s lacks dynamic quorums, which came with 3.9", start.Kafka)
	}
	if s.Cluster.Disks > 1 && !start.Kafka.AtLeast(3, 7) {
		return start, fmt.Sprintf("Kafka %s lacks several disks under KRaft, which came with 3.7", start.Kafka)
	}
	upgrades := slices.ContainsFunc(ActionsOf[Roll](s.Steps), func(roll Roll) bool { return roll.Version(start.Kafka, run).AtLeast(4, 0) })
	for _, step := range s.Steps {
		if feature := traitsOf(step.Action).newIn4; feature != "" && !upgrades && !start.Kafka.AtLeast(4, 0) {
			return start, fmt.Sprintf("Kafka %s lacks %s, which came with 4.0", start.Kafka, feature)
		}
		if roll, ok := step.Action.(Roll); ok && roll.ToCurrent && run.Line().Compare(start.Kafka.Line()) < 0 {
			return start, fmt.Sprintf("the scenario upgrades from Kafka %s, which is newer than %s", start.Kafka, run)
		}
	}
	return start, ""
}
