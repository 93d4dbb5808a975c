package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/harness/practice"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// practiceName is the default name of the cluster, of its topic, and of the scenario that `down` writes.
const practiceName = "practice"

const defaultPractice = "topics:\n  " + practiceName + ": {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}\n"

type upCommand struct {
	versionFlags
	output
	engine harness.Options
	name   string
	// detach is set in the command that the user typed, and daemon in the process that it leaves behind.
	detach, daemon bool
}

func newUpCommand() *cobra.Command {
	var c upCommand
	cmd := &cobra.Command{
		Use:   "up [SCENARIO]",
		Short: "Start a cluster to practise on",
		Long: "Start a scenario's cluster and topics, without playing its steps, and print the\nbootstrap servers. " +
			"With no scenario, there are three brokers and a topic named\n" + practiceName + ". `do` acts on the cluster, and `down` or Ctrl-C ends it.",
		Example:           "  BOOTSTRAP=$(highwater up -d)\n  highwater up my-cluster.yaml --kafka 3.9",
		Args:              atMost(1),
		ValidArgsFunction: completeScenarios,
		RunE:              c.execute,
	}
	c.add(cmd)
	c.addFlags(cmd, "")
	cmd.Flags().Lookup("out").Usage = "write the reports to this `DIR` at the end (default highwater-NAME)"
	addEngineFlags(cmd, &c.engine)
	cmd.Flags().StringVar(&c.name, "name", practiceName, "the cluster's `NAME`, where several are up")
	cmd.Flags().BoolVarP(&c.detach, "detach", "d", false, "return once the cluster is up, and leave it running")
	cmd.Flags().BoolVar(&c.daemon, daemonFlag, false, "")
	cmd.Flags().Lookup(daemonFlag).Hidden = true
	return cmd
}

func (c *upCommand) execute(cmd *cobra.Command, args []string) error {
	c.open(cmd, 1)
	versions, err := c.versions(cmd)
	if err != nil {
		return err
	}
	if len(versions) > 1 || c.elr == "both" {
		return badInputf("up starts one cluster: give --kafka one version, and --elr on or off")
	}
	if c.name, err = practice.CheckName(c.name); err != nil {
		return badInput{err}
	}
	s, err := c.find(args)
	if err != nil {
		return err
	}
	if c.detach {
		return c.spawn(s)
	}
	if c.dir == "" {
		c.dir = "highwater-" + c.name
	}

	ctx, interrupt := context.WithCancel(cmd.Context())
	defer interrupt()
	host, err := practice.Listen(ctx, c.name, interrupt)
	if err != nil {
		return refusedAsBadInput(err)
	}
	// The scenario's steps are not played, so a command can come only from the user's own `do app`.
	saved, run, err := c.practise(ctx, host, s, harness.RunOptions{Kafka: versions[0], ELR: c.elr, RunCommands: true})
	if run == nil && ctx.Err() != nil {
		return errors.Join(host.Close(saved, nil), exitWith(verdict.ExitInterrupted))
	}
	if err = errors.Join(err, host.Close(saved, err)); errors.Is(err, harness.ErrSkipped) {
		c.say("highwater: %v; choose another version with --kafka", err)
		return exitWith(verdict.ExitNothingShown)
	} else if err != nil {
		return err
	}
	// At rest, Ctrl-C is the usual way to end the cluster, and interrupts nothing.
	cmd.SetContext(context.WithoutCancel(ctx))
	return c.showSaved(run, saved, nil)
}

// scenarioText takes a scenario to the daemon as the user wrote it, so that an error there names the right line.
type scenarioText struct{ File, Source string }

// find returns the scenario whose cluster and topics are to be started, without its steps.
func (c *upCommand) find(args []string) (s *scenario.Scenario, err error) {
	switch {
	case c.daemon:
		var given scenarioText
		if err = json.NewDecoder(c.cmd.InOrStdin()).Decode(&given); err == nil {
			s, err = scenario.Parse(given.File, []byte(given.Source))
		}
	case len(args) == 0:
		s, err = scenario.Parse(practiceName, []byte(defaultPractice))
	default:
		if s, err = findOne(args[0]); err == nil && s.Steps != nil {
			c.say("Taking the cluster and topics of %s. To play its steps too, use `run --pause-at`.", s.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	s.Steps = nil
	return s, nil
}

// practise starts the cluster, serves it until it is ended, and saves the results. The run is nil if there are none.
func (c *upCommand) practise(ctx context.Context, host *practice.Host, s *scenario.Scenario, options harness.RunOptions) (saved practice.Saved, run *verdict.Run, err error) {
	folder, err := openPracticeFolder(c.dir)
	if err != nil {
		return saved, nil, err
	}
	defer func() { folder.close() }()
	engine, err := c.openEngine(ctx, c.engine)
	if err != nil {
		return saved, nil, err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	if c.kafka == nil && c.engine.NamesVersion() {
		if options.Kafka, err = engine.Prepare(ctx, scenario.Version{}); err != nil {
			return saved, nil, err
		}
	}
	if err := c.checkSettings(ctx, engine, harness.Job{Scenario: s, RunOptions: options}); err != nil {
		return saved, nil, err
	}
	var tools string
	if start, skip := s.Plan(options.Kafka, options.ELR); skip == "" {
		if _, err := engine.Prepare(ctx, start.Kafka); err != nil {
			return saved, nil, err
		}
		if tools, err = engine.Tools(ctx, start.Kafka); err != nil {
			c.say("Kafka's own commands are not at hand: %v", err)
		}
	}
	cluster, err := engine.Start(ctx, &scenario.Scenario{Name: practiceName, Requires: s.Requires, Cluster: s.Cluster, Topics: s.Topics}, options)
	if err != nil {
		return saved, nil, err
	}

	_, cut := host.Serve(ctx, cluster, practice.Session{
		Tools: tools, Ready: c.ready, AfterStep: c.progress.Step,
		Leave: func(farewell practice.Farewell) error {
			err := folder.moveTo(farewell.Dir)
			folder.strict = err == nil && farewell.Strict
			return err
		},
	})
	if cut == nil {
		ctx = context.WithoutCancel(ctx)
	}
	return folder.save(ctx, cluster, options)
}

// ready prints the bootstrap servers alone on standard output, for scripts.
func (c *upCommand) ready(status practice.Status) {
	if c.daemon {
		c.signalReady(status)
		return
	}
	c.say("Cluster %s is up. Its bootstrap servers:", status.Name)
	if c.asJSON {
		_ = printJSON(c.cmd.OutOrStdout(), status) // A reader that has left is no reason to end the cluster.
	} else {
		fmt.Fprintln(c.cmd.OutOrStdout(), status.Bootstrap)
	}
	if status.Tools != "" {
		c.say("Kafka's own commands are in %s", status.Tools)
	}
	c.say("Try `highwater status` and `highwater do kill leader`. `highwater down` ends it.")
}
