package runbook

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/shell"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// unwritable describes the first few partitions that cannot take an acks=all write.
func unwritable(seen *verdict.Picture) []string {
	const few = 5
	if seen == nil {
		return nil
	}
	var found []string
	for _, p := range seen.Partitions {
		if p.Leader == scenario.NoLeader {
			found = append(found, fmt.Sprintf("%s has no leader.", p.Partition))
		} else if len(p.ISR) < min(p.MinISR, len(p.Replicas)) {
			found = append(found, fmt.Sprintf("%s is below min ISR %d: its leader is %d and its ISR is [%s].", p.Partition, p.MinISR, p.Leader, text.List(p.ISR, few)))
		}
	}
	if len(found) > few {
		return append(found[:few], fmt.Sprintf("%d more cannot be written to.", len(found)-few))
	}
	return found
}

// evictions says which logs record that a follower was dropped, for a diagnosis that searched logs in vain.
func evictions(logs map[scenario.NodeID]string) []string {
	var found []string
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		if count, first := linesWith(logs[id], "Shrinking ISR"); count > 0 {
			first, _, _ = strings.Cut(first, ". ")
			found = append(found, fmt.Sprintf("Only a leader logs an eviction, and $%s has %s like `%s`.", shell.LogVariable(id), text.Count(count, "line"), first))
		}
	}
	return found
}

// linesWith counts the lines that hold some words, and returns the first from those words on. A log that cannot be read has none.
func linesWith(path, words string) (count int, first string) {
	file, err := os.Open(path)
	if err != nil {
		return 0, ""
	}
	defer file.Close()
	lines, err := input.NewLines(path, file, 1000)
	if err != nil {
		return 0, ""
	}
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if _, rest, found := strings.Cut(string(line), words); found {
			if count++; count == 1 {
				first = words + rest
			}
		}
	}
	return count, first
}

// stranded warns of the replicas that are assigned to brokers which are down.
func stranded(seen *verdict.Picture) (warnings []string) {
	for _, node := range seen.Nodes {
		var left []scenario.Partition
		for _, p := range seen.Partitions {
			if node.Process == verdict.Down && slices.Contains(p.Replicas, node.ID) {
				left = append(left, p.Partition)
			}
		}
		if left != nil {
			warnings = append(warnings, fmt.Sprintf("Broker %d is down, and is still a replica of %s.", node.ID, text.List(left, 5)))
		}
	}
	return warnings
}
