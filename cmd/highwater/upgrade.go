package main

import (
	"io"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
	"highwater/model/scenario"
)

type upgradeCommand struct {
	source   clusterSource
	answer   answerFlags
	to, emit string
}

func newUpgradeCommand() *cobra.Command {
	var c upgradeCommand
	cmd := &cobra.Command{
		Use:   "upgrade [FILE...] --to VERSION",
		Short: "Say what a newer Kafka changes for your cluster",
		Long: `Say which of your settings a newer Kafka lacks, which defaults and rules change,
and from when there is no way back. Nothing is started or changed. --emit writes
a scenario that rehearses the upgrade and its rollback on real brokers.

Each FILE is Strimzi's resources, a Compose file, a server.properties, the output
of kafka-topics --describe or kcat -L, or - for standard input.`,
		Example: `  highwater upgrade kafka.yaml topics.yaml --to 4.4
  highwater upgrade server.properties describe.txt --kafka 3.9 --to 4.4
  highwater upgrade compose.yaml --to 4.4 --emit upgrade.yaml --fail-on removed`,
		RunE: c.execute,
	}
	c.source.register(cmd)
	c.answer.register(cmd, "removed")
	cmd.Flags().StringVar(&c.to, "to", scenario.NewestVersion().String(), "the `VERSION` to upgrade to")
	cmd.Flags().StringVar(&c.emit, "emit", "", "write the scenario that rehearses it to `FILE`")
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
	upgrade, err := operator.CheckUpgrade(cmd.Context(), from, now, to)
	if err != nil {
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
	return c.answer.exit(cmd, upgradeResults(upgrade))
}

func upgradeResults(u *operator.Upgrade) map[string]int {
	return map[string]int{
		"blockers": len(u.Blockers), "removed": len(u.Removed), "unknown": len(u.Unknown),
		"changed_defaults": len(u.ChangedDefaults), "behaviour": len(u.Behaviour),
	}
}
