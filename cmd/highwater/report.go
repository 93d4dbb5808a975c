package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

type reportCommand struct {
	flipFlag
	strictFlag
	output
	baseline string
	claims   bool
	compare  []string
}

func newReportCommand() *cobra.Command {
	var c reportCommand
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Judge saved runs again, merge them and render them",
		Long:  "Judge the traces under some folders again with this release's model, and merge them\ninto one report. It exits as `run` would, and with 5 if a shard or a run is missing.",
		Example: "  highwater report shard-1 shard-2 --out merged\n" +
			"  highwater report tonight --baseline last-night\n" +
			"  highwater report highwater-out --compare 3.9,4.4",
		Args: atLeastOne("a folder that `run --out` wrote, such as highwater-out"),
		RunE: c.execute,
	}
	c.add(cmd)
	c.addStrict(cmd)
	c.addFlags(cmd, "")
	cmd.Flags().StringVar(&c.baseline, "baseline", "", "list only what changed since the runs in this `DIR`; exit 1 if a verdict did")
	cmd.Flags().BoolVar(&c.claims, "claims", false, "print only Markdown tables of each claim's verdict by version")
	cmd.Flags().StringSliceVar(&c.compare, "compare", nil, "list only what differs between two `VERSIONS`, such as 3.9,4.4")
	cmd.MarkFlagsMutuallyExclusive("compare", "baseline")
	for _, other := range []string{"json", "out", "baseline", "compare"} {
		cmd.MarkFlagsMutuallyExclusive("claims", other)
	}
	return cmd
}

func (c *reportCommand) execute(cmd *cobra.Command, dirs []string) error {
	flipped, err := c.options()
	if err != nil {
		return err
	}
	report, err := judgeSaved(dirs, flipped)
	if err != nil {
		return err
	}
	if report.Strict = c.byDefault; c.baseline != "" {
		earlier, err := readBaseline(c.baseline)
		if err != nil {
			return err
		}
		report.Changes, report.Unreadable = reports.Compare(earlier.Runs, report.Runs), append(report.Unreadable, earlier.Unreadable...)
	}
	if c.claims {
		return cmp.Or(report.WriteClaims(cmd.OutOrStdout()), exitWith(report.ExitCode()))
	}
	if cmd.Flags().Changed("compare") {
		if report, err = between(report, c.compare); err != nil {
			return badInputf("--compare: %w", err)
		}
		c.onlyDifferences = true
	}
	return c.present(cmd, report)
}

func between(report reports.Report, versions []string) (reports.Report, error) {
	if len(versions) != 2 {
		return report, errors.New("give two versions, as in 3.9,4.4")
	}
	from, fromErr := scenario.ParseVersion(strings.TrimSpace(versions[0]))
	to, toErr := scenario.ParseVersion(strings.TrimSpace(versions[1]))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return report, err
	}
	return report.Between(from, to)
}

const reportFile = "report.json"

func readSavedReport(path string) (reports.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return reports.Report{}, err
	}
	defer file.Close()
	report, err := reports.ReadJSON(file)
	if err != nil {
		return report, badInputf("%s: %w", path, err)
	}
	return report, nil
}

// readBaseline prefers the verdicts as they were given at the time, so that a change of the model shows too.
func readBaseline(dir string) (reports.Report, error) {
	if filepath.Base(dir) == reportFile {
		dir = filepath.Dir(dir)
	}
	report, err := readSavedReport(filepath.Join(dir, reportFile))
	switch {
	case errors.As(err, new(*fs.PathError)):
		return judgeSaved([]string{dir}, nil)
	case slices.ContainsFunc(report.Runs, func(run *verdict.Run) bool { return run.Simulated }):
		return report, badInputf("%s holds predictions, which are no baseline for real runs: give a folder that `run --out` wrote", dir)
	}
	return report, err
}

func judgeSaved(dirs []string, options []judge.Option) (report reports.Report, err error) {
	taken := map[string]*verdict.Run{}
	var traceless, plans []string
	for _, dir := range dirs {
		paths, err := harness.FindTraces(dir)
		if err != nil {
			return report, badInputf("%w: give a folder that `run --out` wrote", err)
		}
		own, err := harness.FindPlans(dir)
		if err != nil {
			return report, badInput{err}
		}
		if plans = append(plans, own...); paths == nil && own == nil {
			traceless = append(traceless, dir)
		}
		for _, path := range paths {
			run, err := harness.JudgeSaved(path, options...)
			if err != nil {
				report.Unreadable = append(report.Unreadable, reports.Unreadable{Path: path, Reason: strings.TrimPrefix(err.Error(), path+": ")})
			} else if makeUnique(run, taken) {
				report.Runs = append(report.Runs, run)
			}
		}
	}
	// An earlier merge has a report but no trace and no plan, and so has an empty shard of an earlier release.
	// Neither may hide a run, which might have failed.
	for _, dir := range traceless {
		saved, err := readSavedReport(filepath.Join(dir, reportFile))
		if err != nil || len(dirs) == 1 || slices.ContainsFunc(saved.Runs, func(run *verdict.Run) bool { return taken[run.ID] == nil }) {
			return report, badInputf("%s holds no trace: give a folder that `run --out` wrote, with its runs/", dir)
		}
	}
	slices.Sort(plans)
	report.Missing = harness.Missing(slices.Compact(plans), report.Runs)
	slices.SortStableFunc(report.Runs, func(a, b *verdict.Run) int {
		return cmp.Or(a.Kafka.Compare(b.Kafka), cmp.Compare(a.Setup.ELRFlag, b.Setup.ELRFlag), cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Setup.Repeat, b.Setup.Repeat))
	})
	return report, nil
}

// makeUnique gives a run an id that no other has, and reports false for a second copy of the same run.
func makeUnique(run *verdict.Run, taken map[string]*verdict.Run) bool {
	for id, n := run.ID, 2; taken[run.ID] != nil; n++ {
		if taken[run.ID].Began.Equal(run.Began) {
			return false
		}
		run.ID = fmt.Sprintf("%s-%d", id, n)
	}
	taken[run.ID] = run
	return true
}
