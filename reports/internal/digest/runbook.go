package digest

import (
	"fmt"

	"highwater/model/trace"
	"highwater/model/verdict"
)

// Block is a block of a rehearsed runbook, with what came of it.
type Block struct {
	trace.Block
	Mark string `json:"mark"`
	// State is the cluster at its end.
	State string             `json:"state,omitempty"`
	Harm  []verdict.PageHarm `json:"harm,omitempty"`
}

// Blocks returns those of a rehearsal, in their order. Any other run has none.
func Blocks(run *verdict.Run) (blocks []Block) {
	if run.Trace == nil {
		return nil
	}
	for i, played := range run.Trace.Blocks {
		block := Block{Block: played, Mark: Mark(verdict.Passed)}
		if step := stepAt(run, played.Last); step != nil && played.Last > 0 {
			block.State = step.Observed.State()
		}
		for _, harm := range pageHarm(run) {
			if run.Trace.BlockAt(harm.Step) == i {
				block.Harm = append(block.Harm, harm)
			}
		}
		switch {
		case !played.Reached:
			block.Mark = Mark(verdict.Skipped)
		case played.Failure != "" || (&verdict.Page{Harm: block.Harm}).Failure() != nil:
			block.Mark = Mark(verdict.Failed)
		case played.Notes != nil:
			block.Mark = Mark(Incomplete)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func pageHarm(run *verdict.Run) []verdict.PageHarm {
	if run.Page == nil {
		return nil
	}
	return run.Page.Harm
}

// harmCauses returns one for each harm that fails a page.
func harmCauses(run *verdict.Run) (causes []Cause) {
	for _, harm := range pageHarm(run) {
		if harm.Allowed {
			continue
		}
		cause := Cause{harm.Step, fmt.Sprintf("Line %d %s (%s)", harm.Line, harm.What, harm.Kind), []Detail{{"Command", harm.Command}}}
		for _, fact := range harm.Evidence {
			cause.Details = append(cause.Details, Detail{"Seen", fact})
		}
		cause.Details = append(cause.Details, Detail{"Guard", harm.Advice + " " + harm.Guard})
		causes = append(causes, cause)
	}
	return causes
}
