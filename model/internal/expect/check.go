package expect

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Checks gathers the checks of one step, over any number of moments and predicted states.
// A key holds only if it holds in all of them.
type Checks struct {
	scenario *scenario.Scenario
	number   int
	entries  []entry
}

type entry struct {
	expectation int
	verdict.Check
	// subjects is set once the check has covered more than one thing, and profile is what its claim is judged on.
	several bool
	profile scenario.Profile
}

// NewChecks returns the checks of the step with this number, with nothing checked yet.
func NewChecks(s *scenario.Scenario, number int) *Checks {
	return &Checks{scenario: s, number: number}
}

// implied stands for the expectation that an admin verb succeeds.
const implied = -1

// Add checks every expectation of the step against the facts at its end.
func (c *Checks) Add(facts Facts) {
	step := c.scenario.Steps[c.number-1]
	expectsResult := false
	for i, e := range step.Expect {
		if e.When.Holds(facts.Profile) {
			expectsResult = expectsResult || e.Result != nil
			c.check(i, e, facts)
		}
	}
	switch step.Action.(type) {
	case scenario.Alter, scenario.CreateTopic, scenario.Reassign, scenario.Elect:
		if !expectsResult {
			c.checkSuccess(step, facts)
		}
	}
}

// Hold checks the expectations that must still be true some time after the step's end.
func (c *Checks) Hold(facts Facts, elapsed func(scenario.Duration) bool) {
	for i, e := range c.scenario.Steps[c.number-1].Expect {
		if !e.For.IsZero() && !elapsed(e.For) && e.When.Holds(facts.Profile) {
			c.check(i, e, facts)
		}
	}
}

// Generalise says that a partition stands for several, so that a check which held does not name it alone.
func (c *Checks) Generalise(p scenario.Partition) {
	for i := range c.entries {
		if e := &c.entries[i]; e.Status == verdict.Held && e.Subject == p.String() {
			e.several, e.Subject = true, ""
		}
	}
}

// checkSuccess holds an admin verb to success. An election that was not needed is one.
func (c *Checks) checkSuccess(step scenario.Step, facts Facts) {
	r := recorder{c, implied, scenario.Expectation{Position: step.Position}, facts}
	for _, reply := range facts.Replies {
		if reply.Result != "" {
			r.record("result", subject(reply.Partition), "ok", describeReply(reply), reply.Result == scenario.ResultOK || reply.Result == "ELECTION_NOT_NEEDED")
		}
	}
}

func (c *Checks) check(index int, e scenario.Expectation, facts Facts) {
	r := recorder{c, index, e, facts}
	r.results()
	if e.Seen != nil {
		r.seen()
	} else {
		r.fenced(facts.Fenced, r.record)
		for _, p := range facts.Partitions {
			if e.Covers(p.ID) {
				r.metadata(p.ID, p.PartitionState, r.record)
			}
		}
	}
	for _, p := range facts.Partitions {
		if e.Covers(p.ID) {
			r.offsets(p)
		}
	}
	r.config()
	r.log()
	r.load()
}

// List returns the checks in the file's order, each with the profile that it was made on.
func (c *Checks) List() ([]verdict.Check, []scenario.Profile) {
	slices.SortStableFunc(c.entries, func(a, b entry) int { return a.expectation - b.expectation })
	var checks []verdict.Check
	var profiles []scenario.Profile
	for _, e := range c.entries {
		// That an admin verb worked goes without saying.
		if e.expectation != implied || e.Status == verdict.Missed {
			checks, profiles = append(checks, e.Check), append(profiles, e.profile)
		}
	}
	return checks, profiles
}

// recorder checks one expectation against one set of facts.
type recorder struct {
	checks *Checks
	index  int
	scenario.Expectation
	facts Facts
}

type recordFunc func(key, subject, expected, observed string, holds bool)

func (r recorder) record(key, subject, expected, observed string, holds bool) {
	status := verdict.Held
	if !holds {
		status = verdict.Missed
	}
	r.merge(verdict.Check{Key: key, Subject: subject, Expected: expected, Observed: observed, Status: status})
}

func (r recorder) unknown(key, subject, expected string) {
	r.merge(verdict.Check{Key: key, Subject: subject, Expected: expected, Observed: "not known", Status: verdict.Unchecked})
}

// merge keeps the first miss of each key, or else the first thing not known.
func (r recorder) merge(check verdict.Check) {
	check.Line, check.Claim = r.Line, r.Claim
	if !r.For.IsZero() {
		check.Expected += " for " + r.For.String()
	}
	c := r.checks
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.expectation == r.index && e.Key == check.Key })
	if i < 0 {
		c.entries = append(c.entries, entry{expectation: r.index, Check: check, profile: r.facts.Profile})
		return
	}
	rank := map[verdict.CheckStatus]int{verdict.Unchecked: 1, verdict.Missed: 2}
	switch e := &c.entries[i]; {
	case rank[check.Status] > rank[e.Status]:
		e.Check = check
	case e.Status == verdict.Held:
		if e.several = e.several || e.Subject != check.Subject; e.several {
			e.Subject = ""
		}
		if e.Observed != check.Observed {
			e.Observed = e.Expected
		}
	}
}

func (r recorder) results() {
	if r.Result == nil {
		return
	}
	names := make([]string, len(r.Result))
	for i, result := range r.Result {
		names[i] = string(result)
	}
	expected := strings.Join(names, " or ")
	for _, reply := range r.facts.Replies {
		switch {
		case reply.Partition.Topic != "" && !r.Covers(reply.Partition):
		case reply.Result == "":
			r.unknown("result", subject(reply.Partition), expected)
		case slices.Contains(r.Result, reply.Result):
			r.record("result", subject(reply.Partition), expected, string(reply.Result), true)
		default:
			r.record("result", subject(reply.Partition), expected, describeReply(reply), false)
		}
	}
}

func describeReply(reply trace.Reply) string {
	if reply.Message == "" {
		return string(reply.Result)
	}
	return fmt.Sprintf("%s (%s)", reply.Result, reply.Message)
}

func subject(p scenario.Partition) string {
	if p.Topic == "" {
		return ""
	}
	return p.String()
}

// nodes resolves an expected set. A name that stands for no node adds none.
func (r recorder) nodes(targets scenario.Targets) []NodeID {
	var ids []NodeID
	for _, target := range targets {
		found, _ := r.facts.Scene.Resolve(scenario.Targets{target})
		ids = append(ids, found...)
	}
	return ids
}

func (r recorder) set(key, subject string, targets scenario.Targets, observed []NodeID, record recordFunc) {
	if targets != nil {
		expected := slices.Compact(slices.Sorted(slices.Values(r.nodes(targets))))
		record(key, subject, trace.List(expected), trace.List(observed), slices.Equal(expected, observed))
	}
}

func (r recorder) fenced(fenced []NodeID, record recordFunc) {
	r.set("fenced", "", r.Fenced, fenced, record)
}

// metadata checks the keys that the metadata log holds.
func (r recorder) metadata(id scenario.Partition, state trace.PartitionState, record recordFunc) {
	name := id.String()
	if r.Leader != nil {
		leaders := r.nodes(r.Leader)
		expected := strings.ReplaceAll(strings.Trim(trace.List(leaders), "[]"), ", ", " or ")
		record("leader", name, expected, scenario.NodeName(state.Leader), slices.Contains(leaders, state.Leader))
	}
	if r.Replicas != nil {
		expected := r.nodes(r.Replicas)
		record("replicas", name, trace.List(expected), trace.List(state.Replicas), slices.Equal(expected, state.Replicas))
	}
	r.set("isr", name, r.ISR, state.ISR, record)
	r.set("elr", name, r.ELR, state.ELR, record)
	r.set("adding", name, r.Adding, state.Adding, record)
	r.set("removing", name, r.Removing, state.Removing, record)
	if r.ISRSize != nil {
		record("isr_size", name, r.ISRSize.String(), fmt.Sprint(len(state.ISR)), r.ISRSize.Contains(int64(len(state.ISR))))
	}
	if r.Racks != nil {
		racks := map[string]bool{}
		for _, node := range r.facts.Scene.Nodes {
			if slices.Contains(state.Replicas, node.ID) {
				racks[node.Rack] = true
			}
		}
		record("racks", name, r.Racks.String(), fmt.Sprint(len(racks)), r.Racks.Contains(int64(len(racks))))
	}
}

// seen counts how often the metadata keys, all together, went from false to true.
func (r recorder) seen() {
	from := r.checks.number
	if r.Since != "" {
		from = 1 + slices.IndexFunc(r.checks.scenario.Steps, func(s scenario.Step) bool { return s.ID == r.Since })
	}
	subjects := []scenario.Partition{{}}
	if r.Leader != nil || r.Replicas != nil || r.ISR != nil || r.ELR != nil || r.Adding != nil || r.Removing != nil || r.ISRSize != nil || r.Racks != nil {
		subjects = nil
		for _, p := range r.facts.Partitions {
			if r.Covers(p.ID) {
				subjects = append(subjects, p.ID)
			}
		}
	}
	for _, id := range subjects {
		var state trace.PartitionState
		var fenced []NodeID
		var keys []string
		var count int64
		test := func() bool {
			holds := id.Topic == "" || state.Replicas != nil
			keys = keys[:0]
			note := func(key, _, expected, _ string, ok bool) { holds, keys = holds && ok, append(keys, key+" "+expected) }
			r.metadata(id, state, note)
			r.fenced(fenced, note)
			return holds
		}
		held := test()
		for _, change := range r.facts.History {
			switch {
			case change.Partition.Topic == "":
				fenced = change.Fenced
			case change.Partition == id:
				state = change.State
			default:
				continue
			}
			was := held
			if held = test(); held && !was && change.Step >= from {
				count++
			}
		}
		r.record("seen", subject(id), strings.Join(keys, ", ")+", "+times(r.Seen.String()), times(fmt.Sprint(count)), r.Seen.Contains(count))
	}
}

func times(count string) string {
	if count == "1" || strings.HasSuffix(count, " 1") {
		return count + " time"
	}
	return count + " times"
}
