package expect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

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
	if load != nil && load.Group != nil && load.Group.Error != "" {
		r.record("group", load.Group.Name, "joined", "that it could not join: "+load.Group.Error, false)
	}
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
	if holds && len(load.Results) == 0 {
		r.unmeasured("results", r.Load.Name, braces(expected), "no record of the load has an outcome yet")
		return
	}
	r.record("results", r.Load.Name, braces(expected), braces(observed), holds)
}

func (r recorder) figure(load *trace.Load, bounds scenario.FigureBounds) {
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
		least, text := resolve(bounds.Min)
		holds, parts = value >= least, append(parts, "at least "+text)
	}
	if bounds.Max != nil {
		most, text := resolve(bounds.Max)
		// What could not be counted cannot bring a count back down.
		if bounds.Max.Load == "" && value > most {
			unmeasured = ""
		}
		holds, parts = holds && value <= most, append(parts, "at most "+text)
		if bounds.Min != nil && *bounds.Min == *bounds.Max {
			parts = []string{text}
		}
	}
	switch expected := strings.Join(parts, ", "); {
	case !known:
		r.unknown(string(figure), r.Load.Name, expected)
	case unmeasured != "":
		r.unmeasured(string(figure), r.Load.Name, expected, unmeasured)
	default:
		r.record(string(figure), r.Load.Name, expected, show(value), holds)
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

// nothingToMeasure says why a load's figure stands for nothing, or is empty.
func nothingToMeasure(load *trace.Load, figure scenario.Figure) string {
	switch figure {
	case scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureReordered:
		if load.Unavailable > 0 {
			return fmt.Sprintf("%d of its records are in a partition with no leader that answers", load.Unavailable)
		}
		if load.Acknowledged == 0 && (figure != scenario.FigureDuplicated || load.Unknown == 0) {
			return "no record of load " + load.Name + " was acknowledged"
		}
	case scenario.FigureP50, scenario.FigureP99:
		if load.Acknowledged == 0 {
			return "no record of load " + load.Name + " was acknowledged"
		}
	case scenario.FigureOutage, scenario.FigureThroughput:
		if len(load.Results) == 0 && load.Outage == 0 {
			return "no record of load " + load.Name + " has an outcome yet"
		}
	}
	return ""
}
