package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const noLeader = "there is no leader that answers"

// offsets checks the keys that only brokers and their disks can answer.
func (r recorder) offsets(p Partition) {
	name := p.ID.String()
	r.offset("hw", p, r.HW, p.HW)
	r.offset("lso", p, r.LSO, p.LSO)
	r.offset("log_start", p, r.LogStart, p.Start)
	if r.LEO != nil {
		r.logEnds(p)
	}
	if r.Latest != nil {
		r.latest(p)
	}
	r.reads("readable", p, r.Readable, p.Reads)
	r.reads("committed", p, r.Committed, p.Committed)
	switch {
	case r.Lost == nil:
	case p.Silent:
		r.unmeasured("lost", name, listValues(trace.Read{Values: r.Lost}), noLeader)
	case p.Lost == nil:
		r.unknown("lost", name, listValues(trace.Read{Values: r.Lost}))
	default:
		// Lost values are a set.
		lost := trace.Read{Values: slices.Sorted(slices.Values(p.Lost.Values)), More: p.Lost.More}
		r.harm = slices.ContainsFunc(lost.Values, func(value string) bool { return !slices.Contains(r.Lost, value) })
		r.values("lost", name, slices.Sorted(slices.Values(r.Lost)), lost)
		if p.Untracked != "" {
			r.unmeasured("lost", name, listValues(trace.Read{Values: r.Lost}), p.Untracked)
		}
	}
}

func (r recorder) offset(key string, p Partition, wanted, observed *scenario.Range) {
	switch name := p.ID.String(); {
	case wanted == nil:
	case p.Silent:
		r.unmeasured(key, name, wanted.String(), noLeader)
	case observed == nil:
		r.unknown(key, name, wanted.String())
	default:
		r.within(key, name, *wanted, *observed)
	}
}

// within checks a number of which a prediction may know only the bounds.
func (r recorder) within(key, subject string, wanted, observed scenario.Range) {
	if holds := wanted.Contains(observed.Min) && wanted.Contains(observed.Max); !holds && wanted.Min <= observed.Max && observed.Min <= wanted.Max {
		r.add(verdict.Undecided, key, subject, wanted.String(), observed.String())
	} else {
		r.record(key, subject, wanted.String(), observed.String(), holds)
	}
}

func (r recorder) reads(key string, p Partition, wanted []string, reads []trace.Read) {
	switch name, expected := p.ID.String(), listValues(trace.Read{Values: wanted}); {
	case wanted == nil:
	case p.Silent:
		r.values(key, name, wanted, trace.Read{})
	case reads == nil:
		r.unknown(key, name, expected)
	case len(reads) > 1 && listValues(reads[0]) != listValues(reads[len(reads)-1]) && mayRead(wanted, reads[0], reads[len(reads)-1]):
		r.add(verdict.Undecided, key, name, expected, listValues(reads[0]), listValues(reads[len(reads)-1]))
	default:
		for _, read := range reads {
			r.values(key, name, wanted, read)
		}
	}
}

// mayRead reports whether some values lie between the least and the most that a consumer may read.
func mayRead(values []string, least, most trace.Read) bool {
	return len(values) >= len(least.Values) && len(values) <= len(most.Values) && slices.Equal(values, most.Values[:len(values)])
}

func (r recorder) latest(p Partition) {
	switch name, expected := p.ID.String(), ListLatest(r.Latest); {
	case p.Silent:
		r.unmeasured("latest", name, expected, noLeader)
	case p.Latest == nil:
		r.unknown("latest", name, expected)
	default:
		r.record("latest", name, expected, ListLatest(p.Latest), maps.Equal(r.Latest, p.Latest))
	}
}

// ListLatest words the last value of each key.
func ListLatest(latest map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		pairs = append(pairs, key+": "+latest[key])
	}
	list := listValues(trace.Read{Values: pairs})
	return "{" + list[1:len(list)-1] + "}"
}

func (r recorder) logEnds(p Partition) {
	var expected, observed []string
	holds := true
	for _, id := range slices.Sorted(maps.Keys(r.LEO)) {
		expected = append(expected, fmt.Sprintf("%d: %s", id, r.LEO[id]))
		leo, ok := p.LEO[id]
		if holds = holds && ok && r.LEO[id].Contains(leo); ok {
			observed = append(observed, fmt.Sprintf("%d: %d", id, leo))
		} else {
			observed = append(observed, fmt.Sprintf("%d: no replica", id))
		}
	}
	if p.LEO == nil {
		r.unknown("leo", p.ID.String(), braces(expected))
	} else {
		r.record("leo", p.ID.String(), braces(expected), braces(observed), holds)
	}
}

func braces(items []string) string { return "{" + strings.Join(items, ", ") + "}" }

func (r recorder) values(key, subject string, expected []string, read trace.Read) {
	r.record(key, subject, listValues(trace.Read{Values: expected}), listValues(read), read.More == 0 && slices.Equal(expected, read.Values))
}

// listValues keeps a list short enough for a table.
func listValues(read trace.Read) string {
	const most, longest = 20, 40
	var items []string
	for _, value := range read.Values[:min(most, len(read.Values))] {
		items = append(items, text.Clip(value, longest))
	}
	if more := read.More + int64(len(read.Values)-len(items)); more > 0 {
		items = append(items, fmt.Sprintf("and %d more", more))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (r recorder) config() {
	if r.Config == nil {
		return
	}
	names := slices.Sorted(maps.Keys(r.Config))
	list := func(values scenario.Config) string {
		items := make([]string, len(names))
		for i, name := range names {
			items[i] = name + "=" + values[name]
		}
		return strings.Join(items, ", ")
	}
	found := false
	for _, probe := range r.facts.Configs {
		if probe.Expectation != r.index {
			continue
		}
		found = true
		name := probe.Topic
		if name == "" {
			name = nodeSubject(probe.Node)
		}
		if probe.Values == nil {
			r.unknown("config", name, list(r.Config))
		} else {
			r.record("config", name, list(r.Config), list(probe.Values), strings.EqualFold(list(r.Config), list(probe.Values)))
		}
	}
	if !found {
		r.unknown("config", "", list(r.Config))
	}
}

func (r recorder) log() {
	if r.Log == nil {
		return
	}
	expected := fmt.Sprintf("%q, %s", r.Log.Matches, times(r.Log.Count.String()))
	found := false
	for _, probe := range r.facts.Logs {
		if probe.Expectation == r.index {
			found = true
			r.record("log", nodeSubject(probe.Node), expected, times(fmt.Sprint(probe.Count)), r.Log.Count.Contains(probe.Count))
		}
	}
	if !found {
		r.unknown("log", "", expected)
	}
}
