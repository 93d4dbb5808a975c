package main

import (
	"github.com/spf13/cobra"

	"highwater/model/scenario"
	"highwater/reports"
)

func newSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "schema [scenario|report]",
		Short:     "Print the JSON Schema of a scenario file, or of report.json",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []cobra.Completion{"scenario", "report"},
		RunE: func(cmd *cobra.Command, args []string) error {
			schema := scenario.Schema
			if len(args) > 0 && args[0] == "report" {
				schema = reports.Schema
			}
			_, err := cmd.OutOrStdout().Write(schema())
			return err
		},
	}
	cmd.Flags().Bool("json", true, "print JSON, which it always does")
	return cmd
}
