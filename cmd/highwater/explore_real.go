package main

import "github.com/spf13/cobra"

// realFlags are the flags of explore --real.
type realFlags struct{ real bool }

func (f *realFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.real, "real", false, "play random schedules on real Kafka, to test the model")
}

func (f *realFlags) chosen() bool { return f.real }

func (f *realFlags) run(_ *cobra.Command, _ []string, _ exploreShared) error {
	return badInputf("--real is not built yet")
}
