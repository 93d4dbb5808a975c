package main

import (
	"github.com/spf13/cobra"

	"highwater/harness"
)

// exploreShared holds the flags common to searching the model and to --real.
type exploreShared struct {
	versionFlags
	flipFlag
	output
	engine harness.Options
	// faults is --faults as it was typed, or its default; cmd.Flags().Changed tells which.
	faults []string
}

type exploreCommand struct {
	exploreShared
	real realFlags
}

func newExploreCommand() *cobra.Command {
	var c exploreCommand
	cmd := &cobra.Command{
		Use:               "explore [SCENARIO]",
		Short:             "Search for schedules that break a guarantee, or the model",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenarios,
		RunE:              c.execute,
	}
	c.versionFlags.add(cmd)
	c.flipFlag.add(cmd)
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.engine)
	cmd.Flags().StringSliceVar(&c.faults, "faults", []string{"kill", "stop", "cut"}, "the `FAULTS` that a schedule may use")
	c.real.add(cmd)
	return cmd
}

func (c *exploreCommand) execute(cmd *cobra.Command, args []string) error {
	if c.real.chosen() {
		return c.real.run(cmd, args, c.exploreShared)
	}
	return badInputf("searching the model is not built yet")
}
