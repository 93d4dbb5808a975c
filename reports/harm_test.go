package reports_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

func TestNoStepThatBreaksAGuaranteeHasATick(t *testing.T) {
	g, breaches := NewWithT(t), 0
	for _, run := range oneOfEachScenario(t) {
		marks, harms := digest.StepMarks(run), digest.StepHarm(run)
		for i, b := range digest.Breaches(run) {
			v := run.Violations[i]
			g.Expect(marks[v.Step]).To(Equal("!"), run.ID)
			g.Expect(harms[v.Step]).To(ContainElement(b.Item), run.ID)
			if breaches++; v.Unit() == "record" && len(run.Audit.Loads) == 0 {
				g.Expect(b.Records).To(And(HaveLen(int(v.Records)), HaveEach(HaveField("Value", Not(BeEmpty())))), "%s: %s", run.ID, b.Item)
			}
		}
	}
	g.Expect(breaches).To(BeNumerically(">", 25))
}

func TestThePlayerAndItsEmbedNameTheRecordsThatWereHit(t *testing.T) {
	cases := []struct{ scenario, sentence, row string }{
		{"lost-commit-skips", `"b", "c", from offset 1, were skipped, which goes back to step 7`, "skipped, step 9 b c"},
		{"late-abort-loses-write", `"b", at offset 2, was lost`, "lost, step 9 b"},
		{"commit-beyond-truncated-log", `"b", "c", from offset 1, were read, and then gone`, "read, and then gone, step 7 b c"},
		{"deleted-key-returns", `"A1", at offset 0, was different between replicas`, "different between replicas, step 20 A1"},
	}
	var runs []*verdict.Run
	for _, c := range cases {
		runs = append(runs, newest(t, c.scenario))
	}
	page := open(t, of(runs...), "")
	for i, c := range cases {
		step := []int{9, 9, 7, 20}[i]
		page.visit(fmt.Sprintf("#run=%s&step=%d&embed", runs[i].ID, step))
		page.shows(".stage .harm", c.sentence)
		says(t, page.text(".hit"), c.row)
	}
	page.shows(".record.gone.differs", "∅")
	page.visit("#run=" + runs[1].ID)
	page.shows("#step", "Step 9")
	page.shows("#run td .bad", "lost")
}

func TestALoadsDuplicatesGoBackToTheFault(t *testing.T) {
	run := newest(t, "lost-ack-duplicates")
	NewWithT(t).Expect(run.Violations).To(ConsistOf(HaveField("Caused", stepOf(t, run, "drop"))))
}

func TestARecordBehindAnOpenTransactionIsNotCalledReadable(t *testing.T) {
	open(t, of(newest(t, "hanging-transaction")), "").shows("#run td", "held back from read_committed")
}

func TestThePageShowsWhatIsGone(t *testing.T) {
	cut, deleted := newest(t, "power-cut-everywhere"), newest(t, "deleted-records-return")
	page := open(t, of(cut, deleted), "#run="+cut.ID+"&step=3")
	page.shows(".power", "offsets 0 to 1 of orders-0 from broker 2")
	page.shows(".record.gone", "⚡")
	page.shows("#incidents", "power off 1")
	step := slices.IndexFunc(deleted.Steps, func(step verdict.Step) bool {
		return slices.ContainsFunc(step.Observed.Partitions[0].Logs, func(r verdict.ReplicaPicture) bool { return r.Start > 0 })
	})
	page.visit(fmt.Sprintf("#run=%s&step=%d", deleted.ID, step))
	page.shows(".record.gone", "del")
}

func TestThePageShowsWhoVotes(t *testing.T) {
	replaced, split := newest(t, "controller-replaced"), newest(t, "two-active-controllers")
	old := recorded(t, "two-active-controllers-3.6.2")[0]
	page := open(t, of(replaced, split, old), "#run="+replaced.ID+"&step=4")
	page.shows(".controller .out", "observer")
	page.shows("#timeline .bar.out", "observer")
	page.visit("#run=" + replaced.ID + "&step=9")
	page.shows(".facts", "[c2, c3, c4]")
	omits(t, page.text(".player")+page.text("#timeline"), "9994")

	page.visit("#run=" + split.ID + "&step=1")
	page.shows(".controller", "link cut")
	page.until(`[...document.querySelectorAll('.picture:last-child .controller')].filter(e => e.textContent.includes('cut off')).length === 1`)
	page.until(`/\d/.test(document.querySelectorAll('#incidents td')[1].textContent)`)
	page.visit("#run=" + old.ID + "&step=1")
	page.shows(".controller", "still acts as the active one")
}

// service is a real drill of a program that commits ahead of its work, or of its mended copy.
func service(t *testing.T, variant string) *verdict.Run {
	recorded, err := trace.ReadFile("../model/judge/testdata/drills/auto_commit-" + variant + ".trace.json.gz")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	run, err := judge.Judge(recorded)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

func TestAnUnsafeDrillLeadsToTheCrash(t *testing.T) {
	page := open(t, of(service(t, "wrong")), "")
	page.shows("h1", "Loses records")
	page.shows(".stage .harm", "committed before the work was done")
	page.shows(".steps [aria-current=step] .sign", "✗")
	page.click("#clients th a")
	page.shows("#step", "drop a Produce response")
	says(t, page.text("#clients .way"), "fed to in-0", "committed", "the crash", "never in out")
	page.click("#clients .way li:nth-last-child(2) a")
	page.shows("#step", "kill")
}

func TestASafeDrillHasNoCross(t *testing.T) {
	page := open(t, of(service(t, "mended")), "")
	page.shows("h1", "At least once")
	page.shows("#clients", "(allowed)")
	omits(t, page.text("#clients")+page.text(".steps"), "✗")
}

func TestACureShowsItsSettingAsCode(t *testing.T) {
	report := of(drill(t, "other"))
	page := open(t, report, "")
	page.shows("#clients code", "Producer.RequiredAcks")
	omits(t, page.text("#clients"), "`")
	says(t, rendered(t, read(t, written(t, report), "report.md")), "<code>Producer.RequiredAcks")
}
