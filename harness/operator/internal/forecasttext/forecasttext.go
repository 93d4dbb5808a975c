// Package forecasttext writes a forecast or an imported scenario as a page that stays short, whatever the cluster's size.
package forecasttext

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

const (
	rows      = 6
	sentences = 10
)

// Forecast returns a forecast for a terminal.
func Forecast(f *forecast.Forecast) string {
	var page text.Page
	heading := fmt.Sprintf("%s of %s on %s, by the rules of Kafka %s.",
		text.Count(f.Partitions, "partition"), text.Count(f.Topics, "topic"), text.Count(f.Brokers, "broker"), f.Kafka)
	if len(f.Down) > 0 {
		heading += " Down: " + text.List(f.Down, 12) + "."
	}
	page.Wrap("", heading)
	writeQuorum(&page, f)
	writeCases(&page, f.Cases)
	writePlan(&page, f.Plan)
	writeLists(&page, f)
	writeDetails(&page, f.Details)
	page.Bullets("Assumed", f.Assumptions, sentences)
	return page.String()
}

func writeQuorum(page *text.Page, f *forecast.Forecast) {
	if !f.QuorumLost {
		return
	}
	var cases []string
	for _, c := range f.Cases {
		if c.QuorumLost {
			cases = append(cases, c.Name)
		}
	}
	lead := "The controllers' quorum is lost."
	if cases != nil {
		lead = "The controllers' quorum is lost without any of these: " + strings.Join(cases[:min(len(cases), rows)], "; ") + "."
	}
	page.Linef("")
	page.Wrap("", lead+" No leader is elected then, no ISR shrinks and no admin request is answered.")
}

func writeCases(page *text.Page, cases []forecast.Case) {
	if len(cases) == 0 {
		return
	}
	const row = "%-28.28s %8v %8v %11v %7v %11v"
	page.Linef("\n"+row, "Losing", "Offline", "Unclean", "Unwritable", "Stuck", "At min ISR")
	for _, c := range cases[:min(len(cases), rows)] {
		page.Linef(row, c.Name, c.Offline, c.Unclean, c.Unwritable, c.Stuck, c.AtMinISR)
	}
	if len(cases) > rows {
		page.Linef("  and %d more, none worse (--json has all)", len(cases)-rows)
	}
}

func writePlan(page *text.Page, plan *forecast.Plan) {
	if plan == nil {
		return
	}
	page.Linef("")
	page.Wrap("", fmt.Sprintf("The plan moves %s, reorders %d and leaves %d unchanged: %s to copy.",
		text.Count(len(plan.Moved), "partition"), len(plan.Reordered), len(plan.Unchanged), text.Count(plan.Copies, "replica")))
	for _, change := range plan.Moved[:min(len(plan.Moved), rows)] {
		page.Wrap("  ", fmt.Sprintf("%s: add %s, remove %s", change.Partition, ids(change.Add), ids(change.Remove)))
	}
	page.More(len(plan.Moved), rows)
	if len(plan.SameRack) > 0 {
		page.Wrap("Warning: ", fmt.Sprintf("the plan leaves two replicas of %s in one rack. See what that risks with --lose each-rack --after-plan.", text.List(plan.SameRack, 4)))
	}
}

func writeLists(page *text.Page, f *forecast.Forecast) {
	page.Linef("")
	if len(f.Cases) > 0 {
		page.Linef("In at least one case:")
	}
	for _, list := range []struct {
		label  string
		names  []string
		always bool
	}{
		{"Offline", f.Offline, true},
		{"Unclean election", f.Unclean, false},
		{"Unwritable (acks=all)", f.Unwritable, true},
		{"At min ISR", f.AtMinISR, true},
		{"Stuck", f.Stuck, f.Plan != nil || len(f.Reassigning) > 0},
		{"Stuck outside the plan", f.StuckOutsidePlan, false},
		{"Under-replicated", f.UnderReplicated, true},
		{"Reassigning", f.Reassigning, false},
		{"Off preferred leader", f.NotPreferred, false},
	} {
		if list.always || len(list.names) > 0 {
			page.Wrap(fmt.Sprintf("%-22s %7d  ", list.label, len(list.names)), text.List(list.names, 4))
		}
	}
}

func writeDetails(page *text.Page, details []forecast.Detail) {
	var shown []string
	for _, worse := range []func(forecast.Detail) bool{
		func(d forecast.Detail) bool { return d.Leader == scenario.NoLeader },
		func(d forecast.Detail) bool { return len(d.WaitsFor) > 0 },
		func(forecast.Detail) bool { return true },
	} {
		for _, d := range details {
			if len(shown) == rows {
				break
			}
			if !worse(d) || slices.Contains(shown, d.Partition) {
				continue
			}
			if shown = append(shown, d.Partition); len(shown) == 1 {
				page.Linef("\nWhy")
			}
			page.Wrap("  - ", why(d))
		}
	}
	page.More(len(details), rows)
}

func why(d forecast.Detail) string {
	var out strings.Builder
	out.WriteString(d.Partition)
	if d.Case != "" {
		fmt.Fprintf(&out, ", without %s,", d.Case)
	}
	switch {
	case d.QuorumLost && d.Leader == scenario.NoLeader:
		out.WriteString(" has no leader, and no controller to elect one.")
	case d.QuorumLost:
		fmt.Fprintf(&out, " has leader %d and ISR %s, which no controller can change.", d.Leader, ids(d.ISR))
	case d.Leader != scenario.NoLeader:
		fmt.Fprintf(&out, " has leader %d and ISR %s, with min ISR %d.", d.Leader, ids(d.ISR), d.MinISR)
	case len(d.CleanLeaders) > 0:
		fmt.Fprintf(&out, " has no leader. Of replicas %s, it can be led cleanly by %s.", ids(d.Replicas), strings.ReplaceAll(ids(d.CleanLeaders), ",", " or "))
	default:
		out.WriteString(" has no leader, and no replica can lead it cleanly.")
	}
	if d.LastLeader != nil {
		fmt.Fprintf(&out, " Its last leader was %d.", *d.LastLeader)
	}
	switch {
	case len(d.WaitsFor) > 0:
		fmt.Fprintf(&out, " Its move to %s waits for %s.", ids(d.Target), ids(d.WaitsFor))
	case len(d.Target) > 0:
		fmt.Fprintf(&out, " It is moving to %s.", ids(d.Target))
	}
	return out.String()
}

func ids(list []forecast.NodeID) string {
	if len(list) == 0 {
		return "none"
	}
	return strings.ReplaceAll(text.List(list, len(list)), " ", "")
}

// Sketch returns what a scenario has, assumes and lacks. The assumptions in said are not repeated.
func Sketch(s *forecast.Sketch, file string, said []string) string {
	var page text.Page
	partitions := 0
	for _, topic := range s.Scenario.Topics {
		partitions += int(topic.Partitions)
	}
	page.Wrap("", fmt.Sprintf("Wrote a scenario with %s of %s on %s to %s.", text.Count(partitions, "partition"),
		text.Count(len(s.Scenario.Topics), "topic"), text.Count(len(s.Scenario.Cluster.Brokers), "broker"), file))
	page.Bullets("Assumed", slices.DeleteFunc(slices.Clone(s.Assumptions), func(a string) bool { return slices.Contains(said, a) }), sentences)
	page.Bullets("Dropped", s.Dropped, sentences)
	return page.String()
}
