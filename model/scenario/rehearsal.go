package scenario

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// HarmKind is a way in which a page can harm a cluster.
type HarmKind string

// The kinds of harm.
const (
	HarmLost    HarmKind = "lost"    // acknowledged records are destroyed
	HarmOutage  HarmKind = "outage"  // a partition is offline or unwritable, or the quorum is gone
	HarmOffsets HarmKind = "offsets" // a group is moved past records that it never read
	HarmLeft    HarmKind = "left"    // something unsafe stays behind
)

// HarmKinds returns them all.
func HarmKinds() []HarmKind { return []HarmKind{HarmLost, HarmOutage, HarmOffsets, HarmLeft} }

// Rehearsal is what a setup says about the page that is rehearsed with it. Marshal leaves it out.
type Rehearsal struct {
	Allow    []HarmKind
	Commands []Mapping
}

// Mapping says what becomes of the commands that match a pattern. With neither Run nor steps, they are ignored.
type Mapping struct {
	// Run is a command to take their place. Its parameters are what the pattern's stars have matched.
	Run     string
	pattern *regexp.Regexp
	steps   *node
}

// Match returns what each star of the pattern stands for, if a command begins with the pattern's words.
func (m Mapping) Match(command string) (parameters []string, ok bool) {
	if match := m.pattern.FindStringSubmatch(command); match != nil {
		return match[1:], true
	}
	return nil, false
}

// HasSteps reports whether the commands become steps.
func (m Mapping) HasSteps() bool { return m.steps != nil }

var parameter = regexp.MustCompile(`\$[1-9]`)

// Steps returns the steps for one command, as they would be read in the middle of the page. Any error is an *Error.
func (m Mapping) Steps(s *Scenario, parameters []string) (_ []Step, err error) {
	defer catch(&err)
	r := newReader(s)
	before, _ := s.AroundPage()
	for _, step := range append(slices.Clip(before), Step{Action: External{thePage}}) {
		r.follow(step, func() []Expectation { return step.Expect })
	}
	filled := m.steps.rewritten(func(text string) string {
		return parameter.ReplaceAllStringFunc(text, func(name string) string { return parameters[name[1]-'1'] })
	})
	return r.steps(filled.oneOrMore(), 0), nil
}

// rewritten returns a copy in which the text of each value has been changed.
func (n *node) rewritten(change func(string) string) *node {
	copied := *n
	copied.text = change(n.text)
	copied.items = each(n.items, func(item *node) *node { return item.rewritten(change) })
	copied.entries = each(n.entries, func(e entry) entry { return entry{e.key, e.value.rewritten(change), e.merged} })
	return &copied
}

func readRehearsal(f fields, s *Scenario) (rehearsal Rehearsal) {
	for _, kind := range f.orEmpty("allow").oneOrMore() {
		if kind.kind != nullNode {
			rehearsal.Allow = append(rehearsal.Allow, choice(kind, HarmKinds()...))
		}
	}
	for _, e := range f.orEmpty("commands").pairs(`{"./restart.sh *": {roll: {nodes: $1}}}`, (*node).scalar) {
		rehearsal.Commands = append(rehearsal.Commands, readMapping(e, s))
	}
	return rehearsal
}

func readMapping(e entry, s *Scenario) Mapping {
	words := strings.Join(strings.Fields(e.key.scalar()), " ")
	if strings.Trim(words, "* ") == "" {
		e.key.fail("this pattern would match every command: begin it with a command's name")
	}
	// A last star takes the rest of the command, and a last ` *` also matches where there is none.
	expression := strings.ReplaceAll(regexp.QuoteMeta(words), `\*`, `(.*?)`)
	if start, open := strings.CutSuffix(expression, ` (.*?)`); open {
		expression = start + `(?: (.*))?`
	} else if start, open := strings.CutSuffix(expression, `(.*?)`); open {
		expression = start + `(.*)`
	}
	m := Mapping{pattern: regexp.MustCompile(`(?s)^(?:\S*/)?` + strings.TrimPrefix(expression, `\./`) + `(?: |$)`)}
	parameterized := false
	e.value.rewritten(func(text string) string {
		for _, name := range parameter.FindAllString(text, -1) {
			if parameterized = true; int(name[1]-'0') > m.pattern.NumSubexp() {
				e.value.fail("%s stands for a * of the pattern, which has %d: add one to the pattern", name, m.pattern.NumSubexp())
			}
		}
		return text
	})
	switch value := e.value; {
	case value.kind == scalarNode && value.keyword() == "ignore":
	case value.kind == scalarNode, value.kind == nullNode:
		value.mustBe("ignore, a step such as {stop: 3}, or {run: COMMAND}")
	case len(value.entries) == 1 && value.entries[0].key.keyword() == "run":
		m.Run = value.entries[0].value.scalar()
	default:
		if m.steps = value; !parameterized {
			if _, err := m.Steps(s, nil); err != nil {
				panic(err)
			}
		}
	}
	return m
}

// BackgroundGroup is the consumer group of the first load that a rehearsal starts by itself.
const BackgroundGroup = "highwater-writes"

// BackgroundLoad returns the name of the load that a rehearsal starts on one of the setup's topics, counted from 0.
func BackgroundLoad(topic int) string {
	if topic == 0 {
		return "writes"
	}
	return "writes-" + strconv.Itoa(topic+1)
}

// expectBackground lets the steps after the page name those loads, unless the setup has one of its own.
func (r *reader) expectBackground() {
	if len(r.loads) > 0 {
		return
	}
	for i := range r.firstTopics {
		r.loads[BackgroundLoad(i)], r.groups[BackgroundGroup] = true, true
	}
}
