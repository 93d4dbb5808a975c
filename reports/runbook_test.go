package reports_test

import (
	"testing"

	"highwater/model/judge"
	"highwater/model/trace"
)

func TestARehearsalReadsDownItsPageBesideTheTimeline(t *testing.T) {
	recording, err := trace.ReadFile("../model/internal/check/harm/testdata/restart-without-waiting.trace.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	recording.Blocks[1].Output, recording.Blocks[1].Heading = hostile, hostile
	run, err := judge.Judge(recording)
	if err != nil {
		t.Fatal(err)
	}
	page := open(t, of(run), "")
	page.shows("#runbook .block pre", "sudo systemctl restart kafka")
	page.shows("#runbook .block .quote", hostile)
	page.shows("#runbook h3", hostile)
	page.shows("#runbook .state", "Below min ISR: orders-0")
	page.shows("#runbook .harm", "line 7 stopped writes while a broker was still catching up")
	page.shows("#runbook .harm .command", "--under-replicated-partitions")
	page.shows("#changed", "Nothing.")
	page.until(`document.querySelector('#timeline svg').getBoundingClientRect().left >= document.querySelector('#runbook').getBoundingClientRect().right`)
	page.click("#runbook .harm a")
	page.shows("#step", "stop 3")
	says(t, read(t, written(t, of(run)), "report.md"), "Line 7 stopped writes", "Broker 2 had not caught up")
}
