package main

import (
	"github.com/spf13/cobra"
)

// batchFlags say how a command starts one cluster after another.
type batchFlags struct{ cold, noSpare bool }

func (f *batchFlags) addCold(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.cold, "cold", false, "give every node a new JVM, and play one run at a time")
}

func (f *batchFlags) addNoSpare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noSpare, "no-spare", false, "start no other cluster during a run, which needs less memory")
}

// atATime returns how many runs to play at once, or 0 for as many as the machine carries.
func (f *batchFlags) atATime(asked int) int {
	if asked == 0 && f.noSpare {
		return 1
	}
	return asked
}
