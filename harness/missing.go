package harness

import (
	"fmt"
	"path/filepath"

	"highwater/internal/text"
	"highwater/model/verdict"
)

// FindPlans returns the files under a folder in which Results.Begin has said what a shard is to play.
func FindPlans(root string) ([]string, error) {
	return findFiles(root, func(name string) bool { return name == planFile })
}

// Missing holds runs against the plans that FindPlans found beside them. It returns a sentence for each plan
// that cannot be read or lacks some of its runs, and for each batch that lacks some of its shards.
func Missing(plans []string, runs []*verdict.Run) []string {
	present := map[string]bool{}
	for _, run := range runs {
		present[run.ID] = true
	}
	type batch struct {
		id     string
		shards int
	}
	var batches []batch
	var missing []string
	folders := map[batch]map[int]string{}
	for _, path := range plans {
		plan, err := readPlan(path)
		if err != nil {
			missing = append(missing, fmt.Sprintf("Which runs to expect is not known: %v.", err))
			continue
		}
		b := batch{plan.Batch, plan.Shards}
		if folders[b] == nil {
			batches, folders[b] = append(batches, b), map[int]string{}
		}
		folders[b][plan.Shard] = filepath.Dir(path)
		var absent []string
		for _, id := range plan.Runs {
			if !present[id] {
				absent = append(absent, id)
			}
		}
		if absent != nil {
			missing = append(missing, fmt.Sprintf("%s (shard %d/%d) lacks %d of its %s: %s.",
				filepath.Dir(path), plan.Shard, plan.Shards, len(absent), text.Count(len(plan.Runs), "run"), text.List(absent, maxNamed)))
		}
	}
	for _, b := range batches {
		missing = append(missing, missingShards(folders[b], b.shards)...)
	}
	return missing
}

// maxNamed is how many missing runs or shards are named. The rest are counted.
const maxNamed = 10

func missingShards(folders map[int]string, shards int) (missing []string) {
	first := shards
	for shard := range folders {
		first = min(first, shard)
	}
	for shard := 1; shard <= shards; shard++ {
		if len(missing) == maxNamed && shards-len(folders) > maxNamed {
			return append(missing, fmt.Sprintf("So are %d more.", shards-len(folders)-maxNamed))
		}
		if folders[shard] == "" {
			missing = append(missing, fmt.Sprintf("Shard %d/%d is missing from the batch that %s belongs to.", shard, shards, folders[first]))
		}
	}
	return missing
}
