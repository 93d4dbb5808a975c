package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/status"
	"highwater/harness/practice"
	"highwater/model/verdict"
)

func newStatusCommand() *cobra.Command {
	var on onFlag
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the brokers, ISRs and high watermarks of the cluster that is up",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := on.find(cmd)
			if err != nil {
				return err
			}
			if watch {
				return endWatch(cmd, status.Watch(cmd.Context(), cmd.OutOrStdout(), client, asJSON))
			}
			now, err := client.Status(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), now)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), status.Text(now))
			return err
		},
	}
	on.add(cmd)
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show each change until the cluster ends; with --json, one line for each")
	return cmd
}

func endWatch(cmd *cobra.Command, reason error) error {
	switch {
	case cmd.Context().Err() != nil:
		return exitWith(verdict.ExitInterrupted)
	case errors.Is(reason, practice.ErrGone):
		cmd.PrintErrln("The cluster has ended.")
		return nil
	}
	return reason
}
