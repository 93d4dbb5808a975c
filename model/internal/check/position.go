package check

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Position is where a checker is that goes by probes, and has nothing to say until the run ends.
type Position struct {
	Number int
	Step   scenario.Step
	// Seen is set if a probe has come since the step began.
	Seen bool
}

// Begin is Checker's.
func (p *Position) Begin(number int, step scenario.Step, _ trace.Step) {
	*p = Position{Number: number, Step: step}
}

// End is Checker's.
func (*Position) End() Findings { return Findings{} }

// Unjudged returns the reasons why some of so many things were not judged. With no last probe, none of them was.
func (p *Position) Unjudged(reasons []string, count int) []string {
	if p.Seen {
		return reasons
	}
	return slices.Repeat([]string{"the run ended with no look at the logs and the coordinators"}, count)
}
