package main

import (
	"errors"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/harness/practice"
)

// onFlag is --on.
type onFlag struct{ name string }

func (f *onFlag) add(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&f.name, "on", "", "the cluster's `NAME`, where several are up")
}

func (f *onFlag) find(cmd *cobra.Command) (*practice.Client, error) {
	client, err := practice.Find(cmd.Context(), f.name, func(text string) { cmd.PrintErrln(text) })
	return client, refusedAsBadInput(err)
}

func refusedAsBadInput(err error) error {
	if errors.Is(err, harness.ErrRefused) {
		return badInput{err}
	}
	return err
}
