package reports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// recorded judges the traces of real Kafka whose names match a pattern.
func recorded(t *testing.T, pattern string, options ...judge.Option) []*verdict.Run {
	t.Helper()
	paths, _ := filepath.Glob("../model/judge/testdata/traces/" + pattern + ".trace.json.gz")
	if len(paths) == 0 {
		t.Fatalf("no trace matches %s", pattern)
	}
	var runs []*verdict.Run
	for _, path := range paths {
		recording, err := trace.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		run, err := judge.Judge(recording, options...)
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

// newest returns a scenario's run on the newest version that it was recorded on.
func newest(t *testing.T, name string, options ...judge.Option) *verdict.Run {
	t.Helper()
	return slices.MaxFunc(recorded(t, name+"-[0-9]*", options...), func(a, b *verdict.Run) int { return a.Kafka.Compare(b.Kafka) })
}

// oneOfEachScenario judges only the last trace of each scenario.
func oneOfEachScenario(t *testing.T) (runs []*verdict.Run) {
	t.Helper()
	paths, _ := filepath.Glob("../model/judge/testdata/traces/*.trace.json.gz")
	version, taken := regexp.MustCompile(`-\d+\.\d+.*`), map[string]bool{}
	for _, path := range slices.Backward(paths) {
		file := strings.TrimSuffix(filepath.Base(path), ".trace.json.gz")
		if name := version.ReplaceAllString(file, ""); !taken[name] {
			runs, taken[name] = append(runs, recorded(t, file)...), true
		}
	}
	return runs
}

// predicted plays a recorded run's scenario on the model of every version.
func predicted(t *testing.T, name string) (runs []*verdict.Run) {
	t.Helper()
	source := newest(t, name).Source
	for _, version := range scenario.KnownVersions() {
		run, err := judge.Predict(source, trace.Setup{Kafka: version, ELRFlag: "off"})
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

func stepOf(t *testing.T, run *verdict.Run, text string) int {
	t.Helper()
	number := slices.IndexFunc(run.Steps, func(step verdict.Step) bool { return strings.HasPrefix(step.Text, text) })
	if number < 0 {
		t.Fatalf("%s has no step %q", run.ID, text)
	}
	return number
}

func TestRealRunsFitTheTerminalAndTheSchema(t *testing.T) {
	report := of(oneOfEachScenario(t)...)
	fitsEightyColumns(t, everything(report))
	if err := validate(t, asJSON(t, report)); err != nil {
		t.Error(err)
	}
}

// distinctive keeps each run that has a verb, a checked key, a guarantee or a shape of cluster that no earlier one has.
func distinctive(runs []*verdict.Run) []*verdict.Run {
	seen := map[string]bool{}
	return slices.DeleteFunc(runs, func(run *verdict.Run) bool {
		before := len(seen)
		seen[fmt.Sprint(run.Source.Cluster.Controllers, len(run.Source.Topics) > 1, run.Complete)] = true
		for _, step := range run.Source.Steps {
			if step.Action != nil {
				seen["verb "+step.Action.Verb()] = true
			}
		}
		for _, step := range run.Steps {
			for _, check := range step.Checks {
				seen["key "+check.Key] = true
			}
		}
		for _, v := range run.Violations {
			seen[string(v.Guarantee)] = true
		}
		return len(seen) == before
	})
}

func TestEveryKindOfStepDraws(t *testing.T) {
	t.Parallel()
	report := of(distinctive(oneOfEachScenario(t))...)
	t.Log(len(report.Runs), "runs")
	page := open(t, report, "")
	page.shows("#grid", report.Runs[0].Scenario)
	for _, run := range report.Runs {
		page.visit("#run=" + run.ID)
		page.shows("#run .about b", run.Scenario)
		if run.Outcome == verdict.Skipped {
			continue
		}
		// Each step is drawn by the time that the next listener hears of the new address.
		broken, err := chromedp.Run(page.ctx, chromedp.Evaluate[string](fmt.Sprintf(`(async () => {
			for (let step = 0; step < %d; step++) {
				await new Promise(drawn => { addEventListener('hashchange', drawn, {once: true}); location.replace('#run=%s&step=' + step); });
				const html = document.getElementById('run').innerHTML;
				if (!html.includes('Step ' + step + ' of') || /NaN|undefined|Infinity|\[object /.test(html)) return 'step ' + step;
			}
			return '';
		})()`, len(run.Steps), run.ID), chromedp.EvalAwaitPromise))
		if err != nil || broken != "" {
			t.Errorf("%s is not drawn properly: %s %v", run.ID, broken, err)
		}
	}
}

func TestSteppingThroughARealRun(t *testing.T) {
	run := newest(t, "live-min-isr")
	page := open(t, of(run), "")
	page.shows("#run h1", run.Summary)
	page.shows("#step", "Step 0 of")
	page.click("#next")
	page.shows("#step", run.Steps[1].Text)
	for _, step := range run.Steps[2:] {
		page.do(chromedp.KeyEvent(kb.ArrowRight))
		page.shows("#step", fmt.Sprintf("Step %d of %d %s", step.Number, len(run.Steps)-1, step.Text))
	}
	page.until(`document.activeElement.id === 'next'`)
	page.do(chromedp.KeyEvent(kb.ArrowLeft))
	page.shows("#step", fmt.Sprint("Step ", len(run.Steps)-2))
	page.click("#play")
	page.shows("#step", fmt.Sprint("Step ", len(run.Steps)-1))
	page.shows("#play", "Pause")

	page.click(fmt.Sprintf(".steps a:nth-child(%d)", 1+stepOf(t, run, "produce O3")))
	page.shows("#step", "produce O3")
	page.shows("#play", "Play")
	says(t, page.text(".picture:last-child"), "Observed NOT_ENOUGH_REPLICAS", "ISR [1, 2]", "min ISR 3", "high watermark 2", "★ leader O1 e0 O2 e0 2", "Broker 3 down")
	says(t, page.text(".stage .command"), "kafka-console-producer.sh")
	page.until(`/^\d+\. kill 3\t\d\.\d s\tnot needed/.test(document.querySelector('#incidents tbody').innerText)`)
}

func TestAStepLinkAndTheEmbedView(t *testing.T) {
	run := newest(t, "rack-aware-placement")
	kill := stepOf(t, run, "kill")
	page := open(t, of(newest(t, "live-min-isr"), run), fmt.Sprintf("#run=%s&step=%d&partition=orders-7", run.ID, kill))
	page.shows("#step", run.Steps[kill].Text)
	says(t, page.text(".stage"), "60 partitions, observed: 60 under-replicated", "Partition orders-7", "Rack c")
	page.do(chromedp.Focus(chromedp.CSS("#partition")), chromedp.KeyEvent(kb.ArrowDown))
	page.shows("#timeline", "Partition orders-8")

	page.click("#elsewhere")
	page.shows("#elsewhere", "Full report")
	page.do(chromedp.EmulateViewport(360, 740), chromedp.Reload())
	page.shows(".embed #step", run.Steps[kill].Text)
	omits(t, page.text("body"), "Timeline", "What ran", "All runs")
	page.click("#elsewhere")
	page.shows("#timeline", "down, fenced")
	page.until(`document.documentElement.scrollWidth <= innerWidth`)
}

func TestADivergenceOpensWhereItIs(t *testing.T) {
	run := newest(t, "acks-and-min-isr", judge.Flip("strict-high-watermark"))
	if run.Divergence == nil {
		t.Fatalf("the changed rule went unnoticed: %s", run.Summary)
	}
	run.Divergence.Logs = []verdict.LogExcerpt{{Node: 1, Lines: []string{hostile}}}
	page := open(t, of(run), "")
	page.shows("#step", run.Steps[run.Divergence.Step].Text)
	says(t, page.text(".banner .cause"), run.Divergence.Predicted, run.Divergence.Observed, run.Divergence.Rule)
	says(t, page.text(".figures .differs"), "≠ high watermark 4 ≠ high watermark 3")
	page.shows(".record.above", "B0")
	page.shows(".stage .log", hostile)
	page.shows("#timeline", "≠ divergence")
	page.until(`document.querySelector('.banner .cause').getBoundingClientRect().bottom < innerHeight / 2`)
}

func TestFilteringTheGrid(t *testing.T) {
	const same, different = "live-min-isr", "acks-and-min-isr"
	page := open(t, of(slices.Concat(predicted(t, different), predicted(t, same))...), "")
	page.shows("#filters output", "2 of 2")
	page.shows("#differences", "strict-high-watermark")
	page.click("[name=differs]")
	page.shows("#filters output", "1 of 2")
	if got := page.text("#grid tbody b"); got != different {
		t.Errorf("the grid shows %q", got)
	}
	page.click("[name=differs]")
	page.do(chromedp.SendKeys(chromedp.CSS("[name=text]"), "LIVE-min"))
	page.shows("#filters output", "1 of 2")
	page.click("#grid tbody:not([hidden]) .claim a")
	page.shows("#run .about", same)
	page.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	page.shows("#filters output", "1 of 2")
}

func TestFourHundredRunsStayUnderFiveMegabytes(t *testing.T) {
	var report reports.Report
	run := newest(t, "isr-churn")
	for i := range 400 {
		again := *run
		report.Runs = append(report.Runs, named(fmt.Sprint("scenario-", i), &again))
	}
	info, err := os.Stat(filepath.Join(written(t, report), "report.html"))
	if err != nil || info.Size() > 5<<20 {
		t.Errorf("%d bytes, %v", info.Size(), err)
	}
}
