package runbook

import (
	"cmp"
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
	// Nodes has the hosts, pods and containers whose names do not end in their node's id.
	Nodes map[string]scenario.NodeID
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
}

func commandsOf(listed []wiki.Command, secrets *secret.Set) (commands []Command) {
	for _, c := range listed {
		// Only here does a value that came through a variable stand beside the name that marks it.
		secrets.Learn(c.Becomes)
	}
	for _, c := range listed {
		commands = append(commands, Command{c.Line, Action(c.Action), secrets.Hide(c.Text), secrets.Hide(c.Becomes), c.Kafka})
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
	r := reader{Runbook: &Runbook{File: file, scenario: &own, page: wiki.NewPage(own.Cluster, s.Vars, s.Nodes)}, stage: Fix}
	r.secrets = secretsOf(doc, s)
	r.Blocks = []Block{setupBlock(s.Scenario, Incident, before)}
	r.problems = s.checkNodes(r.page, before)
	if err := r.addLoads(); err != nil {
		return nil, err
	}
	for _, f := range doc.fences {
		r.note(r.addPageFence(f))
	}
	if len(r.Blocks) == 1 && r.problems == nil {
		return nil, r.errorf(1, "the page has no block of commands: put them between ```sh and ```")
	}
	r.list(doc.inline)
	if len(after) > 0 {
		r.Blocks, own.Steps = append(r.Blocks, setupBlock(s.Scenario, r.stage, after)), append(own.Steps, after...)
	}
	if name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)); plainName.MatchString(name) {
		own.Name = name
	}
	r.describe()
	return r.hide(together(r.problems))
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

// unlabelled are the languages under which a wiki may have commands, or anything else.
var unlabelled = []string{"", "text", "txt", "plain", "plaintext", "zsh", "terminal", "cmd"}

// addPageFence is forgiving where add is strict, since the page is not the user's to change.
func (r *reader) addPageFence(f fence) error {
	k, runs := kinds[f.language]
	if !runs && slices.Contains(unlabelled, f.language) && commandLine.MatchString(withoutPrompts(f.text)) {
		f.language, k, runs = "sh", shellKind, true
	}
	if runs && k == shellKind && strings.TrimSpace(withoutPrompts(f.text)) == "" {
		return nil
	}
	if !runs && kafkaCommand.MatchString(f.text) {
		r.unplayed = append(r.unplayed, Command{Line: f.firstLine(), Action: NotRehearsed, Text: "the block", Becomes: "it is marked as " + cmp.Or(printable(f.language), "text")})
	}
	f.options = strings.Join(slices.DeleteFunc(strings.Fields(f.options), func(word string) bool { return !ownOption.MatchString(word) }), " ")
	return r.add(f)
}

var (
	ownOption    = regexp.MustCompile(`^(skip|incident|diagnosis|fix|rollback|regex|absent|timeout=.*)$`)
	kafkaCommand = regexp.MustCompile(`\b(kafka-[a-z-]+(\.sh)?|kcat|kafkacat)\s+(\\\s+)?([a-z-]+ +)?--?[a-zA-Z]`)
	commandLine  = regexp.MustCompile(`(?m)^\s*((\S*/)?` + kafkaCommand.String() + `|(sudo|ssh|kubectl|oc|docker|docker-compose|systemctl|journalctl) )`)
)

// list finds what each command becomes, now that the whole page is known.
func (r *reader) list(inline []snippet) {
	listing := r.page.List()
	for _, problem := range listing.Problems {
		r.note(r.errorf(problem.Line, "%s", printable(problem.Message)))
	}
	for _, s := range inline {
		s.text = r.secrets.Hide(s.text)
		r.unplayed = append(r.unplayed, Command{Line: s.line, Action: NotRehearsed, Text: s.text, Becomes: "it is in a sentence, and not in a block", Kafka: true})
	}
	r.rolls, r.Commands = listing.Rolls, slices.Clone(r.unplayed)
	for i, block := range r.Blocks {
		if block.listed != nil {
			r.Blocks[i].shown = commandsOf(block.listed.Commands, r.secrets)
			r.Blocks[i].Commands, r.Commands = r.secrets.Hide(block.Commands), append(r.Commands, r.Blocks[i].shown...)
		}
	}
	slices.SortStableFunc(r.Commands, func(a, b Command) int { return cmp.Compare(a.Line, b.Line) })
}
