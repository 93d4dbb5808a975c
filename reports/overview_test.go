package reports_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

func threeVersions(t *testing.T, names ...string) (runs []*verdict.Run) {
	for _, name := range names {
		runs = slices.Concat(runs, recorded(t, name+"-3.6.2"), recorded(t, name+"-3.9.2"), recorded(t, name+"-4.4.0"))
	}
	return runs
}

func TestSearchFindsWordsTagsAndKIPs(t *testing.T) {
	tagged := named("tagged", sample("4.4", true))
	tagged.Source = &scenario.Scenario{Tags: []string{"storage"}, Description: "As KIP-966 has it."}
	page := open(t, of(tagged, newest(t, "lost-commit-skips")), "")
	for _, c := range [][2]string{{"lost commit", "lost-commit-skips"}, {"stor", "tagged"}, {"no-skip", "lost-commit-skips"}, {"kip966", "tagged"}} {
		page.visit("#all&text=" + c[0])
		page.shows("#grid th b", c[1])
		page.shows("#filters output", "1 of 2")
	}
	page.visit("#all&text=")
	page.shows("#grid .breaks", "commit-stays, no-skip")
}

func TestThreeVersionsAreComparedFirstAndByCause(t *testing.T) {
	runs := append(threeVersions(t, "unclean-election-on", "acknowledged-data-lost"), newest(t, "torn-tail"))
	page := open(t, of(runs...), "")
	page.until(`document.querySelector('#differences').offsetTop < document.querySelector('#grid').parentNode.offsetTop`)
	page.shows("#every summary", "in 2 scenarios. last-member-stays")
	page.visit("#from=3.9")
	page.shows("#pair", "Kafka 3.9.2 and 4.4.0")
	page.shows("#pair .legend", "torn-tail")
}

func TestEveryVersionFitsOnAPhone(t *testing.T) {
	page := open(t, of(recorded(t, "live-min-isr-*")...), "")
	page.do(chromedp.EmulateViewport(360, 700))
	page.until(`[...document.querySelectorAll('#grid td a')].every(a => a.getBoundingClientRect().right <= 360)`)
	page.click("#grid td:last-child a")
	page.shows("#run .about", "4.4.0")
	page.until(`document.documentElement.scrollWidth <= 360`)
}

func TestAMissingShardDeniesThePageItsTick(t *testing.T) {
	report := of(newest(t, "live-min-isr"))
	report.Missing = []string{"Shard 2 of 3 is missing."}
	page := open(t, report, "")
	page.shows(".banner.unsure h1", "Some runs are missing")
	page.shows("#overview li", "Shard 2 of 3")
}

func TestABisectionListsItsReleasesInOrder(t *testing.T) {
	good, bad := sample("3.9", false), failed(sample("4.4", true))
	report := of(bad, good)
	report.Bisection = &reports.Bisection{Summary: "So 4.4.0 broke it.", Trials: []reports.Trial{
		{Kafka: bad.Kafka, Verdict: "bad", Run: bad}, {Kafka: good.Kafka, Verdict: "good", Run: good},
		{Kafka: scenario.Version{Major: 4}, Verdict: "untested", Summary: "It cannot start."},
	}}
	says(t, read(t, written(t, report), "report.md"), "So 4.4.0 broke it.", "| 4.0.0 | untested | It cannot start. |")
	page := open(t, report, "")
	says(t, page.text("#bisection"), "3.9.2 ✓ good 4.0.0 ? untested It cannot start. 4.4.0 ✗ bad")
	page.click("#bisection a.failed")
	page.shows("#run .about", "4.4.0")
}

func TestARunWithoutAVerdictOpensWhereItMatters(t *testing.T) {
	refused := trace.Step{Events: []trace.Event{{Reply: &trace.Reply{Result: "INVALID_CONFIG", Message: "an unrelated error"}}}}
	gap, stalled := named("gap", incomplete()), named("stalled", ended(verdict.Inconclusive, sample("4.4", true)))
	gap.Trace = &trace.Trace{Ending: trace.Ending{Kind: trace.Completed}, Steps: []trace.Step{{}, {}, refused}}
	stalled.Trace = &trace.Trace{Ending: gap.Trace.Ending, Steps: []trace.Step{{}, {Troubles: []trace.Trouble{{Detail: "no CPU"}}}, refused}}
	page := open(t, of(gap, stalled), "#run="+gap.ID)
	page.shows("#step", "Step 2")
	omits(t, page.text("#run .banner"), "unrelated")
	page.visit("#run=" + stalled.ID)
	page.shows("#step", "Step 1")
	page.shows("#run .banner", "no CPU")
	omits(t, page.text("#run .banner"), "unrelated")
}

func TestALongRunKeepsItsVerdictInMarkdown(t *testing.T) {
	run := grown(2000, 30)
	markdown := read(t, written(t, of(run)), "report.md")
	says(t, markdown, run.Summary, "judged", "more did not fit here", "</details>")
	NewWithT(t).Expect(len(markdown)).To(BeNumerically("<", 65_536))
}

func TestTheTerminalKeepsANumberWhole(t *testing.T) {
	run := drill(t, "other")
	run.Clients[0].Lost, run.Clients[0].Consumed = 1_100_351, 12_100_351
	screen := printed(func(term *reports.Terminal) { term.Run(run) })
	fitsEightyColumns(t, screen)
	NewWithT(t).Expect(strings.Fields(screen)).To(ContainElements("1,100,351", "12,100,351"))
}
