package reports_test

import (
	"strings"
	"testing"

	"highwater/model/verdict"
	"highwater/reports"
)

func TestUsersTextStaysTextInThePage(t *testing.T) {
	report := of(worded(hostile, sample("3.6", false)), named(hostile, worded(hostile, failed(sample("4.4", true)))))
	report.Unreadable = []reports.Unreadable{{Path: hostile, Reason: hostile}}
	page := open(t, report, "")
	for _, selector := range []string{".trouble summary", ".cause dd", "li code", "#grid .claim th"} {
		page.shows(selector, hostile)
	}
	page.click(".trouble .cause a")
	for _, selector := range []string{"h1", ".title", "#step", ".note", ".record b", ".facts td", ".stage .command", ".settings"} {
		page.shows(selector, hostile)
	}
	page.until(`document.scripts.length === 1 && !document.querySelector('a[href^="javascript"]')`)
}

func TestTheCauseShowsWithoutScripts(t *testing.T) {
	static, _, _ := strings.Cut(read(t, written(t, of(diverged(sample("4.4", true)))), "report.html"), "<template")
	says(t, static, "1 run: 1 diverged.", "First divergence at step 2", "<dt>Observed</dt><dd>HW 7</dd>")
}

func TestThePageMarksASimulation(t *testing.T) {
	page := open(t, of(simulated(failed(sampleOf("4.4", true, 3)))), "")
	page.shows(".picture h4", "Simulated")
	omits(t, strings.ToLower(page.text("body")), "observed")
	page.click("#elsewhere")
	page.shows(".embed .simulation", "Simulation")
}

func TestThePageOpensRunsThatShowedNothing(t *testing.T) {
	empty := ended(verdict.Inconclusive, sample("4.4", true))
	empty.Steps, empty.Claims = nil, nil
	unplayed := ended(verdict.Interrupted, sample("3.9", false))
	for i := range unplayed.Steps {
		unplayed.Steps[i] = verdict.Step{Number: i, Text: "unplayed", Agreement: verdict.NotRun}
	}
	page := open(t, of(empty, unplayed, named("other", ended(verdict.Skipped, sample("4.4", true)))), "#run=gone")
	page.shows("#message", "This report has no run gone.")
	for _, outcome := range []string{"inconclusive", "interrupted", "skipped"} {
		page.click("#grid a." + outcome)
		page.shows("#run h1", outcome)
		page.click(".siblings a")
	}
}
