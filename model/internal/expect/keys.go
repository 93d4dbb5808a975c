package expect

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/scenario"
)

type expectation = scenario.Expectation

// asks says, for each key of the format, whether an expectation wants a check of that name.
// A key that only qualifies others has nil.
var asks = map[string]func(expectation) bool{
	"topic": nil, "partition": nil, "node": nil, "load": nil, "client": nil, "group": nil, "for": nil, "since": nil, "when": nil, "claim": nil,

	"leader":   func(e expectation) bool { return e.Seen == nil && e.Leader != nil },
	"isr":      func(e expectation) bool { return e.Seen == nil && e.ISR != nil },
	"elr":      func(e expectation) bool { return e.Seen == nil && e.ELR != nil },
	"adding":   func(e expectation) bool { return e.Seen == nil && e.Adding != nil },
	"removing": func(e expectation) bool { return e.Seen == nil && e.Removing != nil },
	"replicas": func(e expectation) bool { return e.Seen == nil && e.Replicas != nil },
	"isr_size": func(e expectation) bool { return e.Seen == nil && e.ISRSize != nil },
	"racks":    func(e expectation) bool { return e.Seen == nil && e.Racks != nil },
	"fenced":   func(e expectation) bool { return e.Seen == nil && e.Fenced != nil },
	"seen":     func(e expectation) bool { return e.Seen != nil },

	"result":   func(e expectation) bool { return e.Result != nil },
	"hw":       func(e expectation) bool { return e.HW != nil },
	"leo":      func(e expectation) bool { return e.LEO != nil },
	"readable": func(e expectation) bool { return e.Readable != nil },
	"lost":     func(e expectation) bool { return e.Lost != nil || bounds(scenario.FigureLost)(e) },
	"exited":   func(e expectation) bool { return e.Exited != nil },
	"violates": func(e expectation) bool { return e.Violates != nil },
	"config":   func(e expectation) bool { return e.Config != nil },
	"log":      func(e expectation) bool { return e.Log != nil },

	"results":    func(e expectation) bool { return figuresIn(e).Results != nil },
	"duplicated": bounds(scenario.FigureDuplicated),
	"reordered":  bounds(scenario.FigureReordered),
	"outage":     bounds(scenario.FigureOutage),
	"p50":        bounds(scenario.FigureP50),
	"p99":        bounds(scenario.FigureP99),
	"throughput": bounds(scenario.FigureThroughput),

	"acknowledged": bounds(scenario.FigureAcknowledged),
	"abandoned":    bounds(scenario.FigureAbandoned),

	"fed":      func(e expectation) bool { return e.Fed != nil },
	"missing":  func(e expectation) bool { return e.Missing != nil },
	"repeated": func(e expectation) bool { return e.Repeated != nil },

	"committed":  func(e expectation) bool { return e.Committed != nil },
	"consumed":   func(e expectation) bool { return e.Consumed != nil },
	"lso":        func(e expectation) bool { return e.LSO != nil },
	"log_start":  func(e expectation) bool { return e.LogStart != nil },
	"latest":     func(e expectation) bool { return e.Latest != nil },
	"drained":    func(e expectation) bool { return e.Drained != nil },
	"active":     func(e expectation) bool { return e.Active != nil },
	"voters":     func(e expectation) bool { return e.Voters != nil },
	"healthy":    func(e expectation) bool { return e.Healthy != nil },
	"offset":     func(e expectation) bool { return groupIn(e).Offset != nil },
	"lag":        func(e expectation) bool { return groupIn(e).Lag != nil },
	"rebalances": func(e expectation) bool { return groupIn(e).Rebalances != nil },
	"skipped":    func(e expectation) bool { return groupIn(e).Skipped != nil || bounds(scenario.FigureSkipped)(e) },
	"redelivered": func(e expectation) bool {
		return groupIn(e).Redelivered != nil || bounds(scenario.FigureRedelivered)(e)
	},
}

func groupIn(e expectation) *scenario.GroupExpectation {
	return cmp.Or(e.Group, &scenario.GroupExpectation{})
}

func bounds(figure scenario.Figure) func(expectation) bool {
	return func(e expectation) bool {
		return slices.ContainsFunc(figuresIn(e).Figures, func(f scenario.FigureBounds) bool { return f.Figure == figure })
	}
}

// figuresIn returns what is expected of a load or a client, which may be nothing.
func figuresIn(e expectation) *scenario.LoadExpectation {
	return cmp.Or(e.Load, e.Client, &scenario.LoadExpectation{})
}

// keysOf returns the names of the checks that an expectation asks for.
func keysOf(e expectation) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(asks)), func(key string) bool { return asks[key] == nil || !asks[key](e) })
}
