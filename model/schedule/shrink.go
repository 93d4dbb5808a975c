package schedule

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Failing returns the part of a failed run's schedule that the failure needs: after a divergence, no step matters.
func Failing(run *verdict.Run) *scenario.Scenario {
	s := *run.Source
	if run.Divergence != nil {
		s.Steps, s.Source = s.Steps[:run.Divergence.Step], ""
	}
	return &s
}

// Shrink looks for a shorter schedule that fails as a run of a Generator's schedule did: with a divergence, or with an
// anomaly that is not permitted. Only play, which runs a candidate on Kafka, decides that. The model says which to try first:
// the shortest that still end as the failing one is predicted to.
//
// It calls shorter with each run that improves on the last. It ends when no step can go, when ctx does, or with play's error.
func Shrink(ctx context.Context, failed *verdict.Run, model Model, play func(*scenario.Scenario) (*verdict.Run, error), shorter func(*verdict.Run) error) error {
	start, err := model.begin(failed.Source)
	if err != nil || failed.Divergence == nil && forbidden(failed) == nil {
		return err
	}
	s := &shrinker{ctx: ctx, start: start, first: failed, tried: map[string]bool{}}
	for s.adopt(failed); ; {
		var better *verdict.Run
		for steps := range s.candidates() {
			file, err := asFile(s.scenario(steps))
			if err != nil || s.tried[file.Source] {
				continue
			}
			if ctx.Err() != nil {
				return nil
			}
			s.tried[file.Source] = true
			run, err := play(file)
			if err != nil {
				return err
			}
			if sameFailure(failed, run) {
				better = run
				break
			}
		}
		if better == nil {
			return nil
		}
		if err := shorter(better); err != nil {
			return err
		}
		s.adopt(better)
	}
}

type shrinker struct {
	ctx   context.Context
	start position
	first *verdict.Run
	tried map[string]bool

	// best is the shortest schedule that has failed. A candidate is a list of indexes into its steps.
	best *scenario.Scenario
	// needed is the index of the step that diverged, or whose records were lost; -1 for a load's.
	needed    int
	partition scenario.Partition
}

func (s *shrinker) adopt(run *verdict.Run) {
	s.best, s.needed = Failing(run), -1
	if d := run.Divergence; d != nil {
		s.needed, s.partition = d.Step-1, d.Partition
		return
	}
	for i := range s.best.Steps {
		if forbidden(run).Writer == fmt.Sprintf("step %d", i+1) {
			s.needed = i
		}
	}
}

func (s *shrinker) scenario(indexes []int) *scenario.Scenario {
	candidate := *s.best
	candidate.Name, candidate.Steps = s.first.Source.Name, nil
	for _, i := range indexes {
		candidate.Steps = append(candidate.Steps, s.best.Steps[i])
	}
	return &candidate
}

// candidates yields shorter schedules, the most promising first. The last of them ignore what the model expects, since it may be wrong.
func (s *shrinker) candidates() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		all := make([]int, len(s.best.Steps))
		for i := range all {
			all[i] = i
		}
		for detail := range detailLevels {
			if steps := s.reduce(all, s.endsAlike(all, detail)); len(steps) < len(all) && !yield(steps) {
				return
			}
		}
		promising := s.endsAlike(all, byRules)
		for _, wanted := range []bool{true, false} {
			for steps, end := range s.cuts(all) {
				if promising(steps, end) == wanted && !yield(steps) {
					return
				}
			}
		}
	}
}

// reduce cuts steps for as long as the prediction stays promising.
func (s *shrinker) reduce(steps []int, promising func([]int, position) bool) []int {
	for shrunk := true; shrunk; {
		shrunk = false
		for shorter, end := range s.cuts(steps) {
			if shrunk = promising(shorter, end); shrunk {
				steps = shorter
				break
			}
		}
	}
	return steps
}

// cuts yields the schedule without each half, each quarter and so on, then without each pair if it is short, and where each ends.
func (s *shrinker) cuts(steps []int) iter.Seq2[[]int, position] {
	const short = 12
	return func(yield func([]int, position) bool) {
		without := func(gone ...int) bool {
			kept, end := s.replay(slices.DeleteFunc(slices.Clone(steps), func(i int) bool { return i != s.needed && slices.Contains(gone, i) }))
			useless := len(kept) == len(steps) || s.needed >= 0 && !slices.Contains(kept, s.needed)
			return s.ctx.Err() == nil && (useless || yield(kept, end))
		}
		for size := len(steps); size > 0; size /= 2 {
			for chunk := range slices.Chunk(steps, size) {
				if !without(chunk...) {
					return
				}
			}
		}
		for i := 0; i < len(steps) && len(steps) <= short; i++ {
			for _, other := range steps[i+1:] {
				if !without(steps[i], other) {
					return
				}
			}
		}
	}
}

// replay predicts some steps, and drops those that have become impossible, such as a start whose kill has gone.
func (s *shrinker) replay(steps []int) (kept []int, end position) {
	end = s.start
	for _, i := range steps {
		if next, ok := end.after(s.best.Steps[i]); ok {
			kept, end = append(kept, i), next
		}
	}
	return kept, end
}

// The levels of detail at which two predictions may be alike.
const (
	byRules     = iota // the same rules apply, with the same results
	byPlacement        // and the partition is placed alike
	byLogs             // and the same nodes, links and logs are amiss
	detailLevels
)

// endsAlike returns a test of whether a candidate may end as the whole schedule may.
func (s *shrinker) endsAlike(all []int, detail int) func([]int, position) bool {
	whole, last := s.replay(all)
	wanted := s.endings(whole, last, detail)
	return func(steps []int, end position) bool {
		return slices.ContainsFunc(s.endings(steps, end, detail), func(ending string) bool { return slices.Contains(wanted, ending) })
	}
}

// endings describes each state in which the failure's partition may end.
func (s *shrinker) endings(steps []int, end position, detail int) []string {
	var endings []string
	for _, t := range end.tracks {
		for _, w := range t.worlds {
			if s.first.Divergence != nil && t.id == s.partition {
				endings = append(endings, fmt.Sprint(rulesOf(w), resultsOf(w), describe(w, detail)))
			} else if s.first.Divergence == nil && loses(w, slices.Index(steps, s.needed)+1) {
				endings = append(endings, fmt.Sprint(t.id, describe(w, detail)))
			}
		}
	}
	return endings
}

func resultsOf(w simulate.World) []scenario.Result {
	var results []scenario.Result
	for _, reply := range w.Replies {
		results = append(results, reply.Result)
	}
	return results
}

func loses(w simulate.World, number int) bool {
	for i := range w.Partitions {
		if p := &w.Partitions[i]; w.Leader(p) != nil && slices.Contains(w.Lost(p, w.Leader(p)), number) {
			return true
		}
	}
	return false
}

// describe leaves out epochs and offsets, which every step that is cut would change.
func describe(w simulate.World, detail int) string {
	var text []byte
	for i := 0; i < len(w.Partitions) && detail >= byPlacement; i++ {
		p := &w.Partitions[i]
		state := p.Placement.PartitionState
		state.Epoch = 0
		text = fmt.Append(text, state, belowMinISR(w, p))
		if leader := p.Replica(state.Leader); leader != nil && detail >= byLogs {
			for _, r := range p.Replicas {
				text = fmt.Append(text, r.Leads(), r.LEO() == 0, cmp.Compare(r.LEO(), leader.LEO()), cmp.Compare(r.LEO(), leader.HW.Min))
			}
		}
	}
	if detail >= byLogs {
		text = fmt.Append(text, w.Faults, w.Fenced(), brokers(w, in(verdict.Up)))
	}
	return string(text)
}

// forbidden returns a run's first anomaly that is not permitted, or nil.
func forbidden(run *verdict.Run) *verdict.Anomaly {
	if i := slices.IndexFunc(run.Anomalies, func(a verdict.Anomaly) bool { return !a.Permitted }); i >= 0 {
		return &run.Anomalies[i]
	}
	return nil
}

// sameFailure keeps a shrink from sliding to another failure than the one that it began with.
func sameFailure(first, run *verdict.Run) bool {
	if run.Outcome != first.Outcome {
		return false
	}
	a, b := first.Divergence, run.Divergence
	if a == nil {
		return forbidden(run) != nil && forbidden(run).Kind == forbidden(first).Kind && forbidden(run).Why == forbidden(first).Why
	}
	return verbAt(first, a.Step) == verbAt(run, b.Step) && (a.Rule != "" && a.Rule == b.Rule || letters(a.Observed) == letters(b.Observed))
}

func verbAt(run *verdict.Run, number int) string {
	if number == 0 {
		return ""
	}
	return run.Source.Steps[number-1].Action.Verb()
}

// letters drops the ids and offsets from a description.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if r < 'A' {
			return -1
		}
		return r
	}, text)
}
