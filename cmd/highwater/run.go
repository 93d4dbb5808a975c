package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

const maxRepeats = 10_000

type runCommand struct {
	versionFlags
	tagFlag
	flipFlag
	strictFlag
	yesFlag
	batchFlags
	output
	pausing
	engine           harness.Options
	repeat, parallel int
	shard, pauseAt   string
	resume, watch    bool
	// index and count are --shard, once it has been read.
	index, count int
	// spare is for --watch.
	spare harness.Spare
	// overlaps is set while runs may be played beside each other, whose steps are then not shown.
	overlaps bool
}

func newRunCommand() *cobra.Command {
	var c runCommand
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Play scenarios on real Kafka",
		Long:  "Play scenario files, folders of them, or catalogue scenarios by name on real Kafka.\nWith no scenario, play the whole catalogue.",
		Example: "  highwater run live-min-isr\n" +
			"  highwater run my-scenarios/ --kafka 3.9,4.4 --elr both",
		ValidArgsFunction: completeScenarios,
		RunE:              c.execute,
	}
	c.versionFlags.add(cmd)
	c.tagFlag.add(cmd)
	c.flipFlag.add(cmd)
	c.addStrict(cmd)
	c.addCold(cmd)
	c.addNoSpare(cmd)
	c.addYes(cmd, "run the commands of app steps without asking")
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.engine)
	cmd.Flags().IntVar(&c.repeat, "repeat", 1, "play everything `N` times")
	cmd.Flags().IntVar(&c.parallel, "parallel", 0, "play `N` runs at a time (default: as many as the machine carries)")
	cmd.Flags().StringVar(&c.shard, "shard", "", "play only share `I/N` of the runs, counted from 1")
	cmd.Flags().BoolVar(&c.resume, "resume", false, "keep the runs in --out that this build finished on the same Kafka, and play the rest")
	cmd.Flags().StringVar(&c.pauseAt, "pause-at", "", "pause after this `STEP`, an id or a number from 1, with the cluster open")
	cmd.Flags().BoolVar(&c.watch, "watch", false, "play one file again at each save, on a cluster that was started ahead of time")
	for _, other := range []string{"repeat", "parallel", "shard", "resume", "json", "no-spare"} {
		cmd.MarkFlagsMutuallyExclusive("watch", other)
	}
	return cmd
}

func (c *runCommand) execute(cmd *cobra.Command, args []string) error {
	ctx, endPauses := c.allowPauses(cmd.Context())
	defer endPauses()
	scenarios, err := c.find(args)
	if err != nil {
		return err
	}
	versions, err := c.versions(cmd)
	if err != nil {
		return err
	}
	jobs, err := c.plan(scenarios, versions)
	if err != nil {
		return err
	}
	if c.watch && (len(args) != 1 || len(jobs) != 1 || !isFile(args[0])) {
		return badInputf("--watch plays one file on one version: name such a file, as `highwater init` writes")
	}
	if err := c.confirmApps(cmd, scenarios...); err != nil {
		return err
	}
	runs := len(harness.Shard(jobs, c.index, c.count))
	c.open(cmd, runs)
	c.engine.Warm = !c.cold && (runs > 1 || c.watch)
	results, engine, err := c.openResultsAndEngine(ctx, c.engine)
	if err != nil {
		return err
	}
	defer results.Close()
	defer engine.Close()
	defer c.spare.Close()
	if c.kafka == nil && c.engine.NamesVersion() {
		if versions[0], err = engine.Prepare(ctx, scenario.Version{}); err != nil {
			return err
		}
		if jobs, err = c.plan(scenarios, versions); err != nil {
			return err
		}
	}
	if c.watch {
		return c.playAtEachSave(ctx, engine, results, jobs[0])
	}
	result := c.play(ctx, engine, results, jobs)
	return cmp.Or(engine.Close(), result)
}

// plan returns the jobs of all the shards, once all that can be checked without Kafka has been.
func (c *runCommand) plan(scenarios []*scenario.Scenario, versions []scenario.Version) ([]harness.Job, error) {
	if c.repeat < 1 || c.repeat > maxRepeats {
		return nil, badInputf("--repeat %d: write a number from 1 to %d", c.repeat, maxRepeats)
	}
	if c.parallel < 0 || c.parallel > 1 && c.pauseAt != "" {
		return nil, badInputf("--parallel %d: write a number from 1, and 1 with --pause-at", c.parallel)
	}
	flipped, err := c.options()
	if err != nil {
		return nil, err
	}
	jobs := harness.Matrix(scenarios, versions, c.elrFlags(), c.repeat, harness.RunOptions{Judge: flipped, RunCommands: true})
	if c.index, c.count = 1, 1; c.shard != "" {
		first, second, _ := strings.Cut(c.shard, "/")
		c.index, _ = strconv.Atoi(first)
		c.count, _ = strconv.Atoi(second)
		if c.index < 1 || c.index > c.count {
			return nil, badInputf("--shard %s: write I/N with I from 1 to N, such as 2/4", c.shard)
		}
	}
	mine := map[string]bool{}
	for _, job := range harness.Shard(jobs, c.index, c.count) {
		mine[job.ID()] = true
	}
	for i, job := range jobs {
		if !mine[job.ID()] {
			continue
		}
		pause, err := pauseStep(job.Scenario, c.pauseAt)
		if err != nil {
			return nil, err
		}
		if job.Repeat == 1 {
			// The prediction refuses a step that is impossible whatever Kafka chooses.
			if _, err := judge.Predict(job.Scenario, job.Setup()); err != nil {
				return nil, err
			}
		}
		jobs[i].AfterStep = func(ctx context.Context, cluster *harness.Cluster, step verdict.Step) error {
			if !c.overlaps {
				c.progress.Step(step)
			}
			if step.Number != pause {
				return nil
			}
			return c.pause(ctx, cluster)
		}
	}
	return jobs, nil
}

func (c *runCommand) play(ctx context.Context, engine *harness.Engine, results *harness.Results, all []harness.Job) error {
	// A missing version or a refused setting is found out before any earlier result is removed.
	plan, err := engine.Plan(ctx, all, c.index, c.count)
	if err != nil {
		return err
	}
	if err := c.checkSettings(ctx, engine, plan.Jobs...); err != nil {
		return err
	}
	var kept map[string]*verdict.Run
	if c.resume {
		var stale map[string]string
		kept, stale = results.Resume(plan)
		c.say("Resuming: %d of %d runs are done.", len(kept), len(plan.Jobs))
		c.explainReplays(stale)
	}
	if err := results.Begin(plan, slices.Collect(maps.Keys(kept))...); err != nil {
		return err
	}
	var pending []harness.Job
	for _, job := range plan.Jobs {
		if job.Dir = results.Dir(job.ID()); kept[job.ID()] == nil {
			pending = append(pending, job)
		}
	}
	room := engine.NewRoom(c.atATime(c.parallel))
	if len(pending) == 1 || c.pauseAt != "" {
		room = engine.NewRoom(1)
	}
	c.overlaps = !room.ForOne()
	played, err := engine.PlayAll(ctx, pending, room, c.announce(pending), c.run)
	runs := slices.AppendSeq(played, maps.Values(kept))
	place := map[string]int{}
	for i, job := range plan.Jobs {
		place[job.ID()] = i
	}
	slices.SortFunc(runs, func(a, b *verdict.Run) int { return place[a.ID] - place[b.ID] })
	result := c.finish(reports.Report{Runs: runs, Strict: c.byDefault})
	return cmp.Or(err, result)
}

// explainReplays prints a line for each reason why saved runs are played again.
func (c *runCommand) explainReplays(stale map[string]string) {
	byReason := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(stale)) {
		byReason[stale[id]] = append(byReason[stale[id]], id)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		c.say("Playing again (%s): %s", reason, text.List(byReason[reason], 3))
	}
}
