package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// heldBack reports whether an open transaction keeps the last stable offset below the high watermark.
func heldBack(p *verdict.PartitionPicture) bool {
	return p != nil && p.LSO != nil && p.HW != nil && *p.LSO < *p.HW
}

// transactionFacts has the rows of a partition whose transactional records, markers or held-back LSO a step changed.
func transactionFacts(run *verdict.Run, step verdict.Step, was, now, predicted, observed *verdict.PartitionPicture) (facts []Fact) {
	lso := Fact{Key: "lso", Model: partitionValue(predicted, "lso"), Observed: partitionValue(observed, "lso")}
	moved := heldBack(now) != heldBack(was) || heldBack(now) && (*now.LSO != *was.LSO || *now.HW != *was.HW)
	if moved && now.LSO != nil || lso.disagrees(step) && (heldBack(predicted) || heldBack(observed)) {
		facts = append(facts, lso)
	}
	records := func(log []trace.Span) string { return transactedRecords(run, log) }
	for i, spell := range []func([]trace.Span) string{records, markers} {
		f := Fact{Key: [...]string{"records", "markers"}[i], Model: spell(leaderLog(predicted)), Observed: spell(leaderLog(observed))}
		if value := spell(leaderLog(now)); value != "" && value != spell(leaderLog(was)) || f.disagrees(step) {
			facts = append(facts, f)
		}
	}
	return facts
}

func leaderLog(p *verdict.PartitionPicture) []trace.Span {
	if p != nil {
		if i := slices.IndexFunc(p.Logs, func(r verdict.ReplicaPicture) bool { return r.Node == p.Leader }); i >= 0 {
			return p.Logs[i].Log
		}
	}
	return nil
}

// transactedRecords spells the scripted producers' writes in a log, such as "a, b committed; c aborted; d open".
func transactedRecords(run *verdict.Run, log []trace.Span) string {
	if !slices.ContainsFunc(log, func(s trace.Span) bool { return s.Producer != 0 }) {
		return ""
	}
	type stretch struct {
		outcome trace.Marker
		values  []string
		more    int64
	}
	var stretches []stretch
	for i, outcome := range trace.Outcomes(log) {
		span := log[i]
		if span.Producer == 0 || span.Marker != "" {
			continue
		}
		if len(stretches) == 0 || stretches[len(stretches)-1].outcome != outcome {
			stretches = append(stretches, stretch{outcome: outcome})
		}
		last := &stretches[len(stretches)-1]
		if produce := run.Source.Write(span.Step); last.more == 0 && int64(len(produce.Values)) == span.Count {
			last.values = append(last.values, produce.Values...)
		} else {
			last.more += span.Count
		}
	}
	parts := make([]string, len(stretches))
	for i, s := range stretches {
		parts[i] = fewValues(s.values, s.more) + map[trace.Marker]string{"": " open", trace.CommitMarker: " committed", trace.AbortMarker: " aborted"}[s.outcome]
	}
	return newest(parts, "; ")
}

func markers(log []trace.Span) string {
	var parts []string
	for _, span := range log {
		if span.Marker != "" {
			parts = append(parts, fmt.Sprintf("%s at %d", span.Marker, span.Offset))
		}
	}
	return newest(parts, ", ")
}

// newest joins the last few parts.
func newest(parts []string, separator string) string {
	if len(parts) > maxNamed {
		parts = append([]string{"…"}, parts[len(parts)-maxNamed:]...)
	}
	return strings.Join(parts, separator)
}

// fewValues lists the first values, and counts the rest together with more that are not known.
func fewValues(values []string, more int64) string {
	listed := make([]string, min(len(values), maxNamed+1))
	for i := range listed {
		listed[i] = text.Clip(words.Line(values[i]), 12)
	}
	switch more += int64(len(values) - len(listed)); {
	case len(listed) == 0:
		return text.Count(more, "record")
	case more > 0:
		return strings.Join(listed, ", ") + " and " + text.Number(more) + " more"
	}
	return strings.Join(listed, ", ")
}
