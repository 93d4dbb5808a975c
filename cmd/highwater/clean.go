package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"highwater/harness"
)

func newCleanCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove what killed runs have left behind",
		Long:  "Remove the containers, processes and data folders of your runs that are no longer\nalive. Live runs, other people's containers and the cached Kafka versions stay.",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := harness.Clean(cmd.Context(), harness.Options{})
			if asJSON {
				return cmp.Or(err, printJSON(cmd.OutOrStdout(), map[string][]string{"removed": append([]string{}, removed...)}))
			}
			for _, thing := range removed {
				fmt.Fprintln(cmd.OutOrStdout(), "removed", thing)
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing was left behind.")
			}
			return err
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
