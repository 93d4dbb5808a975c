// Package junit writes runs as JUnit XML: a suite for each version, a case for each run.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

type counts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type document struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	counts
	Suites []suite `xml:"testsuite"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Skipped int        `xml:"skipped,attr"`
	Cases   []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    seconds  `xml:"time,attr"`
	Skipped *problem `xml:"skipped"`
	Error   *problem `xml:"error"`
	Failure *problem `xml:"failure"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// seconds has three decimals and no exponent, as Surefire's schema asks.
type seconds time.Duration

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(s).Seconds()), nil
}

// Write writes the report.
func Write(w io.Writer, report digest.Report) error {
	doc := document{Name: "highwater"}
	for _, run := range report.Runs {
		name := "Kafka " + digest.ColumnOf(run).String()
		if run.Simulated {
			name += ", simulated"
		}
		doc.add(name, runCase(run, report.Rejects(run)))
	}
	for _, trace := range report.Unreadable {
		reason := words.Line(trace.Reason)
		doc.add("Unreadable traces", testCase{Name: words.Line(trace.Path), Class: "highwater.traces", Error: &problem{reason, "unreadable", reason}})
	}
	for _, missing := range report.Missing {
		missing = words.Line(missing)
		doc.add("Missing runs", testCase{Name: missing, Class: "highwater.missing", Error: &problem{missing, "missing", missing}})
	}
	if report.Changes != nil {
		doc.add("Baseline", baselineCase(report.Changes))
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func (d *document) add(name string, c testCase) {
	at := slices.IndexFunc(d.Suites, func(s suite) bool { return s.Name == name })
	if at < 0 {
		at, d.Suites = len(d.Suites), append(d.Suites, suite{Name: name})
	}
	s := &d.Suites[at]
	s.Cases = append(s.Cases, c)
	if c.Skipped != nil {
		s.Skipped++
	}
	for _, total := range []*counts{&d.counts, &s.counts} {
		total.Tests++
		total.Time += c.Time
		if c.Failure != nil {
			total.Failures++
		}
		if c.Error != nil {
			total.Errors++
		}
	}
}

// runCase names the case in full, because CI systems merge cases that have one class and name.
func runCase(run *verdict.Run, rejected bool) testCase {
	c := testCase{
		Name:   words.Line(run.Scenario) + " (" + digest.Profile(run) + ")",
		Class:  "highwater." + words.Line(run.Scenario),
		Time:   seconds(run.Duration),
		Output: output(run),
	}
	summary := words.Line(run.Summary)
	var text strings.Builder
	text.WriteString(summary + "\n\n")
	for _, cause := range digest.Causes(run) {
		text.WriteString(cause.String() + "\n")
	}
	for _, line := range slices.Concat(quoted(digest.KeyEvidence(run)), listed(digest.Coverage(run))) {
		text.WriteString(words.Line(line) + "\n")
	}
	if run.Command != "" {
		text.WriteString("Run it again: " + words.Line(run.Command) + "\n")
	}
	switch run.Outcome {
	case verdict.Passed:
		// JUnit has no pass with a reservation. A skipped case is neither green nor a failure.
		if rejected {
			c.Failure = &problem{"Incomplete: " + summary, string(digest.Incomplete), text.String()}
		} else if run.Incomplete() {
			c.Skipped = &problem{Message: "Incomplete: " + summary}
		}
	case verdict.Failed, verdict.Diverged:
		c.Failure = &problem{summary, string(run.Outcome), text.String()}
	case verdict.Skipped, verdict.NotModelled:
		c.Skipped = &problem{Message: summary}
	default:
		c.Error = &problem{summary, string(run.Outcome), text.String()}
	}
	return c
}

func output(run *verdict.Run) string {
	lines := append([]string{run.Title}, run.Notices...)
	if run.Simulated {
		lines = append(lines, digest.SimulationNotice)
	}
	if run.Earlier != "" {
		lines = append(lines, "An earlier attempt was inconclusive: "+run.Earlier)
	}
	marks := digest.StepMarks(run)
	for i, step := range run.Steps {
		line := fmt.Sprintf("%s %d %s", marks[i], step.Number, step.Text)
		for _, part := range []string{digest.Gist(step, math.MaxInt), digest.StepRemark(step), step.Note} {
			if part != "" {
				line += " | " + part
			}
		}
		lines = append(lines, line)
	}
	for _, claim := range run.Claims {
		lines = append(lines, fmt.Sprintf("Claim %s, %s: %s", claim.ID, claim.Verdict, claim.Text))
	}
	lines = slices.Concat(lines, listed(digest.ClientItems(run)), listed(digest.Violations(run)), listed(digest.Coverage(run)), quoted(digest.AllEvidence(run)))
	for i := range lines {
		lines[i] = words.Line(lines[i])
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func listed(items []digest.Item) (lines []string) {
	for _, item := range items {
		lines = append(lines, item.Mark+" "+item.String())
	}
	return lines
}

func quoted(all []digest.Evidence) (lines []string) {
	for _, e := range all {
		lines = append(lines, e.Title())
		for _, line := range e.Lines {
			lines = append(lines, "> "+line)
		}
	}
	return lines
}

func baselineCase(changes *digest.Changes) testCase {
	var text strings.Builder
	for _, line := range digest.ChangeLines(changes) {
		text.WriteString(line.Label + ": " + words.Line(line.Value) + "\n")
	}
	c := testCase{Name: "verdicts match the baseline", Class: "highwater.baseline"}
	switch {
	case changes.VerdictChanged():
		c.Failure = &problem{digest.ChangesHeadline(changes), "changed", text.String()}
	case changes.Compared == 0:
		c.Skipped, c.Output = &problem{Message: digest.ChangesHeadline(changes)}, text.String()
	default:
		c.Output = text.String()
	}
	return c
}
