package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/harness/practice"
	"highwater/model/verdict"
	"highwater/reports"
)

func newDownCommand() *cobra.Command {
	var c struct {
		output
		onFlag
		strictFlag
		now bool
	}
	cmd := &cobra.Command{
		Use:   "down",
		Short: "End the cluster that is up, and write its report",
		Long:  "End the cluster that is up. Write its report, and what was done to it as a scenario\nthat replays. It exits as `run` would, but an incomplete run exits 5 only with --strict.",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			c.open(cmd, 1)
			farewell := practice.Farewell{Now: c.now, Strict: c.strict}
			if c.dir != "" {
				if farewell.Dir, err = filepath.Abs(c.dir); err != nil {
					return err
				}
			}
			client, err := c.find(cmd)
			if err != nil {
				return err
			}
			saved, err := client.Down(cmd.Context(), farewell)
			if err != nil {
				return refusedAsBadInput(err)
			}
			if saved.Trace == "" {
				c.say("The cluster has ended.")
				return nil
			}
			run, err := harness.JudgeSaved(saved.Trace)
			if err != nil {
				return err
			}
			return c.showSaved(run, saved, c.onRequest)
		},
	}
	c.addFlags(cmd, "")
	cmd.Flags().Lookup("out").Usage = "write the reports to this `DIR`, instead of the one that up was given"
	c.add(cmd)
	c.addStrict(cmd)
	cmd.Flags().BoolVar(&c.now, "now", false, "interrupt a verb that is being played, instead of waiting for it")
	return cmd
}

// showSaved prints a practice run whose reports have been written, and returns the command's result.
func (o *output) showSaved(run *verdict.Run, saved practice.Saved, strict func(*verdict.Run) bool) error {
	o.run(run)
	o.dir = ""
	result := o.finish(reports.Report{Runs: []*verdict.Run{run}, Strict: strict})
	o.say("Report: %s\nScenario that replays it: %s", filepath.Join(saved.Dir, "report.html"), saved.Scenario)
	return result
}
