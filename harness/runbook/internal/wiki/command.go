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
	// MayChange is set for one that is not rehearsed, unless it is known only to read.
	MayChange bool `json:"may_change,omitempty"`
	// Assumes is what a verb takes on trust.
	Assumes string `json:"assumes,omitempty"`
}

// A call is a command's words, and where they are meant to run.
type call struct {
	words []string
	// host is the machine, pod or container, if the page has named one.
	host string
	// inPod is set unless that is a machine, and mapped if the setup's `commands` have given the words.
	inPod, mapped bool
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
		// reads is set if it is known to change nothing, and mayWait if it may be a site's way to wait for the cluster.
		reads, mayWait bool
	}
	// nothing is a command that has been rehearsed by doing nothing.
	nothing struct{ reason string }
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
func (p nothing) describe() (Action, string) { return Run, "nothing, since " + p.reason }
func (p unclear) describe() (Action, string) { return NotRehearsed, p.problem }
func (p builtin) describe() (Action, string) { return Run, join(p.words) }
func (p nested) describe() (Action, string)  { return Run, "a shell in the rehearsal" }
func (p forEach) describe() (Action, string) { return Run, join(p.words) }
func (p pause) describe() (Action, string) {
	return Run, "a sleep of " + p.length.String() + ", shortened"
}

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
	if mapped := p.planMapped(c); mapped != nil {
		return mapped
	}
	name := strings.TrimSuffix(path.Base(c.words[0]), ".sh")
	if carrier, ok := carriers[name]; ok && !strings.HasSuffix(c.words[0], ".sh") {
		return carrier(p, c)
	}
	switch _, isFilter := filters[name]; {
	case slices.Contains(builtins, c.words[0]):
		return builtin{c.words}
	case isFilter && !strings.HasSuffix(c.words[0], ".sh"):
		return planFilter(name, c)
	case name == "kcat" || name == "kafkacat":
		return planKcat(c)
	case name == "kafka-server-start" || name == "kafka-server-stop" || name == "kafka-storage":
		return p.planServer(name, c)
	case strings.HasPrefix(name, "kafka-"):
		return p.planTool(name, c)
	case missing.MatchString(name):
		return unclear{"it has no command"}
	}
	return planUnknown(c)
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

// carrying returns a command of a script that this call runs.
func (c call) carrying(words []string) call {
	return call{words: words, host: c.host, inPod: c.inPod, mapped: c.mapped}
}

// confined returns what becomes of a plan where only some files are the page's.
func confined(planned plan, ours func(file string, write bool) bool) plan {
	if naming, ok := planned.(interface {
		within(func(string, bool) bool) plan
	}); ok {
		return naming.within(ours)
	}
	return planned
}
