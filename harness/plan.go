package harness

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// planFile is written before the first run, so that even a shard that was killed says what it should hold.
const planFile = "highwater-plan.json"

// Plan is one shard of a batch: its jobs, and what they are played with.
type Plan struct {
	Jobs  []Job
	saved savedPlan
}

type savedPlan struct {
	// Batch is the same in all the shards of one list of runs.
	Batch  string   `json:"batch"`
	Shard  int      `json:"shard"`
	Shards int      `json:"shards"`
	Runs   []string `json:"runs"`
	// Build is the hash of Highwater's executable, since builds from source share a version.
	Build   string `json:"build"`
	Runtime string `json:"runtime"`
	// Kafka says, for each run that is not skipped, which builds of Kafka it starts and ends on.
	Kafka map[string]string `json:"kafka"`
}

// Plan takes the index-th of count shares of the jobs, as Shard does, and gets their versions of Kafka ready.
func (e *Engine) Plan(ctx context.Context, jobs []Job, index, count int) (*Plan, error) {
	build, err := ownBuild()
	if err != nil {
		return nil, fmt.Errorf("cannot read Highwater's own executable: %w", err)
	}
	plan := newPlan(jobs, index, count)
	plan.saved.Build, plan.saved.Runtime = build, string(e.launcher.Runtime())
	for _, job := range plan.Jobs {
		if start, skip := job.Scenario.Plan(job.Setup().Kafka, job.ELR); skip == "" {
			var builds []string
			for _, version := range slices.Compact([]scenario.Version{start.Kafka, job.Setup().Kafka}) {
				kafka, err := e.launcher.Prepare(ctx, version.String())
				if err != nil {
					return nil, err
				}
				builds = append(builds, kafka.Build())
			}
			plan.saved.Kafka[job.ID()] = strings.Join(builds, " and ")
		}
	}
	return plan, nil
}

func newPlan(jobs []Job, index, count int) *Plan {
	sortedIDs := func(jobs []Job) []string {
		ids := make([]string, len(jobs))
		for i, job := range jobs {
			ids[i] = job.ID()
		}
		slices.Sort(ids)
		return ids
	}
	batch, share := sha256.Sum256([]byte(strings.Join(sortedIDs(jobs), "\n"))), Shard(jobs, index, count)
	return &Plan{share, savedPlan{Batch: hex.EncodeToString(batch[:]), Shard: index, Shards: count, Runs: sortedIDs(share), Kafka: map[string]string{}}}
}

var ownBuild = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
})

func readPlan(path string) (plan savedPlan, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return plan, err
	}
	if err := json.Unmarshal(data, &plan); err != nil || plan.Shard < 1 || plan.Shard > plan.Shards {
		return savedPlan{}, fmt.Errorf("%s is corrupt", path)
	}
	return plan, nil
}

// Begin removes the earlier results, apart from the runs to keep, and saves the plan. Keep only what Resume returned.
func (r *Results) Begin(plan *Plan, keep ...string) error {
	if err := r.Clear(keep...); err != nil {
		return fmt.Errorf("the earlier results could not be removed: %w", err)
	}
	data, err := json.Marshal(plan.saved)
	if err == nil {
		err = os.WriteFile(filepath.Join(r.dir, planFile), append(data, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("the list of runs could not be saved: %w", err)
	}
	return nil
}

// Resume returns, by id, the saved runs that the plan need not play again, and why each other saved run must be.
// A run is kept only if it reached a verdict on the same scenario, build of Highwater, runtime and source of Kafka.
func (r *Results) Resume(plan *Plan) (kept map[string]*verdict.Run, stale map[string]string) {
	kept, stale = map[string]*verdict.Run{}, map[string]string{}
	// Without a plan that can be read, no run is of this build.
	earlier, _ := readPlan(filepath.Join(r.dir, planFile))
	for _, job := range plan.Jobs {
		id := job.ID()
		run, why := r.finished(job)
		switch now := plan.saved; {
		case run == nil:
		case earlier.Build != now.Build:
			why = "made by another build of Highwater"
		case earlier.Runtime != now.Runtime:
			why = fmt.Sprintf("made on the %s runtime, not on %s", earlier.Runtime, now.Runtime)
		case earlier.Kafka[id] != now.Kafka[id]:
			why = fmt.Sprintf("made with Kafka from %s, not from %s", earlier.Kafka[id], now.Kafka[id])
		default:
			kept[id] = run
		}
		if why != "" {
			stale[id] = why
		}
	}
	return kept, stale
}
