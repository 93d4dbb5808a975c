package digest

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Alternatives returns a line for each state that the model allows a partition after a step, where there are several.
// It leaves out a partition whose choices are those of the step before.
func Alternatives(run *verdict.Run, number int) []string {
	picture := run.Steps[number].Predicted
	if picture == nil {
		return nil
	}
	var earlier map[scenario.Partition]*verdict.PartitionPicture
	if number > 0 {
		earlier = byPartition(run.Steps[number-1].Predicted)
	}
	notable := namedBy(run, number)
	for _, c := range Coordinators(run, number, picture) {
		notable = append(notable, c.Partition)
	}
	var lines []string
	racing := 0
	for i := range picture.Partitions {
		p := &picture.Partitions[i]
		if isInternal(*p) && !slices.Contains(notable, p.Partition) {
			continue
		}
		if states := allowedStates(p); !slices.Equal(states, allowedStates(earlier[p.Partition])) && states != nil {
			if racing++; racing <= maxListed {
				lines = append(lines, states...)
			}
		}
	}
	if racing > maxListed {
		lines = append(lines, fmt.Sprintf("Kafka has a choice in %s too.", text.Count(racing-maxListed, "other partition")))
	}
	return lines
}

func allowedStates(p *verdict.PartitionPicture) []string {
	if p == nil || len(p.Alternatives) == 0 {
		return nil
	}
	spell := func(state trace.PartitionState, result scenario.Result) string {
		line := fmt.Sprintf("leader %s, epoch %d, isr %s", scenario.NodeName(state.Leader), state.Epoch, words.Nodes(state.ISR))
		if len(state.ELR) > 0 {
			line += ", elr " + words.Nodes(state.ELR)
		}
		if !slices.Equal(state.Replicas, p.Replicas) {
			line += ", replicas " + words.Nodes(state.Replicas)
		}
		if result != "" {
			line += ", result " + string(result)
		}
		return line
	}
	lines := []string{p.Partition.String() + " has either " + spell(p.PartitionState, p.Result)}
	for _, other := range p.Alternatives {
		lines = append(lines, "or "+spell(other.PartitionState, other.Result))
	}
	if more := p.Choices - len(lines); more > 0 {
		lines = append(lines, "or "+text.Count(more, "other state"))
	}
	return lines
}
