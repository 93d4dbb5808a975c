package campaign

import (
	"slices"
	"time"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Summary is what a campaign has shown. Runs that shrink a finding are in none of its counts.
type Summary struct {
	Seed     uint64        `json:"seed"`
	Flipped  string        `json:"flipped_rule,omitempty"`
	Duration time.Duration `json:"duration"`
	// Profiles has an entry for each of the Options' Models.
	Profiles []Profile `json:"profiles"`
	Findings []Finding `json:"findings"`
	// Unjudged lists the runs that were inconclusive or interrupted, or in which something was not judged.
	Unjudged []Remark `json:"unjudged"`
	ExitCode int      `json:"exit_code"`
	// Runs holds the run of each schedule, and the shortest that a finding was shrunk to.
	Runs []*verdict.Run `json:"-"`
}

// Profile counts what was played on one version, with ELR on or off at the start.
type Profile struct {
	Kafka scenario.Version `json:"kafka"`
	ELR   bool             `json:"elr"`
	Runs  int              `json:"runs"`
	// Inconclusive counts runs. None of their steps is judged, not even those before the trouble.
	Inconclusive int `json:"inconclusive_runs"`
	// Incomplete counts the runs that passed although something in them was not judged.
	Incomplete int `json:"incomplete_runs"`
	// Each step that was played is in one of these three. One that was judged for some partitions only is NotJudged.
	Agreed    int `json:"steps_agreed"`
	Diverged  int `json:"steps_diverged"`
	NotJudged int `json:"steps_not_judged"`
	// Rules has, for every rule, the number of steps in which it applied and Kafka agreed.
	Rules map[string]int `json:"rules"`
}

// Remark points to a run.
type Remark struct {
	Run     string          `json:"run"`
	Outcome verdict.Outcome `json:"outcome"`
	Summary string          `json:"summary"`
	Trace   string          `json:"trace"`
}

// Finding is a run that diverged or failed.
type Finding struct {
	Remark
	// Steps counts its steps up to the failure.
	Steps int `json:"steps"`
	// Scenario is the file with the shortest schedule on which Kafka has failed this way.
	Scenario string `json:"scenario"`
	// Tries counts the runs made to shrink it, and Shrunk is the best of them, if any was better.
	Tries  int     `json:"tries"`
	Shrunk *Shrunk `json:"shrunk,omitempty"`
	// OutOfTime is set if shorter schedules were left untried.
	OutOfTime bool `json:"out_of_time,omitempty"`
}

// Shrunk is a shorter run with a finding's failure.
type Shrunk struct {
	Remark
	Steps int `json:"steps"`
}

func newSummary(options Options) *Summary {
	summary := &Summary{Seed: options.Seed, Flipped: options.Models[0].Flipped, Findings: []Finding{}, Unjudged: []Remark{}}
	for _, model := range options.Models {
		start, _ := new(scenario.Scenario).Plan(model.Kafka, model.ELR)
		profile := Profile{Kafka: start.Kafka, ELR: start.ELR, Rules: map[string]int{}}
		for _, rule := range judge.RuleNames() {
			profile.Rules[rule] = 0
		}
		summary.Profiles = append(summary.Profiles, profile)
	}
	return summary
}

func (s *Summary) add(turn int, run *verdict.Run, tracePath string) {
	profile := &s.Profiles[turn]
	s.Runs = append(s.Runs, run)
	if profile.Runs++; run.Outcome == verdict.Inconclusive {
		profile.Inconclusive++
	}
	if run.Incomplete() {
		profile.Incomplete++
	}
	void := run.Outcome == verdict.Inconclusive || run.Outcome == verdict.Interrupted
	if void || run.Incomplete() || slices.ContainsFunc(run.Steps, func(step verdict.Step) bool { return step.Agreement == verdict.Unmodelled }) {
		s.Unjudged = append(s.Unjudged, Remark{run.ID, run.Outcome, run.Summary, tracePath})
	}
	for _, step := range run.Steps[1:] {
		switch {
		case step.Agreement == verdict.NotRun:
		case step.Agreement == verdict.Agrees && !void:
			profile.Agreed++
			applied := map[string]bool{}
			for _, transition := range step.Transitions {
				applied[transition.Rule] = true
			}
			for rule := range applied {
				profile.Rules[rule]++
			}
		case step.Agreement == verdict.Diverges && !void:
			profile.Diverged++
		default:
			profile.NotJudged++
		}
	}
}
