package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/cmd/highwater/internal/bisect"
	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

const maxConfirmations = 100

type bisectCommand struct {
	yesFlag
	batchFlags
	output
	options   harness.Options
	good, bad string
	repeat    int

	scenario *scenario.Scenario
	engine   *harness.Engine
	saved    *harness.Results
	runs     []*verdict.Run
	trials   []reports.Trial
}

func newBisectCommand() *cobra.Command {
	var c bisectCommand
	cmd := &cobra.Command{
		Use:   "bisect SCENARIO --good VERSION --bad VERSION",
		Short: "Find the release of Kafka that broke or fixed a scenario",
		Long: `Play a scenario on the releases between two, patches included, until two
neighbours differ. --good may be the older or the newer one.`,
		Example:           "  highwater bisect kafka-19851 --good 4.4 --bad 4.0",
		ValidArgsFunction: completeScenarios,
		Args:              atMost(1),
		RunE:              c.execute,
	}
	c.addYes(cmd, "run the commands of app steps without asking")
	c.addCold(cmd)
	c.addFlags(cmd, "highwater-out")
	addEngineFlags(cmd, &c.options)
	cmd.Flags().StringVar(&c.good, "good", "", "a `VERSION` on which the scenario passes")
	cmd.Flags().StringVar(&c.bad, "bad", "", "a `VERSION` on which it fails")
	cmd.Flags().IntVar(&c.repeat, "repeat", 3, "play the two neighbours `N` times each")
	return cmd
}

// ends checks the command line, and returns the two releases.
func (c *bisectCommand) ends(args []string) (good, bad scenario.Version, err error) {
	switch {
	case len(args) == 0 || c.good == "" || c.bad == "":
		return good, bad, badInputf("name a scenario and two releases, as in `highwater bisect mine.yaml --good 3.9 --bad 4.4`")
	case c.repeat < 1 || c.repeat > maxConfirmations:
		return good, bad, badInputf("--repeat %d: write a number from 1 to %d", c.repeat, maxConfirmations)
	case c.options.NamesVersion():
		return good, bad, badInputf("--kafka-home, or --image with a tag, is one release, and bisect needs many: leave it out, or take off the tag")
	}
	if good, err = scenario.ParseVersion(c.good); err != nil {
		return good, bad, badInputf("--good: %w", err)
	}
	if bad, err = scenario.ParseVersion(c.bad); err != nil {
		return good, bad, badInputf("--bad: %w", err)
	}
	if good == bad {
		return good, bad, badInputf("--good and --bad are both Kafka %s: give two releases, with their patch numbers", good)
	}
	return good, bad, nil
}

func (c *bisectCommand) execute(cmd *cobra.Command, args []string) error {
	good, bad, err := c.ends(args)
	if err != nil {
		return err
	}
	if c.scenario, err = findOne(args[0]); err != nil {
		return err
	}
	if pinned := c.scenario.Cluster.Kafka; !pinned.IsZero() && !rollsToCurrent(c.scenario) {
		return badInputf("%s plays on Kafka %s whatever the release: remove cluster.kafka, or add a roll with `to: current`", args[0], pinned)
	}
	if _, err := judge.Predict(c.scenario, harness.RunOptions{Kafka: good}.Setup()); err != nil {
		return err
	}
	if err := c.confirmApps(cmd, c.scenario); err != nil {
		return err
	}
	c.open(cmd, 0)
	c.options.Warm = !c.cold
	if c.saved, c.engine, err = c.openResultsAndEngine(cmd.Context(), c.options); err != nil {
		return err
	}
	defer c.saved.Close()
	defer c.engine.Close()
	if err := c.saved.Clear(); err != nil {
		return err
	}
	result, err := bisect.Search(good, bad, c.repeat, func(release scenario.Version, nth int) (bisect.Trial, error) {
		trial, run, err := c.try(cmd.Context(), release, nth)
		if run != nil {
			c.runs = append(c.runs, run)
		}
		if err == nil {
			c.trials = append(c.trials, reports.Trial{Kafka: release, Verdict: string(trial.Verdict), Summary: trial.Summary, Run: run})
			c.say("%-7s %-8s  %s", release, trial.Verdict, text.Clip(trial.Summary, 62))
		}
		return trial, err
	})
	if err := cmp.Or(c.engine.Close(), c.saveReport(cmp.Or(result.Summary, "The search did not end.")), err); err != nil {
		return err
	}
	return c.conclude(cmd.OutOrStdout(), result)
}

func rollsToCurrent(s *scenario.Scenario) bool {
	return slices.ContainsFunc(scenario.ActionsOf[scenario.Roll](s.Steps), func(roll scenario.Roll) bool { return roll.ToCurrent })
}

func (c *bisectCommand) try(ctx context.Context, release scenario.Version, nth int) (bisect.Trial, *verdict.Run, error) {
	trial := bisect.Trial{Kafka: release, Verdict: bisect.Untested}
	job := harness.Job{Scenario: c.scenario, RunOptions: harness.RunOptions{Kafka: release, Repeat: nth, RunCommands: true}}
	job.Dir = c.saved.Dir(job.ID())
	if _, err := c.engine.Prepare(ctx, release); err != nil {
		trial.Summary = "It cannot start: " + err.Error()
		return trial, nil, ctx.Err()
	}
	run, err := c.engine.Play(ctx, job.Scenario, job.RunOptions)
	if refused, ok := errors.AsType[*scenario.Error](err); ok {
		trial.Summary = refused.Error()
		return trial, nil, nil
	} else if run == nil {
		return trial, nil, err
	}
	trial.Summary = run.Summary
	switch run.Outcome {
	case verdict.Passed:
		trial.Verdict = bisect.Good
	case verdict.Failed, verdict.Diverged:
		trial.Verdict = bisect.Bad
	default:
	}
	return trial, run, cmp.Or(err, ctx.Err())
}

func (c *bisectCommand) saveReport(summary string) error {
	if c.runs == nil {
		return nil
	}
	report := reports.Report{Highwater: harness.Version(), Runs: c.runs, Bisection: &reports.Bisection{Summary: summary, Trials: c.trials}}
	if err := report.WriteDir(c.dir); err != nil {
		return fmt.Errorf("the reports could not be saved: %w", err)
	}
	c.say("Report: %s", filepath.Join(c.dir, "report.html"))
	return nil
}

func (c *bisectCommand) conclude(out io.Writer, result bisect.Result) (err error) {
	if c.asJSON {
		err = printJSON(out, result)
	} else {
		var page text.Page
		page.Wrap(strings.ToUpper(strings.ReplaceAll(string(result.Outcome), "_", " "))+"  ", result.Summary)
		_, err = io.WriteString(out, page.String())
	}
	codes := map[bisect.Outcome]int{bisect.WrongEnds: verdict.ExitFailed, bisect.Unsteady: verdict.ExitInconclusive, bisect.Blocked: verdict.ExitInconclusive}
	return cmp.Or(err, exitWith(codes[result.Outcome]))
}
