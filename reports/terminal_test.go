package reports_test

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

func everything(report reports.Report) string {
	return printed(func(term *reports.Terminal) {
		for _, run := range report.Runs {
			term.Progress(run.Title)
			for _, step := range run.Steps {
				term.Step(step)
			}
			term.Run(run)
		}
		term.Changes(report.Changes)
		term.Summary(report)
	})
}

func summary(runs ...*verdict.Run) string {
	return printed(func(term *reports.Terminal) { term.Summary(of(runs...)) })
}

func everyColumn() (runs []*verdict.Run) {
	for _, version := range scenario.KnownVersions() {
		runs = append(runs, sample(version.String(), false))
		if version.AtLeast(4, 0) {
			runs = append(runs, sample(version.String(), true))
		}
	}
	return runs
}

func fitsEightyColumns(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if ansi.StringWidth(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("wider than 80 columns: %s", line)
		}
	}
}

func TestTerminalGivesTheCause(t *testing.T) {
	says(t, everything(of(failed(sample("4.4", true)))),
		"Expected Model Observed", "✗ hw 1 0 0", "isr [1] [1]", "✗ FAILED An expectation was missed.",
		"Missed expectation at step 2 (produce O1 acks=1) Check hw of orders-0 Expected 1 Observed 0",
		"Run it again highwater run hidden --kafka 4.4.0", "1 run: 1 failed.")
	says(t, everything(of(diverged(sample("4.4", true)))),
		"≠ hw 1 0 7", "First divergence at step 2", "Model HW 0 Observed HW 7 Rule strict-high-watermark: The sentence of strict-high-watermark.")
}

func TestTerminalShowsARecordedRefutationAsNoFailure(t *testing.T) {
	text := everything(of(loaded(sample("4.4", true))))
	says(t, text, "refuted The write is readable. (as recorded)", "1,200 records of load1 lost (permitted)", "lost 0 1,200 2,400 3,600", "lost 4,800")
	omits(t, text, "✗", "Run it again")
}

func TestTerminalFitsAndStripsControlCharacters(t *testing.T) {
	long := "\x1b[2J\a\r\u009b\u202e" + strings.Repeat("注文 ", 40) + strings.Repeat("x", 200) + "\nend"
	run := named(long, worded(long, loaded(failed(sample("4.4", true)))))
	run.Command = "highwater run " + strings.Repeat("--kafka 4.4.0 ", 20)
	report := of(append(everyColumn(), run)...)
	report.Unreadable = []reports.Unreadable{{Path: long, Reason: long}}
	report.Changes = reports.Compare(everyColumn(), report.Runs)
	text := everything(report)
	fitsEightyColumns(t, text)
	omits(t, text, "\x1b", "\a", "\r", "\u009b", "\u202e")
}

func TestTerminalStaysShortWithAThousandPartitions(t *testing.T) {
	text := everything(of(diverged(sampleOf("4.4", true, 1000))))
	says(t, text, "partitions 1,000 changed 1,000 changed", "orders-1 hw 0 7")
	if lines := strings.Count(text, "\n"); lines > 45 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
}

func TestASimulationIsNeverObserved(t *testing.T) {
	report := of(simulated(sample("3.6", false)), simulated(failed(sample("4.4", true))))
	dir := written(t, report)
	for _, text := range []string{everything(report), read(t, dir, "report.md"), read(t, dir, "junit.xml")} {
		says(t, text, "Simulation: this is the model alone.")
		omits(t, strings.ToLower(text), "observed")
	}
}

func TestSummaryGivesTheRuleBehindADifference(t *testing.T) {
	text := summary(everyColumn()...)
	says(t, text, "Kafka 3.6 3.7 3.8 3.9 4.0 4.0", "ELR off on", "readable yes no no",
		"confirmed on 3.6.2 refuted on 3.7.2–4.4.0",
		"strict-high-watermark, on 3.7.2–4.4.0: The sentence of strict-high-watermark.")
	omits(t, text, "fence")
}

func TestSummaryGivesDifferencesThatNoClaimCovers(t *testing.T) {
	unclaimed := func(version string) *verdict.Run {
		run := sample(version, false)
		run.Claims, run.Steps[2].Checks = nil, nil
		return run
	}
	says(t, summary(unclaimed("3.6"), unclaimed("3.9")), "hw of orders-0 after step 2 (produce O1 acks=1) 1 on 3.6.2 0 on 3.9.2", "strict-high-watermark")

	placedElsewhere := unclaimed("3.9")
	placedElsewhere.Steps[0].Observed.Partitions[0].Replicas = []scenario.NodeID{3, 1, 2}
	for name, other := range map[string]*verdict.Run{
		"random placement": placedElsewhere, "offsets under load": loaded(unclaimed("3.9")), "a spoiled run": ended(verdict.Inconclusive, unclaimed("3.9")),
	} {
		t.Run(name, func(t *testing.T) {
			says(t, summary(unclaimed("3.6"), other), "No claim, result, leader, ISR or high watermark differs.")
		})
	}
}

func TestSummaryOfOneVersionHasNoGrid(t *testing.T) {
	text := summary(sample("4.4", true), named("other", failed(sample("4.4", true))))
	says(t, text, "✗ other (Kafka 4.4.0, ELR on): An expectation was missed.", "2 runs: 1 failed, 1 passed.")
	omits(t, text, "by version")
}
