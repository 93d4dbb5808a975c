package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const noLeader = "no leader that answers"

// offsets checks the keys that only brokers and their disks can answer.
func (r recorder) offsets(p Partition) {
	name := p.ID.String()
	switch {
	case r.HW == nil:
	case p.Silent:
		r.record("hw", name, r.HW.String(), noLeader, false)
	case p.HW == nil:
		r.unknown("hw", name, r.HW.String())
	default:
		r.record("hw", name, r.HW.String(), p.HW.String(), r.HW.Contains(p.HW.Min) && r.HW.Contains(p.HW.Max))
	}
	if r.LEO != nil {
		r.logEnds(p)
	}
	switch {
	case r.Readable == nil:
	case p.Silent:
		r.values("readable", name, r.Readable, trace.Read{})
	case p.Reads == nil:
		r.unknown("readable", name, listValues(trace.Read{Values: r.Readable}))
	default:
		for _, read := range p.Reads {
			r.values("readable", name, r.Readable, read)
		}
	}
	switch {
	case r.Lost == nil:
	case p.Silent:
		r.record("lost", name, listValues(trace.Read{Values: r.Lost}), noLeader, false)
	case p.Lost == nil:
		r.unknown("lost", name, listValues(trace.Read{Values: r.Lost}))
	default:
		// Lost values are a set.
		lost := trace.Read{Values: slices.Sorted(slices.Values(p.Lost.Values)), More: p.Lost.More}
		r.values("lost", name, slices.Sorted(slices.Values(r.Lost)), lost)
	}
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
		if runes := []rune(value); len(runes) > longest {
			value = string(runes[:longest]) + "…"
		}
		items = append(items, value)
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
			name = "node " + scenario.NodeName(probe.Node)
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
			r.record("log", "node "+scenario.NodeName(probe.Node), expected, times(fmt.Sprint(probe.Count)), r.Log.Count.Contains(probe.Count))
		}
	}
	if !found {
		r.unknown("log", "", expected)
	}
}

func (r recorder) findLoad(name string) *trace.Load {
	if i := slices.IndexFunc(r.facts.Loads, func(l trace.Load) bool { return l.Name == name }); i >= 0 {
		return &r.facts.Loads[i]
	}
	return nil
}

func (r recorder) load() {
	if r.Load == nil {
		return
	}
	load := r.findLoad(r.Load.Name)
	if r.Load.Results != nil {
		r.loadResults(load)
	}
	for _, bounds := range r.Load.Figures {
		r.figure(load, bounds)
	}
}

func (r recorder) loadResults(load *trace.Load) {
	var expected, observed []string
	for _, result := range slices.Sorted(maps.Keys(r.Load.Results)) {
		expected = append(expected, fmt.Sprintf("%s: %s", result, r.Load.Results[result]))
	}
	if load == nil {
		r.unknown("results", r.Load.Name, braces(expected))
		return
	}
	holds := true
	for result, allowed := range r.Load.Results {
		holds = holds && allowed.Contains(load.Results[result])
	}
	for _, result := range slices.Sorted(maps.Keys(load.Results)) {
		holds = holds && r.Load.Results[result].Contains(load.Results[result])
		observed = append(observed, fmt.Sprintf("%s: %d", result, load.Results[result]))
	}
	r.record("results", r.Load.Name, braces(expected), braces(observed), holds)
}

func (r recorder) figure(load *trace.Load, bounds scenario.FigureBounds) {
	figure, known := bounds.Figure, load != nil
	show := func(n int64) string {
		if figure.IsDuration() {
			return roundDuration(time.Duration(n)).String()
		}
		return fmt.Sprint(n)
	}
	resolve := func(bound *scenario.Bound) (int64, string) {
		switch {
		case bound.Load != "" && r.findLoad(bound.Load) == nil:
			known = false
			return 0, bound.Load + "'s"
		case bound.Load != "":
			n := figureOf(r.findLoad(bound.Load), figure)
			return n, fmt.Sprintf("%s's %s", bound.Load, show(n))
		case figure.IsDuration():
			return int64(bound.Duration.In(r.facts.Timers)), show(int64(bound.Duration.In(r.facts.Timers)))
		}
		return bound.Number, show(bound.Number)
	}
	var value int64
	if load != nil {
		value = figureOf(load, figure)
	}
	var parts []string
	holds := true
	if bounds.Min != nil {
		least, text := resolve(bounds.Min)
		holds, parts = value >= least, append(parts, "at least "+text)
	}
	if bounds.Max != nil {
		most, text := resolve(bounds.Max)
		holds, parts = holds && value <= most, append(parts, "at most "+text)
		if bounds.Min != nil && *bounds.Min == *bounds.Max {
			parts = []string{text}
		}
	}
	if expected := strings.Join(parts, ", "); known {
		r.record(string(figure), r.Load.Name, expected, show(value), holds)
	} else {
		r.unknown(string(figure), r.Load.Name, expected)
	}
}

func figureOf(load *trace.Load, figure scenario.Figure) int64 {
	return map[scenario.Figure]int64{
		scenario.FigureLost:       load.Lost,
		scenario.FigureDuplicated: load.Duplicated,
		scenario.FigureReordered:  load.Reordered,
		scenario.FigureOutage:     int64(load.Outage),
		scenario.FigureP50:        int64(load.P50),
		scenario.FigureP99:        int64(load.P99),
		scenario.FigureThroughput: int64(load.Throughput),
	}[figure]
}

// roundDuration keeps three significant digits.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
