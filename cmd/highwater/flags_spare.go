package main

import (
	"github.com/spf13/cobra"

	"highwater/harness"
)

type spareFlag struct {
	noSpare bool
	// spare is nil with --no-spare.
	spare *harness.Spare
}

func (f *spareFlag) addSpare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noSpare, "no-spare", false, "do not start the next cluster during a run, which halves the memory needed")
}

func (f *spareFlag) openSpare() *harness.Spare {
	if !f.noSpare {
		f.spare = new(harness.Spare)
	}
	return f.spare
}
