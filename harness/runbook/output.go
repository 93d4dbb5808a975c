package runbook

import (
	"fmt"
	"regexp"
	"strings"

	"highwater/internal/secret"
	"highwater/internal/text"
)

const (
	maxOutputLines  = 100
	maxPatternBytes = 1000
)

// outputLine is one line of an output block: something that a shell block must print, or must not.
type outputLine struct {
	line    int
	text    string
	absent  bool
	pattern *regexp.Regexp
}

func (l outputLine) String() string {
	if l.absent {
		return "does not print: " + l.text
	}
	return "prints: " + l.text
}

// wordEnd lets a word be the last of a sentence or a clause. A comma with no space after it joins a list.
const wordEnd = `[.,;:!?]?(?: |$)`

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }

func (r *reader) addOutput(f fence, o options) error {
	if r.previous != shellKind {
		return r.errorf(f.line, "an output block checks the shell block before it, and there is none: move it, or mark it `skip`")
	}
	block := &r.Blocks[len(r.Blocks)-1]
	for i, text := range strings.Split(f.text, "\n") {
		line := outputLine{line: f.line + 1 + i, text: squeeze(text), absent: o.absent}
		// A line of dots stands for lines left out, and order is not checked anyway.
		if strings.Trim(line.text, ". ") == "" && (!o.regex || line.text == "") {
			continue
		}
		if len(line.text) > maxPatternBytes || len(block.output) == maxOutputLines {
			return r.errorf(line.line, "the limit is %d lines of %d bytes for one command's output: keep what matters", maxOutputLines, maxPatternBytes)
		}
		expression := line.text
		if !o.regex {
			// Whole words, or "Isr: 1" would be found in "Isr: 1,2,3".
			expression = `(?:^| )` + strings.ReplaceAll(regexp.QuoteMeta(line.text), `\.\.\.`, `.*`) + wordEnd
			expression = strings.ReplaceAll(expression, ` .* `, ` (?:.* )?`)
			expression = strings.NewReplacer(`(?:^| ).* `, `(?:^| )`, ` .*`+wordEnd, wordEnd).Replace(expression)
		}
		var err error
		if line.pattern, err = regexp.Compile(expression); err != nil {
			return r.errorf(line.line, "%v: write an RE2 pattern, or remove `regex`", err)
		}
		block.output = append(block.output, line)
	}
	return nil
}

// firstMiss returns the line of the first expectation that some output does not meet, and why.
func firstMiss(expected []outputLine, output string, secrets *secret.Set) (line int, reason string) {
	var printed []string
	for line := range strings.Lines(output) {
		printed = append(printed, squeeze(line))
	}
	for _, want := range expected {
		found := false
		for _, got := range printed {
			if found = want.pattern.MatchString(got); found && want.absent {
				return want.line, fmt.Sprintf("the output should not have `%s`, and has `%s`", want.text, text.Clip(secrets.Hide(got), 200))
			} else if found {
				break
			}
		}
		if !found && !want.absent {
			return want.line, fmt.Sprintf("no line of the output has `%s`", want.text)
		}
	}
	return 0, ""
}
