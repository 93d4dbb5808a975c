package runbook

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"highwater/internal/text"
)

const (
	keptOutput  = 16 << 10
	shownOutput = 12
)

var (
	marks    = map[Result]string{Passed: "✓", Failed: "✗", Inconclusive: "?", NotReached: "–", Unchecked: "?", Absent: "–"}
	verdicts = map[Stage][2]string{
		Incident:  {"happened as described", "did not happen as described"},
		Diagnosis: {"found the incident", "did not find the incident"},
		Fix:       {"worked", "did not work"},
		Rollback:  {"restored service", "did not restore service"},
	}
)

func (s Stage) verdict(result Result) string {
	return map[Result]string{
		Passed: verdicts[s][0], Failed: verdicts[s][1], Inconclusive: "was cut short", NotReached: "was not tested, as the rehearsal ended first",
		Unchecked: "ran, but no output block or expectation checks it", Absent: "is not in this runbook",
	}[result]
}

// Text returns the report for a terminal. It ends with the verdict, which is what stays in view.
func (r *Report) Text() string {
	var page text.Page
	page.Linef("%s · Kafka %s", r.Name, r.Kafka)
	if r.Title != "" {
		page.Wrap("", r.Title)
	}
	page.Linef("")
	for _, block := range r.Blocks {
		mark := marks[block.Result]
		if block.Result == Passed && block.NotRehearsed != nil {
			mark = marks[Unchecked]
		}
		page.Linef("%s %-9s %-9s  %s", mark, block.place(), block.Stage, text.Clip(block.summary(), 57))
		for _, command := range block.NotRehearsed {
			page.Linef("    Not rehearsed: line %d, %s", command.Line, text.Clip(command.Text, 48))
		}
		for _, warning := range block.Warnings {
			page.Wrap("    Warning: ", warning)
		}
		if block.Reason != "" {
			block.explain(&page)
		}
	}
	if len(r.NotRun) > 0 {
		page.Wrap("", notRun(r.NotRun))
	}
	page.Linef("")
	for _, stage := range stages {
		page.Linef("%s The %s %s.", marks[r.Stages[stage]], stage, stage.verdict(r.Stages[stage]))
	}
	page.Wrap("  ", r.Writes.sentences())
	for _, notice := range r.Run.Notices {
		page.Wrap("  ", notice)
	}
	outcome := strings.ToUpper(string(r.Outcome))
	if r.Run.Incomplete() {
		outcome = "INCOMPLETE"
	}
	page.Linef("")
	page.Wrap(outcome+"  ", r.Summary)
	lines := strings.Split(page.String(), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func (b BlockResult) explain(page *text.Page) {
	page.Wrap("    ", fmt.Sprintf("Line %d: %s.", b.ReasonLine, strings.TrimSuffix(b.Reason, ".")))
	if output := strings.TrimSpace(b.Output); output != "" {
		lines := strings.Split(output, "\n")
		// A Java stack trace has its message at the top.
		for _, line := range lines[:min(len(lines), shownOutput)] {
			page.Linef("    | %s", text.Clip(squeeze(line), 200))
		}
		if len(lines) > shownOutput {
			page.Linef("    | and more, in rehearsal.json")
		}
	} else if b.isShell() {
		page.Linef("    The block printed nothing.")
	}
	for _, fact := range b.Evidence {
		page.Wrap("    ", fact)
	}
}

func (w *Writes) sentences() string {
	if w == nil {
		return "How long writes were down was not measured."
	}
	text := "Writes were never down."
	if w.Down > 0 {
		var shares []string
		for _, stage := range stages {
			if w.DownIn[stage] > 0 {
				shares = append(shares, fmt.Sprintf("%s %s", stage, seconds(w.DownIn[stage])))
			}
		}
		text = fmt.Sprintf("Writes were down for %s (%s), at most %s at a stretch.", seconds(w.Down), strings.Join(shares, ", "), seconds(w.Longest))
	}
	return fmt.Sprintf("%s Records: %d acknowledged, %d failed, and %d acknowledged but lost.", text, w.Acknowledged, w.Failed, w.Lost)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2fs", d.Seconds()) }

func notRun(lines []int) string {
	return fmt.Sprintf("Not run: the code at %s.", text.Named("line", lines))
}

// invisible reports whether a character could move the cursor, or hide or reorder text.
func invisible(c rune) bool { return c != '\t' && (unicode.IsControl(c) || unicode.Is(unicode.Cf, c)) }

func printable(line string) string {
	return strings.Map(func(c rune) rune {
		if invisible(c) {
			return unicode.ReplacementChar
		}
		return c
	}, line)
}

// keep returns as much of a block's output as a report holds.
func keep(output string) string {
	if len(output) > keptOutput {
		output = fmt.Sprintf("%s\n[%d bytes left out]\n%s", output[:keptOutput/2], len(output)-keptOutput, output[len(output)-keptOutput/2:])
	}
	return strings.ToValidUTF8(output, string(unicode.ReplacementChar))
}
