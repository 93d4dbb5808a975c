package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// drilled returns a real drill of sarama with its default settings, after an edit of this copy.
func drilled(t *testing.T, edit func(*trace.Trace)) (*verdict.Run, error) {
	recorded, err := trace.ReadFile("testdata/drills/sarama.trace.json.gz")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	edit(recorded)
	return judge.Judge(recorded)
}

func TestADrillsRowsAddUpToItsFindings(t *testing.T) {
	g := NewWithT(t)
	run, err := drilled(t, func(*trace.Trace) {})
	g.Expect(run, err).To(And(HaveField("Outcome", verdict.Failed), HaveField("Complete", true), HaveField("Violations", HaveEach(HaveField("Permitted", true)))))
	var lost, duplicated int64
	for _, row := range run.Drill {
		lost, duplicated = lost+row.Lost, duplicated+row.Duplicated
	}
	g.Expect(run.Clients).To(ConsistOf(And(HaveField("Lost", lost), HaveField("Duplicated", duplicated))))
	g.Expect(run.Drill[0]).To(And(HaveField("Name", "a lost acknowledgement"), HaveField("Duplicated", BeNumerically(">", 0)), HaveField("Lost", BeZero())))
	g.Expect(run.Drill[4]).To(And(HaveField("Name", "an isolated leader"), HaveField("Lost", BeNumerically(">", 0))))
}

func TestOnlyHarmThatADrillForbidsIsHeldAgainstARow(t *testing.T) {
	g := NewWithT(t)
	run, err := drilled(t, func(t *trace.Trace) { t.Drill.Forbidden = []scenario.Figure{scenario.FigureLost} })
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]bool{run.Drill[0].Allowed, run.Drill[4].Allowed}).To(Equal([]bool{true, false}), "a duplicate, and a loss")
	for _, finding := range run.Clients[0].Findings {
		g.Expect(finding.Allowed).To(Equal(finding.Kind != verdict.Lost), finding.Cause)
	}
}

func TestFaultsPlantedInADrillAreNoticed(t *testing.T) {
	g := NewWithT(t)
	for name, edit := range map[string]func(*trace.Trace){
		"an app left out of the audit": func(t *trace.Trace) { t.Audit.Clients = nil },
		"a trap left out of the audit": func(t *trace.Trace) { t.Audit.Traps = nil },
		"an app's outcome removed":     func(t *trace.Trace) { t.Steps[1].Events = nil },
		"a fault beyond the last step": func(t *trace.Trace) { t.Drill.Faults[0].Last = len(t.Steps) },
	} {
		g.Expect(drilled(t, edit)).Error().To(MatchError(ContainSubstring("corrupt")), name)
	}
	for name, edit := range map[string]func(*trace.Trace){
		"a drop that caught nothing":  func(t *trace.Trace) { t.Audit.Traps[0].Caught = 0 },
		"a fault that met no traffic": func(t *trace.Trace) { t.Drill.Faults[2].NotShown = "idle" },
		"a frame that was not read":   func(t *trace.Trace) { t.Audit.Clients[0].Unjudged = []string{"sent garbage"} },
	} {
		g.Expect(drilled(t, edit)).To(HaveField("Complete", false), name)
	}
	g.Expect(drilled(t, func(t *trace.Trace) {
		for _, run := range t.Audit.Clients[0].Runs {
			run.Sent.Acks = -1
		}
	})).To(HaveField("Violations", ContainElement(HaveField("Permitted", false))), "the same losses with acks=all")
	g.Expect(drilled(t, func(t *trace.Trace) {
		t.Steps[3].AppEnds = []trace.AppEnd{{Name: "app", Status: 2, Message: "a crash"}}
	})).
		To(HaveField("Summary", ContainSubstring("a crash")))
}
