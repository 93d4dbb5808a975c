package runbook

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"highwater/harness/runbook/internal/shell"
	"highwater/internal/input"
	"highwater/model/scenario"
)

const (
	defaultTimeout = time.Minute
	// A page cannot be given a timeout= without being changed, and its sleeps are those of production.
	pageTimeout = 10 * time.Minute
	maxTimeout  = time.Hour
)

type kind string

const (
	stepsKind  kind = "highwater"
	shellKind  kind = "shell"
	outputKind kind = "output"
)

var kinds = map[string]kind{
	"highwater": stepsKind, "output": outputKind,
	"sh": shellKind, "bash": shellKind, "shell": shellKind, "console": shellKind, "shell-session": shellKind,
}

var knownOptions = map[kind]string{
	stepsKind:  "incident, diagnosis, fix, rollback or skip",
	shellKind:  "incident, diagnosis, fix, rollback, skip, timeout=DURATION or exit=STATUS",
	outputKind: "regex, absent or skip",
}

// decoration is what documentation tools put on a fence.
var decoration = regexp.MustCompile(`\b(?:title|filename|linenums|hl_lines)=(?:"[^"]*"|'[^']*'|\S+)|\bshowlinenumbers\b|\{[\d, -]*\}`)

// options are the words after a fence's language.
type options struct {
	stage               Stage
	skip, regex, absent bool
	timeout             time.Duration
	exit                int
}

// reader adds fences to a runbook in their order.
type reader struct {
	*Runbook
	stage Stage
	// previous is the kind of the last block that an output block could belong to, and skipped whether that was.
	previous kind
	skipped  bool
	problems []error
	lookout  shell.Lookout
	doc      document
}

func (r *reader) note(problem error) {
	if problem != nil {
		r.problems = append(r.problems, problem)
	}
}

func (r *reader) errorf(line int, format string, args ...any) error {
	return input.Errorf(r.File, line, format, args...)
}

func (r *reader) options(f fence, k kind) (options, error) {
	o := options{timeout: defaultTimeout}
	if r.page != nil {
		o.timeout = pageTimeout
	}
	for word := range strings.FieldsSeq(decoration.ReplaceAllString(f.options, " ")) {
		var err error
		switch name, value, _ := strings.Cut(strings.ReplaceAll(word, `"`, ""), "="); {
		case word == "skip":
			o.skip = true
		case k != outputKind && slices.Contains(stages, Stage(word)):
			if o.stage != "" {
				return o, r.errorf(f.line, "a block has one stage, and this has %s and %s: remove one", o.stage, word)
			}
			o.stage = Stage(word)
		case k == outputKind && word == "regex":
			o.regex = true
		case k == outputKind && word == "absent":
			o.absent = true
		case k == shellKind && name == "timeout":
			if o.timeout, err = time.ParseDuration(value); err != nil || o.timeout <= 0 || o.timeout > maxTimeout {
				return o, r.errorf(f.line, "%q is no time limit: write one of up to an hour, such as timeout=90s", word)
			}
		case k == shellKind && name == "exit":
			if o.exit, err = strconv.Atoi(value); err != nil || o.exit < 0 || o.exit > 255 {
				return o, r.errorf(f.line, "%q is no exit status: write one from 0 to 255, such as exit=1", word)
			}
		default:
			return o, r.errorf(f.line, "%q is not an option of %s blocks: write %s", word, k, knownOptions[k])
		}
	}
	return o, nil
}

func (r *reader) add(f fence) error {
	k, runs := kinds[f.language]
	if f.swallows || f.open && runs {
		return r.errorf(f.line, "this block is not closed: end it with a fence like its first, indented as far")
	}
	if !runs {
		r.NotRun = append(r.NotRun, f.line)
		return nil
	}
	o, err := r.options(f, k)
	if err != nil {
		return err
	}
	if r.stage = cmp.Or(o.stage, r.stage); k != outputKind {
		r.previous, r.skipped = k, o.skip
	}
	switch {
	case o.skip, r.skipped && r.previous == shellKind:
		r.NotRun = append(r.NotRun, f.line)
		return nil
	case strings.TrimSpace(f.text) == "":
		return r.errorf(f.line, "this block is empty: fill it in or remove it")
	case k == outputKind:
		return r.addOutput(f, o)
	case len(r.Blocks) == maxBlocks:
		return r.errorf(f.line, "more than %d blocks would run, which is the limit: split the runbook", maxBlocks)
	case k == stepsKind:
		return r.addSteps(f)
	}
	return r.addShell(f, o)
}

func (r *reader) addSteps(f fence) (err error) {
	block := Block{Line: f.line, Heading: r.doc.headingAt(f.line), Stage: r.stage}
	if r.scenario == nil {
		if r.scenario, err = scenario.ParseAt(r.File, f.line+1, []byte(f.text)); err != nil {
			return err
		}
		if len(r.scenario.Claims) > 0 {
			return r.errorf(f.line, "a runbook has stages where a scenario has claims: remove `claims` and each `claim`")
		}
		block.steps = slices.Clone(r.scenario.Steps)
	} else {
		if block.steps, err = r.scenario.ParseSteps(r.File, f.line+1, []byte(f.text)); err != nil {
			return err
		}
		r.scenario.Steps = append(r.scenario.Steps, block.steps...)
	}
	r.scenario.Hide(r.secrets)
	r.Blocks = append(r.Blocks, block)
	return nil
}

const firstBlock = "a highwater block that describes the cluster, such as `topics: {orders: {replicas: [1, 2, 3]}}`"

const howToBegin = "write a scenario with the cluster and the incident (`highwater init setup.yaml` starts one), and add `--setup setup.yaml`; " +
	"or put above the commands " + firstBlock

func (r *reader) addShell(f fence, o options) error {
	if r.scenario == nil {
		return r.errorf(f.line, "there is no cluster for these commands yet: %s", howToBegin)
	}
	script := shell.Script{File: r.File, Line: f.firstLine(), Text: withoutPrompts(f.text)}
	commands := r.secrets.Hide(strings.TrimSpace(script.Text))
	block := Block{Line: f.line, Heading: r.doc.headingAt(f.line), Stage: r.stage, Commands: commands, script: script, timeout: o.timeout, exit: o.exit}
	// What the user approves must be what runs.
	hidden := strings.IndexFunc(f.text, func(c rune) bool {
		return c != '\n' && invisible(c) && (r.page == nil || c != joiner) || unicode.Is(unicode.Co, c) && r.page != nil
	})
	switch {
	case len(f.text) > maxShellBytes:
		r.note(r.errorf(f.line, "the block is larger than %d KiB, which is the limit: split it", maxShellBytes>>10))
	case hidden >= 0:
		r.note(r.errorf(script.Line+strings.Count(f.text[:hidden], "\n"), "the command has the invisible character %U: delete it", []rune(f.text[hidden:])[0]))
	case block.Commands == "":
		r.note(r.errorf(f.line, "this block has no command: fill it in or remove it"))
	case r.page != nil:
		block.listed = r.page.Add(script.Line, script.Text)
	default:
		r.problems, r.Warnings = append(r.problems, script.Check()...), append(r.Warnings, r.lookout.Warnings(script)...)
	}
	r.Blocks = append(r.Blocks, block)
	r.scenario.Steps = append(r.scenario.Steps, scenario.Step{Action: scenario.External{Description: block.summary()}})
	return nil
}

// joiner is a part of many emoji.
const joiner = '\u200d'

// prompt is a bare sign, user@host:~$ or [user@host dir]$.
var prompt = regexp.MustCompile(`^\s*(?:[$%]|\[?[\w.-]+@[\w.-]+(?:[: ][^$#%]*)?[$#%])(?: |$)`)

// arrow is the prompt of older manuals. Before a single word, it is a redirection.
var arrow = regexp.MustCompile(`^\s*> +`)

var arrowedCommand = regexp.MustCompile(`^\s*> +\S+ +\S`)

// promptOf returns what matches the prompts of a session that begins with a line, or nil if that has none.
func promptOf(line string) *regexp.Regexp {
	switch {
	case prompt.MatchString(line):
		return prompt
	case arrowedCommand.MatchString(line):
		return arrow
	}
	return nil
}

// withoutPrompts returns the commands of a block that shows a terminal session, each on its own line still.
// Any other block is all commands.
func withoutPrompts(text string) string {
	lines := strings.Split(text, "\n")
	first := slices.IndexFunc(lines, func(line string) bool {
		return strings.TrimSpace(line) != "" && !strings.HasPrefix(strings.TrimSpace(line), "#")
	})
	if first < 0 || promptOf(lines[first]) == nil {
		return text
	}
	prompt := promptOf(lines[first])
	command, continued := false, false
	for i, line := range lines {
		switch sign := prompt.FindString(line); {
		case sign != "":
			line, command = line[len(sign):], true
		case command && strings.HasPrefix(line+" ", "> "):
			line = line[min(2, len(line)):]
		case !continued:
			line, command = "", false
		}
		lines[i] = line
		continued = strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "|") || strings.HasSuffix(line, "&&")
	}
	return strings.Join(lines, "\n")
}

func (r *reader) finish() error {
	switch {
	case r.problems != nil:
		return together(r.problems)
	case r.scenario == nil:
		return r.errorf(1, "there is nothing to rehearse: %s", howToBegin)
	case !slices.ContainsFunc(r.Blocks, Block.hasCheck):
		return r.errorf(r.Blocks[len(r.Blocks)-1].Line, "nothing in the runbook is checked: add an output block after a command, or an `expect` to a step")
	}
	if err := r.addLoads(r.loadedTopics(), false); err != nil {
		return err
	}
	r.describe()
	return nil
}

func (r *reader) describe() {
	r.Name, r.Title = r.scenario.Name, cmp.Or(r.scenario.Title, r.Title)
	r.scenario.Title, r.scenario.Source = r.Title, ""
	for i, block := range r.Blocks {
		for _, step := range (&scenario.Scenario{Steps: block.steps}).Hide(r.secrets).Steps {
			r.Blocks[i].Steps = append(r.Blocks[i].Steps, step.String())
		}
	}
}
