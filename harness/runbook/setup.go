package runbook

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/input"
	"highwater/internal/secret"
	"highwater/model/scenario"
)

// Setup brings the cluster and the incident for a page that knows nothing of Highwater.
// Such a page's commands are interpreted, and only Kafka's tools and some text filters run.
type Setup struct {
	// Scenario's steps are played before the page, and those under its `after` once the page has run.
	Scenario *scenario.Scenario
	// Vars fill the page's placeholders and shell variables.
	Vars map[string]string
	// Nodes has the hosts, pods and containers whose names do not tell their node's id.
	Nodes map[string]scenario.NodeID
	// Files has the content of files that the page reads, by name. They go before those that it shows.
	Files map[string][]byte
	// Sections are the headings of the only parts to play; nil for the whole page.
	Sections []string
	// Allow adds to the kinds of harm that the scenario waives.
	Allow []scenario.HarmKind
	// ReaderWaits says that whoever follows the page lets the cluster catch up between its blocks.
	ReaderWaits bool
	// Flags are the words of a command line that say all this, for the report to repeat.
	Flags []string
}

// Action is what becomes of a page's command.
type Action string

// The actions.
const (
	Run          Action = Action(wiki.Run)
	Verb         Action = Action(wiki.Verb)
	NotRehearsed Action = Action(wiki.NotRehearsed)
)

// Command is one command of a page that has a Setup.
type Command struct {
	Line   int    `json:"line"`
	Action Action `json:"action"`
	Text   string `json:"text"`
	// Becomes is what runs in its place, or why nothing does.
	Becomes string `json:"becomes"`
	// Kafka is set for a command that is meant for one of Kafka's tools or kcat.
	Kafka bool `json:"kafka,omitempty"`
	// MayChange is set for one that is not rehearsed, unless it is known only to read.
	MayChange bool `json:"may_change,omitempty"`
	// Assumes is what a verb takes on trust.
	Assumes string `json:"assumes,omitempty"`
}

func commandsOf(listed []wiki.Command, secrets *secret.Set) (commands []Command) {
	for _, c := range listed {
		// Only here does a value that came through a variable stand beside the name that marks it.
		secrets.Learn(c.Becomes)
	}
	for _, c := range listed {
		commands = append(commands, Command{c.Line, Action(c.Action), secrets.Hide(c.Text), secrets.Hide(c.Becomes), c.Kafka, c.MayChange, c.Assumes})
	}
	return commands
}

// ReadFile reads the page at path. Any error is a *scenario.Error.
func (s Setup) ReadFile(path string) (*Runbook, error) { return readFile(path, s.Read) }

// Read reads a page. Any error is a *scenario.Error, whose message has every problem that was found.
func (s Setup) Read(file string, page io.Reader) (*Runbook, error) {
	doc, err := readMarkdown(file, page)
	if err != nil {
		return nil, err
	}
	before, after := s.Scenario.AroundPage()
	own := *s.Scenario
	own.Steps, own.File, own.Title = slices.Clone(before), file, cmp.Or(doc.title, own.Title)
	r := reader{Runbook: &Runbook{File: file, scenario: &own, page: wiki.NewPage(s.Scenario, s.Vars, s.Nodes)}, stage: Fix, doc: doc}
	r.secrets, r.allow, r.readerWaits = secretsOf(doc, s), slices.Concat(own.Rehearsal.Allow, s.Allow), s.ReaderWaits
	r.flags = s.Flags
	r.Blocks = []Block{setupBlock(s.Scenario, Incident, before)}
	r.problems = s.checkNodes(r.page, before)
	played := s.played(&r)
	s.addFences(&r, played)
	if len(r.Blocks) == 1 && r.problems == nil && s.Sections != nil {
		return nil, input.Errorf("--section", 0, "that part of %s has no block of commands: name another heading", file)
	} else if len(r.Blocks) == 1 && r.problems == nil {
		return nil, r.errorf(1, "the page has no block of commands: put them between ```sh and ```, or convert a page in another format to Markdown")
	}
	r.note(r.addBackground(r.list(played), after))
	r.addAfter(s.Scenario, after)
	if name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)); plainName.MatchString(name) {
		own.Name = name
	}
	r.describe()
	return r.hide(together(r.problems))
}

// addAfter puts each step of `after` behind the last block of its section, or else behind the page. One whose section is not played is left out.
func (r *reader) addAfter(setup *scenario.Scenario, after []scenario.Step) {
	behind := map[int][]scenario.Step{}
	for _, step := range after {
		last := len(r.Blocks)
		if step.At != "" {
			found, err := r.doc.section(step.At)
			if err != nil {
				r.note(&scenario.Error{Position: step.Position, Message: printable(err.Error())})
			}
			for last--; last > 0 && !found.has(r.Blocks[last].Line); {
				last--
			}
			if hasCode := slices.ContainsFunc(r.doc.fences, func(f fence) bool { return found.has(f.line) }); err == nil && !hasCode {
				r.note(&scenario.Error{Position: step.Position, Message: "that section has no block after which to play this step: name another"})
			}
		}
		behind[last] = append(behind[last], step)
	}
	page := r.Blocks
	r.Blocks, r.scenario.Steps = nil, nil
	for i := range len(page) + 1 {
		if i < len(page) {
			r.Blocks = append(r.Blocks, page[i])
		}
		if i > 0 && behind[i] != nil {
			r.Blocks = append(r.Blocks, setupBlock(setup, page[min(i, len(page)-1)].Stage, behind[i]))
		}
	}
	for _, block := range r.Blocks {
		if r.scenario.Steps = append(r.scenario.Steps, block.steps...); block.isShell() {
			r.scenario.Steps = append(r.scenario.Steps, scenario.Step{Action: scenario.External{Description: block.summary()}})
		}
	}
	// The trace holds the steps as text, and could not be judged if that did not read back.
	if _, err := scenario.Parse(setup.File, scenario.Marshal(r.scenario)); err != nil && r.problems == nil {
		r.note(input.Errorf(setup.File, 0, "the steps do not make sense in the order in which the page comes to them (%s): move or change them", message(err)))
	}
}

func message(err error) string {
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		return positioned.Message
	}
	return err.Error()
}

var plainName = regexp.MustCompile(`^\w(?:[\w.-]{0,60}\w)?$`)

func setupBlock(s *scenario.Scenario, stage Stage, steps []scenario.Step) Block {
	block := Block{File: cmp.Or(s.File, s.Name), Line: 1, Stage: stage, steps: slices.Clone(steps)}
	if len(steps) > 0 {
		block.Line = steps[0].Line
	}
	return block
}

func (s Setup) checkNodes(page *wiki.Page, steps []scenario.Step) (problems []error) {
	known := slices.Concat(s.Scenario.Cluster.BrokerIDs(), s.Scenario.Cluster.ControllerIDs())
	for _, added := range scenario.ActionsOf[scenario.AddBroker](steps) {
		page.AddBroker(added.ID)
		known = append(known, added.ID)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		if !slices.Contains(known, s.Nodes[name]) {
			problems = append(problems, input.Errorf("--node", 0, "%s cannot be node %s, since the cluster has %s: name one of those",
				printable(name), scenario.NodeName(s.Nodes[name]), scenario.Nodes(known...)))
		}
	}
	return problems
}
