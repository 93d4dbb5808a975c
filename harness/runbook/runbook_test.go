package runbook

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"highwater/harness"
	"highwater/harness/runbook/internal/shell"
	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// The tests write ~~~ for a fence, as Markdown allows. The cluster takes lines 1 to 4.
const cluster = "~~~highwater\ntopics: {orders: {replicas: [1, 2, 3]}}\nsteps: [{kill: 3, expect: {isr: [1, 2]}}]\n~~~\n"

func read(t *testing.T, text string) *Runbook {
	t.Helper()
	book, err := Read("book.md", strings.NewReader(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return book
}

const sample = "# Café\n" + cluster + `
> 1. Look:
>    ~~~Bash title="a b" Diagnosis timeout=5s exit=1
>    echo one \
>      two
>    ~~~

~~~output
one two
~~~
~~~sh fix skip
kubectl rollout restart
~~~
~~~output
restarted
~~~
<!--
~~~sh
echo commented out
~~~
-->
~~~json
{}
~~~
~~~console
me@host:~$ cat <<EOF
> $text
> EOF
what it printed
$ echo a \
  b
~~~
~~~highwater rollback
start: 3
~~~
`

func TestARunbookIsItsFencedBlocks(t *testing.T) {
	g, book := NewWithT(t), read(t, sample)
	g.Expect(book.Listing()).To(Equal(`book: Café

Incident
  line 2    - start load writes on orders, acks=all, 20/s
            - kill 3

Diagnosis
  line 8    | echo one \
            |   two
            ? prints: one two

Fix
  line 30   | cat <<EOF
            | $text
            | EOF
            | ` + `
            | echo a \
            |   b

Rollback
  line 38   - start 3

Not run: the code at lines 16, 19, 27.
`))
	g.Expect(book.Blocks[1].timeout).To(Equal(5 * time.Second))
	g.Expect(book.Blocks[1].exit).To(Equal(1))
}

func TestARunbookReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := read(t, sample).Listing()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	legacy, _ := charmap.Windows1252.NewEncoder().String(strings.ReplaceAll(sample, "echo one", "echo\u00a0one"))
	for _, text := range []string{
		wide, legacy, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", "\r"),
		strings.TrimSpace(strings.ReplaceAll(sample, "~~~", "```")),
	} {
		NewWithT(t).Expect(read(t, text).Listing()).To(Equal(clean))
	}
}

func TestALoadOfTheRunbooksOwnReplacesTheDefault(t *testing.T) {
	book := read(t, cluster+"~~~highwater\nload: {name: mine}\n~~~\n")
	NewWithT(t).Expect(book.Blocks[0].Steps).To(Equal([]string{"kill 3"}))
}

func TestABadRunbookIsRefusedAtItsLine(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "nothing to rehearse"},
		{"~~~sh\nls\n~~~\n" + cluster, 1, "no cluster for these commands"},
		{"~~~highwater\ncluster: {brokers: 1}\n~~~\n~~~sh\nls\n~~~\n", 4, "nothing in the runbook is checked"},
		{"~~~highwater\nclaims: [{id: a, text: b}]\ncluster: {brokers: 1}\n~~~\n", 1, "stages"},
		{cluster + "~~~highwater\n- heal: all\n- kill: 7\n~~~\n", 7, "broker 7 is not in this cluster"},
		{cluster + "~~~sh diagnose\nls\n~~~\n", 5, `"diagnose" is not an option`},
		{cluster + "~~~sh fix rollback\nls\n~~~\n", 5, "one stage"},
		{cluster + "~~~sh timeout=5\nls\n~~~\n", 5, "no time limit"},
		{cluster + "~~~sh exit=256\nls\n~~~\n", 5, "no exit status"},
		{cluster + "~~~sh\n~~~\n", 5, "empty"},
		{cluster + "~~~sh\nls\n", 5, "not closed"},
		{cluster + "~~~sh\nls\n\nThen:\n~~~sh\nls\n~~~\n", 5, "not closed"},
		{cluster + "~~~text\nsample\n\n~~~sh fix\nls\n~~~\n", 5, "not closed"},
		{cluster + "~~~sh\nls\necho 'open\n~~~\n", 7, "bash cannot read"},
		{cluster + "~~~sh\nls\nls \u202e\n~~~\n", 7, "U+202E"},
		{cluster + "~~~output\nx\n~~~\n", 5, "shell block before it"},
		{cluster + "~~~sh\nls\n~~~\n~~~output regex\nfine\n(\n~~~\n", 10, "RE2"},
		{cluster + strings.Repeat("~~~sh\nls\n~~~\n", maxBlocks), 2 + 3*maxBlocks, "limit"},
		{cluster + strings.Repeat("> ", 100_000), 5, "nested"},
		{cluster + strings.Repeat("\t", 25) + "- deep", 5, "nested"},
		{strings.Repeat("\n", maxLines+1), maxLines + 1, "limit"},
		{strings.Repeat("x", maxFileBytes+1), 0, "limit"},
	} {
		_, err := Read("book.md", strings.NewReader(c.text))
		NewWithT(t).Expect(err).To(And(HaveField("File", "book.md"), HaveField("Line", c.line), HaveField("Message", ContainSubstring(c.want))), c.want)
	}
}

func TestCheckAsksTheModel(t *testing.T) {
	g := NewWithT(t)
	g.Expect(read(t, cluster+"~~~highwater\n- kill: leader\n- kill: 1\n~~~\n").Check(harness.RunOptions{})).To(MatchError(HavePrefix("book.md:7:")))
	g.Expect(read(t, strings.Replace(cluster, "topics", "requires: {kafka: '<4.0'}\ntopics", 1)).Check(harness.RunOptions{})).To(MatchError(harness.ErrSkipped))
}

func TestOutputBlocks(t *testing.T) {
	const printed = "WARN something\r\n\tTopic: orders\tLeader: 1\tIsr: 1,2,3\tElr: \n"
	for block, holds := range map[string]bool{
		"\nLeader: 1   Isr: 1,2,3\n...\nWARN": true,
		"\nIsr: 1":                            false,
		"\nopic: orders":                      false,
		"\nisr: 1,2,3":                        false,
		"\nTopic: orders ... Isr: 1,...":      true,
		"\n... Topic: ... orders ...":         true,
		"\nWARN ... Topic:":                   false,
		"\nWARN\nERROR":                       false,
		" regex\n^Topic: .* Isr: \\d,\\d":     true,
		" regex\nIsr: \\d Elr":                false,
		" absent\nLeader: none":               true,
		" absent\nERROR\nLeader: 1":           false,
	} {
		checked := read(t, cluster+"~~~sh\nls\n~~~\n~~~output"+block+"\n~~~\n").Blocks[1]
		_, reason := checked.fault(shell.Result{Output: printed}, new(secret.Set))
		NewWithT(t).Expect(reason == "").To(Equal(holds), "%q: %s", block, reason)
	}
}

func TestAShellBlockFailsWithItsReason(t *testing.T) {
	blocks := read(t, cluster+"~~~sh\nls\n~~~\n~~~sh exit=1\nls\n~~~\n").Blocks
	for want, ran := range map[string]shell.Result{
		"`ls` exited with 2":              {Exit: 2, Line: 6, Command: "ls"},
		"a command was refused: why":      {Refused: "why"},
		"the block had not ended after 1": {TimedOut: true},
		"the block printed more":          {Flooded: true},
	} {
		_, reason := blocks[1].fault(ran, new(secret.Set))
		NewWithT(t).Expect(reason).To(HavePrefix(want))
	}
	_, reason := blocks[2].fault(shell.Result{}, new(secret.Set))
	NewWithT(t).Expect(reason).To(Equal("the block exited with 0, not 1"))
	_, reason = blocks[2].fault(shell.Result{Exit: 1}, new(secret.Set))
	NewWithT(t).Expect(reason).To(BeEmpty())
}

func TestAStageNeedsACheckToPass(t *testing.T) {
	block := func(stage Stage, result Result, checks int) BlockResult {
		return BlockResult{Block: Block{Stage: stage}, Result: result, Checks: checks}
	}
	blocks := []BlockResult{block(Incident, Passed, 1), block(Incident, Passed, 0), block(Diagnosis, Passed, 0), block(Fix, Passed, 1), block(Fix, Failed, 0)}
	for stage, want := range map[Stage]Result{Incident: Passed, Diagnosis: Unchecked, Fix: Failed, Rollback: Absent} {
		NewWithT(t).Expect(stageResult(stage, blocks)).To(Equal(want))
	}
}

func TestAnIncompleteRehearsalIsNoPlainPass(t *testing.T) {
	g := NewWithT(t)
	for complete, heading := range map[bool]string{true: "PASSED", false: "INCOMPLETE"} {
		run := &verdict.Run{Outcome: verdict.Passed, Complete: complete, Summary: "Why."}
		report := read(t, sample).report(nil, run, false)
		g.Expect(report.Text()).To(HaveSuffix("\n" + heading + "  Why.\n"))
		g.Expect(json.Marshal(report)).To(ContainSubstring(`"outcome":"passed","complete":%t`, complete))
	}
}

func TestAPageThatIsNotCoveredNamesTheWayOut(t *testing.T) {
	g := NewWithT(t)
	textWith := func(left Command) string {
		run := &verdict.Run{Outcome: verdict.Passed, Page: &verdict.Page{}}
		blocks := []BlockResult{
			{Block: Block{Stage: Incident}, Result: Passed},
			{Block: Block{Stage: Fix}, Result: Passed, NotRehearsed: []Command{left}},
		}
		return read(t, sample).report(blocks, run, false).Text()
	}
	g.Expect(textWith(Command{Text: "notify-team", MayChange: true})).To(ContainSubstring("under `commands`"))
	g.Expect(textWith(Command{Text: "kubectl get pods"})).To(And(Not(ContainSubstring("under `commands`")), ContainSubstring("? The setup ran")))
}

func TestOutagesThatOverlapCountOnce(t *testing.T) {
	outage := func(from, to time.Duration) trace.Outage {
		return trace.Outage{Interval: trace.Interval{From: from, To: to}}
	}
	audit := &trace.Audit{Loads: []trace.Load{{Outages: []trace.Outage{outage(2, 8), outage(20, 21)}}, {Outages: []trace.Outage{outage(3, 4), outage(7, 12)}}}}
	blocks := []BlockResult{
		{Block: Block{Stage: Incident}, Interval: trace.Interval{From: 1, To: 9}},
		{Block: Block{Stage: Fix}, Interval: trace.Interval{From: 10, To: 19}},
		{Block: Block{Stage: Rollback}, Result: NotReached},
	}
	NewWithT(t).Expect(writesOf(audit, nil, blocks)).To(Equal(&Writes{Down: 11, Longest: 10, DownIn: map[Stage]time.Duration{Incident: 8, Fix: 3}}))
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	shipped, _ := filepath.Glob("../../suites/runbooks/*.md")
	for _, path := range append(shipped, "testdata/begin-isr.md") {
		text, err := os.ReadFile(path)
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		book, err := Read("book.md", strings.NewReader(text))
		if err != nil {
			if bad, ok := errors.AsType[*scenario.Error](err); !ok || bad.File != "book.md" {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		listing := book.Listing()
		for _, block := range book.Blocks {
			for line := range strings.Lines(strings.TrimSpace(block.script.Text)) {
				if !strings.Contains(listing, "| "+line) {
					t.Fatalf("%q would run without being listed", line)
				}
			}
		}
		// The judge reads the scenario back from the trace.
		if _, err := scenario.Parse("book.md", scenario.Marshal(book.scenario)); err != nil {
			t.Fatalf("the rehearsal could not be judged: %v", err)
		}
	})
}
