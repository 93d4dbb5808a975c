package judge

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/check/harm"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// judgePage finds the harm that a rehearsed page did. It makes the run incomplete if a command was left out, a wait was assumed,
// or nothing was checked afterwards.
func (f *Follower) judgePage(run *verdict.Run, t *trace.Trace) {
	if t.Blocks != nil {
		run.Command = strings.Replace(run.Command, "highwater run ", "highwater rehearse ", 1)
	}
	if t.Page == nil {
		return
	}
	for _, word := range t.Page.Flags {
		run.Command += " " + text.ShellQuote(word)
	}
	if len(t.Page.Acts) > 0 {
		trusted := len(t.Steps)
		if f.spoiled != nil {
			trusted = f.spoiled.step
		}
		run.Page = harm.Find(t, f.scenario, run, trusted)
	}
	coverage := verdict.Coverage{Checker: verdict.PageChecker, Judged: int64(t.Page.Ran), Of: int64(t.Page.Ran + len(t.Page.LeftOut)), Gaps: []verdict.Gap{}}
	for _, left := range slices.Concat(t.Page.Doubts, t.Page.LeftOut) {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: left.Step, Through: left.Step, Reason: left.Reason})
		if left.MayChange && run.Page != nil {
			run.Page.Unproven = append(run.Page.Unproven, left.Reason)
		}
	}
	if last := len(t.Steps) - 1; t.Page.Unchecked {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: last, Through: last, Reason: "nothing checks what the page achieved: give the setup an `after`"})
	}
	run.Coverage, run.Complete = append(run.Coverage, coverage), run.Complete && len(coverage.Gaps) == 0
}

// describeHarm gives the first harm that is not waived, and the first of each further kind.
func describeHarm(file string, page *verdict.Page) string {
	first := page.Failure()
	summary, told := fmt.Sprintf("%s:%d: `%s` %s (%s).", file, first.Line, text.Clip(first.Command, 80), first.What, first.Kind), []scenario.HarmKind{first.Kind}
	for _, h := range page.Harm {
		if !h.Allowed && !slices.Contains(told, h.Kind) {
			summary, told = fmt.Sprintf("%s Line %d %s (%s).", summary, h.Line, h.What, h.Kind), append(told, h.Kind)
		}
	}
	return summary
}

func describeUnproven(reasons []string) string {
	summary := "No harm was seen, but the rehearsal does not cover the page: " + reasons[0] + "."
	if len(reasons) > 1 {
		summary += fmt.Sprintf(" The report has %d more.", len(reasons)-1)
	}
	return summary
}
