package main

import (
	"strings"

	"github.com/spf13/cobra"

	"highwater/model/scenario"
	"highwater/reports"
)

func newSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "schema [scenario|report]",
		Short:     "Print the JSON Schema of a scenario file, or of report.json",
		Args:      atMost(1),
		ValidArgs: []cobra.Completion{"scenario", "report"},
		RunE: func(cmd *cobra.Command, args []string) error {
			schemas := map[string]func() []byte{"scenario": scenario.Schema, "report": reports.Schema}
			schema := schemas[strings.ToLower(append(args, "scenario")[0])]
			if schema == nil {
				return badInputf("there is no schema of %q: write scenario or report", args[0])
			}
			_, err := cmd.OutOrStdout().Write(schema())
			return err
		},
	}
	cmd.Flags().Bool("json", true, "print JSON, which it always does")
	return cmd
}
