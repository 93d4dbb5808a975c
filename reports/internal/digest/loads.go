package digest

import (
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// LoadTable returns the figures of a run's loads, a load to a column, with the names in the first row.
// A count that is zero for every load is left out, unless its being zero is the point.
func LoadTable(run *verdict.Run) [][]string {
	if run.Audit == nil || len(run.Audit.Loads) == 0 {
		return nil
	}
	var rows [][]string
	add := func(label string, always bool, figure func(trace.Load) string) {
		row := []string{label}
		for _, load := range run.Audit.Loads {
			row = append(row, figure(load))
		}
		if always || slices.ContainsFunc(row[1:], func(cell string) bool { return cell != "0" && cell != "" }) {
			rows = append(rows, row)
		}
	}
	count := func(label string, always bool, figure func(trace.Load) int64) {
		add(label, always, func(l trace.Load) string { return text.Number(figure(l)) })
	}
	group := func(label string, figure func(*trace.Group) int64) {
		add(label, false, func(l trace.Load) string {
			if l.Group == nil {
				return ""
			}
			return text.Number(figure(l.Group))
		})
	}
	add("Load", true, func(l trace.Load) string { return l.Name })
	count("acknowledged", true, func(l trace.Load) int64 { return l.Acknowledged - l.Results[scenario.ResultSent] })
	count("sent with acks=0", false, func(l trace.Load) int64 { return l.Results[scenario.ResultSent] })
	count("refused", false, func(l trace.Load) int64 { return l.Refused })
	count("unknown", false, func(l trace.Load) int64 { return l.Unknown })
	count("aborted", false, func(l trace.Load) int64 { return l.Aborted })
	count("lost", true, func(l trace.Load) int64 { return l.Lost })
	count("removed", false, func(l trace.Load) int64 { return l.Removed })
	count("hidden", false, func(l trace.Load) int64 { return l.Hidden })
	count("unavailable", false, func(l trace.Load) int64 { return l.Unavailable })
	count("duplicated", true, func(l trace.Load) int64 { return l.Duplicated })
	count("reordered", false, func(l trace.Load) int64 { return l.Reordered })
	count("refused but present", false, func(l trace.Load) int64 { return l.RefusedButPresent })
	count("retries", false, func(l trace.Load) int64 { return l.Retries })
	add("longest outage", true, func(l trace.Load) string { return words.Duration(l.Outage) })
	add("latency p50", true, func(l trace.Load) string { return words.Duration(l.P50) })
	add("latency p99", true, func(l trace.Load) string { return words.Duration(l.P99) })
	count("records a second", true, func(l trace.Load) int64 { return int64(l.Throughput + 0.5) })
	group("group consumed", func(g *trace.Group) int64 { return g.Consumed })
	group("group redelivered", func(g *trace.Group) int64 { return g.Redelivered })
	group("read, then vanished", func(g *trace.Group) int64 { return g.Vanished })
	group("never read", func(g *trace.Group) int64 { return g.Unread })
	if slices.ContainsFunc(run.Audit.Loads, func(l trace.Load) bool { return l.Group != nil && l.Group.Copy != nil }) {
		copied := func(label string, figure func(*trace.Copy) int64) {
			add(label, true, func(l trace.Load) string {
				if l.Group == nil || l.Group.Copy == nil {
					return ""
				}
				return text.Number(figure(l.Group.Copy))
			})
		}
		copied("copied", func(c *trace.Copy) int64 { return c.Copied })
		copied("lost by the copy", func(c *trace.Copy) int64 { return c.Lost })
		copied("copied again", func(c *trace.Copy) int64 { return c.Duplicated })
	}
	return rows
}
