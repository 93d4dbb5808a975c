package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/internal/text"
)

const rows = 8

// Text returns the report for a terminal, with only the worst brokers and partitions.
func (r *Report) Text() string {
	var page text.Page
	read := "Read " + text.Count(r.Lines, "line")
	if r.From != "" {
		read += fmt.Sprintf(", from %s to %s", r.From, r.To)
	}
	page.Wrap("", read+".")
	page.Wrap("", fmt.Sprintf("%s, %s and %s on %s.", text.Count(r.Shrinks, "ISR shrink"), text.Count(r.Expansions, "expansion"),
		text.Count(r.Refused, "refused append"), text.Count(len(r.Partitions), "partition")))
	r.writeBrokers(&page)
	r.writePartitions(&page)
	for _, cause := range r.Causes {
		page.Linef("")
		page.Wrap("Likely cause: ", cause.Evidence)
		page.Wrap("Remedy:       ", cause.Remedy)
	}
	notes := r.Notes
	if len(r.Mislabelled) > 0 {
		notes = append([]string{fmt.Sprintf("Kafka wrote UNCLEAN for %s, but no leader was elected from outside the ISR. "+
			"Kafka also writes that when some reassignments finish (KAFKA-19212).", text.List(r.Mislabelled, 3))}, notes...)
	}
	page.Bullets("Notes", notes, rows)
	return page.String()
}

func (r *Report) writeBrokers(page *text.Page) {
	ids := brokersBy(r, func(b *Broker) int { return b.Removed + b.Fenced + b.Shutdowns })
	if len(ids) == 0 {
		return
	}
	const row = "%-10v %11v %8v %7v %10v  %s"
	page.Linef("\n"+row, "Broker", "Left an ISR", "For lag", "Fenced", "Shut down", "")
	for _, id := range ids[:min(len(ids), rows)] {
		b, remark := r.Brokers[id], ""
		if slices.Contains(r.Flapping, id) {
			remark = "flapping"
		}
		page.Linef(row, id, b.Removed, b.Evicted, b.Fenced, b.Shutdowns, remark)
	}
	page.More(len(ids), rows)
}

func (r *Report) writePartitions(page *text.Page) {
	if len(r.Partitions) == 0 {
		return
	}
	seconds := func(p *Partition) float64 { return cmp.Or(p.UnderMinISR, &Spells{}).Seconds }
	names := slices.SortedFunc(maps.Keys(r.Partitions), func(x, y string) int {
		a, b := r.Partitions[x], r.Partitions[y]
		return cmp.Or(cmp.Compare(seconds(b), seconds(a)), cmp.Compare(b.Refused, a.Refused), cmp.Compare(b.Shrinks, a.Shrinks), cmp.Compare(x, y))
	})
	const row, nameWidth = "%-24s %7v %10v %7v  %s", 24
	page.Linef("\n"+row, "Partition", "Shrinks", "Expansions", "Refused", "Under min ISR")
	for _, name := range names[:min(len(names), rows)] {
		p := r.Partitions[name]
		if len(name) > nameWidth {
			page.Linef("%s", name)
			name = ""
		}
		page.Linef(row, name, p.Shrinks, p.Expansions, p.Refused, p.UnderMinISR.text())
	}
	page.More(len(names), rows)
}

func (s *Spells) text() string {
	switch {
	case s == nil:
		return "not known"
	case s.Count == 0:
		return "not seen"
	case s.Open:
		return fmt.Sprintf("%dx, %.3f s so far", s.Count, s.Seconds)
	}
	return fmt.Sprintf("%dx, %.3f s", s.Count, s.Seconds)
}
