package main

import (
	"github.com/spf13/cobra"

	"highwater/harness"
)

// newRootCommand calls began once the command line has been understood.
func newRootCommand(began func()) *cobra.Command {
	root := &cobra.Command{
		Use:   "highwater",
		Short: "Play faults on real Kafka, and judge each step against a reference model",
		Long: `Highwater starts a real multi-broker Kafka cluster, plays a scenario's faults and
config changes on it, and compares what the scenario claims, what a reference
model predicts and what Kafka did.

Exit codes: 0 all held; 1 an expectation failed; 2 bad input; 3 Kafka and the
model disagree; 4 inconclusive; 5 nothing was shown; 70 a bug; 130 interrupted.`,
		Example:       "  highwater run live-min-isr\n  highwater drill --topic orders -- ./my-producer\n  highwater init && highwater predict scenario.yaml",
		Version:       harness.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// Cobra would check these only after this hook.
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			began()
			return nil
		},
	}
	root.AddCommand(
		newRunCommand(),
		newDrillCommand(),
		newPredictCommand(),
		newReportCommand(),
		newUpCommand(),
		newDoCommand(),
		newStatusCommand(),
		newDownCommand(),
		newExploreCommand(),
		newRehearseCommand(),
		newImportCommand(),
		newWhatifCommand(),
		newUpgradeCommand(),
		newBisectCommand(),
		newDiagnoseCommand(),
		newListCommand(),
		newInitCommand(),
		newSchemaCommand(),
		newDoctorCommand(),
		newCleanCommand(),
	)
	return root
}
