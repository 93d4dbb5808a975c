package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// atMost refuses the first argument past a count.
func atMost(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) <= count:
			return nil
		case cmd.Flags().Lookup("on") != nil:
			return fmt.Errorf("%s does not take %q: choose a cluster with --on NAME", cmd.Name(), args[count])
		}
		return fmt.Errorf("%q is an argument too many: write `%s`", args[count], cmd.UseLine())
	}
}

// atLeastOne refuses a command line with no argument, and says what to give.
func atLeastOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		}
		return nil
	}
}
