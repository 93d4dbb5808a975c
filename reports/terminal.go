package reports

import (
	"io"

	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/terminal"
)

// Terminal prints in 80 columns: in colour on a terminal unless NO_COLOR is set, and as plain
// lines elsewhere. It is safe for concurrent use.
type Terminal struct{ screen *terminal.Screen }

// NewTerminal returns a Terminal that prints to w.
func NewTerminal(w io.Writer) *Terminal { return &Terminal{terminal.New(w)} }

// Progress says what is going on. On a terminal, whatever is printed next replaces it, and empty text erases it.
func (t *Terminal) Progress(text string) { t.screen.Progress(text) }

// Step prints one line for a step that has ended.
func (t *Terminal) Step(step verdict.Step) { t.screen.Step(step) }

// Run prints a run's steps, claims, loads, clients, broken guarantees and coverage, and then its verdict and the cause of a failure.
func (t *Terminal) Run(run *verdict.Run) { t.screen.Run(run) }

// Coverage prints how much of a run each checker judged, and the gaps. Run does so too.
func (t *Terminal) Coverage(run *verdict.Run) { t.screen.Coverage(run) }

// Harm prints what has gone wrong with records in a run that has not ended, if anything has.
func (t *Terminal) Harm(harm verdict.Harm) { t.screen.Harm(harm) }

// Clients prints the figures and findings of a run's apps and outside clients, if it has any. Run does so too.
func (t *Terminal) Clients(run *verdict.Run) { t.screen.Clients(run) }

// Summary prints the totals and, for several versions or ELR settings, the grid of claims and the
// differences. It leaves the list of changes to Changes.
func (t *Terminal) Summary(report Report) { t.screen.Summary(digest.Report(report)) }

// Changes prints what differs from a baseline, or nothing for nil.
func (t *Terminal) Changes(changes *Changes) { t.screen.Changes(changes) }
