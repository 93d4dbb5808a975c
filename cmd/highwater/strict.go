package main

import (
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/suites"
)

// strictFlag is --strict. Its methods are the rule for which incomplete runs exit 5, and serve as a Report's Strict.
type strictFlag struct{ strict bool }

func (f *strictFlag) addStrict(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.strict, "strict", false, "exit 5 if a run passed but some of it was not judged")
}

// onRequest is the rule of rehearse and down.
func (f *strictFlag) onRequest(*verdict.Run) bool { return f.strict }

// byDefault is the rule of run and report. Without the flag, it still covers the catalogue and a run that checked no expectation.
func (f *strictFlag) byDefault(run *verdict.Run) bool {
	return f.strict || inCatalogue(run) || !slices.ContainsFunc(run.Steps, func(step verdict.Step) bool { return len(step.Checks) > 0 })
}

var catalogue = sync.OnceValues(suites.Catalogue)

// inCatalogue does not compare the text, which a saved run may have from an earlier release.
// The title tells a scenario from a shipped runbook of the same name.
func inCatalogue(run *verdict.Run) bool {
	scenarios, _ := catalogue() // It is embedded, and its own test reads it.
	return run.Source != nil && slices.ContainsFunc(scenarios, func(s *scenario.Scenario) bool { return s.File == run.Source.File && s.Title == run.Title })
}
