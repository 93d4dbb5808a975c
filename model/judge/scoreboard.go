package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// scoreboard adds up the checks of a run or a prediction into verdicts on its claims.
type scoreboard struct {
	scenario *scenario.Scenario
	flipped  kafka.Rules
	steps    []verdict.Step
	// profiles holds, for each claim, the profile on which it was last checked.
	profiles map[string]scenario.Profile
	// broken is the first step at which an expectation without a claim failed, or 0.
	broken int
}

// heading returns a step that has not run.
func (s *scoreboard) heading(number int) verdict.Step {
	if number == 0 {
		return verdict.Step{Text: "start the cluster", Agreement: verdict.NotRun}
	}
	step := s.scenario.Steps[number-1]
	return verdict.Step{Number: number, ID: step.ID, Line: step.Line, Text: step.String(), Note: step.Note, Agreement: verdict.NotRun}
}

func (s *scoreboard) claim(id string) scenario.Claim {
	return s.scenario.Claims[slices.IndexFunc(s.scenario.Claims, func(c scenario.Claim) bool { return c.ID == id })]
}

func (s *scoreboard) add(step verdict.Step, checks *expect.Checks) verdict.Step {
	var profiles []scenario.Profile
	step.Checks, profiles = checks.List()
	for i := range step.Checks {
		check := &step.Checks[i]
		check.Fails = check.Status == verdict.Unmeasured ||
			check.Status == verdict.Missed && (check.Claim == "" || s.claim(check.Claim).Recorded(profiles[i]) != scenario.Refuted)
		if check.Fails && check.Claim == "" && s.broken == 0 {
			s.broken = step.Number
		}
		if check.Claim != "" {
			if s.profiles == nil {
				s.profiles = map[string]scenario.Profile{}
			}
			s.profiles[check.Claim] = profiles[i]
		}
	}
	s.steps = append(s.steps, step)
	return step
}

// brokenAt returns the first step at which an expectation without a claim failed, or 0.
func (s *scoreboard) brokenAt() int { return s.broken }

// run returns all of a verdict that does not depend on how the steps went.
func (s *scoreboard) run(setup trace.Setup, command, file string) *verdict.Run {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	start, _ := s.scenario.Plan(setup.Kafka, setup.ELRFlag)
	run := &verdict.Run{
		ID: RunID(s.scenario.Name, setup), Scenario: s.scenario.Name, Title: s.scenario.Title, Kafka: setup.Kafka, ELR: start.ELR,
		Earlier: setup.Earlier, Setup: setup, Source: s.scenario, Claims: []verdict.Claim{},
		Coverage: []verdict.Coverage{}, Violations: []verdict.Violation{}, Clients: []verdict.Client{}, Steps: slices.Clone(s.steps),
		Command: fmt.Sprintf("highwater %s %s --kafka %s", command, text.ShellQuote(file), setup.Kafka),
	}
	if setup.ELRFlag != "" {
		run.Command += " --elr " + text.ShellQuote(setup.ELRFlag)
	}
	if setup.Runtime != "" {
		run.Command += " --runtime " + text.ShellQuote(setup.Runtime)
	}
	run.Notices = slices.Clone(setup.Warnings)
	for _, rule := range kafka.AllRules() {
		if s.flipped.Has(rule) {
			run.Command += " --flip-rule " + rule.String()
			run.Notices = append(run.Notices, fmt.Sprintf("The model's rule %s was turned round on purpose.", rule))
		}
	}
	if newest := scenario.NewestVersion(); setup.Kafka.Line().Compare(newest.Line()) > 0 {
		run.Notices = append(run.Notices, fmt.Sprintf("Kafka %s is newer than the model, so it is judged by the rules of %s.", setup.Kafka, newest))
	}
	for number := len(s.steps); number <= len(s.scenario.Steps); number++ {
		run.Steps = append(run.Steps, s.heading(number))
	}
	return run
}

var unsafeInName = regexp.MustCompile(`[^\pL\pM\pN._-]`)

// RunID returns the name of a run in a report, which is also its folder's.
func RunID(name string, setup trace.Setup) string {
	id := fmt.Sprintf("%s-%s", name, setup.Kafka)
	if setup.ELRFlag != "" {
		id += "-elr-" + setup.ELRFlag
	}
	if setup.Repeat > 1 {
		id += fmt.Sprintf("-repeat-%d", setup.Repeat)
	}
	return unsafeInName.ReplaceAllString(id, "_")
}

// conclude gives each claim its verdict, and returns the first reason why the run fails, if there is one.
// Complete says whether every step was checked.
func (s *scoreboard) conclude(run *verdict.Run, complete bool) (failure string) {
	for _, step := range s.steps {
		for _, check := range step.Checks {
			// In the step that broke the set-up, a claim's miss refutes nothing.
			if check.Fails && failure == "" && (check.Claim == "" || step.Number != s.brokenAt()) {
				failure = s.describeMiss(step.Number, check, run.Simulated)
			}
		}
	}
	start, _ := s.scenario.Plan(run.Setup.Kafka, run.Setup.ELRFlag)
	for _, claim := range s.scenario.Claims {
		profile, checked := s.profiles[claim.ID]
		if !checked {
			profile = start
		}
		judged := verdict.Claim{ID: claim.ID, Text: claim.Text, Source: claim.Source, Recorded: claim.Recorded(profile)}
		judged.Verdict, judged.Steps = s.weigh(claim.ID, complete)
		run.Claims = append(run.Claims, judged)
		if failure == "" && complete && s.firstWith(verdict.Unchecked)+s.firstWith(verdict.Undecided) == "" && judged.Recorded == scenario.Refuted && judged.Verdict != scenario.Refuted {
			failure = fmt.Sprintf("Claim %s is recorded as refuted, but it is %s.", claim.ID, judged.Verdict)
		}
	}
	return failure
}

// weigh returns the verdict on a claim, and the steps that bear on it. A broken set-up refutes nothing.
func (s *scoreboard) weigh(id string, complete bool) (scenario.Verdict, []int) {
	var steps []int
	found := map[verdict.CheckStatus]bool{}
	sound := len(s.steps)
	if broken := s.brokenAt(); broken > 0 {
		sound, complete = broken, false
	}
	for _, step := range s.steps[:sound] {
		for _, check := range step.Checks {
			if check.Claim == id {
				found[check.Status], steps = true, append(steps, step.Number)
			}
		}
	}
	// A claim with expectations still to come is not confirmed by its first few.
	pending := false
	for i, step := range s.scenario.Steps {
		_, checked := slices.BinarySearch(steps, i+1)
		pending = pending || !complete && !checked &&
			slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return e.Claim == id })
	}
	switch steps = slices.Compact(steps); {
	case found[verdict.Missed]:
		return scenario.Refuted, steps
	case found[verdict.Held] && len(found) == 1 && !pending:
		return scenario.Confirmed, steps
	}
	return scenario.Untested, steps
}

func (s *scoreboard) place(number int, partition scenario.Partition) string {
	place := fmt.Sprintf("step %d (%s)", number, s.heading(number).Text)
	if partition.Topic != "" {
		place += " on " + partition.String()
	}
	return place
}

func (s *scoreboard) describeMiss(number int, check verdict.Check, simulated bool) string {
	key, verb := check.Key, "observed"
	if check.Subject != "" {
		key += " of " + check.Subject
	}
	if simulated {
		verb = "the model allows"
	}
	if check.Status == verdict.Unmeasured {
		return fmt.Sprintf("At %s, `%s` has nothing to measure: %s.", s.place(number, scenario.Partition{}), key, check.Observed)
	}
	text := fmt.Sprintf("%s expected %s to be %s, but %s %s.", s.place(number, scenario.Partition{}), key, check.Expected, verb, check.Observed)
	if check.Claim != "" {
		return fmt.Sprintf("Claim %s is refuted: %s", check.Claim, text)
	}
	return "S" + text[1:]
}

// firstUnchecked names the first expectation about which nothing is known, or is empty.
func (s *scoreboard) firstUnchecked() string { return s.firstWith(verdict.Unchecked) }

// firstWith names the first expectation that has a status, or is empty.
func (s *scoreboard) firstWith(status verdict.CheckStatus) string {
	for _, step := range s.steps {
		for _, check := range step.Checks {
			if check.Status == status {
				return fmt.Sprintf("`%s` at %s", check.Key, s.place(step.Number, scenario.Partition{}))
			}
		}
	}
	return ""
}

// held sums up the checks of a run that passed.
func (s *scoreboard) held(run *verdict.Run) string {
	counts := map[scenario.Verdict]int{}
	for _, claim := range run.Claims {
		counts[claim.Verdict]++
	}
	var parts []string
	for _, v := range []scenario.Verdict{scenario.Confirmed, scenario.Refuted, scenario.Untested} {
		if text := fmt.Sprintf("%d %s", counts[v], v); counts[v] > 0 && v == scenario.Refuted {
			parts = append(parts, text+" as recorded")
		} else if counts[v] > 0 {
			parts = append(parts, text)
		}
	}
	if !slices.ContainsFunc(s.steps, func(step verdict.Step) bool { return len(step.Checks) > 0 }) {
		return "The scenario expected nothing"
	}
	if parts == nil {
		return "Every expectation held"
	}
	return "Every claim came out as expected (" + strings.Join(parts, ", ") + ")"
}

// violationFailure marks the violations that a `violates` expectation has seen, and describes the first
// that is neither permitted, expected nor left open. It is empty if there is none.
func (s *scoreboard) violationFailure(run *verdict.Run, open func(verdict.Violation) bool) (failure string) {
	// expectedUntil holds the last step at which an expectation that held named each guarantee.
	expectedUntil := map[scenario.Guarantee]int{}
	for _, step := range s.steps {
		for _, check := range step.Checks {
			if check.Key == "violates" && check.Status == verdict.Held {
				for _, guarantee := range check.Of.Violates {
					expectedUntil[guarantee] = step.Number
				}
			}
		}
	}
	for i := range run.Violations {
		v := &run.Violations[i]
		v.Expected = !v.Permitted && !v.InAudit && v.Step <= expectedUntil[v.Guarantee] && expectedUntil[v.Guarantee] > 0
		if failure == "" && !v.Permitted && !v.Expected && !open(*v) {
			some := fmt.Sprintf("%d records of %s are", v.Records, v.Writer)
			if v.Records == 1 {
				some = fmt.Sprintf("A record of %s is", v.Writer)
			}
			if unit := v.Unit(); unit != "record" {
				some = fmt.Sprintf("A %s of %s is", unit, v.Writer)
			}
			failure = fmt.Sprintf("%s %s, which breaks %s: %s.", some, brokenAs[v.Guarantee], v.Guarantee, v.Why)
		}
	}
	return failure
}

var brokenAs = map[scenario.Guarantee]string{
	scenario.NoLoss: "lost", scenario.NoDuplicate: "duplicated", scenario.InOrder: "reordered",
	scenario.RefusalIsFinal: "refused but present", scenario.ReadStays: "gone after being read", scenario.NoSkip: "skipped",
	scenario.NoAbortedRead: "readable as committed", scenario.AtomicTransaction: "torn from the rest of a transaction",
	scenario.NoHangingTransaction: "in a hanging transaction", scenario.CommitStays: "gone", scenario.OneOwner: "in the hands of two members",
	scenario.ReplicasAgree: "not the same on all in-sync replicas",
}
