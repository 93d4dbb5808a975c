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
	engine harness.Options
	spec   drill.Spec
	setup  string
}

func newDrillCommand() *cobra.Command {
	var c drillCommand
	cmd := &cobra.Command{
		Use:   "drill [flags] -- COMMAND...",
		Short: "Find out whether your own program does its work exactly once, at least once, or loses some",
		Long: "Start a cluster and your command, which finds the brokers in $BOOTSTRAP. Give it inputs with ids,\n" +
			"break the brokers, crash and redeploy the command, and follow each input to its output.\n" +
			"What is missing or repeated is reported with its cause, and the way to mend it.",
		Example: "  highwater drill --feed orders=orders.jsonl --topic invoices -- ./billing\n" +
			"  highwater drill --feed orders --results 'psql -c \"table invoices\"' -- ./billing\n" +
			"  highwater drill --drive 'curl -fsS localhost:8080/orders/$ID' --topic orders -- ./gateway\n" +
			"  highwater drill --topic payments -- ./payments --brokers '$BOOTSTRAP'",
		RunE: c.execute,
	}
	cmd.Flags().SetInterspersed(false)
	c.add(cmd)
	c.addStrict(cmd)
	c.addYes(cmd, "run the commands of --setup without asking")
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.engine)
	flags, spec := cmd.Flags(), &c.spec
	flags.StringSliceVar(&spec.Topics, "topic", nil, "create a topic of this `NAME`, with three replicas and min ISR 2; repeatable")
	flags.StringArrayVar(&spec.Feeds, "feed", nil, "create a topic, and write FILE's lines to it with a new id for {{id}}: `TOPIC[=FILE]`, or none; repeatable")
	flags.StringVar(&spec.Key, "feed-key", "", "give each fed record this `KEY`, which may have {{id}}")
	flags.StringVar(&spec.Separator, "feed-separator", "", "take what a line has before this `TEXT` as its key")
	flags.StringArrayVar(&spec.Headers, "feed-header", nil, "give each fed record this header, as `NAME=VALUE`; repeatable")
	flags.StringVar(&spec.Drive, "drive", "", "run this `COMMAND` again and again with a new $ID; status 0 means that the app accepted it")
	flags.StringVar(&spec.Results, "results", "", "look for the ids in what this `COMMAND` prints too")
	flags.IntVar(&spec.Rate, "rate", 0, "hand over `N` inputs a second (default 50, or 20 with --drive)")
	flags.IntVar(&spec.Instances, "instances", 1, "run `N` copies, told apart by $INSTANCE")
	flags.IntVar(&spec.Partitions, "partitions", 0, "give each topic `N` partitions (default 1, or one more than several instances)")
	flags.DurationVar(&spec.Outage, "outage", drill.DefaultOutage, "let the long faults last this `DURATION`")
	flags.DurationVar(&spec.Recover, "recover", scenario.DefaultRecovery, "fail unless work flows again within this `DURATION`")
	flags.StringVar(&spec.Image, "container", "", "run the app as a container of this `IMAGE`, with COMMAND as its arguments")
	flags.StringArrayVar(&spec.Env, "env", nil, "give the app this variable, as `NAME=VALUE`, which may use $BOOTSTRAP; repeatable")
	flags.BoolVar(&spec.Thorough, "thorough", false, "also lose each kind of request and its answer, and crash the app before and after it")
	flags.BoolVar(&spec.WireOnly, "wire-only", false, "follow no ids, and check only what the app's client does on the wire")
	flags.StringVar(&c.setup, "setup", "", "take the cluster and topics from this `SCENARIO`, and play its steps first")
	flags.StringSliceVar(&spec.Allow, "allow", nil, "do not fail for this `KIND` of finding: "+drill.Kinds+"; repeatable")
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
	for _, name := range []string{"drive", "results", "container"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return badInputf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	spec := c.spec
	spec.Command, spec.File = args, filepath.Join(c.dir, "drill.yaml")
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
	silence := d.Play(ctx, cluster, drill.Progress{Step: c.progress.Step, Heading: func(heading string) { c.say("%s", heading) }})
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
