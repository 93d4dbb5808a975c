package check

import (
	"highwater/model/trace"
	"highwater/model/verdict"
)

// AddWire adds to a checker's coverage what the audit of the wire has counted for each load and client.
func AddWire(coverage *verdict.Coverage, audit *trace.Audit, last int, of func(trace.Load) *trace.Checked) {
	add := func(title string, figures trace.Load) {
		if checked := of(figures); checked != nil {
			coverage.Of, coverage.Judged = coverage.Of+checked.Of, coverage.Judged+checked.Of-checked.Unjudged
			for _, why := range checked.Why {
				coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: last, Through: last, Reason: title + " " + why})
			}
		}
	}
	if audit == nil {
		return
	}
	for _, load := range audit.Loads {
		add("load "+load.Name, load)
	}
	for _, client := range audit.Clients {
		add(client.Title(), client.Load)
	}
}
