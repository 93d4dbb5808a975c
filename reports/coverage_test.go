package reports_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// incomplete is a passed run whose last step was judged for the first of its five partitions only.
func incomplete() *verdict.Run {
	run := sampleOf("4.4", true, 5)
	step := &run.Steps[2]
	step.Agreement, step.Reason, step.Predicted.Partitions = verdict.Unmodelled, "compaction is not modelled", step.Predicted.Partitions[:1]
	step.Checks[0].Subject = "orders-3"
	run.Complete, run.Coverage[0].Judged = false, 2
	for _, p := range step.Observed.Partitions[1:] {
		run.Coverage[0].Gaps = append(run.Coverage[0].Gaps, verdict.Gap{Step: 2, Through: 2, Partition: p.Partition, Reason: step.Reason})
	}
	return run
}

func always(*verdict.Run) bool { return true }

// inEveryFormat returns what a person reads without a script, by the format's name.
func inEveryFormat(t *testing.T, report reports.Report) map[string]string {
	dir := written(t, report)
	plain := func(page string) string {
		return html.UnescapeString(regexp.MustCompile(`(?s)<style.*</style>|<script.*</script>|<[^>]*>`).ReplaceAllString(page, ""))
	}
	return map[string]string{
		"terminal": printed(func(term *reports.Terminal) {
			for _, run := range report.Runs {
				term.Run(run)
			}
			term.Summary(report)
		}),
		"junit":    html.UnescapeString(read(t, dir, "junit.xml")),
		"markdown": plain(rendered(t, read(t, dir, "report.md"))),
		"html":     plain(read(t, dir, "report.html")),
	}
}

func TestAnIncompleteRunIsNoPlainPassInAnyFormat(t *testing.T) {
	for format, text := range inEveryFormat(t, of(incomplete())) {
		t.Run(format, func(t *testing.T) {
			says(t, strings.ToLower(text), "incomplete", "replication: judged 2 of 3 steps",
				"not judged at step 2, for orders-1, orders-2, orders-3 and 1 more: compaction is not modelled")
			omits(t, text, "1 passed", "✓ passed", "PASSED", "✓ Highwater", "✓ 1 run")
		})
	}
	grid := inEveryFormat(t, of(sample("3.9", false), incomplete()))
	says(t, grid["terminal"], "hidden ✓ ◐", "2 runs: 1 incomplete, 1 passed.", "judged for 1 of 5 partitions")
	says(t, grid["markdown"], "hidden passed ◐ incomplete")
	says(t, grid["html"], "✓ passed◐ incomplete")
	says(t, claimsOf(t, of(incomplete())), "1 incomplete")
}

func TestThePredictionOfOnePartitionIsNotShownForAnother(t *testing.T) {
	says(t, read(t, written(t, of(incomplete())), "report.md"), "orders-3 hw | 1 | | 0 |")
}

func TestOnlyAStrictRunFailsForBeingIncomplete(t *testing.T) {
	lenient, strict := of(incomplete()), reports.Report{Runs: of(incomplete(), sample("3.9", false)).Runs, Strict: always}
	if c := junitOf(t, lenient).Cases[0]; lenient.ExitCode() != verdict.ExitOK || c.Failure != nil || c.Skipped == nil {
		t.Errorf("without strictness: exit %d, %+v", lenient.ExitCode(), c)
	}
	if file := junitOf(t, strict); strict.ExitCode() != verdict.ExitNothingShown || file.Failures != 1 || file.Cases[0].Failure == nil {
		t.Errorf("with strictness: exit %d, %+v", strict.ExitCode(), file)
	}
	says(t, read(t, written(t, strict), "report.md"), "## ◐ Highwater")
	text := asJSON(t, strict)
	says(t, text, `"exit_code":5`, `"passed":2`, `"incomplete":1`, `"complete":false`, `"violations":[]`)
	if err := validate(t, text); err != nil {
		t.Error(err)
	}
	for outcome, want := range map[verdict.Outcome]int{verdict.Failed: 1, verdict.Diverged: 3, verdict.Inconclusive: 4, verdict.Interrupted: 130} {
		report := reports.Report{Runs: of(incomplete(), ended(outcome, incomplete())).Runs, Strict: always, Missing: []string{"A shard."}}
		if got := report.ExitCode(); got != want {
			t.Errorf("beside a run that is %s: exit %d, want %d", outcome, got, want)
		}
	}
}

func TestAMissingShardIsInEveryFormat(t *testing.T) {
	report := of(sample("4.4", true))
	report.Missing = []string{"Shard 2/3 is missing."}
	for _, text := range inEveryFormat(t, report) {
		says(t, text, report.Missing[0])
	}
	says(t, asJSON(t, report), `"exit_code":5`, report.Missing[0])
}

func TestABaselineShowsLostCoverageOnlyIfItCountedAny(t *testing.T) {
	changes := reports.Compare(of(sample("4.4", true)).Runs, of(incomplete()).Runs)
	says(t, printed(func(term *reports.Terminal) { term.Changes(changes) }), "coverage hidden: passed → incomplete")
	if changes.VerdictChanged() {
		t.Error("coverage counts as a verdict")
	}

	const earlier = `{"format":1,"runs":[{"id":"a","scenario":"hidden","kafka":"4.4.0","elr":true,"outcome":"passed","claims":[],"steps":[]}]}`
	baseline, err := reports.ReadJSON(strings.NewReader(earlier))
	if err != nil || baseline.Runs[0].Incomplete() {
		t.Fatalf("read as %+v, %v", baseline, err)
	}
	if changes := reports.Compare(baseline.Runs, of(incomplete()).Runs); changes.Compared != 1 || changes.Completeness != nil || changes.VerdictChanged() {
		t.Errorf("got %+v", changes)
	}
}

func violating() *verdict.Run {
	run := ended(verdict.Failed, sample("4.4", true))
	run.Violations = []verdict.Violation{
		{Guarantee: scenario.NoDuplicate, Permitted: true, Why: "It is not idempotent.", Step: 1, Writer: "a", Records: 1},
		{Guarantee: scenario.ReadStays, Expected: true, Why: "A consumer read them.", Step: 1, Writer: "b", Records: 2},
		{Guarantee: scenario.NoLoss, Why: "They were acknowledged.", Step: 2, Writer: "c", Records: 1200, Partition: scenario.Partition{Topic: "orders"}},
	}
	return run
}

func TestViolationsSayWhetherTheyAreExcusedAndWhy(t *testing.T) {
	for format, text := range inEveryFormat(t, of(violating())) {
		says(t, text, "no-loss broken at step 2 for 1,200 records of c in orders-0 (not permitted)", "They were acknowledged.")
		if format != "html" {
			says(t, text, "1 record of a (permitted): It is not idempotent.", "2 records of b (not permitted, but expected): A consumer read them.")
		}
	}
}

func TestTheStepThatBreaksAGuaranteeIsMarkedAndOpened(t *testing.T) {
	run := violating()
	for i := range run.Steps {
		run.Steps[i].Checks = nil
	}
	formats := inEveryFormat(t, of(run))
	says(t, formats["terminal"], "✓ 0 ", "! 1 ", "✗ 2 produce")
	says(t, formats["junit"], "✓ 0 ", "! 1 ", "✗ 2 produce")
	says(t, formats["markdown"], "✓ 0. ", "! 1. ", "✗ 2. produce")
	open(t, of(run), "").shows("#step", "Step 2 of")
}

func TestKafkasTextForARefusalIsPrintedOnce(t *testing.T) {
	const said = "Only 21 is supported"
	run := sample("4.4", true)
	run.Steps[2].Checks = []verdict.Check{{
		Key: "result", Expected: "INVALID_CONFIG", Result: "INVALID_CONFIG", Observed: "INVALID_CONFIG (" + said + ")", Status: verdict.Held,
	}}
	run.Trace = &trace.Trace{Steps: []trace.Step{{}, {}, {Events: []trace.Event{{Reply: &trace.Reply{Result: "INVALID_CONFIG", Message: said}}}}}}
	if text := read(t, written(t, of(run)), "report.md"); strings.Count(text, said) != 1 {
		t.Errorf("got\n%s", text)
	}
}

// stuck is a run that ends at a node's fatal error, which has a user's text in it.
func stuck() *verdict.Run {
	run := loaded(ended(verdict.Failed, sample("4.4", true)))
	fatal := "ERROR Encountered fatal fault\njava.lang.IllegalArgumentException: \x1b[2J\n\tat <b>```"
	run.Audit.Loads[0].Group, run.Audit.Loads[0].Removed = &trace.Group{Error: "COORDINATOR_NOT_AVAILABLE"}, 77
	run.Trace = &trace.Trace{Ending: trace.Ending{Kind: trace.Stuck, Reason: "broker 3 never stopped"}, Steps: []trace.Step{{}, {}, {
		Events: []trace.Event{
			{Crashed: &trace.Crash{Node: 2, Message: fatal}},
			{Reply: &trace.Reply{Node: new(trace.NodeID(2)), Result: scenario.ResultExited, Message: fatal}},
			{Reply: &trace.Reply{Node: new(trace.NodeID(1)), Result: scenario.ResultNotJoined}},
			{Reply: &trace.Reply{Result: "INVALID_UPDATE_VERSION", Message: "Broker 2 only supports 21"}},
		},
		Troubles: []trace.Trouble{{Kind: trace.Starved, Detail: "broker 1 waited for a CPU"}},
	}}}
	return run
}

func TestKafkaIsQuotedAsText(t *testing.T) {
	formats := inEveryFormat(t, of(stuck()))
	for _, text := range formats {
		says(t, text, "Kafka got stuck at step 2", "broker 3 never stopped", "Node 2 ended by itself", "java.lang.IllegalArgumentException", "at <b>```",
			"Node 1 did not join", "Broker 2 only supports 21", "broker 1 waited for a CPU", "load load0 could not join", "COORDINATOR_NOT_AVAILABLE")
		omits(t, text, "\x1b", "fault java")
	}
	says(t, formats["terminal"], "removed 77")
	if n := strings.Count(formats["terminal"], "Encountered fatal fault"); n != 1 {
		t.Errorf("the fatal line is quoted %d times", n)
	}
	text := asJSON(t, of(stuck()))
	says(t, text, `"heading":"Node 2 ended by itself","lines":["ERROR Encountered fatal fault",`)
	if err := validate(t, text); err != nil {
		t.Error(err)
	}
}

// racing is a prediction in which either of two brokers may be the last in the ISR.
func racing() *verdict.Run {
	run := simulated(ended(verdict.NotModelled, sample("4.4", true)))
	p := &run.Steps[2].Predicted.Partitions[0]
	p.Choices, p.Alternatives = 3, []verdict.Alternative{{PartitionState: trace.PartitionState{Leader: 2, Replicas: p.Replicas, ISR: []scenario.NodeID{2}}}}
	run.Steps[2].Checks = []verdict.Check{{Key: "leader", Expected: "1", Observed: "1 or 2", Status: verdict.Undecided}}
	return run
}

func TestAPredictionShowsBothSidesOfARace(t *testing.T) {
	says(t, printed(func(term *reports.Terminal) { term.Run(racing()) }), "? MAY OR MAY NOT (simulated)", "? 2 produce", "May or may not hold at step 2",
		"orders-0 has either leader 1, epoch 0, isr [1] or leader 2, epoch 0, isr [2] or 1 other state", "isr [1] or [2]")
}

func TestAnExpectationWithNothingToMeasureSaysSo(t *testing.T) {
	run := ended(verdict.Failed, sample("4.4", true))
	run.Steps[2].Checks = []verdict.Check{{Key: "p99", Expected: "< 1s", Observed: "no records", Status: verdict.Unmeasured, Fails: true}}
	for _, text := range inEveryFormat(t, of(run)) {
		says(t, text, "Nothing to measure at step 2")
	}
}

func TestTheRunPageShowsCoverageViolationsQuotesAndRaces(t *testing.T) {
	merged := worded("first", named("merged", sample("4.4", true)))
	merged.Steps[2].Observed.Partitions[0].Logs[0].Log[0].Through = 9
	runs := []*verdict.Run{incomplete(), named("b", violating()), named("c", stuck()), named("d", racing()), merged}
	page := open(t, of(runs...), "")
	visit := func(run int) { page.visit("#run=" + runs[run].ID + "&step=2") }
	visit(0)
	page.shows("#run .banner.unsure .outcome", "◐ incomplete")
	page.shows("#coverage", "judged 2 of 3 steps")
	page.shows(".picture", "orders-3 was not judged at this step")
	visit(1)
	page.shows("#run li", "(not permitted, but expected): A consumer read them.")
	visit(2)
	page.shows(".stage .quote", "fatal fault\njava.lang")
	page.shows(".stage .quote", "at <b>")
	visit(3)
	page.shows(".alternative", "Or: leader 2, epoch 0, ISR [2]")
	visit(4)
	page.until(`document.querySelector('.record[title^="•"][title*="steps 2 to 9"]')`)
}
