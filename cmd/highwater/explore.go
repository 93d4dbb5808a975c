package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/search"
	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/explore"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// exploreShared holds the flags common to searching the model and to --real.
type exploreShared struct {
	versionFlags
	flipFlag
	output
	engine harness.Options
	// faults is --faults as it was typed, or its default; cmd.Flags().Changed tells which.
	faults []string
}

type exploreCommand struct {
	exploreShared
	real         realFlags
	bounds       explore.Options
	goal, memory string
	differ, acks []string
	confirm      bool
}

// searchOnly are the flags that mean nothing to --real.
var searchOnly = []string{"goal", "differ", "depth", "max-down", "max-cut", "acks", "protocol", "max-memory", "confirm"}

func newExploreCommand() *cobra.Command {
	c := exploreCommand{bounds: explore.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "explore [SCENARIO]",
		Short: "Search for schedules that break a guarantee, or the model",
		Long: `Search the model for the shortest schedule of faults that reaches a goal on the
scenario's cluster and topics, or on which two versions differ. A finding is
saved as a scenario, and exits 1. With --real, test the model against Kafka.

The faults of a search are ` + strings.Join(text.Strings(explore.Faults()), ", ") + ".",
		Example: "  highwater explore scenario.yaml --goal lost-ack --acks 1 --confirm\n" +
			"  highwater explore scenario.yaml --goal unavailable --faults rack\n" +
			"  highwater explore scenario.yaml --goal torn-transaction --protocol 1 --confirm\n" +
			"  highwater explore scenario.yaml --differ 3.9,4.4",
		Args:              atMost(1),
		ValidArgsFunction: completeScenarios,
		RunE:              c.execute,
	}
	c.versionFlags.add(cmd)
	c.flipFlag.add(cmd)
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.engine)
	addChoice(cmd, &c.goal, "goal", "the failure to look for", text.Strings(explore.Goals())...)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.differ, "differ", nil, "look for schedules on which these two `VERSIONS` differ")
	flags.StringSliceVar(&c.faults, "faults", text.Strings(c.bounds.Faults), "the `FAULTS` that a schedule may use")
	flags.IntVar(&c.bounds.Depth, "depth", c.bounds.Depth, "try schedules of up to `N` steps; for torn-transaction the default is 10")
	flags.IntVar(&c.bounds.Protocol, "protocol", 0, "for torn-transaction, the producer's `PROTOCOL`: 1 or 2 (default: the newest on offer)")
	flags.IntVar(&c.bounds.MaxDown, "max-down", c.bounds.MaxDown, "have at most `N` brokers killed, stopped or paused at a time")
	flags.IntVar(&c.bounds.MaxCut, "max-cut", c.bounds.MaxCut, "have at most `N` brokers with a cut link at a time")
	flags.StringSliceVar(&c.acks, "acks", []string{"all"}, "write at these `LEVELS`: 0, 1, all")
	flags.StringVar(&c.memory, "max-memory", units.BytesSize(float64(c.bounds.MaxBytes)), "stop when the states would take more than this `SIZE`")
	flags.BoolVar(&c.confirm, "confirm", false, "play each finding on real Kafka")
	c.real.add(cmd)
	return cmd
}

func (c *exploreCommand) execute(cmd *cobra.Command, args []string) error {
	if c.real.chosen() {
		if i := slices.IndexFunc(searchOnly, cmd.Flags().Changed); i >= 0 {
			return badInputf("--%s is for a search of the model: leave it out, or leave out --real", searchOnly[i])
		}
		return c.real.run(cmd, args, c.exploreShared)
	}
	s, err := c.subject(args)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("depth") {
		c.bounds.Depth = explore.Goal(c.goal).Depth()
	}
	if cmd.Flags().Changed("protocol") && c.goal != string(explore.TornTransaction) {
		return badInputf("--protocol is for --goal %s: leave it out", explore.TornTransaction)
	}
	if err := c.readBounds(); err != nil {
		return err
	}
	profiles, err := c.profiles(cmd, s)
	if err != nil {
		return err
	}
	if err := errors.Join(c.bounds.Check(), search.CheckNotAFinding(s.File, c.dir)); err != nil {
		return badInput{err}
	}
	results, err := harness.OpenResults(c.dir)
	if err != nil {
		return badInput{err}
	}
	defer results.Close()

	c.open(cmd, 1)
	c.bounds.Progress = func(depth, states int) {
		c.progress.Progress(fmt.Sprintf("searching depth %d, from %d states", depth, states))
	}
	report, err := search.Question{Scenario: s, Goal: explore.Goal(c.goal), Profiles: profiles, Bounds: c.bounds, Dir: c.dir}.Answer(cmd.Context())
	if c.progress.Progress(""); errors.As(err, new(*scenario.Error)) {
		return err
	} else if err != nil {
		return badInput{err}
	}
	return c.conclude(report, results)
}

func (c *exploreCommand) subject(args []string) (*scenario.Scenario, error) {
	switch {
	case len(args) == 0:
		return nil, badInputf("name the scenario whose cluster and topics to search; `highwater init` writes one to start from")
	case (c.goal == "") == (c.differ == nil):
		return nil, badInputf("write either --goal, with one of %s, or --differ, with two versions", strings.Join(text.Strings(explore.Goals()), ", "))
	}
	return findOne(args[0])
}

func (c *exploreCommand) readBounds() (err error) {
	if _, err := c.options(); err != nil {
		return err
	}
	c.bounds.Flip, c.bounds.Faults, c.bounds.Acks = c.rule, nil, nil
	for _, word := range c.faults {
		c.bounds.Faults = append(c.bounds.Faults, explore.Fault(strings.ToLower(strings.TrimSpace(word))))
	}
	levels := map[string]scenario.Acks{"0": scenario.AcksNone, "1": scenario.AcksOne, "all": scenario.AcksAll, "-1": scenario.AcksAll}
	for _, word := range c.acks {
		acks, ok := levels[strings.ToLower(strings.TrimSpace(word))]
		if !ok {
			return badInputf("--acks %s: write 0, 1 or all", word)
		}
		c.bounds.Acks = append(c.bounds.Acks, acks)
	}
	if c.bounds.MaxBytes, err = units.RAMInBytes(strings.TrimSpace(c.memory)); err != nil {
		return badInputf("--max-memory %s: write a size such as 512MiB", c.memory)
	}
	return nil
}

// profiles returns one for a goal, and for --differ two, the older first.
func (c *exploreCommand) profiles(cmd *cobra.Command, s *scenario.Scenario) ([]scenario.Profile, error) {
	versions, err := c.versions(cmd)
	switch {
	case err != nil:
		return nil, err
	case c.elr == "both" || len(versions) > 1:
		return nil, badInputf("a search is of one version, with ELR on or off: search each in turn, or compare two versions with --differ")
	case c.confirm && c.engine.NamesVersion() && c.kafka == nil:
		return nil, badInputf("--kafka-home and a tagged --image hold one version: say which with --kafka, and look for a --goal")
	case c.differ == nil && c.kafka == nil:
		versions[0] = cmp.Or(s.Cluster.Kafka, versions[0])
	case c.differ != nil:
		if versions, err = c.differing(); err != nil {
			return nil, err
		}
	}
	var profiles []scenario.Profile
	for i, version := range versions {
		// Of two versions, the older may be too old for ELR.
		profile, skip := new(scenario.Scenario).Plan(version, c.elr)
		if skip != "" && i == len(versions)-1 {
			return nil, badInputf("--elr on: %s; leave the flag out", skip)
		}
		profiles = append(profiles, profile)
	}
	return profiles, nil
}

func (c *exploreCommand) differing() ([]scenario.Version, error) {
	if c.kafka != nil {
		return nil, badInputf("--differ names the versions: leave --kafka out")
	}
	var versions []scenario.Version
	for _, word := range c.differ {
		version, err := scenario.ParseVersion(strings.TrimSpace(word))
		if err != nil {
			return nil, badInputf("--differ: %w", err)
		}
		versions = append(versions, version)
	}
	if len(versions) != 2 || versions[0].Line() == versions[1].Line() {
		return nil, badInputf("--differ: write two different release lines, such as 3.9,4.4")
	}
	slices.SortFunc(versions, scenario.Version.Compare)
	return versions, nil
}

// conclude saves, confirms and prints the findings, and returns the command's result.
func (c *exploreCommand) conclude(report *search.Report, results *harness.Results) error {
	ctx, stdout := c.cmd.Context(), c.cmd.OutOrStdout()
	// An interrupted search that has nothing to show leaves earlier findings alone.
	if ctx.Err() == nil || len(report.Findings) > 0 {
		if err := report.Save(); err != nil {
			return fmt.Errorf("the findings could not be saved: %w", err)
		}
	}
	if !c.asJSON {
		report.Print(stdout)
	}
	var runs []*verdict.Run
	var err error
	if c.confirm && len(report.Findings) > 0 && ctx.Err() == nil {
		runs, err = c.confirmAll(report, results)
	}
	if c.asJSON {
		err = errors.Join(err, printJSON(stdout, report))
	} else {
		report.PrintConfirmations(stdout)
	}
	if ctx.Err() != nil {
		return exitWith(verdict.ExitInterrupted)
	}
	return cmp.Or(err, exitWith(report.ExitCode(runs)))
}

func (c *exploreCommand) confirmAll(report *search.Report, results *harness.Results) ([]*verdict.Run, error) {
	flipped, _ := c.options()
	engine, err := c.openEngine(c.cmd.Context(), c.engine)
	if err != nil {
		return nil, err
	}
	runs, err := report.Confirm(c.cmd.Context(), engine, results, flipped, func(job harness.Job) { c.say("Playing %s", job.ID()) }, c.run)
	if err == nil {
		c.say("Report: %s", filepath.Join(c.dir, "report.html"))
	}
	return runs, errors.Join(err, engine.Close())
}
