package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/model/scenario"
	"highwater/suites"
)

// tagFlag is --tag.
type tagFlag struct{ tags []string }

func (f *tagFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.tags, "tag", nil, "take only the scenarios that have one of these `TAGS`")
}

// find returns the named scenarios, or with no name the catalogue, as far as they have a wanted tag.
func (f *tagFlag) find(names []string) (found []*scenario.Scenario, err error) {
	for _, name := range names {
		if _, missing := os.Stat(name); missing != nil && isVersion(name) {
			return nil, badInputf("%s is a version, not a scenario: give versions with commas between them, as in --kafka 3.9,4.4", name)
		}
	}
	if len(names) == 0 {
		found, err = suites.Catalogue()
	} else {
		found, err = suites.Find(names...)
	}
	// These fail on some releases, so they are played only when they are asked for.
	if err == nil && len(names) == 0 && slices.ContainsFunc(f.tags, func(tag string) bool { return strings.EqualFold(tag, "regressions") }) {
		var regressions []*scenario.Scenario
		regressions, err = suites.Regressions()
		found = append(found, regressions...)
	}
	if err != nil || f.tags == nil {
		return found, err
	}
	found = slices.DeleteFunc(found, func(s *scenario.Scenario) bool {
		return !slices.ContainsFunc(s.Tags, func(tag string) bool {
			return slices.ContainsFunc(f.tags, func(wanted string) bool { return strings.EqualFold(tag, wanted) })
		})
	})
	if len(found) == 0 {
		return nil, badInputf("no scenario has the tag %s; `highwater list` shows the tags", strings.Join(f.tags, " or "))
	}
	return found, nil
}

// findOne returns the scenario that a file, a folder or a catalogue name stands for.
func findOne(name string) (*scenario.Scenario, error) {
	found, err := suites.Find(name)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, badInputf("%s holds %d scenarios: name one of them", name, len(found))
	}
	return found[0], nil
}

func isVersion(text string) bool {
	_, err := scenario.ParseVersion(text)
	return err == nil
}

// completeScenarios offers the catalogue's names beside files.
func completeScenarios(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	scenarios, _ := catalogue()
	var names []cobra.Completion
	for _, s := range scenarios {
		if strings.HasPrefix(s.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(s.Name, s.Title))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
