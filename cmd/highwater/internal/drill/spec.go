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
	"time"

	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Spec is a drill as the command line gives it.
type Spec struct {
	// Command is the app, or with an Image the arguments of its container. Env has NAME=VALUE.
	Command, Env []string
	Image        string
	// Dir is the absolute path of the folder that the command runs in, and File the scenario that will replay the drill.
	Dir, File string
	Topics    []string
	// Setup is nil for three brokers.
	Setup *scenario.Scenario
	// Allow has the kinds of finding that do not fail the drill.
	Allow []string
	Inputs
	// Instances and Partitions are 0 for the default.
	Instances, Partitions int
	// Outage is how long the long faults last, and Recover how soon work must flow again.
	Outage, Recover    time.Duration
	Thorough, WireOnly bool
}

// DefaultOutage is Spec.Outage's.
const DefaultOutage = 10 * time.Second

const replayHeading = "# Written by `highwater drill`. `highwater run` plays it again.\n"

// SaveReplay writes the steps that were played to File.
func (spec Spec) SaveReplay(run *verdict.Run) error {
	return os.WriteFile(spec.File, []byte(replayHeading+run.Trace.Scenario), 0o644)
}

// Drill is one that has been checked.
type Drill struct {
	// Scenario ends with the steps that start the instances of the app.
	Scenario *scenario.Scenario
	spec     Spec
	// apps are those instances, and feeds the topics' feeds that were asked for.
	apps    []scenario.App
	feeds   []scenario.Feed
	allowed map[kind]bool
}

// New checks a spec. Any error is the user's to mend.
func New(spec Spec) (d *Drill, err error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	d = &Drill{spec: spec}
	if d.allowed, err = allowances(spec.Allow); err != nil {
		return nil, err
	}
	if d.feeds, err = spec.feeds(spec.Dir); err != nil {
		return nil, err
	}
	s, err := d.base()
	if err != nil {
		return nil, err
	}
	// An app that connects only when it has something to write needs its inputs from the start.
	if spec.Drive != "" {
		s.Steps = append(s.Steps, scenario.Step{Action: scenario.Feed{Run: spec.Drive, Dir: spec.Dir, Rate: cmp.Or(spec.Rate, scenario.DefaultDriveRate)}})
	}
	if err := d.addApps(s); err != nil {
		return nil, err
	}
	if d.Scenario, err = spec.reread(s); err != nil {
		return nil, err
	}
	for _, feed := range d.feeds {
		s.Steps = append(s.Steps, scenario.Step{Action: feed})
	}
	if s, err = spec.reread(s); err != nil {
		return nil, err
	}
	if earlier, err := os.ReadFile(spec.File); err == nil && !bytes.HasPrefix(earlier, []byte(replayHeading)) {
		return nil, fmt.Errorf("%s was not written by a drill, and would be overwritten: move it, or choose another --out", spec.File)
	}
	return d, harness.CheckApps(s)
}

func (spec Spec) check() error {
	const mostPartitions = 100
	switch {
	case spec.Instances < 0 || spec.Instances >= scenario.MaxApps:
		return fmt.Errorf("--instances %d: give a number from 1 to %d", spec.Instances, scenario.MaxApps-1)
	case spec.Partitions < 0 || spec.Partitions > mostPartitions:
		return fmt.Errorf("--partitions %d: give a number from 1 to %d", spec.Partitions, mostPartitions)
	case spec.Outage <= 0 || spec.Recover <= 0 || max(spec.Outage, spec.Recover) > time.Hour:
		return errors.New("--outage and --recover take a time above zero and up to an hour, such as 45s")
	case spec.WireOnly && (spec.Results != "" || spec.Thorough):
		return errors.New("--wire-only checks no work, so it takes neither --results nor --thorough: leave one out")
	case len(spec.Command) == 0 && spec.Image == "":
		return errors.New("drill needs a command after --, as in `highwater drill --topic orders -- ./my-producer`, or --container IMAGE")
	}
	return nil
}

// reread checks a scenario as its file would be. The text that an error refers to is in no file of the user's.
func (spec Spec) reread(s *scenario.Scenario) (*scenario.Scenario, error) {
	read, err := scenario.Parse(spec.File, scenario.Marshal(s))
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		return nil, errors.New(positioned.Message)
	}
	return read, err
}

// addApps adds a step for each instance.
func (d *Drill) addApps(s *scenario.Scenario) error {
	first := scenario.App{Name: "app", Run: shellCommand(d.spec.Command, d.spec.Image != ""), Image: d.spec.Image, Dir: d.spec.Dir}
	for slices.ContainsFunc(scenario.ActionsOf[scenario.App](s.Steps), func(app scenario.App) bool { return app.Name == first.Name }) {
		first.Name += "_"
	}
	var err error
	if first.Env, err = pairs("--env", d.spec.Env); err != nil {
		return err
	}
	for d.apps = []scenario.App{first}; len(d.apps) < d.spec.Instances; {
		d.apps = append(d.apps, d.nextInstance())
	}
	for _, app := range d.apps {
		s.Steps = append(s.Steps, scenario.Step{Action: app})
	}
	return nil
}

func (d *Drill) nextInstance() scenario.App {
	app := d.apps[0]
	app.Instance = len(d.apps) + 1
	app.Name += "-" + strconv.Itoa(app.Instance)
	return app
}

func pairs(flag string, given []string) (map[string]string, error) {
	if given == nil {
		return nil, nil
	}
	values := map[string]string{}
	for _, pair := range given {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%s takes NAME=VALUE, and one of them has no name or no =", flag)
		}
		values[name] = value
	}
	return values, nil
}

// base returns the cluster, the topics and the steps that come before the command.
func (d *Drill) base() (*scenario.Scenario, error) {
	setup, partitions := d.spec.Setup, max(d.spec.Partitions, 1)
	if d.spec.Partitions == 0 && d.spec.Instances > 1 {
		// The instance that is added gets one too.
		partitions = d.spec.Instances + 1
	}
	if setup == nil {
		// A program that is drilled without --topic gets its topics as it asks for them.
		const standard = "cluster: {config: {auto.create.topics.enable: true, default.replication.factor: 3, min.insync.replicas: 2, num.partitions: %d}}"
		var err error
		if setup, err = scenario.Parse("drill", fmt.Appendf(nil, standard, partitions)); err != nil {
			return nil, err
		}
	}
	s := *setup
	s.Name, s.Title, s.Topics, s.Steps = "drill", "", slices.Clone(s.Topics), slices.Clone(s.Steps)
	folder, err := filepath.Abs(setup.Path(""))
	if err != nil {
		return nil, err
	}
	for i, step := range s.Steps {
		s.Steps[i] = step.WithPaths(func(path string) string { return under(folder, path) })
	}
	named := slices.Clone(d.spec.Topics)
	for _, feed := range d.feeds {
		named = append(named, feed.Topic)
	}
	replicas := min(3, len(s.Cluster.Brokers))
	for _, name := range named {
		if name = strings.TrimSpace(name); !slices.ContainsFunc(s.AllTopics(), func(t scenario.Topic) bool { return t.Name == name }) {
			s.Topics = append(s.Topics, scenario.Topic{
				Name: name, Partitions: int32(partitions), ReplicationFactor: replicas,
				Config: scenario.Config{trace.MinISRSetting: strconv.Itoa(min(2, replicas))},
			})
		}
	}
	return &s, nil
}

func under(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

var ownVariable = regexp.MustCompile(`\$(?:(BOOTSTRAP|CA_FILE|CLIENT_PROPERTIES|INSTANCE)\b|\{(BOOTSTRAP|CA_FILE|CLIENT_PROPERTIES|INSTANCE)\})`)

// shellCommand keeps each argument as it is, except that Highwater's own variables are filled in.
// One argument that names no program is a command for sh already.
func shellCommand(args []string, ofContainer bool) string {
	if len(args) == 1 && !ofContainer {
		if _, err := exec.LookPath(args[0]); err != nil {
			return args[0]
		}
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
