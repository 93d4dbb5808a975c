package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/harness/operator"
	"highwater/model/scenario"
	"highwater/reports"
	"highwater/suites"
)

type upgradeCommand struct {
	source              clusterSource
	answer              answerFlags
	to, emit, kafkaHome string
	noJars              bool
}

func newUpgradeCommand() *cobra.Command {
	var c upgradeCommand
	cmd := &cobra.Command{
		Use:   "upgrade [FILE...] --to VERSION",
		Short: "Say what a newer Kafka changes for your cluster",
		Long: `Say which of your settings a newer Kafka refuses or lacks, which known bugs it
has, which defaults and rules change, and from when there is no way back. Your
cluster is not changed. --emit writes a scenario that rehearses the upgrade and
its rollback on real brokers.

Each FILE is Strimzi's resources, a Compose file, a server.properties, the output
of kafka-topics --describe or kcat -L, or - for standard input.`,
		Example: `  highwater upgrade kafka.yaml topics.yaml --to 4.4
  highwater upgrade server.properties describe.txt --kafka 3.9 --to 4.4
  highwater upgrade compose.yaml --to 4.4 --emit upgrade.yaml --fail-on blockers`,
		RunE: c.execute,
	}
	c.source.register(cmd)
	c.answer.register(cmd, "blockers")
	cmd.Flags().StringVar(&c.to, "to", scenario.NewestVersion().String(), "the `VERSION` to upgrade to")
	cmd.Flags().StringVar(&c.emit, "emit", "", "write the scenario that rehearses it to `FILE`")
	cmd.Flags().BoolVar(&c.noJars, "no-jars", false, "do not have the new version check the values")
	cmd.Flags().StringVar(&c.kafkaHome, "kafka-home", "", "take the new version's jars from this `DIR`")
	return cmd
}

func (c *upgradeCommand) execute(cmd *cobra.Command, args []string) error {
	if err := c.answer.check(upgradeResults(&operator.Upgrade{})); err != nil {
		return err
	}
	to, err := scenario.ParseVersion(c.to)
	if err != nil {
		return badInputf("--to: %w", err)
	}
	if c.emit == "-" && c.answer.json {
		return badInputf("--json takes standard output: give --emit a file")
	}
	from, now, err := c.source.resolve(cmd, args, c.emit)
	if err != nil {
		return err
	}
	regressions, err := suites.Regressions()
	if err != nil {
		return err
	}
	upgrade, err := operator.CheckUpgrade(cmd.Context(), from, now, to, regressions)
	if err != nil {
		return err
	}
	if err := c.askJars(cmd, upgrade); err != nil {
		return err
	}
	text := upgrade.Text()
	if c.emit != "" {
		sketch, err := upgrade.Rehearsal(scenarioName(c.emit, "upgrade"))
		if err != nil {
			return badInput{err}
		}
		if text, err = emitSketch(sketch, c.emit, text, upgrade.Assumptions); err != nil {
			return err
		}
	}
	if c.answer.json {
		err = printJSON(cmd.OutOrStdout(), upgrade)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	if err != nil {
		return err
	}
	if err := c.answer.exit(cmd, upgradeResults(upgrade)); err != nil {
		return err
	}
	if slices.Contains(c.answer.failOn, "blockers") && !upgrade.JarsAsked && !c.noJars {
		return errors.New("--fail-on blockers cannot pass, since the new version's jars were not asked: mend that, or add --no-jars")
	}
	return nil
}

// askJars leaves it to the answer to say that they could not be had, since the rest of it holds without them.
func (c *upgradeCommand) askJars(cmd *cobra.Command, upgrade *operator.Upgrade) error {
	if c.noJars {
		upgrade.SkipJars("--no-jars was given")
		return nil
	}
	progress := reports.NewTerminal(cmd.ErrOrStderr())
	defer progress.Progress("")
	err := upgrade.AskJars(cmd.Context(), c.kafkaHome, progress.Progress)
	if err != nil && cmd.Context().Err() == nil && !errors.Is(err, harness.ErrBadOptions) {
		upgrade.SkipJars(strings.TrimSuffix(err.Error(), "."))
		return nil
	}
	return err
}

func upgradeResults(u *operator.Upgrade) map[string]int {
	return map[string]int{
		"blockers": len(u.Blockers), "known_bugs": len(u.KnownBugs), "removed": len(u.Removed), "unknown": len(u.Unknown),
		"changed_defaults": len(u.ChangedDefaults), "behaviour": len(u.Behaviour),
	}
}
