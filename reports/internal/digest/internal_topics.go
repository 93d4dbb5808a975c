package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// The internal topics have up to 50 partitions each, of which a run uses one or two. Reports sum the rest up.

var internalTopics = []string{scenario.TransactionsTopic, scenario.OffsetsTopic}

func isInternal(p verdict.PartitionPicture) bool { return scenario.Internal(p.Topic) }

// ordinary returns the partitions of the users' own topics.
func ordinary(partitions []verdict.PartitionPicture) []verdict.PartitionPicture {
	if !slices.ContainsFunc(partitions, isInternal) {
		return partitions
	}
	return slices.DeleteFunc(slices.Clone(partitions), isInternal)
}

// The ways in which a partition refuses a coordinator's writes.
const (
	offline     = "offline"
	belowMinISR = "below min ISR"
)

// outage is offline, belowMinISR, or empty for a partition that takes writes with acks=all.
func outage(p *verdict.PartitionPicture) string {
	switch {
	case p.Leader == scenario.NoLeader:
		return offline
	case len(p.ISR) < min(p.MinISR, len(p.Replicas)):
		return belowMinISR
	}
	return ""
}

// topicHealth counts the partitions of a topic that refuse writes. It is empty if the picture lacks the topic.
func topicHealth(picture *verdict.Picture, topic string) (health string, troubled bool) {
	if picture == nil {
		return "", false
	}
	all, counts := 0, map[string]int{}
	for i := range picture.Partitions {
		if p := &picture.Partitions[i]; p.Topic == topic {
			all++
			counts[outage(p)]++
		}
	}
	var parts []string
	for _, state := range []string{offline, belowMinISR} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%s of %s %s", text.Number(counts[state]), text.Number(all), state))
		}
	}
	if parts == nil && all > 0 {
		return "all writable", false
	}
	return strings.Join(parts, ", "), parts != nil
}

// InternalOutages returns a line for each internal topic with a partition that refuses writes.
func InternalOutages(picture *verdict.Picture) (lines []string) {
	for _, topic := range internalTopics {
		if health, troubled := topicHealth(picture, topic); troubled {
			lines = append(lines, topic+": "+health)
		}
	}
	return lines
}

// internalFacts has a row for each internal topic whose outage began, changed or ended in a step.
func internalFacts(step verdict.Step, before *verdict.Picture) (facts []Fact) {
	for i, topic := range internalTopics {
		is, troubled := topicHealth(Shown(step), topic)
		if was, wasTroubled := topicHealth(before, topic); is != was && (troubled || wasTroubled) {
			f := Fact{Key: [...]string{"transaction log", "offsets topic"}[i]}
			f.Observed, _ = topicHealth(step.Observed, topic)
			// The prediction of a step that is judged in part lacks partitions, so its counts would mislead.
			if step.Agreement != verdict.Unmodelled {
				f.Model, _ = topicHealth(step.Predicted, topic)
			}
			facts = append(facts, f)
		}
	}
	return facts
}

// namedBy returns the first few internal partitions that a step names by their topic.
func namedBy(run *verdict.Run, number int) (named []scenario.Partition) {
	step, picture := run.Source.Step(number), Shown(run.Steps[number])
	var selections []scenario.Selection
	if step.Is(scenario.Administers | scenario.PerPartition) {
		selections = append(selections, step.Selection())
	}
	for _, target := range step.Targets() {
		if target.Name == "" {
			selections = append(selections, scenario.Selection{Topic: target.Partition.Topic, Partitions: []int32{target.Partition.Index}})
		}
	}
	for _, e := range step.Expect {
		selections = append(selections, e.Selection)
	}
	for i := 0; picture != nil && i < len(picture.Partitions) && len(named) < maxListed; i++ {
		if p := picture.Partitions[i]; isInternal(p) && slices.ContainsFunc(selections, func(s scenario.Selection) bool { return s.Covers(p.Partition) }) {
			named = append(named, p.Partition)
		}
	}
	return named
}

// Notable returns whether a partition is worth drawing in a run. Of the internal topics, those are that
// coordinate a transaction or a group of the run, and the first few that a step names, that differ from
// the model or that refuse writes.
func Notable(run *verdict.Run) func(scenario.Partition) bool {
	kept, failing := map[scenario.Partition]bool{}, map[string]int{}
	if run.Divergence != nil {
		kept[run.Divergence.Partition] = true
	}
	for number, step := range run.Steps {
		picture := Shown(step)
		if picture == nil || !slices.ContainsFunc(picture.Partitions, isInternal) {
			continue
		}
		for _, p := range namedBy(run, number) {
			kept[p] = true
		}
		for _, c := range Coordinators(run, number, picture) {
			kept[c.Partition] = true
		}
		for i := range picture.Partitions {
			p := &picture.Partitions[i]
			if !isInternal(*p) || kept[p.Partition] {
				continue
			}
			missed := slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Status == verdict.Missed && c.Subject == p.Partition.String() })
			if missed || outage(p) != "" && failing[p.Topic] < maxListed {
				kept[p.Partition] = true
				failing[p.Topic]++
			}
		}
	}
	return func(p scenario.Partition) bool { return !scenario.Internal(p.Topic) || kept[p] }
}
