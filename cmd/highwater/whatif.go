package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

func newWhatifCommand() *cobra.Command {
	var (
		source     clusterSource
		answer     answerFlags
		down, set  []string
		lose, emit string
		afterPlan  bool
	)
	cmd := &cobra.Command{
		Use:   "whatif [FILE...]",
		Short: "Forecast a fault, a reassignment or a setting on your cluster",
		Long: `Forecast which partitions go offline, refuse acks=all or never finish moving.
With no fault, report the present state. The answer comes from the model;
--emit writes a scenario that puts it to real brokers.

Each FILE is the output of kafka-topics --describe or kcat -L, Strimzi's
resources, a Compose file, a server.properties, a scenario, or - for standard
input.`,
		Example: `  highwater whatif describe.txt --down 3,4
  highwater whatif describe.txt --racks a=1,2 b=3,4 --lose each-rack
  highwater whatif describe.txt --reassign plan.json --kafka 3.9 --fail-on stuck
  highwater whatif describe.txt --set min.insync.replicas=3 --emit proof.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := answer.check(forecastResults(&forecast.Forecast{})); err != nil {
				return err
			}
			question, err := parseQuestion(down, set, lose)
			if err != nil {
				return badInput{err}
			}
			if emit == "-" && answer.json {
				return badInputf("--json takes standard output: give --emit a file")
			}
			cluster, moves, err := source.load(cmd, args, emit)
			if err != nil {
				return err
			}
			if question.Moves, question.AfterPlan = moves, afterPlan; afterPlan && moves == nil {
				return badInputf("--after-plan needs a plan: add --reassign")
			}
			f, err := forecast.Predict(cluster, question)
			if err != nil {
				return badInput{err}
			}
			text := operator.ForecastText(f)
			if emit != "" {
				proof, err := forecast.Proof(cluster, question, scenarioName(emit, "whatif"))
				if err != nil {
					return badInput{err}
				}
				if text, err = emitSketch(proof, emit, text, f.Assumptions); err != nil {
					return err
				}
			}
			if answer.json {
				err = printJSON(cmd.OutOrStdout(), f)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), text)
			}
			if err != nil {
				return err
			}
			return answer.exit(cmd, forecastResults(f))
		},
	}
	source.register(cmd)
	answer.register(cmd, "offline")
	flags := cmd.Flags()
	flags.StringSliceVar(&down, "down", nil, "the `BROKERS` that fail: 3,4 or rack:a")
	flags.StringVar(&lose, "lose", "", "try `EACH`: each-rack, each-broker or any-two")
	flags.StringVar(&source.Plan, "reassign", "", "apply the plan in this JSON `FILE`")
	flags.BoolVar(&afterPlan, "after-plan", false, "have the fault strike once the plan has run")
	flags.StringSliceVar(&set, "set", nil, "change a `SETTING`: [topic:]name=value")
	flags.StringVar(&emit, "emit", "", "write the scenario that proves it to `FILE`")
	return cmd
}

// emitSketch writes a scenario, and returns what to print: the page and a word on the scenario, or for "-" the scenario alone.
func emitSketch(sketch *forecast.Sketch, path, page string, said []string) (string, error) {
	text, err := saveSketch(sketch, path)
	if path != "-" {
		text = page + "\n" + operator.SketchText(sketch, path, said)
	}
	return text, err
}

func parseQuestion(down, set []string, lose string) (forecast.Question, error) {
	q := forecast.Question{Lose: forecast.Lose(strings.ToLower(lose)), Set: map[string]scenario.Config{}}
	for _, item := range down {
		item = strings.TrimSpace(item)
		if rack, isRack := strings.CutPrefix(item, "rack:"); isRack {
			q.DownRacks = append(q.DownRacks, rack)
			continue
		}
		id, err := strconv.ParseUint(item, 10, 31)
		if err != nil {
			return q, fmt.Errorf("--down cannot take %q: give broker ids such as 3,4, or rack:NAME", item)
		}
		q.Down = append(q.Down, forecast.NodeID(id))
	}
	for _, item := range set {
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			return q, fmt.Errorf("--set cannot take %q: write min.insync.replicas=2, or orders:min.insync.replicas=2", item)
		}
		topic := ""
		if before, after, scoped := strings.Cut(name, ":"); scoped {
			topic, name = strings.TrimSpace(before), after
		}
		if q.Set[topic] == nil {
			q.Set[topic] = scenario.Config{}
		}
		q.Set[topic][strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return q, nil
}

func forecastResults(f *forecast.Forecast) map[string]int {
	quorumLost := 0
	if f.QuorumLost {
		quorumLost = 1
	}
	return map[string]int{
		"quorum_lost": quorumLost,
		"offline":     len(f.Offline), "unwritable": len(f.Unwritable), "at_min_isr": len(f.AtMinISR), "unclean": len(f.Unclean),
		"stuck": len(f.Stuck), "stuck_outside_plan": len(f.StuckOutsidePlan), "reassigning": len(f.Reassigning),
		"under_replicated": len(f.UnderReplicated), "not_preferred": len(f.NotPreferred),
		"same_rack": len(cmp.Or(f.Plan, &forecast.Plan{}).SameRack),
	}
}
