package digest

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Breach is a broken guarantee, with the records that it hit.
type Breach struct {
	Item
	// Kind says in a word or two what became of the records.
	Kind      string             `json:"kind"`
	Caused    int                `json:"caused,omitempty"`
	Partition scenario.Partition `json:"partition,omitzero"`
	// Records are the first few, if scripted steps wrote them.
	Records []Record `json:"records,omitempty"`
}

// Record is one that a scripted step wrote.
type Record struct {
	Offset int64  `json:"offset"`
	Step   int    `json:"step"`
	Value  string `json:"value,omitempty"`
}

const maxRecords = 8

var fates = map[scenario.Guarantee]string{
	scenario.ReadStays: "read, and then gone", scenario.NoAbortedRead: "committed unasked", scenario.AtomicTransaction: "torn from the transaction",
	scenario.NoHangingTransaction: "left hanging", scenario.ReplicasAgree: "different between replicas", scenario.OneOwner: "given to two members",
}

// Breaches returns every guarantee that was broken, in the run's order.
func Breaches(run *verdict.Run) []Breach {
	var all []Breach
	for _, v := range run.Violations {
		b := Breach{Kind: fates[v.Guarantee], Caused: v.Caused, Partition: v.Partition, Records: recordsHit(run, v)}
		if b.Kind == "" {
			b.Kind = words.Name(verdict.KindOf(v.Guarantee))
		}
		b.Item = excuse(Item{Label: violationText(v), Text: b.describe(v) + v.Why, Step: v.Step}, v.Permitted, v.Expected)
		all = append(all, b)
	}
	return all
}

// Violations returns the first few of Breaches, those that fail the run first.
// A run that was read from an older report.json has only anomalies, which then stand in.
func Violations(run *verdict.Run) []Item {
	var all []Item
	for _, b := range Breaches(run) {
		all = append(all, b.Item)
	}
	if all == nil {
		for _, a := range run.Anomalies {
			what := fmt.Sprintf("%s of %s %s", text.Count(a.Records, "record"), a.Writer, words.Name(a.Kind))
			all = append(all, excuse(Item{Label: what, Text: a.Why, Step: NoStep}, a.Permitted, false))
		}
	}
	failing := slices.DeleteFunc(slices.Clone(all), func(item Item) bool { return !item.fails() })
	return shorten(append(failing, slices.DeleteFunc(all, Item.fails)...))
}

func (i Item) fails() bool { return i.Mark == Mark(verdict.Failed) }

func excuse(item Item, permitted, expected bool) Item {
	switch {
	case permitted:
		item.Mark, item.Label = "!", item.Label+" (permitted)"
	case expected:
		item.Mark, item.Label = "!", item.Label+" (not permitted, but expected)"
	default:
		item.Mark, item.Label = Mark(verdict.Failed), item.Label+" (not permitted)"
	}
	return item
}

func violationText(v verdict.Violation) string {
	whose := "of"
	if v.Written > 0 {
		whose = "written in"
	} else if v.Guarantee == scenario.ReplicasAgree {
		whose = "compared with"
	}
	what := fmt.Sprintf("%s broken at step %d for %s %s %s", v.Guarantee, v.Step, text.Count(v.Records, v.Unit()), whose, v.Writer)
	if v.Partition.Topic != "" {
		what += " in " + v.Partition.String()
	}
	return what
}

// describe names the records, as far as they are known, in a clause that the cause can follow.
func (b Breach) describe(v verdict.Violation) string {
	var values []string
	for _, r := range b.Records {
		if r.Value != "" {
			values = append(values, fmt.Sprintf("%q", r.Value))
		}
	}
	if more := v.Records - int64(len(values)); values != nil && more > 0 {
		values = append(values, text.Number(more)+" more")
	}
	subject, were := "they", "were"
	if v.Records == 1 {
		subject, were = "it", "was"
	}
	if values != nil {
		subject = text.List(values, len(values))
	}
	var cause string
	if v.Caused > 0 {
		cause = fmt.Sprintf(", which goes back to step %d", v.Caused)
	}
	switch first, last := text.Number(v.Offsets.From), text.Number(v.Offsets.To-1); {
	case v.Offsets.Len() == 0 && values == nil && cause == "":
		return ""
	case v.Offsets.Len() == 0 && values == nil:
		subject += " had no known offset, and"
	case v.Offsets.Len() == 0:
	case v.Guarantee == scenario.CommitStays:
		return fmt.Sprintf("the commit of offset %s is gone%s; ", first, cause)
	case v.Offsets.Len() == 1:
		subject += ", at offset " + first + ","
	case v.Guarantee == scenario.NoDuplicate && v.Written == 0:
		return fmt.Sprintf("the further copies lie between offsets %s and %s%s; ", first, last, cause)
	case v.Written == 0 && b.Records == nil:
		subject += fmt.Sprintf(" lay between offsets %s and %s, and", first, last)
	default:
		subject += ", from offset " + first + ","
	}
	return fmt.Sprintf("%s %s %s%s; ", subject, were, b.Kind, cause)
}

// recordsHit finds a violation's records in the latest log that has them, or else in the step that wrote them.
func recordsHit(run *verdict.Run, v verdict.Violation) (records []Record) {
	if v.Unit() != "record" || run.Source == nil || v.OfClient {
		return nil
	}
	write := run.Source.Write(v.Written)
	for i := range min(int64(write.Records()), v.Records, maxRecords) {
		if v.Written > 0 {
			records = append(records, recordOf(run, trace.Span{Offset: v.Offsets.From, Step: v.Written}, i))
		}
	}
	if v.Offsets.Len() == 0 {
		for i := range records {
			records[i].Offset = -1
		}
		return records
	}
	if int64(len(records)) == min(v.Records, maxRecords) || v.Written == 0 && !ofReaderOrReplica(v.Guarantee) {
		return records
	}
	// What has vanished is in no log of the step that shows it.
	last := min(v.Step, len(run.Steps)-1)
	if v.Guarantee == scenario.ReadStays {
		last = max(cmp.Or(v.Caused, last)-1, 0)
	}
	for _, step := range slices.Backward(run.Steps[:last+1]) {
		if found := recordsFrom(run, byPartition(Shown(step))[v.Partition], v); found != nil {
			return found
		}
	}
	return records
}

func ofReaderOrReplica(g scenario.Guarantee) bool {
	return g == scenario.NoSkip || g == scenario.ReadStays || g == scenario.ReplicasAgree
}

// recordsFrom takes them from the leader's log, or else from any other that has the first.
func recordsFrom(run *verdict.Run, p *verdict.PartitionPicture, v verdict.Violation) (records []Record) {
	if p == nil {
		return nil
	}
	leader := slices.DeleteFunc(slices.Clone(p.Logs), func(r verdict.ReplicaPicture) bool { return r.Node != p.Leader })
	for _, replica := range append(leader, p.Logs...) {
		first := slices.IndexFunc(replica.Log, func(s trace.Span) bool { return s.Offset <= v.Offsets.From && v.Offsets.From < s.End() })
		if first < 0 || v.Written > 0 && replica.Log[first].Step != v.Written {
			continue
		}
		outcomes := trace.Outcomes(replica.Log)
		for i := first; i < len(replica.Log); i++ {
			span := replica.Log[i]
			// A transaction's are those of its producer, and a reader misses none that are aborted.
			if span.Marker != "" || v.Written > 0 && span.Producer != replica.Log[first].Producer || v.Written == 0 && outcomes[i] == trace.AbortMarker {
				continue
			}
			if span.Step == 0 || span.Through > 0 {
				return records
			}
			for at := max(v.Offsets.From-span.Offset, 0); at < span.Count && int64(len(records)) < min(v.Records, maxRecords); at++ {
				records = append(records, recordOf(run, span, at))
			}
		}
		return records
	}
	return nil
}

func recordOf(run *verdict.Run, span trace.Span, index int64) Record {
	record := Record{Offset: span.Offset + index, Step: span.Step}
	if values := run.Source.Write(span.Step).Values; index < int64(len(values)) {
		record.Value = text.Clip(words.Line(values[index]), 40)
	}
	return record
}
