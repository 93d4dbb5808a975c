package judge

import (
	"highwater/model/trace"
	"highwater/model/verdict"
)

// coverPage makes a rehearsal incomplete if it left out a command of its page, or checked nothing afterwards.
func coverPage(run *verdict.Run, t *trace.Trace) {
	if t.Page == nil {
		return
	}
	coverage := verdict.Coverage{Checker: verdict.PageChecker, Judged: int64(t.Page.Ran), Of: int64(t.Page.Ran + len(t.Page.LeftOut)), Gaps: []verdict.Gap{}}
	for _, left := range t.Page.LeftOut {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: left.Step, Through: left.Step, Reason: left.Reason})
	}
	if last := len(t.Steps) - 1; t.Page.Unchecked {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: last, Through: last, Reason: "nothing checks what the page achieved: give the setup an `after`"})
	}
	run.Coverage, run.Complete = append(run.Coverage, coverage), run.Complete && len(coverage.Gaps) == 0
}
