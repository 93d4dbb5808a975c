package reports_test

import (
	"testing"

	"highwater/model/judge"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// drill is a real drill of sarama with its default settings, beside an outside client that has some id.
func drill(t *testing.T, id string) *verdict.Run {
	recorded, err := trace.ReadFile("../model/judge/testdata/drills/sarama.trace.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	other := recorded.Audit.Clients[0]
	other.App, other.Name, other.Library = false, id, id
	recorded.Audit.Clients = append(recorded.Audit.Clients, other)
	run, err := judge.Judge(recorded)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestEveryFormatGivesAClientsFindingsAndKeepsItsIDText(t *testing.T) {
	const cure = "Producer.RequiredAcks"
	report := of(drill(t, hostile+"\x1b[2J"))
	dir, screen := written(t, report), everything(report)
	fitsEightyColumns(t, screen)
	says(t, screen, "✗ an isolated leader", "acks=1, not idempotent", cure)
	omits(t, screen, "\x1b")
	markdown := rendered(t, read(t, dir, "report.md"))
	says(t, markdown, "an isolated leader", cure)
	omits(t, markdown, "</script>", "<b>")
	says(t, junitOf(t, report).Cases[0].Output, cure)
	if err := validate(t, asJSON(t, report)); err != nil {
		t.Error(err)
	}

	page := open(t, report, "")
	page.shows("#clients", cure)
	page.shows("#clients th", hostile)
	page.shows("#timeline text", "Client app")
}
