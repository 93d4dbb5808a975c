package reports_test

import (
	"strings"
	"testing"
	"time"

	"highwater/model/trace"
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

func TestAMillionRecordsMakeASmallPage(t *testing.T) {
	run := loaded(sampleOf("4.4", true, 60))
	run.Trace = &trace.Trace{Audit: run.Audit}
	for _, step := range run.Steps {
		run.Trace.Steps = append(run.Trace.Steps, trace.Step{Interval: step.Interval})
		for _, p := range append(step.Predicted.Partitions, step.Observed.Partitions...) {
			*p.HW = 999_000
			for i := range p.Logs {
				p.Logs[i].LEO, p.Logs[i].Log = 1_000_000, []trace.Span{{Count: 400_000}, {Offset: 400_000, Count: 600_000, Epoch: 1}}
			}
		}
	}
	for i := range run.Audit.Loads {
		for slice := range time.Duration(600) {
			run.Audit.Loads[i].Series = append(run.Audit.Loads[i].Series,
				trace.Slice{At: time.Second + slice*3*time.Millisecond, Acknowledged: 1400 + int64(slice), MaxLatency: slice * time.Microsecond})
		}
	}
	if size := len(read(t, written(t, of(run)), "report.html")); size > 5<<20 {
		t.Errorf("%d bytes", size)
	}
	page := open(t, of(run), "")
	page.shows("#timeline", "Load load4")
	says(t, page.text(".picture:last-child"), "×400K e0 ×599K e1 ×1K e1 1,000,000")
	says(t, page.text("#plots"), "Acknowledged, then lost load0 0 load1 1,200")
}
