package reports_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

func TestWriteDirReplacesItsOwnFilesOnly(t *testing.T) {
	dir := written(t, of(failed(sample("4.4", true))))
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := of().WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
		omits(t, read(t, dir, entry.Name()), "An expectation was missed.")
	}
	if diff := cmp.Diff([]string{"junit.xml", "notes.txt", "report.html", "report.json", "report.md"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestWriteDirNamesWhatItCannotWrite(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "report.md"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := of().WriteDir(dir); err == nil || !strings.Contains(err.Error(), "report.md") {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 4 {
		t.Errorf("want the other three reports and no temporary file, got %v", entries)
	}
}

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string  `xml:"name,attr"`
		Time    string  `xml:"time,attr"`
		Failure *string `xml:"failure"`
		Error   *string `xml:"error"`
		Skipped *string `xml:"skipped"`
		Output  string  `xml:"system-out"`
	} `xml:"testsuite>testcase"`
}

func junitOf(t *testing.T, report reports.Report) (file junitFile) {
	t.Helper()
	if err := xml.Unmarshal([]byte(read(t, written(t, report), "junit.xml")), &file); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestJUnit(t *testing.T) {
	run := func(name string) *verdict.Run { return named(name, sample("4.4", true)) }
	report := of(run("a"), failed(run("b")), diverged(run("c")),
		ended(verdict.Inconclusive, run("d")), ended(verdict.Interrupted, run("e")), ended(verdict.Skipped, run("f")))
	report.Unreadable = []reports.Unreadable{{Path: "g", Reason: "cut short"}}
	report.Changes = reports.Compare([]*verdict.Run{run("b")}, report.Runs)
	file := junitOf(t, report)
	var kinds []string
	for _, c := range file.Cases {
		kind := "passed"
		for name, element := range map[string]*string{"failure": c.Failure, "error": c.Error, "skipped": c.Skipped} {
			if element != nil {
				kind = name
			}
		}
		kinds = append(kinds, kind)
	}
	if diff := cmp.Diff([]string{"passed", "failure", "failure", "error", "error", "skipped", "error", "failure"}, kinds); diff != "" {
		t.Fatal(diff)
	}
	if file.Tests != 8 || file.Failures != 3 || file.Errors != 3 || file.Cases[0].Time != "12.000" {
		t.Errorf("wrong totals: %+v", file)
	}
	says(t, *file.Cases[1].Failure, "Expected: 1 Observed: 0", "highwater run hidden")
	says(t, *file.Cases[2].Failure, "First divergence at step 2", "Model: HW 0 Observed: HW 7 Rule: strict-high-watermark")
}

func TestUsersTextStaysTextInJUnit(t *testing.T) {
	c := junitOf(t, of(worded(hostile+"\x00\x1b", failed(sample("4.4", true))))).Cases[0]
	says(t, *c.Failure, "Expected: "+hostile)
	says(t, c.Output, hostile+" ✓ 0", "| "+hostile)
}

// rendered passes raw HTML through, so that a missed escape shows.
func rendered(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	if err := parser.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func claimsOf(t *testing.T, report reports.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.WriteClaims(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	report := of(worded(hostile, sample("3.6", false)), worded(hostile, loaded(failed(sample("4.4", true)))))
	for _, markdown := range []string{read(t, written(t, report), "report.md"), claimsOf(t, report)} {
		page := rendered(t, markdown)
		omits(t, page, "</script>", "<b>", "<em>x", "<a href=\"javascript")
		says(t, strings.ReplaceAll(html.UnescapeString(page), "\u200b", ""), "<td>"+hostile+"</td>")
	}
}

func TestMarkdownLeadsWithTheCause(t *testing.T) {
	page := rendered(t, read(t, written(t, of(sample("3.6", false), loaded(diverged(sample("4.4", true))))), "report.md"))
	before, _, _ := strings.Cut(page, "<table>")
	says(t, before, "2 runs: 1 diverged, 1 passed", "First divergence at step 2", "Observed: HW 7", "highwater run hidden --kafka 4.4.0", `refuted on <a href="report.html#run=hidden-4.4.0-true&amp;step=2">4.4.0</a>`)
	says(t, page, "<td>lost</td> <td>0</td> <td>1,200</td>", "<td>≠ hw</td>", "broker.session.timeout.ms=2000")
}

func matrix(scenarios int, edit func(*verdict.Run) *verdict.Run) (report reports.Report) {
	for i := range scenarios {
		for _, run := range everyColumn() {
			report.Runs = append(report.Runs, named(fmt.Sprint("scenario-", i), edit(run)))
		}
	}
	return report
}

func TestMarkdownFitsAComment(t *testing.T) {
	report := matrix(30, func(run *verdict.Run) *verdict.Run { return worded(strings.Repeat("long < ", 300), failed(run)) })
	report.Changes = reports.Compare([]*verdict.Run{named("scenario-0", sample("3.6", false))}, report.Runs)
	markdown := read(t, written(t, report), "report.md")
	if len(markdown) > 60_000 {
		t.Errorf("%d bytes", len(markdown))
	}
	says(t, markdown, "more did not fit here", "Against the baseline", "Differences between versions")
}

func TestClaimsMergeVersionsAndNameELRWhereItMatters(t *testing.T) {
	var report reports.Report
	for _, run := range everyColumn() {
		withELR := named("needs-elr", sample(run.Kafka.String(), run.ELR))
		withELR.Claims[0].Source = ""
		if withELR.Claims[0].Verdict = scenario.Refuted; run.ELR {
			withELR.Claims[0].Verdict = scenario.Confirmed
		}
		report.Runs = append(report.Runs, run, withELR)
	}
	report.Runs = append(report.Runs, ended(verdict.Skipped, sample("3.9", true)))
	want := `## <https://example.org/acks>

| Claim | Verdict | Scenario |
|---|---|---|
| The write is readable. | confirmed on 3.6.2; **refuted** on 3.7.2–4.4.0 | hidden |

## Claims without a source

| Claim | Verdict | Scenario |
|---|---|---|
| The write is readable. | **refuted** on 3.6.2–3.9.2, 4.0.2–4.4.0 with ELR off; confirmed on 4.0.2–4.4.0 with ELR on | needs-elr |
`
	if diff := cmp.Diff(want, claimsOf(t, report)); diff != "" {
		t.Error(diff)
	}
}

func TestClaimsDoNotSpanAVersionWithoutAVerdict(t *testing.T) {
	says(t, claimsOf(t, of(sample("3.7", false), ended(verdict.Inconclusive, sample("3.8", false)), sample("3.9", false))),
		"**refuted** on 3.7.2, 3.9.2; untested on 3.8.1")
}

func BenchmarkWriteDir(b *testing.B) {
	for _, scenarios := range []int{3, 30} {
		report := matrix(scenarios, loaded)
		b.Run(fmt.Sprint(len(report.Runs), " runs"), func(b *testing.B) {
			for b.Loop() {
				written(b, report)
			}
		})
	}
}
