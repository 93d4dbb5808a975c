package main

import (
	"io"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
)

func newDiagnoseCommand() *cobra.Command {
	var (
		answer answerFlags
		minISR int
	)
	cmd := &cobra.Command{
		Use:   "diagnose LOG...",
		Short: "Explain ISR churn and refused writes from Kafka's logs",
		Long: `Say who flapped, how often and how long each partition was under min ISR,
and the likely cause with its remedy.

A LOG is a server.log, state-change.log or controller.log of Kafka 2.4 to 4.x,
plain or gzipped, a folder of them, or - for standard input.`,
		Example: `  highwater diagnose broker-*/server.log* controller.log
  docker logs kafka-1 | highwater diagnose - --fail-on refused`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return badInputf("give a log, a folder of logs, or - for standard input")
			}
			if err := answer.check(diagnosisResults(&operator.Diagnosis{})); err != nil {
				return err
			}
			d, err := operator.Diagnose(cmd.Context(), args, cmd.InOrStdin(), minISR)
			if err != nil {
				return err
			}
			if answer.json {
				err = printJSON(cmd.OutOrStdout(), d)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), d.Text())
			}
			if err != nil {
				return err
			}
			return answer.exit(cmd, diagnosisResults(d))
		},
	}
	answer.register(cmd, "refused")
	cmd.Flags().IntVar(&minISR, "min-isr", 0, "take min ISR to be `N` where the logs do not give it")
	return cmd
}

func diagnosisResults(d *operator.Diagnosis) map[string]int {
	return map[string]int{
		"partitions": len(d.Partitions), "shrinks": d.Shrinks, "expansions": d.Expansions, "refused": d.Refused,
		"under_min_isr": len(d.UnderMinISR), "flapping": len(d.Flapping), "fenced": len(d.Fenced),
		"unclean": len(d.Unclean), "truncated": len(d.Truncated), "causes": len(d.Causes),
	}
}
