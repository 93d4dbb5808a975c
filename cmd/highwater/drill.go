package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/drill"
	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

type drillCommand struct {
	versionFlags
	strictFlag
	yesFlag
	output
	engine        harness.Options
	topics, allow []string
	setup         string
}

func newDrillCommand() *cobra.Command {
	var c drillCommand
	cmd := &cobra.Command{
		Use:   "drill [flags] -- COMMAND...",
		Short: "Find out whether your own program survives Kafka's failures",
		Long: "Start a cluster and your command, which finds the brokers in $BOOTSTRAP. Then lose an\n" +
			"acknowledgement, and restart, kill, pause and isolate its leader. Each record that it\n" +
			"loses, duplicates or skips is reported with its cause, and the setting that prevents it.",
		Example: "  highwater drill --topic payments -- ./payments --brokers '$BOOTSTRAP'\n" +
			"  highwater drill --setup cluster.yaml --allow duplicated -- python3 producer.py",
		Args: atLeastOne("a command after --, as in `highwater drill --topic orders -- ./my-producer`"),
		RunE: c.execute,
	}
	cmd.Flags().SetInterspersed(false)
	c.add(cmd)
	c.addStrict(cmd)
	c.addYes(cmd, "run the commands of --setup without asking")
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.engine)
	cmd.Flags().StringSliceVar(&c.topics, "topic", nil, "create a topic of this `NAME`, with three replicas and min ISR 2; repeatable")
	cmd.Flags().StringVar(&c.setup, "setup", "", "take the cluster and topics from this `SCENARIO`, and play its steps first")
	cmd.Flags().StringSliceVar(&c.allow, "allow", nil, "do not fail for this `KIND` of finding: lost, duplicated, skipped or torn; repeatable")
	return cmd
}

func (c *drillCommand) execute(cmd *cobra.Command, args []string) error {
	c.open(cmd, 1)
	versions, err := c.versions(cmd)
	if err != nil {
		return err
	}
	if len(versions) > 1 || c.elr == "both" {
		return badInputf("drill starts one cluster: give --kafka one version, and --elr on or off")
	}
	spec := drill.Spec{Command: args, Topics: c.topics, Allow: c.allow, File: filepath.Join(c.dir, "drill.yaml")}
	if spec.Dir, err = os.Getwd(); err != nil {
		return err
	}
	if c.setup != "" {
		if spec.Setup, err = findOne(c.setup); err != nil {
			return err
		}
	}
	d, err := drill.New(spec)
	if err != nil {
		return badInput{err}
	}
	if spec.Setup != nil {
		if err := c.confirmApps(cmd, spec.Setup); err != nil {
			return err
		}
	}
	err = c.drill(cmd.Context(), d, spec, harness.RunOptions{Kafka: versions[0], ELR: c.elr, RunCommands: true})
	if errors.Is(err, harness.ErrSkipped) {
		c.say("highwater: %v; choose another version with --kafka", err)
		return exitWith(verdict.ExitNothingShown)
	}
	return err
}

func (c *drillCommand) drill(ctx context.Context, d *drill.Drill, spec drill.Spec, options harness.RunOptions) error {
	results, engine, err := c.openResultsAndEngine(ctx, c.engine)
	if err != nil {
		return err
	}
	defer results.Close()
	defer engine.Close()
	if c.kafka == nil && c.engine.NamesVersion() {
		if options.Kafka, err = engine.Prepare(ctx, scenario.Version{}); err != nil {
			return err
		}
	}
	// The set-up as the user wrote it has the lines that an error should name.
	if spec.Setup != nil {
		if err := c.checkSettings(ctx, engine, harness.Job{Scenario: spec.Setup, RunOptions: options}); err != nil {
			return err
		}
	}
	cluster, err := engine.Start(ctx, d.Scenario, options)
	if err != nil {
		return err
	}
	silence := d.Play(ctx, cluster, c.progress.Step)
	cluster.SaveAs(results.Dir(harness.Job{Scenario: d.Scenario, RunOptions: options}.ID()), spec.File)
	clearErr := results.Clear()
	run, err := cluster.Close(ctx)
	if run == nil {
		return errors.Join(clearErr, err)
	}
	err = errors.Join(clearErr, err, spec.SaveReplay(run))
	c.run(run)
	result := c.finish(reports.Report{Runs: []*verdict.Run{run}, Strict: func(run *verdict.Run) bool { return c.strict || !drill.ShowedAnything(run) }})
	if err = errors.Join(err, engine.Close()); err != nil {
		return err
	}
	if silence != "" && ctx.Err() == nil && run.Outcome != verdict.Diverged && run.Outcome != verdict.Inconclusive {
		var lines []string
		for line := range strings.SplitSeq(silence, "\n") {
			lines = append(lines, visible(line))
		}
		fmt.Fprintf(c.cmd.ErrOrStderr(), "highwater: the drill shows nothing, because %s\n", strings.Join(lines, "\n  "))
		return exitWith(verdict.ExitNothingShown)
	}
	return result
}
