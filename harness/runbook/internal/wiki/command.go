// Package wiki plays the shell blocks of a page that was written for production. It interprets them itself, and
// starts only Kafka's tools and a few text filters, with arguments that it has checked. All else is left out.
package wiki

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// Action is what becomes of a command.
type Action string

// The actions.
const (
	Run          Action = "run"
	Verb         Action = "verb"
	NotRehearsed Action = "not_rehearsed"
)

// Command is one command of a page.
type Command struct {
	Line   int    `json:"line"`
	Action Action `json:"action"`
	// Text is the command as the page has it, with the values that are known beforehand.
	Text string `json:"text"`
	// Becomes is what runs in its place, or why nothing does.
	Becomes string `json:"becomes"`
	// Kafka is set for a command that is meant for one of Kafka's tools or kcat.
	Kafka bool `json:"kafka,omitempty"`
}

// A call is a command's words, and where they are meant to run.
type call struct {
	words []string
	// host is the machine, pod or container, if the page has named one.
	host string
	// env holds what `env` has set for a nested shell.
	env []string
	// limit is that of a `timeout`.
	limit time.Duration
}

func (c call) with(words []string) call {
	c.words = words
	return c
}

// A plan is what a call comes to, once the commands that only carry another are taken off.
//
//sumtype:decl
type plan interface{ describe() (Action, string) }

type (
	// leftOut never runs.
	leftOut struct {
		reason string
		kafka  bool
	}
	// unclear cannot be played until the user says more.
	unclear struct{ problem string }
	// builtin is the interpreter's own.
	builtin struct{ words []string }
	// nested is a script for another shell. With no text, it is on standard input, or else the shell is a login.
	nested struct {
		call
		text   string
		params []string
		// watched scripts repeat until their output is steady.
		watched bool
	}
	// forEach runs a call with the words of standard input.
	forEach struct {
		call
		// replace stands for each line in the call's words. Otherwise they are added at its end, at most batch at a time.
		replace string
		batch   int
	}
	pause   struct{ length time.Duration }
	nodeLog struct {
		nodes []scenario.NodeID
		// tail is how many lines to print; 0 for all.
		tail int
	}
)

func (p leftOut) describe() (Action, string) { return NotRehearsed, p.reason }
func (p unclear) describe() (Action, string) { return NotRehearsed, p.problem }
func (p builtin) describe() (Action, string) { return Run, join(p.words) }
func (p nested) describe() (Action, string)  { return Run, "a shell in the rehearsal" }
func (p forEach) describe() (Action, string) { return Run, join(p.words) }
func (p pause) describe() (Action, string)   { return Run, "a wait of " + p.length.String() }

func (p nodeLog) describe() (Action, string) {
	names := make([]string, len(p.nodes))
	for i, id := range p.nodes {
		names[i] = scenario.NodeName(id)
	}
	return Run, "the log of " + text.Named("node", names)
}

// given returns the call's words for one batch of input.
func (p forEach) given(input []string) []string {
	if p.replace == "" {
		return slices.Concat(p.words, input)
	}
	words := slices.Clone(p.words)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], p.replace, input[0])
	}
	return words
}

func leaveOut(format string, args ...any) plan { return leftOut{reason: fmt.Sprintf(format, args...)} }

// builtins act on nothing but the interpreter, which opens files and starts commands only through this package.
var builtins = strings.Fields(`: true false exit set shift unset echo printf break continue pwd cd wait eval [ test
	return read getopts shopt alias unalias trap readarray mapfile`)

// plan decides what a call comes to. It starts nothing, so the listing and the rehearsal share it.
func (p *Page) plan(c call) plan {
	if len(c.words) == 0 {
		return nested{call: c}
	}
	name := strings.TrimSuffix(path.Base(c.words[0]), ".sh")
	if carrier, ok := carriers[name]; ok {
		return carrier(p, c)
	}
	switch _, isFilter := filters[name]; {
	case slices.Contains(builtins, c.words[0]):
		return builtin{c.words}
	case isFilter && !strings.HasSuffix(c.words[0], ".sh"):
		return planFilter(name, c)
	case name == "kcat" || name == "kafkacat":
		return planKcat(c)
	case strings.HasPrefix(name, "kafka-"):
		return p.planTool(name, c)
	case missing.MatchString(name):
		return unclear{"it has no command"}
	}
	return leaveOut("%s is not among the commands that a rehearsal runs", show(path.Base(c.words[0])))
}

func join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = show(word); quoted[i] == word || strings.ContainsAny(word, " \n") {
			quoted[i] = text.ShellQuote(quoted[i])
		}
	}
	return strings.Join(strings.Fields(strings.Join(quoted, " ")), " ")
}
