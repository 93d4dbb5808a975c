package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/model/verdict"
)

// answerFlags are --json and --fail-on, which import, whatif, upgrade and diagnose share.
type answerFlags struct {
	json   bool
	failOn []string
}

func (a *answerFlags) register(cmd *cobra.Command, example string) {
	addJSONFlag(cmd, &a.json)
	cmd.Flags().StringSliceVar(&a.failOn, "fail-on", nil, "exit 1 unless `KEY` (such as "+example+") is empty")
}

// check refuses an unknown key before any work is done. results has the size of each result, by its key in the JSON.
func (a *answerFlags) check(results map[string]int) error {
	for i, key := range a.failOn {
		a.failOn[i] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
		if _, known := results[a.failOn[i]]; !known {
			return badInputf("--fail-on does not know %q: choose from %s", key, strings.Join(slices.Sorted(maps.Keys(results)), ", "))
		}
	}
	return nil
}

func (a *answerFlags) exit(cmd *cobra.Command, results map[string]int) error {
	var found []string
	for _, key := range a.failOn {
		if results[key] > 0 {
			found = append(found, fmt.Sprintf("%s has %d", key, results[key]))
		}
	}
	if len(found) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "highwater: --fail-on:", strings.Join(found, ", "))
		return exitWith(verdict.ExitFailed)
	}
	return nil
}
