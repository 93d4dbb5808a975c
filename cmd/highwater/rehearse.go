package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/harness/runbook"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
	"highwater/suites"
)

type rehearseCommand struct {
	output
	strictFlag
	yesFlag
	engine        harness.Options
	kafka, elr    string
	dryRun, print bool
	keepGoing     bool
	setup         setupFlags
}

func newRehearseCommand() *cobra.Command {
	var c rehearseCommand
	cmd := &cobra.Command{
		Use:   "rehearse RUNBOOK",
		Short: "Run a runbook's own commands against an induced incident",
		Long: "Induce the incident that a Markdown runbook describes on a new cluster, run the\n" +
			"runbook's shell blocks with Kafka's own commands, and report what they achieved.\n\n" +
			"With --setup, a scenario brings the cluster and the incident, and RUNBOOK is a\n" +
			"page as it stands in your wiki. Its Kafka commands run against the new cluster,\n" +
			"its restarts become faults, and nothing else on it runs. Catching up lasts until\n" +
			"the page waits for it. Lost records, an outage, skipped offsets or anything\n" +
			"unsafe that is left behind fail the page.\n\n" +
			"RUNBOOK is a file, or one of these:\n  " + strings.Join(suites.RunbookNames(), "\n  "),
		Example: "  highwater rehearse offline-partition\n" +
			"  highwater rehearse wiki/decommission.md --setup cluster.yaml --var broker-id=4\n" +
			"  highwater rehearse isr-churn --print > mine.md\n" +
			"  highwater rehearse mine.md --kafka 3.9 --yes",
		Args: cobra.MatchAll(atLeastOne("a Markdown file, or one of "+strings.Join(suites.RunbookNames(), ", ")), atMost(1)),
		RunE: c.execute,

		ValidArgsFunction: cobra.FixedCompletions(suites.RunbookNames(), cobra.ShellCompDirectiveDefault),
	}
	c.addFlags(cmd, "highwater-out")
	c.addStrict(cmd)
	c.setup.add(cmd)
	addEngineFlags(cmd, &c.engine)
	cmd.Flags().StringVar(&c.kafka, "kafka", "", fmt.Sprintf("the Kafka `VERSION`: a release, or a line such as 3.9 (default %s)", scenario.NewestVersion()))
	addChoice(cmd, &c.elr, "elr", "eligible leader replicas (default: as the version has them)", "on", "off")
	c.addYes(cmd, "run the commands without asking")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "check the runbook and list what would run; start nothing")
	cmd.Flags().BoolVar(&c.keepGoing, "keep-going", false, "go on after a block that has failed")
	cmd.Flags().BoolVar(&c.print, "print", false, "print the Markdown of a shipped runbook, to copy and change")
	cmd.MarkFlagsMutuallyExclusive("print", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("print", "json")
	return cmd
}

func (c *rehearseCommand) execute(cmd *cobra.Command, args []string) error {
	c.open(cmd, 1)
	if c.print {
		markdown, found := suites.Runbook(strings.ToLower(args[0]))
		if !found {
			return badInputf("--print: %s is not a shipped runbook; write one of %s", args[0], strings.Join(suites.RunbookNames(), ", "))
		}
		if setup, found := suites.RunbookSetup(strings.ToLower(args[0])); found {
			markdown = fmt.Appendf(markdown, "\n<!-- To rehearse this page, save what follows as setup.yaml, and add the flag for it.\n\n%s-->\n", setup)
		}
		_, err := cmd.OutOrStdout().Write(markdown)
		return err
	}
	book, err := c.find(args[0])
	if err != nil {
		return err
	}
	if err = c.offer(book); errors.Is(err, harness.ErrSkipped) {
		c.say("highwater: %s is %v", book.File, err)
		return exitWith(verdict.ExitNothingShown)
	}
	return err
}

// find takes a file before a shipped runbook of the same name.
func (c *rehearseCommand) find(name string) (*runbook.Runbook, error) {
	info, err := os.Stat(name)
	markdown, shipped := suites.Runbook(strings.ToLower(name))
	if shipped = shipped && (err != nil || info.IsDir()); shipped {
		name = strings.ToLower(name)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, badInputf("%s: there is no such file or shipped runbook; those are %s", name, strings.Join(suites.RunbookNames(), ", "))
	}
	read, readFile := runbook.Read, runbook.ReadFile
	if setup, err := c.setup.read(name, shipped); err != nil {
		return nil, err
	} else if setup.Scenario != nil {
		read, readFile = setup.Read, setup.ReadFile
	}
	if shipped {
		return read(name, bytes.NewReader(markdown))
	}
	return readFile(name)
}

// offer checks and lists the runbook, and rehearses it if the user agrees.
func (c *rehearseCommand) offer(book *runbook.Runbook) (err error) {
	options := harness.RunOptions{ELR: c.elr}
	if c.cmd.Flags().Changed("kafka") {
		if options.Kafka, err = scenario.ParseVersion(strings.TrimSpace(c.kafka)); err != nil {
			return badInputf("--kafka: %w", err)
		}
	}
	if err := book.Check(options); err != nil && (!errors.Is(err, harness.ErrSkipped) || !c.engineNamesVersion()) {
		return err
	}
	book.KeepGoing = c.keepGoing
	book.WarnOfVersion(options)
	switch {
	case c.dryRun && c.asJSON:
		return printJSON(c.cmd.OutOrStdout(), book)
	case c.dryRun:
		_, err := fmt.Fprint(c.cmd.OutOrStdout(), book.Listing())
		return err
	}
	c.say("%s", book.Listing())
	if err := c.confirm(c.cmd); err != nil {
		return err
	}
	return c.rehearse(book, options)
}

func (c *rehearseCommand) engineNamesVersion() bool { return c.kafka == "" && c.engine.NamesVersion() }

func (c *rehearseCommand) rehearse(book *runbook.Runbook, options harness.RunOptions) error {
	ctx := c.cmd.Context()
	results, engine, err := c.openResultsAndEngine(ctx, c.engine)
	if err != nil {
		return err
	}
	defer results.Close()
	defer engine.Close()
	if c.engineNamesVersion() {
		if options.Kafka, err = engine.Prepare(ctx, scenario.Version{}); err != nil {
			return err
		}
	}
	// What is missing is found out before any earlier result is removed.
	if err := book.Prepare(ctx, engine, options); err != nil {
		return err
	}
	if err := results.Clear(); err != nil {
		return fmt.Errorf("the earlier results could not be removed: %w", err)
	}
	options.Dir = results.Dir(judge.RunID(book.Name, options.Setup()))
	report, err := book.Rehearse(ctx, engine, options)
	if report == nil {
		return err
	}
	for _, warning := range report.Run.Setup.Warnings {
		c.warn(warning)
	}
	runs := reports.Report{Highwater: harness.Version(), Runs: []*verdict.Run{report.Run}, Strict: c.onRequest}
	if err = errors.Join(err, c.show(report, runs), engine.Close()); err != nil {
		return err
	}
	return exitWith(runs.ExitCode())
}

// show saves the reports before it prints, since standard output may be a closed pipe.
func (c *rehearseCommand) show(report *runbook.Report, runs reports.Report) error {
	err := errors.Join(runs.WriteDir(c.dir), report.WriteDir(c.dir))
	if c.say(""); c.asJSON {
		err = errors.Join(err, printJSON(c.cmd.OutOrStdout(), report))
	} else {
		fmt.Fprint(c.cmd.OutOrStdout(), report.Text())
		if c.results.Clients(report.Run); report.Run.Incomplete() {
			c.results.Coverage(report.Run)
			c.results.Summary(runs)
		}
	}
	if err == nil {
		c.say("Reports: %s and %s", filepath.Join(c.dir, "rehearsal.txt"), filepath.Join(c.dir, "report.html"))
	}
	return err
}
