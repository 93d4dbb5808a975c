package judge

import (
	"slices"

	"highwater/model/verdict"
)

// maxTransitions keeps a step of a large cluster readable.
const maxTransitions = 120

// mergeNotes lists each partition's notes in order. Notes on the cluster, which every list repeats, come once:
// in the first partition's order, which shows cause before effect.
func mergeNotes(lists [][]verdict.Transition, wanted func(verdict.Transition) bool) []verdict.Transition {
	if len(lists) > 1 {
		lists = append(slices.Clone(lists[1:]), lists[0])
	}
	var merged []verdict.Transition
	for _, note := range slices.Concat(lists...) {
		newRule := !slices.ContainsFunc(merged, func(n verdict.Transition) bool { return n.Rule == note.Rule })
		if wanted(note) && (len(merged) < maxTransitions || newRule) && !slices.Contains(merged, note) {
			merged = append(merged, note)
		}
	}
	return merged
}
