package digest

import (
	"fmt"

	"highwater/internal/text"
	"highwater/model/verdict"
)

// Item is one entry in a list of what was judged, or of the guarantees that were broken.
type Item struct {
	Mark  string `json:"mark"`
	Label string `json:"label"`
	Text  string `json:"text"`
	// Step is where a violation, a finding or a gap first showed. It is 0 or NoStep for anything else.
	Step int `json:"step,omitempty"`
	// Way is set for a finding that follows one input. It is Text again, in its parts.
	Way *Way `json:"way,omitempty"`
}

func (i Item) String() string { return i.Label + ": " + i.Text }

// A list has this many items, and an item names this many partitions. The rest are counted.
const maxItems, maxNamed = 10, 3

func shorten(items []Item) []Item {
	if len(items) <= maxItems+1 {
		return items
	}
	return append(items[:maxItems], Item{Mark: "…", Label: text.Number(len(items)-maxItems) + " more", Text: "see report.json"})
}

// Coverage returns how much each checker has judged, each followed by its gaps.
func Coverage(run *verdict.Run) []Item {
	var items []Item
	for _, c := range run.Coverage {
		mark, of := Mark(verdict.Passed), text.Count(c.Of, c.Checker.Unit())
		if c.Judged < c.Of || len(c.Gaps) > 0 {
			mark = Mark(Incomplete)
		}
		items = append(items, Item{Mark: mark, Label: string(c.Checker), Text: fmt.Sprintf("judged %s of %s", text.Number(c.Judged), of)})
		items = append(items, shorten(gaps(c.Gaps))...)
	}
	return items
}

// gaps merges the gaps that differ only in their partition.
func gaps(all []verdict.Gap) []Item {
	var distinct []verdict.Gap
	partitions := map[verdict.Gap][]string{}
	for _, gap := range all {
		key := verdict.Gap{Step: gap.Step, Through: gap.Through, Reason: gap.Reason}
		if _, seen := partitions[key]; !seen {
			distinct, partitions[key] = append(distinct, key), nil
		}
		if gap.Partition.Topic != "" {
			partitions[key] = append(partitions[key], gap.Partition.String())
		}
	}
	items := make([]Item, len(distinct))
	for i, gap := range distinct {
		label := fmt.Sprintf("not judged at step %d", gap.Step)
		if gap.Through > gap.Step {
			label = fmt.Sprintf("not judged in steps %d to %d", gap.Step, gap.Through)
		}
		if names := partitions[gap]; names != nil {
			label += ", for " + text.List(names, maxNamed)
		}
		items[i] = Item{Mark: "?", Label: label, Text: gap.Reason, Step: gap.Step}
	}
	return items
}
