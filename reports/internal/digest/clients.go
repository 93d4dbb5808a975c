package digest

import (
	"cmp"
	"slices"

	"highwater/internal/text"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// maxClients is how many clients a table lists. Those with findings come first.
const maxClients = 20

func listedClients(run *verdict.Run) []verdict.Client {
	clients := slices.Clone(run.Clients)
	slices.SortStableFunc(clients, func(a, b verdict.Client) int { return min(len(b.Findings), 1) - min(len(a.Findings), 1) })
	return clients[:min(len(clients), maxClients)]
}

func clientName(c verdict.Client) string {
	return text.Clip(cmp.Or(words.Line(c.Name), "(no id)"), 60)
}

// ClientTable returns a row for each client, after the headings. The columns of consumers are left out where nobody fetched.
func ClientTable(run *verdict.Run) [][]string {
	if len(run.Clients) == 0 {
		return nil
	}
	rows := [][]string{{"Client", "Acknowledged", "Lost", "Duplicated", "Longest outage", "Fetched", "Redelivered", "Skipped"}}
	for _, c := range listedClients(run) {
		row := []string{clientName(c), "–", "–", "–", "–", "–", "–", "–"}
		if c.Acks != "" {
			row[1], row[2], row[3], row[4] = text.Number(c.Acknowledged), text.Number(c.Lost), text.Number(c.Duplicated), words.Duration(c.Outage)
		}
		if c.Unavailable > 0 {
			row[2], row[3] = "≥ "+text.Number(c.Lost), "≥ "+text.Number(c.Duplicated)
		}
		if c.Consumed > 0 {
			row[5], row[6] = text.Number(c.Consumed), text.Number(c.Redelivered)
		}
		if c.Commits > 0 {
			row[7] = text.Number(c.Skipped)
		}
		rows = append(rows, row)
	}
	if more := len(run.Clients) - maxClients; more > 0 {
		rows = append(rows, []string{text.Number(more) + " more in report.json", "", "", "", "", "", "", ""})
	}
	if !slices.ContainsFunc(run.Clients, func(c verdict.Client) bool { return c.Consumed+c.Commits > 0 }) {
		for i := range rows {
			rows[i] = rows[i][:5]
		}
	}
	return rows
}

// ClientItems says what became of the inputs, and of each client what it is, what was found with its cure, and what the wire cannot tell.
func ClientItems(run *verdict.Run) []Item {
	items := inputItems(run.Inputs)
	said := map[string]bool{}
	for _, c := range listedClients(run) {
		items = append(items, Item{Mark: "·", Label: clientName(c), Text: describeClient(c)})
		var findings []Item
		for _, f := range c.Findings {
			findings = append(findings, findingItem(f))
		}
		items = append(items, shorten(findings)...)
		for _, note := range c.Notes {
			if !said[note] {
				items = append(items, Item{Mark: "?", Label: "note", Text: note})
			}
			said[note] = true
		}
	}
	return items
}

func describeClient(c verdict.Client) string {
	about := cmp.Or(words.Line(c.Library), "a library that does not name itself")
	switch {
	case c.Acks != "" && c.Idempotent:
		return about + ", acks=" + c.Acks + ", idempotent"
	case c.Acks != "":
		return about + ", acks=" + c.Acks + ", not idempotent"
	case c.Consumed == 0:
		return "it has written and fetched no record"
	}
	return about
}
