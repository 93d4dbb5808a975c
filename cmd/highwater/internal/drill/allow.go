package drill

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// kind is a kind of finding. Most are figures too.
type kind = scenario.Figure

// These are no figures, but are waived like them.
const (
	torn    kind = "torn"
	stalled kind = "stalled"
	exited  kind = "exited"
)

var (
	lossWords      = []string{"lost", "loss", "losses", string(scenario.NoLoss)}
	duplicateWords = []string{"duplicated", "duplicate", "duplicates", string(scenario.NoDuplicate)}
)

// kinds holds each kind of finding under the words that waive it.
var kinds = map[kind][]string{
	scenario.FigureLost:       lossWords,
	scenario.FigureMissing:    append([]string{"missing"}, lossWords...),
	scenario.FigureAbandoned:  {"abandoned"},
	scenario.FigureDuplicated: duplicateWords,
	scenario.FigureRepeated:   append([]string{"repeated"}, duplicateWords...),
	scenario.FigureSkipped:    {"skipped", "skip", "skips", string(scenario.NoSkip)},
	torn:                      {"torn", "aborted-read", string(scenario.NoAbortedRead), string(scenario.AtomicTransaction)},
	stalled:                   {"stalled", "stall", "stalls"},
	exited:                    {"exited", "exit", "exits"},
}

// Kinds lists what --allow takes.
const Kinds = "lost, duplicated, missing, repeated, abandoned, skipped, torn, stalled or exited"

func allowances(words []string) (map[kind]bool, error) {
	allowed := map[kind]bool{}
	for _, word := range words {
		known := false
		for kind, names := range kinds {
			if slices.Contains(names, strings.ToLower(strings.TrimSpace(word))) {
				allowed[kind], known = true, true
			}
		}
		if !known {
			return nil, fmt.Errorf("--allow %q: write %s", word, Kinds)
		}
	}
	return allowed, nil
}
