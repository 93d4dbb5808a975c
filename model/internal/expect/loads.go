package expect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// measured is the figures of a load or a client, and what a sentence calls it. A load has none of a consumer's.
type measured struct {
	trace.Client
	title string
}

func (r recorder) findLoad(name string) *measured {
	if i := slices.IndexFunc(r.facts.Loads, func(l trace.Load) bool { return l.Name == name }); i >= 0 {
		load := r.facts.Loads[i]
		// What a load loses or duplicates includes what its copy does.
		if load.Group != nil && load.Group.Copy != nil {
			copied := load.Group.Copy
			load.Lost, load.Duplicated, load.Unavailable = load.Lost+copied.Lost, load.Duplicated+copied.Duplicated, load.Unavailable+copied.Unavailable
		}
		return &measured{trace.Client{Load: load}, "load " + name}
	}
	return nil
}

// figures checks what is expected of a load or a client.
func (r recorder) figures() {
	wanted := figuresIn(r.Expectation)
	var load *measured
	switch {
	case r.Load != nil:
		load = r.findLoad(wanted.Name)
	case r.Client == nil || r.facts.Clients == nil:
	case trace.FindClient(*r.facts.Clients, wanted.Name) == nil:
		r.absentClient(wanted)
		return
	default:
		client := trace.FindClient(*r.facts.Clients, wanted.Name)
		load = &measured{*client, client.Title()}
	}
	if load != nil && load.Group != nil && load.Group.Error != "" {
		r.record("group", load.Group.Name, "joined", "that it could not join: "+load.Group.Error, false)
	}
	if wanted.Results != nil {
		r.loadResults(wanted, load)
	}
	for _, bounds := range wanted.Figures {
		r.figure(wanted.Name, load, bounds)
	}
}

func (r recorder) absentClient(wanted *scenario.LoadExpectation) {
	why := "no client of that name has written or read"
	if seen := *r.facts.Clients; len(seen) > 0 {
		titles := make([]string, len(seen))
		for i, client := range seen {
			titles[i] = client.Title()
		}
		why += ", only " + text.List(titles, 5)
	}
	if wanted.Results != nil {
		r.unmeasured("results", wanted.Name, "as written", why)
	}
	for _, bounds := range wanted.Figures {
		r.unmeasured(string(bounds.Figure), wanted.Name, "as written", why)
	}
}

func (r recorder) loadResults(wanted *scenario.LoadExpectation, load *measured) {
	var expected, observed []string
	for _, result := range slices.Sorted(maps.Keys(wanted.Results)) {
		expected = append(expected, fmt.Sprintf("%s: %s", result, wanted.Results[result]))
	}
	if load == nil {
		r.unknown("results", wanted.Name, braces(expected))
		return
	}
	holds := true
	for result, allowed := range wanted.Results {
		holds = holds && allowed.Contains(load.Results[result])
	}
	for _, result := range slices.Sorted(maps.Keys(load.Results)) {
		holds = holds && wanted.Results[result].Contains(load.Results[result])
		observed = append(observed, fmt.Sprintf("%s: %d", result, load.Results[result]))
	}
	if holds && len(load.Results) == 0 {
		r.unmeasured("results", wanted.Name, braces(expected), "no record of "+load.title+" has an outcome yet")
		return
	}
	r.record("results", wanted.Name, braces(expected), braces(observed), holds)
}

var harmful = []scenario.Figure{scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureSkipped, scenario.FigureAbandoned}

func (r recorder) figure(name string, load *measured, bounds scenario.FigureBounds) {
	figure, known, unmeasured := bounds.Figure, load != nil, ""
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
			unmeasured = cmp.Or(unmeasured, nothingToMeasure(r.findLoad(bound.Load), figure))
			return n, fmt.Sprintf("%s's %s", bound.Load, show(n))
		case figure.IsDuration():
			return int64(bound.Duration.In(r.facts.Timers)), show(int64(bound.Duration.In(r.facts.Timers)))
		}
		return bound.Number, show(bound.Number)
	}
	var value int64
	if load != nil {
		value, unmeasured = figureOf(load, figure), nothingToMeasure(load, figure)
	}
	var parts []string
	holds := true
	if bounds.Min != nil {
		least, words := resolve(bounds.Min)
		holds, parts = value >= least, append(parts, "at least "+words)
	}
	if bounds.Max != nil {
		most, words := resolve(bounds.Max)
		// What could not be counted cannot bring a count back down.
		if bounds.Max.Load == "" && value > most {
			unmeasured = ""
		}
		r.harm = value > most && slices.Contains(harmful, figure)
		holds, parts = holds && value <= most, append(parts, "at most "+words)
		if bounds.Min != nil && *bounds.Min == *bounds.Max {
			parts = []string{words}
		}
	}
	switch expected := strings.Join(parts, ", "); {
	case !known:
		r.unknown(string(figure), name, expected)
	case unmeasured != "":
		r.unmeasured(string(figure), name, expected, unmeasured)
	default:
		r.record(string(figure), name, expected, show(value), holds)
	}
}

func figureOf(load *measured, figure scenario.Figure) int64 {
	return map[scenario.Figure]int64{
		scenario.FigureLost:       load.Lost,
		scenario.FigureDuplicated: load.Duplicated,
		scenario.FigureReordered:  load.Reordered,
		scenario.FigureOutage:     int64(load.Outage),
		scenario.FigureP50:        int64(load.P50),
		scenario.FigureP99:        int64(load.P99),
		scenario.FigureThroughput: int64(load.Throughput),

		scenario.FigureAcknowledged: load.Acknowledged,
		scenario.FigureSkipped:      load.Skipped,
		scenario.FigureRedelivered:  load.Redelivered,
		scenario.FigureAbandoned:    load.Abandoned,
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

// nothingToMeasure says why a load's figure stands for nothing, or is empty.
func nothingToMeasure(load *measured, figure scenario.Figure) string {
	switch figure {
	case scenario.FigureAcknowledged, scenario.FigureMissing, scenario.FigureRepeated:
	case scenario.FigureSkipped:
		if load.Commits == 0 {
			return load.title + " has no commit that can be held against its fetches"
		}
	case scenario.FigureRedelivered:
		if load.Consumed == 0 {
			return load.title + " has fetched no record"
		}
	case scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureReordered, scenario.FigureAbandoned:
		if load.Unavailable > 0 && len(load.Unjudged) > 0 {
			return load.title + " " + strings.Join(load.Unjudged, ", and ")
		}
		if load.Unavailable > 0 {
			return fmt.Sprintf("%d of its records are in a partition with no leader that answers", load.Unavailable)
		}
		if load.Group != nil && load.Group.Copy != nil && load.Group.Copy.Copied == 0 {
			return "no record of " + load.title + " was copied"
		}
		if load.Acknowledged == 0 && (figure != scenario.FigureDuplicated || load.Unknown == 0) {
			return "no record of " + load.title + " was acknowledged"
		}
	case scenario.FigureP50, scenario.FigureP99:
		if load.Acknowledged == 0 {
			return "no record of " + load.title + " was acknowledged"
		}
	case scenario.FigureOutage, scenario.FigureThroughput:
		if len(load.Results) == 0 && load.Outage == 0 {
			return "no record of " + load.title + " has an outcome yet"
		}
	}
	return ""
}
