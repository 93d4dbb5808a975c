package judge

import (
	"errors"
	"fmt"

	"highwater/internal/text"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// The bounds of a prediction. They count states and not seconds, so a scenario gets the same answer on every machine.
const (
	// maxPredictionWork bounds simulate.Player.Work over all classes: some tens of seconds.
	maxPredictionWork = 12 << 30
	// maxPredictionBytes is the memory of the states that are kept from one step to the next.
	maxPredictionBytes = 320 << 20
	// maxOverflows is how many classes may each have too many choices, which is slow to find out.
	maxOverflows = 3
	// maxPictureCells bounds the report. A cell is a node, a rule's sentence or a span, some 150 bytes of JSON.
	maxPictureCells = 1_300_000
)

// predictionBudget ends a prediction that is too large, before it runs out of memory or patience.
type predictionBudget struct {
	work, bytes int64
	overflows   int
	// exceeded says why the prediction cannot go on.
	exceeded string

	cells int
	// undrawnFrom is the first step that got no picture, or 0.
	undrawnFrom int
}

// foresee ends at once a prediction whose least possible work is too much: each class passes through two states a step.
func (b *predictionBudget) foresee(s *scenario.Scenario, classes int) {
	if 2*int64(classes)*int64(len(s.Steps))*simulate.StateWork > maxPredictionWork {
		b.exceeded = fmt.Sprintf("the scenario is too large to predict, with %s and %s that differ; use fewer of either",
			text.Count(len(s.Steps), "step"), text.Count(classes, "partition"))
	}
}

// charge counts what a class has done since the last time, and what it holds now.
func (b *predictionBudget) charge(c *predictedClass, err error) {
	b.work, b.bytes = b.work+c.player.Work, b.bytes-c.size
	if c.player.Work, c.size = 0, 0; len(c.worlds) > 0 {
		c.size = int64(len(c.worlds)) * c.worlds[0].Size()
	}
	if b.bytes += c.size; errors.Is(err, simulate.ErrTooManyWorlds) {
		b.overflows++
	}
	switch {
	case b.overflows > maxOverflows:
		b.exceeded = simulate.ErrTooManyWorlds.Error()
	case b.work > maxPredictionWork, b.bytes > maxPredictionBytes:
		b.exceeded = "the scenario is too large to predict any further; use fewer steps, brokers or partitions"
	}
}

// mayDraw reports whether the report has room for the picture of one more step.
func (b *predictionBudget) mayDraw(number int) bool {
	if b.cells > maxPictureCells && b.undrawnFrom == 0 {
		b.undrawnFrom = number
	}
	return b.undrawnFrom == 0
}

func (b *predictionBudget) drawn(picture *verdict.Picture) {
	b.cells += len(picture.Nodes) + len(picture.Faults)
	for i := range picture.Partitions {
		p := &picture.Partitions[i]
		b.cells += (3 + len(p.Replicas)/4) * (1 + len(p.Alternatives))
		for _, replica := range p.Logs {
			b.cells += 1 + len(replica.Log)
		}
	}
}

func (b *predictionBudget) notices() []string {
	if b.undrawnFrom == 0 {
		return nil
	}
	return []string{fmt.Sprintf("To keep the report small, it shows no states from step %d on. Those steps were still predicted and checked.", b.undrawnFrom)}
}
