// Package drill plays the standard faults against one command, choosing each step by what the command is seen to do.
package drill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Spec is a drill as the command line gives it.
type Spec struct {
	Command []string
	// Dir is the absolute path of the folder that the command runs in, and File the scenario that will replay the drill.
	Dir, File string
	Topics    []string
	// Setup is nil for three brokers.
	Setup *scenario.Scenario
	// Allow has the kinds of finding that do not fail the drill.
	Allow []string
}

const replayHeading = "# Written by `highwater drill`. `highwater run` plays it again.\n"

// SaveReplay writes the steps that were played to File.
func (spec Spec) SaveReplay(run *verdict.Run) error {
	return os.WriteFile(spec.File, []byte(replayHeading+run.Trace.Scenario), 0o644)
}

// Drill is one that has been checked.
type Drill struct {
	// Scenario ends with the step that starts the command.
	Scenario *scenario.Scenario
	app      string
	allowed  map[scenario.Figure]bool
}

// kinds holds each kind of finding under the words that people use for it.
var kinds = map[scenario.Figure][]string{
	scenario.FigureLost:       {"lost", "loss", "losses", string(scenario.NoLoss)},
	scenario.FigureDuplicated: {"duplicated", "duplicate", "duplicates", string(scenario.NoDuplicate)},
	scenario.FigureSkipped:    {"skipped", "skip", "skips", string(scenario.NoSkip)},
	torn:                      {"torn", "aborted-read", string(scenario.NoAbortedRead), string(scenario.AtomicTransaction)},
}

// torn is no figure of a client, but is waived like one.
const torn scenario.Figure = "torn"

// New checks a spec. Any error is the user's to mend.
func New(spec Spec) (*Drill, error) {
	d := &Drill{app: "app", allowed: map[scenario.Figure]bool{}}
	for _, word := range spec.Allow {
		known := false
		for figure, names := range kinds {
			if slices.Contains(names, strings.ToLower(strings.TrimSpace(word))) {
				d.allowed[figure], known = true, true
			}
		}
		if !known {
			return nil, fmt.Errorf("--allow %s: write lost, duplicated, skipped or torn", strconv.Quote(word))
		}
	}
	s, err := base(spec)
	if err != nil {
		return nil, err
	}
	for slices.ContainsFunc(scenario.ActionsOf[scenario.App](s.Steps), func(app scenario.App) bool { return app.Name == d.app }) {
		d.app += "_"
	}
	s.Steps = append(s.Steps, scenario.Step{Action: scenario.App{Name: d.app, Run: shellCommand(spec.Command), Dir: spec.Dir}})
	d.Scenario, err = scenario.Parse(spec.File, scenario.Marshal(s))
	// The text that it refers to is in no file of the user's.
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		return nil, errors.New(positioned.Message)
	}
	if earlier, err := os.ReadFile(spec.File); err == nil && !bytes.HasPrefix(earlier, []byte(replayHeading)) {
		return nil, fmt.Errorf("%s was not written by a drill, and would be overwritten: move it, or choose another --out", spec.File)
	}
	return d, err
}

// base returns the cluster, the topics and the steps that come before the command.
func base(spec Spec) (*scenario.Scenario, error) {
	setup := spec.Setup
	if setup == nil {
		// A program that is drilled without --topic gets its topics as it asks for them.
		const standard = "cluster: {config: {auto.create.topics.enable: true, default.replication.factor: 3, min.insync.replicas: 2}}"
		var err error
		if setup, err = scenario.Parse("drill", []byte(standard)); err != nil {
			return nil, err
		}
	}
	s := *setup
	s.Name, s.Title, s.Topics, s.Steps = "drill", "", slices.Clone(s.Topics), slices.Clone(s.Steps)
	for i, step := range s.Steps {
		if app, ok := step.Action.(scenario.App); ok && !filepath.IsAbs(app.Dir) {
			folder, err := filepath.Abs(filepath.Dir(setup.File))
			if err != nil {
				return nil, err
			}
			app.Dir = filepath.Join(folder, app.Dir)
			s.Steps[i].Action = app
		}
	}
	replicas := min(3, len(s.Cluster.Brokers))
	for _, name := range spec.Topics {
		if name = strings.TrimSpace(name); !slices.ContainsFunc(s.AllTopics(), func(t scenario.Topic) bool { return t.Name == name }) {
			s.Topics = append(s.Topics, scenario.Topic{
				Name: name, Partitions: 1, ReplicationFactor: replicas, Config: scenario.Config{trace.MinISRSetting: strconv.Itoa(min(2, replicas))},
			})
		}
	}
	return &s, nil
}

var ownVariable = regexp.MustCompile(`\$(?:(BOOTSTRAP|CA_FILE|CLIENT_PROPERTIES)\b|\{(BOOTSTRAP|CA_FILE|CLIENT_PROPERTIES)\})`)

// shellCommand keeps each argument as it is, except that Highwater's own variables are filled in.
// One argument that names no program is a command for sh already.
func shellCommand(args []string) string {
	if _, err := exec.LookPath(args[0]); len(args) == 1 && err != nil {
		return args[0]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		quote := func(part string) {
			if part != "" || arg == "" {
				words[i] += text.ShellQuote(part)
			}
		}
		from := 0
		for _, at := range ownVariable.FindAllStringIndex(arg, -1) {
			quote(arg[from:at[0]])
			names := ownVariable.FindStringSubmatch(arg[at[0]:at[1]])
			words[i], from = words[i]+`"$`+cmp.Or(names[1], names[2])+`"`, at[1]
		}
		quote(arg[from:])
	}
	return strings.Join(words, " ")
}
