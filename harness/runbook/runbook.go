// Package runbook rehearses an operator's Markdown runbook: it induces the incident on a real cluster,
// runs the runbook's own commands, and says what they achieved. docs/runbooks.md gives the format.
package runbook

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"highwater/harness"
	"highwater/harness/runbook/internal/shell"
	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/input"
	"highwater/internal/secret"
	"highwater/internal/text"
	"highwater/model/judge"
	"highwater/model/scenario"
)

// Stage is the part that a block plays in a runbook.
type Stage string

// The stages, in their usual order.
const (
	Incident  Stage = "incident"
	Diagnosis Stage = "diagnosis"
	Fix       Stage = "fix"
	Rollback  Stage = "rollback"
)

var stages = []Stage{Incident, Diagnosis, Fix, Rollback}

// Runbook is a runbook that has been read and checked. Its exported fields are for reading.
type Runbook struct {
	File   string  `json:"file"`
	Name   string  `json:"name"`
	Title  string  `json:"title,omitempty"`
	Blocks []Block `json:"blocks"`
	// NotRun has the lines of the code blocks that are marked `skip` or are in no language that runs.
	NotRun []int `json:"not_run,omitempty"`
	// Warnings tell of commands that will not run although they look so, and of files on this machine that may be changed.
	Warnings []string `json:"warnings,omitempty"`
	// Commands says what becomes of each, in a page that has a Setup.
	Commands []Command `json:"commands,omitempty"`

	// Missing has the files that such a page reads, and neither shows nor writes.
	Missing []string `json:"missing_files,omitempty"`
	// KeepGoing has a rehearsal go on after a block that has failed. The caller may set it.
	KeepGoing bool `json:"-"`

	// page is nil without a Setup. Unplayed are its commands that are in no block which runs, and versions those that it restarts nodes on.
	page        *wiki.Page
	unplayed    []Command
	versions    []scenario.Version
	tools       []wiki.ToolCall
	allow       []scenario.HarmKind
	readerWaits bool
	flags       []string

	secrets *secret.Set
	// dir is the file's folder, or empty for a runbook that is no file.
	dir string
	// scenario has the steps of every block, and an `external` one for each shell block.
	scenario *scenario.Scenario
}

// Block is a fenced block that runs. It has either Commands or Steps.
type Block struct {
	// File is set for the steps of a Setup. Line is that of the first of them, or of the opening fence.
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line"`
	Heading  string   `json:"heading,omitempty"`
	Stage    Stage    `json:"stage"`
	Commands string   `json:"commands,omitempty"`
	Steps    []string `json:"steps,omitempty"`

	steps []scenario.Step

	script shell.Script
	listed *wiki.Block
	// shown has the commands of listed, without their secrets.
	shown   []Command
	timeout time.Duration
	exit    int
	output  []outputLine
}

func (b Block) isShell() bool { return b.Commands != "" }

func (b Block) hasCheck() bool {
	return len(b.output) > 0 || slices.ContainsFunc(b.steps, func(step scenario.Step) bool { return len(step.Expect) > 0 })
}

// ReadFile reads the runbook at path. Any error is a *scenario.Error.
func ReadFile(path string) (*Runbook, error) { return readFile(path, Read) }

func readFile(path string, read func(string, io.Reader) (*Runbook, error)) (*Runbook, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, input.Errorf(path, 0, "this is a folder: name a Markdown file in it")
	}
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, input.Errorf(path, 0, "%v: give the path of a readable runbook", failure.Err)
	}
	defer file.Close()
	book, err := read(path, file)
	if err != nil {
		return nil, err
	}
	if book.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, input.Errorf(path, 0, "%v: give the runbook's full path", err)
	}
	return book, nil
}

// Read reads a runbook, and checks all that can be known without a version of Kafka.
// File is used in errors and as the default name. Any error is a *scenario.Error, whose message has every problem that was found.
func Read(file string, r io.Reader) (*Runbook, error) {
	doc, err := readMarkdown(file, r)
	if err != nil {
		return nil, err
	}
	reader := reader{Runbook: &Runbook{File: file, Title: doc.title, secrets: secretsOf(doc, Setup{})}, stage: Incident, doc: doc}
	for _, fence := range doc.fences {
		err := reader.add(fence)
		// Later steps and commands make sense only after the steps before them.
		if reader.note(err); err != nil && (reader.scenario == nil || kinds[fence.language] == stepsKind) {
			break
		}
	}
	for _, s := range doc.inline {
		command := text.Clip(reader.secrets.Hide(s.text), 60)
		reader.Warnings = append(reader.Warnings, fmt.Sprintf("Line %d has a command in backticks, which will not run: `%s`.", s.line, command))
	}
	return reader.hide(reader.finish())
}

// Check says what stands in the way of a rehearsal with these options, and starts nothing. The error is a *scenario.Error
// for a step that cannot be played, and wraps harness.ErrSkipped if the runbook does not apply to the version.
func (b *Runbook) Check(options harness.RunOptions) error {
	setup := options.Setup()
	if _, skip := b.scenario.Plan(setup.Kafka, setup.ELRFlag); skip != "" {
		return fmt.Errorf("%w: %s", harness.ErrSkipped, skip)
	}
	if commands := b.scenario.Commands(); commands != nil {
		return &scenario.Error{Position: commands[0].Position,
			Message: "a runbook runs its commands in shell blocks: move this one into one, or play it in a scenario with `highwater run`"}
	}
	// The model cannot foresee what a command will do.
	known := *b.scenario
	if first := slices.IndexFunc(known.Steps, func(step scenario.Step) bool { return step.Is(scenario.Outside) }); first >= 0 {
		known.Steps = known.Steps[:first]
	}
	_, err := judge.Predict(&known, setup)
	return err
}

// kafkaVersions returns each that a node may run, beginning with the one that the cluster starts on.
func (b *Runbook) kafkaVersions(options harness.RunOptions) []scenario.Version {
	setup := options.Setup()
	start, _ := b.scenario.Plan(setup.Kafka, setup.ELRFlag)
	all := slices.Concat([]scenario.Version{start.Kafka}, b.versions)
	for _, roll := range scenario.ActionsOf[scenario.Roll](b.scenario.Steps) {
		all = append(all, roll.Version(start.Kafka, setup.Kafka))
	}
	slices.SortFunc(all[1:], scenario.Version.Compare)
	return append(all[:1:1], slices.DeleteFunc(slices.Compact(all[1:]), func(v scenario.Version) bool { return v == start.Kafka })...)
}

// WarnOfVersion adds to the Warnings each tool and option of a page that the rehearsal's Kafka lacks.
func (b *Runbook) WarnOfVersion(options harness.RunOptions) {
	for _, version := range b.kafkaVersions(options) {
		for _, call := range b.tools {
			for _, lacking := range call.Lacks(version) {
				warning := b.secrets.Hide(fmt.Sprintf("Line %d uses %s, which Kafka %s does not have.", call.Line, lacking, version))
				if !slices.Contains(b.Warnings, warning) {
					b.Warnings = append(b.Warnings, warning)
				}
			}
		}
	}
}
