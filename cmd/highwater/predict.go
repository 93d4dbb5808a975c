package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/internal/secret"
	"highwater/model/judge"
	"highwater/reports"
)

// predictMemory is where garbage is collected harder, so that the largest prediction stays within 2 GB.
const predictMemory = 1500 << 20

type predictCommand struct {
	versionFlags
	tagFlag
	flipFlag
	output
}

func newPredictCommand() *cobra.Command {
	var c predictCommand
	cmd := &cobra.Command{
		Use:               "predict SCENARIO...",
		Short:             "Play scenarios on the model alone, at once and with no Kafka",
		Long:              "Play scenarios on the model alone. An expectation passes only if it holds whatever\nKafka may choose; one that may or may not hold exits 5. Nothing is observed.",
		Example:           "  highwater predict scenario.yaml --kafka all",
		ValidArgsFunction: completeScenarios,
		RunE:              c.execute,
	}
	c.versionFlags.add(cmd)
	c.tagFlag.add(cmd)
	c.flipFlag.add(cmd)
	c.addFlags(cmd, "")
	return cmd
}

func (c *predictCommand) execute(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && c.tags == nil {
		return badInputf("name a scenario file, a folder or a catalogue scenario; `highwater list` shows the catalogue")
	}
	scenarios, err := c.find(args)
	if err != nil {
		return err
	}
	versions, err := c.versions(cmd)
	if err != nil {
		return err
	}
	flipped, err := c.options()
	if err != nil {
		return err
	}
	limit := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, predictMemory))
	defer debug.SetMemoryLimit(limit)
	var report reports.Report
	for _, job := range harness.Matrix(scenarios, versions, c.elrFlags(), 1, harness.RunOptions{}) {
		run, err := judge.Predict(job.Scenario.Hide(secret.FromEnvironment()), job.Setup(), flipped...)
		if err != nil {
			return err
		}
		if report.Runs = append(report.Runs, run); cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
	}
	return c.present(cmd, report)
}
