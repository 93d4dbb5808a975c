package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/model/verdict"
)

func newDoctorCommand() *cobra.Command {
	var options harness.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine has and lacks",
		Long:  "Say what this machine has and lacks. It starts nothing, and exits 4 if Kafka cannot run here.",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			findings := harness.Doctor(cmd.Context(), options)
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), findings)
			} else {
				printFindings(cmd, findings)
			}
			if err == nil && !findings[len(findings)-1].OK {
				return exitWith(verdict.ExitInconclusive)
			}
			return err
		},
	}
	addEngineFlags(cmd, &options)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printFindings(cmd *cobra.Command, findings []harness.Finding) {
	for _, finding := range findings {
		if finding.OK {
			fmt.Fprintf(cmd.OutOrStdout(), "ok       %s: %s\n", finding.Name, finding.Detail)
		} else {
			fmt.Fprintf(cmd.OutOrStdout(), "missing  %s: %s\n         %s\n", finding.Name, finding.Detail, finding.Remedy)
		}
	}
}
