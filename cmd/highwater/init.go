package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"highwater/model/scenario"
)

func newInitCommand() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a scenario file to start from",
		Long:  "Write a scenario to FILE (default scenario.yaml; - for standard output). An existing\nfile is never replaced.",
		Args:  atMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, path := scenario.Starter(), append(args, "scenario.yaml")[0]
			if from != "" {
				found, err := findOne(from)
				if err != nil {
					return err
				}
				text = []byte(found.Source)
			}
			if path == "-" {
				_, err := cmd.OutOrStdout().Write(text)
				return err
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return badInputf("%s exists already, and is left as it is: name another file", path)
			} else if err != nil {
				return badInputf("%w: name a file in a folder that you may write to", err)
			}
			_, err = file.Write(text)
			if err = errors.Join(err, file.Close()); err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Check it with `highwater predict`, and play it with `highwater run`.\n", path)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "copy the catalogue scenario of this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("from", completeScenarios)
	return cmd
}
