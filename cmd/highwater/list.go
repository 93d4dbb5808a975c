package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

type listedScenario struct {
	Name   string   `json:"name"`
	Title  string   `json:"title"`
	Tags   []string `json:"tags"`
	Claims []string `json:"claims"`
	Steps  int      `json:"steps"`
}

func newListCommand() *cobra.Command {
	var tags tagFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the catalogue of scenarios",
		Long:  "List the catalogue. `highwater init --from NAME` copies a scenario out to read or change.",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			catalogue, err := tags.find(nil)
			if err != nil {
				return err
			}
			var listed []listedScenario
			for _, s := range catalogue {
				entry := listedScenario{Name: s.Name, Title: s.Title, Tags: append([]string{}, s.Tags...), Claims: []string{}, Steps: len(s.Steps)}
				for _, claim := range s.Claims {
					entry.Claims = append(entry.Claims, claim.ID)
				}
				listed = append(listed, entry)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), listed)
			}
			for _, entry := range listed {
				fmt.Fprintf(cmd.OutOrStdout(), "%s  [%s]\n    %s\n", entry.Name, strings.Join(entry.Tags, ", "), entry.Title)
			}
			return nil
		},
	}
	tags.add(cmd)
	addJSONFlag(cmd, &asJSON)
	return cmd
}
