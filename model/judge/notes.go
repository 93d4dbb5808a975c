package judge

import (
	"slices"

	"highwater/model/verdict"
)

// maxTransitions keeps a step of a large cluster readable.
const maxTransitions = 120

// mergeNotes puts the partitions' notes in one order, with cause before effect. Notes on the cluster, which every list
// repeats, come once, and each is followed by what came of it in each partition.
func mergeNotes(lists [][]verdict.Transition, wanted func(verdict.Transition) bool) []verdict.Transition {
	if len(lists) > 1 {
		lists = append(slices.Clone(lists[1:]), lists[0])
	}
	var merged []verdict.Transition
	onCluster := func(note verdict.Transition) bool { return note.Partition.Topic == "" }
	nextOnCluster := func(from int) int {
		for from < len(merged) && !onCluster(merged[from]) {
			from++
		}
		return from
	}
	for _, list := range lists {
		at := nextOnCluster(0)
		for _, note := range list {
			newRule := !slices.ContainsFunc(merged, func(n verdict.Transition) bool { return n.Rule == note.Rule })
			switch known := slices.Index(merged, note); {
			case known >= 0 && onCluster(note):
				at = nextOnCluster(known + 1)
			case known < 0 && wanted(note) && (len(merged) < maxTransitions || newRule):
				merged, at = slices.Insert(merged, at, note), at+1
			}
		}
	}
	return merged
}
