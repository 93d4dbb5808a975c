package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/search"
	"highwater/harness"
	"highwater/harness/campaign"
	"highwater/model/scenario"
	"highwater/model/schedule"
	"highwater/model/verdict"
	"highwater/reports"
)

// realFlags are the flags of explore --real.
type realFlags struct {
	batchFlags
	cmd            *cobra.Command
	real, noShrink bool
	options        campaign.Options
}

// realOnly are the flags that mean nothing to a search of the model.
var realOnly = []string{"seed", "for", "steps", "shrink-for", "no-shrink", "no-spare", "cold"}

func (f *realFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Example += "\n  highwater explore --real --seed 7 --for 20m --kafka 3.9,4.4 --elr both"
	flags := cmd.Flags()
	flags.BoolVar(&f.real, "real", false, "play random schedules on real Kafka, to test the model")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "with --real, the number `N` that decides the schedules")
	flags.DurationVar(&f.options.For, "for", 0, "with --real, stop after this `TIME` (default 5m, unless --steps is given)")
	flags.IntVar(&f.options.Steps, "steps", 0, "with --real, stop after playing `N` steps")
	flags.DurationVar(&f.options.ShrinkFor, "shrink-for", 5*time.Minute, "with --real, shrink a finding for this `TIME`")
	flags.BoolVar(&f.noShrink, "no-shrink", false, "with --real, save each finding as it is, and go on")
	f.addCold(cmd)
	f.addNoSpare(cmd)
	cmd.MarkFlagsMutuallyExclusive("shrink-for", "no-shrink")
}

func (f *realFlags) chosen() bool { return f.real || f.given() != "" }

// given returns one of the flags that need --real, if any was typed.
func (f *realFlags) given() string {
	for _, name := range realOnly {
		if f.cmd.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

func (f *realFlags) check(args []string) error {
	switch changed := f.cmd.Flags().Changed; {
	case !f.real:
		return badInputf("--%s goes with --real: add that, or leave it out", f.given())
	case len(args) > 0:
		return badInputf("--real makes its own clusters and schedules: leave %s out, or play it with `highwater run`", args[0])
	case changed("faults"):
		return badInputf("--real uses every fault: leave --faults out")
	case changed("for") && f.options.For <= 0:
		return badInputf("--for %s: write a time above zero, such as 20m", f.options.For)
	case changed("steps") && f.options.Steps <= 0:
		return badInputf("--steps %d: write a number from 1", f.options.Steps)
	case f.options.ShrinkFor <= 0:
		return badInputf("--shrink-for %s: write a time above zero, or use --no-shrink", f.options.ShrinkFor)
	}
	return nil
}

// campaignModels returns one for each version and ELR setting that exists, and why the last of the others does not.
func campaignModels(versions []scenario.Version, c exploreShared) (models []schedule.Model, skipped string) {
	for _, version := range versions {
		for _, elr := range c.elrFlags() {
			if _, skip := new(scenario.Scenario).Plan(version, elr); skip != "" {
				skipped = skip
			} else {
				models = append(models, schedule.Model{Kafka: version, ELR: elr, Flipped: c.rule})
			}
		}
	}
	return models, skipped
}

func (f *realFlags) run(cmd *cobra.Command, args []string, c exploreShared) error {
	ctx, options := cmd.Context(), f.options
	if err := f.check(args); err != nil {
		return err
	}
	if _, err := c.options(); err != nil {
		return err
	}
	versions, err := c.versions(cmd)
	if err != nil {
		return err
	}
	if options.For == 0 && options.Steps == 0 {
		options.For = 5 * time.Minute
	}
	if f.noShrink {
		options.ShrinkFor = 0
	}
	c.open(cmd, 1)
	options.Dir, options.Say = c.dir, c.say
	plan := func() error {
		var skipped string
		if options.Models, skipped = campaignModels(versions, c); options.Models == nil {
			c.say("Skipped: %s.", skipped)
			return exitWith(verdict.ExitNothingShown)
		}
		return nil
	}
	if err := plan(); err != nil {
		return err
	}
	c.engine.Warm = !f.cold
	results, engine, err := c.openResultsAndEngine(ctx, c.engine)
	if err != nil {
		return err
	}
	defer results.Close()
	defer engine.Close()
	options.Parallel = f.atATime(0)
	if c.kafka == nil && c.engine.NamesVersion() {
		if versions[0], err = engine.Prepare(ctx, scenario.Version{}); err != nil {
			return err
		}
		if err := plan(); err != nil {
			return err
		}
	}
	// A missing version is found out before any earlier result is removed.
	for _, model := range options.Models {
		if _, err := engine.Prepare(ctx, model.Kafka); err != nil {
			return err
		}
	}
	summary, err := campaign.Run(ctx, engine, results, options)
	if err = errors.Join(err, finishCampaign(&c.output, summary), engine.Close()); err != nil {
		return err
	}
	return exitWith(summary.ExitCode)
}

func finishCampaign(o *output, summary *campaign.Summary) error {
	o.progress.Progress("")
	file, err := os.Create(filepath.Join(o.dir, "campaign.json"))
	if err == nil {
		err = errors.Join(printJSON(file, summary), file.Close(), reports.Report{Highwater: harness.Version(), Runs: summary.Runs}.WriteDir(o.dir))
	}
	if err != nil {
		err = fmt.Errorf("the reports could not be saved: %w", err)
	} else {
		defer o.say("Report: %s", filepath.Join(o.dir, "report.html"))
	}
	if o.asJSON {
		return errors.Join(err, printJSON(o.cmd.OutOrStdout(), summary))
	}
	return errors.Join(err, search.PrintCampaign(o.cmd.OutOrStdout(), summary))
}
