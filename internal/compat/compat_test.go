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
	for _, release := range frozenFiles(t, "testdata/*") {
		released, paths := releasedRuns(release+"/report.json.gz"), frozenFiles(t, release+"/traces/*")
		NewWithT(t).Expect(paths).To(HaveLen(len(released)))
		for _, path := range paths {
			t.Run(path, func(t *testing.T) {
				recorded := must(trace.ReadFile(path))
				expectWhole(t, path, frozen(path), recorded)
				run := must(judge.Judge(recorded))
				NewWithT(t).Expect(verdicts(run)).To(Equal(verdicts(released[run.Scenario])), run.Summary)
			})
		}
	}
}

func TestScenariosOpenWholeAndKeepTheirPredictions(t *testing.T) {
	for _, release := range frozenFiles(t, "testdata/*") {
		released := releasedRuns(release + "/predicted.json.gz")
		for _, path := range frozenFiles(t, release+"/scenarios/*") {
			t.Run(path, func(t *testing.T) {
				s := must(scenario.ReadFile(path))
				want := released[s.Name]
				run := must(judge.Predict(s, trace.Setup{Kafka: want.Kafka, Repeat: 1}))
				NewWithT(t).Expect(verdicts(run)).To(Equal(verdicts(want)), run.Summary)
			})
		}
	}
}

// outline is what must not change about a runbook or a page.
func outline(book *runbook.Runbook) []string {
	lines := []string{fmt.Sprintln(book.Name, book.Title, book.NotRun)}
	for _, block := range book.Blocks {
		lines = append(lines, fmt.Sprintln(block.Line, block.Stage, len(block.Steps), block.Commands))
	}
	for _, command := range book.Commands {
		lines = append(lines, fmt.Sprintln(command.Line, command.Action, command.Kafka))
	}
	return lines
}

func expectOutline(t *testing.T, path string, book *runbook.Runbook) {
	g, released := NewWithT(t), new(runbook.Runbook)
	g.Expect(json.Unmarshal(frozen(strings.TrimSuffix(path, ".md")+".json"), released)).To(Succeed())
	g.Expect(outline(book)).To(Equal(outline(released)), path)
}

func TestRunbooksOpenWhole(t *testing.T) {
	for _, path := range frozenFiles(t, "testdata/*/runbooks/*.md") {
		expectOutline(t, path, must(runbook.ReadFile(path)))
	}
}

func TestPagesOpenWholeAndKeepTheirActions(t *testing.T) {
	for _, path := range frozenFiles(t, "testdata/*/pages/*.md") {
		setup := runbook.Setup{Scenario: must(scenario.ReadFile(strings.TrimSuffix(path, ".md") + ".yaml"))}
		expectOutline(t, path, must(setup.ReadFile(path)))
	}
}

func TestReportsOpenWhole(t *testing.T) {
	for _, release := range frozenFiles(t, "testdata/*") {
		for _, path := range []string{release + "/report.json.gz", release + "/predicted.json.gz"} {
			var written bytes.Buffer
			NewWithT(t).Expect(must(reports.ReadJSON(bytes.NewReader(frozen(path)))).WriteJSON(&written)).To(Succeed())
			// Evidence is quoted from a run's trace each time, and a report that is read back has no traces.
			released := tree(frozen(path)).(map[string]any)
			for _, run := range released["runs"].([]any) {
				delete(run.(map[string]any), "evidence")
			}
			expectWhole(t, path, must(json.Marshal(released)), json.RawMessage(written.Bytes()))
		}
		for path, into := range map[string]any{release + "/rehearsal.json": new(runbook.Report), release + "/campaign.json": new(campaign.Summary)} {
			NewWithT(t).Expect(json.Unmarshal(frozen(path), into)).To(Succeed(), path)
			expectWhole(t, path, frozen(path), into)
		}
	}
}

func TestSchemasKeepEveryField(t *testing.T) {
	g := NewWithT(t)
	for _, release := range frozenFiles(t, "testdata/*") {
		g.Expect(brokenPromises(frozen(release+"/report.schema.json.gz"), reports.Schema())).To(BeEmpty(), "report.json of "+release)
		g.Expect(brokenPromises(frozen(release+"/scenario.schema.json.gz"), scenario.Schema())).To(BeEmpty(), "scenarios of "+release)
	}
}
