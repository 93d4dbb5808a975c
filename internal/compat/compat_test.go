package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/campaign"
	"highwater/harness/runbook"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

func releasedRuns(path string) map[string]*verdict.Run {
	runs := map[string]*verdict.Run{}
	for _, run := range must(reports.ReadJSON(bytes.NewReader(frozen(path)))).Runs {
		runs[run.Scenario] = run
	}
	return runs
}

// verdicts is what must not change about a run. Its wording may.
func verdicts(run *verdict.Run) []string {
	facts := []string{run.ID + " " + string(run.Outcome)}
	for _, claim := range run.Claims {
		facts = append(facts, fmt.Sprintf("claim %s %s", claim.ID, claim.Verdict))
	}
	for _, step := range run.Steps {
		facts = append(facts, fmt.Sprintf("step %d at line %d", step.Number, step.Line))
		for _, check := range step.Checks {
			facts = append(facts, fmt.Sprintf("%s of %s at line %d", check.Key, check.Subject, check.Line))
		}
	}
	return facts
}

func TestTracesOpenWholeAndKeepTheirVerdicts(t *testing.T) {
	g := NewWithT(t)
	released := releasedRuns("testdata/report.json.gz")
	paths := frozenFiles(t, "testdata/traces/*")
	g.Expect(paths).To(HaveLen(len(released)))
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			recorded := must(trace.ReadFile(path))
			expectWhole(t, path, frozen(path), recorded)
			run := must(judge.Judge(recorded))
			NewWithT(t).Expect(verdicts(run)).To(Equal(verdicts(released[run.Scenario])), run.Summary)
		})
	}
}

func TestScenariosOpenWholeAndKeepTheirPredictions(t *testing.T) {
	released := releasedRuns("testdata/predicted.json.gz")
	for _, path := range frozenFiles(t, "testdata/scenarios/*") {
		t.Run(path, func(t *testing.T) {
			s := must(scenario.ReadFile(path))
			want := released[s.Name]
			run := must(judge.Predict(s, trace.Setup{Kafka: want.Kafka, Repeat: 1}))
			NewWithT(t).Expect(verdicts(run)).To(Equal(verdicts(want)), run.Summary)
		})
	}
}

func TestRunbooksOpenWhole(t *testing.T) {
	outline := func(book *runbook.Runbook) []string {
		lines := []string{fmt.Sprintln(book.Name, book.Title, book.NotRun)}
		for _, block := range book.Blocks {
			lines = append(lines, fmt.Sprintln(block.Line, block.Stage, len(block.Steps), block.Commands))
		}
		return lines
	}
	g := NewWithT(t)
	for _, path := range frozenFiles(t, "testdata/runbooks/*.md") {
		var released runbook.Runbook
		g.Expect(json.Unmarshal(frozen(strings.TrimSuffix(path, ".md")+".json"), &released)).To(Succeed())
		g.Expect(outline(must(runbook.ReadFile(path)))).To(Equal(outline(&released)), path)
	}
}

func TestReportsOpenWhole(t *testing.T) {
	for _, path := range []string{"testdata/report.json.gz", "testdata/predicted.json.gz"} {
		var written bytes.Buffer
		NewWithT(t).Expect(must(reports.ReadJSON(bytes.NewReader(frozen(path)))).WriteJSON(&written)).To(Succeed())
		expectWhole(t, path, frozen(path), json.RawMessage(written.Bytes()))
	}
	for path, into := range map[string]any{"testdata/rehearsal.json": new(runbook.Report), "testdata/campaign.json": new(campaign.Summary)} {
		NewWithT(t).Expect(json.Unmarshal(frozen(path), into)).To(Succeed(), path)
		expectWhole(t, path, frozen(path), into)
	}
}

func TestSchemasKeepEveryField(t *testing.T) {
	g := NewWithT(t)
	g.Expect(brokenPromises(frozen("testdata/report.schema.json.gz"), reports.Schema())).To(BeEmpty(), "report.json")
	g.Expect(brokenPromises(frozen("testdata/scenario.schema.json.gz"), scenario.Schema())).To(BeEmpty(), "scenarios")
}
