package expect

import (
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Checks gathers the checks of one step, over any number of partitions and moments. A key holds only if it holds in all of them.
type Checks struct {
	scenario *scenario.Scenario
	number   int
	entries  []entry
	// applied holds the profile on which each expectation's `when` has held, by index.
	applied map[int]scenario.Profile
}

type entry struct {
	expectation int
	verdict.Check
	// seen lists the first few distinct observations behind the check's status.
	seen []string
	// several is set once the check has covered more than one subject, and profile is what its claim is judged on.
	several bool
	profile scenario.Profile
	// harm is set for a miss that shows more records lost, duplicated or skipped than were expected.
	harm bool
}

// NewChecks returns the checks of the step with this number, with nothing checked yet.
func NewChecks(s *scenario.Scenario, number int) *Checks {
	return &Checks{scenario: s, number: number, applied: map[int]scenario.Profile{}}
}

// implied stands for what every step is taken to expect: that its requests succeed, and that no node ends by itself.
const implied = -1

func (c *Checks) step() scenario.Step { return c.scenario.Steps[c.number-1] }

// Add checks every expectation of the step against the facts at its end.
func (c *Checks) Add(facts Facts) {
	expectsResult := false
	for i, e := range c.step().Expect {
		if e.When.Holds(facts.Profile) {
			expectsResult = expectsResult || e.Result != nil
			c.check(i, e, facts)
		}
	}
	r := recorder{checks: c, index: implied, Expectation: scenario.Expectation{Position: c.step().Position}, facts: facts}
	if !c.step().Is(scenario.Writes) && !expectsResult {
		r.success()
	}
	r.crashes()
	r.appCrashes()
}

// Hold checks the expectations that must still be true some time after the step's end.
func (c *Checks) Hold(facts Facts, elapsed func(scenario.Duration) bool) {
	for i, e := range c.step().Expect {
		if !e.For.IsZero() && !elapsed(e.For) && e.When.Holds(facts.Profile) {
			c.check(i, e, facts)
		}
	}
	recorder{checks: c, index: implied, Expectation: scenario.Expectation{Position: c.step().Position}, facts: facts}.crashes()
}

// KeepHarm forgets all checks but the misses that show harm to records, which no busy machine excuses.
func (c *Checks) KeepHarm() {
	c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return !e.harm })
	clear(c.applied)
}

// Generalise says that a partition stands for several, so that a check which held does not name it alone.
func (c *Checks) Generalise(p scenario.Partition) {
	for i := range c.entries {
		if e := &c.entries[i]; e.Status == verdict.Held && e.Subject == p.String() {
			e.several, e.Subject = true, ""
		}
	}
}

func (c *Checks) check(index int, e scenario.Expectation, facts Facts) {
	c.applied[index] = facts.Profile
	r := recorder{checks: c, index: index, Expectation: e, facts: facts}
	r.results()
	if e.Seen != nil {
		r.seen()
	} else {
		r.fenced(facts.Fenced, r.record)
	}
	for _, p := range facts.Partitions {
		if !e.Covers(p.ID) {
			continue
		}
		if e.Seen == nil {
			r.metadata(p.ID, p.PartitionState, r.record)
		}
		if !facts.BetweenProbes {
			r.offsets(p)
		}
	}
	r.set("exited", "", e.Exited, facts.Exited, r.record)
	if r.drained(); !facts.BetweenProbes {
		r.quorum()
		r.healthy()
		r.violates()
		r.config()
		r.log()
		r.figures()
		r.inputs()
		r.consumed()
		r.group()
	}
}

// List returns the checks in the file's order, each with the profile that it was made on.
// A key that was expected and never checked had nothing to measure.
func (c *Checks) List() ([]verdict.Check, []scenario.Profile) {
	for index, profile := range c.applied {
		r := recorder{checks: c, index: index, Expectation: c.step().Expect[index], facts: Facts{Profile: profile}}
		for _, key := range keysOf(r.Expectation) {
			if c.find(index, key) == nil {
				r.unmeasured(key, "", "as written", "the step has no such partition, request or node")
			}
		}
	}
	slices.SortStableFunc(c.entries, func(a, b entry) int { return a.expectation - b.expectation })
	var checks []verdict.Check
	var profiles []scenario.Profile
	for _, e := range c.entries {
		// That a request worked goes without saying.
		if e.expectation != implied || e.Status != verdict.Held {
			if e.Observed = e.observed(); e.expectation != implied {
				e.Of = &c.step().Expect[e.expectation]
			}
			checks, profiles = append(checks, e.Check), append(profiles, e.profile)
		}
	}
	return checks, profiles
}

func (c *Checks) find(expectation int, key string) *entry {
	if i := slices.IndexFunc(c.entries, func(e entry) bool { return e.expectation == expectation && e.Key == key }); i >= 0 {
		return &c.entries[i]
	}
	return nil
}

// gravity orders the statuses. A key gets the gravest of its checks.
var gravity = map[verdict.CheckStatus]int{verdict.Held: 0, verdict.Unchecked: 1, verdict.Undecided: 2, verdict.Unmeasured: 3, verdict.Missed: 4}

// merge keeps the first of a key's gravest checks. Of checks that held, it keeps what each observed.
func (c *Checks) merge(next entry) {
	switch e := c.find(next.expectation, next.Key); {
	case e == nil:
		c.entries = append(c.entries, next)
	case gravity[next.Status] > gravity[e.Status], next.harm && !e.harm:
		next.profile = e.profile
		*e = next
	case e.Status == verdict.Held:
		if e.several = e.several || next.several || e.Subject != next.Subject; e.several {
			e.Subject = ""
		}
		e.see(next.seen...)
	case e.Status == verdict.Undecided && next.Status == verdict.Undecided && e.Subject == next.Subject:
		e.see(next.seen...)
	}
}

// mostSeen is how many distinct observations a check lists.
const mostSeen = 4

func (e *entry) see(observations ...string) {
	for _, observed := range observations {
		if len(e.seen) <= mostSeen && !slices.Contains(e.seen, observed) {
			e.seen = append(slices.Clip(e.seen), observed)
		}
	}
}

func (e *entry) observed() string {
	seen, separator := e.seen, "; "
	if e.Status == verdict.Undecided {
		separator = " or "
	}
	if len(seen) > mostSeen {
		seen = append(slices.Clip(seen[:mostSeen]), "…")
	}
	return strings.Join(seen, separator)
}

// recorder checks one expectation against one set of facts.
type recorder struct {
	checks *Checks
	index  int
	scenario.Expectation
	facts Facts
	// harm is set where a miss would be harm to records.
	harm bool
	// quoted is the result whose message is being recorded, if there is one.
	quoted scenario.Result
}

type recordFunc func(key, subject, expected, observed string, holds bool)

func (r recorder) record(key, subject, expected, observed string, holds bool) {
	status := verdict.Held
	if !holds {
		status = verdict.Missed
	}
	r.add(status, key, subject, expected, observed)
}

func (r recorder) unknown(key, subject, expected string) {
	r.add(verdict.Unchecked, key, subject, expected, "not known")
}

func (r recorder) unmeasured(key, subject, expected, why string) {
	r.add(verdict.Unmeasured, key, subject, expected, why)
}

func (r recorder) add(status verdict.CheckStatus, key, subject, expected string, observed ...string) {
	if !r.For.IsZero() {
		expected += " for " + r.For.String()
	}
	check := verdict.Check{Key: key, Line: r.Line, Subject: subject, Expected: expected, Status: status, Claim: r.Claim, Result: r.quoted}
	r.checks.merge(entry{expectation: r.index, Check: check, seen: observed, profile: r.facts.Profile, harm: r.harm && status == verdict.Missed})
}
