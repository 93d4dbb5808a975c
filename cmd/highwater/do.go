package main

import (
	"strings"

	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/do"
)

type doCommand struct {
	onFlag
	asJSON bool
}

func newDoCommand() *cobra.Command {
	var c doCommand
	cmd := &cobra.Command{
		Use:   "do VERB",
		Short: "Play one step on the cluster that is up",
		Long: "Play one step on the cluster that is up, and wait until it has settled. The verbs are\n" +
			"those of a scenario file, with their keys as flags. A whole step in YAML works too.",
		Example: "  highwater do kill 2\n" +
			"  highwater do cut --from 3 --to 1 --traffic replication\n" +
			"  highwater do produce O1 O2 --acks 1 --expect 'result: ok'\n" +
			"  highwater do '{stop: leader, as: old}'",
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.Contains(args[0], ":") {
				return c.send(cmd, strings.Join(args, " "), nil)
			}
			if len(args) == 0 {
				return badInputf("do needs a verb, as in `highwater do kill 2`: `highwater do --help` lists them")
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return badInputf("%q is not a verb: did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return badInputf("%q is not a verb: `highwater do --help` lists them", args[0])
		},
	}
	c.add(cmd)
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, "print JSON instead of text")
	cmd.AddCommand(do.Commands(c.send)...)
	cmd.AddCommand(&cobra.Command{
		Use:   "continue",
		Short: "Lets a run that --pause-at has paused go on.",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := c.find(cmd)
			if err != nil {
				return err
			}
			return refusedAsBadInput(client.Continue(cmd.Context()))
		},
	})
	return cmd
}

func (c *doCommand) send(cmd *cobra.Command, text string, wrong error) error {
	if wrong != nil {
		return badInput{wrong}
	}
	client, err := c.find(cmd)
	if err != nil {
		return err
	}
	step, err := client.Do(cmd.Context(), text)
	if err != nil {
		return refusedAsBadInput(err)
	}
	if !c.asJSON {
		do.Print(cmd.OutOrStdout(), step)
	} else if err := printJSON(cmd.OutOrStdout(), step); err != nil {
		return err
	}
	return exitWith(do.ExitCode(step))
}
