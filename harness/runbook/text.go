package runbook

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"highwater/internal/text"
	"highwater/model/verdict"
)

const (
	keptOutput = 16 << 10
	// A terminal gets so many lines of a block's output.
	passingOutput, failingOutput = 6, 12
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

// Text returns the report for a terminal. It reads down the runbook, and ends with the verdict, which is what stays in view.
func (r *Report) Text() string {
	var page text.Page
	page.Linef("%s · Kafka %s", r.Name, r.Kafka)
	if r.Title != "" {
		page.Wrap("", r.Title)
	}
	page.Linef("")
	heading, state := r.Title, ""
	for i, block := range r.Blocks {
		if block.Heading != "" && block.Heading != heading {
			heading = block.Heading
			page.Linef("")
			page.Wrap("", heading)
		}
		if block.show(&page); block.State != state && block.State != "" {
			state = block.State
			page.Wrap("    Cluster: ", state)
		}
		for _, harm := range r.Harm {
			if r.Run.Trace.BlockAt(harm.Step) == i {
				showHarm(&page, harm)
			}
		}
	}
	if len(r.NotRun) > 0 {
		page.Wrap("", notRun(r.NotRun))
	}
	page.Bullets("What is different after the page:", r.Changed, 20)
	page.Linef("")
	for _, stage := range stages {
		if r.Stages[stage] == Absent && r.Run.Page != nil {
			continue
		}
		page.Linef("%s %s", marks[r.Stages[stage]], r.describe(stage))
	}
	if slices.ContainsFunc(r.Blocks, BlockResult.leftOutAChange) {
		page.Wrap("  ", "Say what the commands that were not rehearsed do, under `commands` in the setup: a step, or `ignore`.")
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

func (r *Report) describe(stage Stage) string {
	switch result := r.Stages[stage]; {
	case result == Unchecked && stage == Incident && r.Run.Page != nil:
		return "The setup ran, and no expectation in it checks for an incident."
	case result == Unchecked && r.Unproven != nil:
		return fmt.Sprintf("The %s is not proven, since not all of it was rehearsed.", stage)
	default:
		return fmt.Sprintf("The %s %s.", stage, stage.verdict(result))
	}
}

func (b BlockResult) leftOutAChange() bool {
	return slices.ContainsFunc(b.NotRehearsed, func(c Command) bool { return c.MayChange })
}

func (b BlockResult) show(page *text.Page) {
	mark := marks[b.Result]
	if b.Result == Passed && len(b.NotRehearsed)+len(b.Doubts) > 0 {
		mark = marks[Unchecked]
	}
	page.Linef("%s %-9s %-9s  %s", mark, b.place(), b.Stage, text.Clip(b.summary(), 57))
	for _, command := range b.NotRehearsed {
		page.Linef("    Not rehearsed: line %d, %s", command.Line, text.Clip(command.Text, 48))
	}
	for _, doubt := range b.Doubts {
		page.Wrap("    Not proven: ", doubt+".")
	}
	for _, warning := range b.Warnings {
		page.Wrap("    Warning: ", warning)
	}
	if b.Reason == "" {
		quote(page, b.Output, passingOutput)
		return
	}
	page.Wrap("    ", fmt.Sprintf("Line %d: %s.", b.ReasonLine, strings.TrimSuffix(b.Reason, ".")))
	if quote(page, b.Output, failingOutput); b.isShell() && strings.TrimSpace(b.Output) == "" {
		page.Linef("    The block printed nothing.")
	}
	for _, fact := range b.Evidence {
		page.Wrap("    ", fact)
	}
}

// quote adds the first lines of some output. A Java stack trace has its message at the top.
func quote(page *text.Page, output string, most int) {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	for _, line := range lines[:min(len(lines), most)] {
		page.Linef("    | %s", text.Clip(squeeze(line), 200))
	}
	if len(lines) > most {
		page.Linef("    | and more, in report.html")
	}
}

func showHarm(page *text.Page, harm verdict.PageHarm) {
	label := fmt.Sprintf("    Harm (%s): ", harm.Kind)
	if harm.Allowed {
		label = fmt.Sprintf("    Allowed harm (%s): ", harm.Kind)
	}
	page.Wrap(label, fmt.Sprintf("line %d %s.", harm.Line, harm.What))
	for _, fact := range harm.Evidence {
		page.Wrap("      - ", fact)
	}
	if !harm.Allowed {
		page.Wrap("      ", harm.Advice)
		page.Linef("        %s", harm.Guard)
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
	text = fmt.Sprintf("%s Records: %d acknowledged, %d failed, and %d acknowledged but lost.", text, w.Acknowledged, w.Failed, w.Lost)
	if w.Removed > 0 {
		text += fmt.Sprintf(" Of those acknowledged, %d were deleted or compacted.", w.Removed)
	}
	if w.Unreadable > 0 {
		text += fmt.Sprintf(" Of those acknowledged, %d could not be read back.", w.Unreadable)
	}
	return text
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
