package reports_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

func acrossVersions(t *testing.T) reports.Report {
	return of(slices.Concat(recorded(t, "unclean-election-on-*"), recorded(t, "live-min-isr-*"), recorded(t, "torn-tail-4.4.0"))...)
}

func TestTwoVersionsAreComparedWithELRAsShipped(t *testing.T) {
	g, old, newest := NewWithT(t), scenario.Version{Major: 3, Minor: 9}, scenario.NewestVersion()
	report, err := acrossVersions(t).Between(old, newest)
	g.Expect(err).NotTo(HaveOccurred())
	var printed bytes.Buffer
	reports.NewTerminal(&printed).Comparison(report)
	says(t, printed.String(), "isr of orders-0 after step 4", "#run=unclean-election-on-3.9.2&step=4", "#run=unclean-election-on-4.4.0&step=4",
		"differ in 1 of 2 scenarios", "one version has no verdict: torn-tail")
	omits(t, printed.String(), "live-min-isr")
	says(t, read(t, written(t, report), "report.md"), "[3.9.2](report.html#run=unclean-election-on-3.9.2&step=4)")
	_, err = report.Between(old, scenario.Version{Major: 4, Minor: 1})
	g.Expect(err).To(MatchError(ContainSubstring("choose from 3.9.2, 4.4.0")))
}

func TestThePickersAndFiltersOutlastAReload(t *testing.T) {
	page := open(t, acrossVersions(t), "#theme=dark")
	page.do(chromedp.SendKeys(chromedp.CSS("#filters [name=text]"), "unclean"), chromedp.SendKeys(chromedp.CSS("#pickers [name=from]"), "3.9"), chromedp.Reload())
	page.shows("#filters output", "1 of 3")
	page.shows("#pair", "Kafka 3.9.2 and 4.4.0 differ in 1 of 2 scenarios")
	page.click("#pair a")
	page.shows("#run .about", "3.9.2")
	page.until(`location.hash.includes('theme=dark') && location.hash.includes('step=')`)
	page.click(".siblings a")
	page.shows("#pair", "Kafka 3.9.2 and 4.4.0")
}

func TestTheOverviewShowsEachKindOfTrouble(t *testing.T) {
	incomplete := recorded(t, "live-min-isr-3.9.2")[0]
	incomplete.Complete, incomplete.Coverage[0].Gaps = false, []verdict.Gap{{Step: 1, Through: 1, Reason: "it is not modelled"}}
	report := of(failed(sample("4.4", true)), named("stalled", ended(verdict.Inconclusive, sample("4.4", true))), incomplete, recorded(t, "live-min-isr-4.4.0", judge.Flip("leave-isr"))[0])
	report.Changes = reports.Compare([]*verdict.Run{sample("4.4", true)}, report.Runs)
	page := open(t, report, "")
	page.shows(".banner", "leave-isr was turned round")
	page.shows("#overview section", "Against the baseline")
	page.shows("#overview dt.bad", "changed")
	for _, standing := range []string{"failed", "inconclusive", "incomplete", "diverged"} {
		page.click("#grid a." + standing)
		page.shows("#run .about", standing)
		page.shows("#run .banner .command", "highwater run")
		page.click(".siblings a")
	}
}

func TestThePlayerDrawsWhatHappened(t *testing.T) {
	page := open(t, of(slices.Concat(recorded(t, "rolling-upgrade-4.4.0"), recorded(t, "isolated-leader-4.4.0"), recorded(t, "acks-latency-4.4.0"),
		recorded(t, "rack-aware-placement-4.4.0"), recorded(t, "broker-decommissioned-4.4.0"))...), "#run=rolling-upgrade-4.4.0&step=3")
	page.shows(".controller .leader", "active controller")
	page.shows(".controller", "4.4.0")
	page.shows(".broker", "3.9.2")
	omits(t, page.text(".facts")+page.text("#incidents"), "3 changed", "no new leader")

	page.visit("#run=isolated-leader-4.4.0&step=5")
	page.until(`document.querySelector('.record.above[title*="will be cut"]')`)
	page.visit("#run=isolated-leader-4.4.0&step=3")
	page.shows(".stage .command", "whoever leads")

	page.visit("#run=acks-latency-4.4.0")
	page.shows("#plots", "At 20 records a second")
	page.shows("#run table", "sent with acks=0")
	NewWithT(t).Expect(strings.ToLower(page.text("#plots"))).NotTo(ContainSubstring("warm-up"))

	page.visit("#run=rack-aware-placement-4.4.0&step=3")
	page.until(`document.querySelector('.map .elected')`)

	page.visit("#run=broker-decommissioned-4.4.0&step=3")
	page.shows(".steps [aria-current=step] .sign", "!")
	page.click("#play")
	page.visit("#run=broker-decommissioned-4.4.0&step=1")
	page.shows("#play", "Play")
}
