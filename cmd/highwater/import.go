package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

func newImportCommand() *cobra.Command {
	var (
		source clusterSource
		answer answerFlags
		out    string
	)
	cmd := &cobra.Command{
		Use:   "import [FILE] [SERVER.PROPERTIES...]",
		Short: "Make a small scenario with the shape of your cluster",
		Long: `Make a small scenario that keeps every distinct placement of your cluster.

FILE is the output of kafka-topics --describe, or - for standard input.
--bootstrap reads a running cluster instead, and never changes it.`,
		Example: `  highwater import describe.txt --racks a=1,2 b=3,4 --out mine.yaml
  highwater import describe.txt broker-*/server.properties > mine.yaml
  highwater import --bootstrap kafka:9093 --command-config client.properties`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := answer.check(forecastResults(&forecast.Forecast{})); err != nil {
				return err
			}
			cluster, _, err := source.load(cmd, args, out)
			if err != nil {
				return err
			}
			present, err := forecast.Predict(cluster, forecast.Question{})
			if err != nil {
				return badInput{err}
			}
			sketch, err := forecast.Shape(cluster, scenarioName(out, "imported"))
			if err != nil {
				return badInput{err}
			}
			if err := writeImport(cmd, cluster, present, sketch, out, answer.json); err != nil {
				return err
			}
			return answer.exit(cmd, forecastResults(present))
		},
	}
	source.register(cmd)
	answer.register(cmd, "offline")
	cmd.Flags().StringVarP(&out, "out", "o", "-", "write the scenario to this `FILE`")
	return cmd
}

// importedJSON is the present state, as whatif gives it, with what was read and what was made of it.
type importedJSON struct {
	*forecast.Forecast
	Assumptions []string                 `json:"assumptions"`
	Dropped     []string                 `json:"dropped"`
	ByBroker    []forecast.Broker        `json:"by_broker"`
	ByTopic     map[string]importedTopic `json:"by_topic"`
	Scenario    string                   `json:"scenario"`
}

type importedTopic struct {
	Partitions        int             `json:"partitions"`
	ReplicationFactor int             `json:"replication_factor"`
	Config            scenario.Config `json:"config,omitempty"`
}

func writeImport(cmd *cobra.Command, cluster *forecast.Cluster, present *forecast.Forecast, sketch *forecast.Sketch, out string, asJSON bool) error {
	text, err := saveSketch(sketch, out)
	switch {
	case err != nil:
		return err
	case asJSON:
		imported := importedJSON{
			Forecast: present, Assumptions: sketch.Assumptions, Dropped: append([]string{}, sketch.Dropped...),
			ByBroker: cluster.Brokers, ByTopic: map[string]importedTopic{}, Scenario: text,
		}
		for _, t := range cluster.Topics {
			if len(t.Partitions) > 0 {
				imported.ByTopic[t.Name] = importedTopic{len(t.Partitions), t.Partitions[0].ReplicationFactor(), t.Config}
			}
		}
		return printJSON(cmd.OutOrStdout(), imported)
	case out != "-":
		text = operator.SketchText(sketch, out, nil)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// saveSketch returns a scenario's text, and writes it to path unless that is "-". A scenario that would not run is refused.
func saveSketch(sketch *forecast.Sketch, path string) (string, error) {
	text := scenario.Marshal(sketch.Scenario)
	if _, err := scenario.Parse("the scenario", text); err != nil {
		return "", badInputf("no scenario can be made of this cluster: %w", err)
	}
	if path != "-" {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return "", badInputf("%w: choose another path", err)
		}
	}
	return string(text), nil
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,60}$`)

func scenarioName(path, otherwise string) string {
	if name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)); plainName.MatchString(name) {
		return name
	}
	return otherwise
}

// clusterSource is the flags and arguments by which import and whatif find a cluster.
type clusterSource struct {
	operator.Sources
	kafka string
}

func (s *clusterSource) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.Bootstrap, "bootstrap", "", "read the cluster at `HOST:PORT`, read-only")
	flags.StringVar(&s.ClientProperties, "command-config", "", "a Java client.properties `FILE` for TLS, SASL")
	flags.StringArrayVar(&s.Racks, "racks", nil, "a `FILE`, or a list such as a=1,2 b=3,4")
	flags.StringArrayVar(&s.ServerProperties, "properties", nil, "a node's server.properties `FILE`; repeatable")
	flags.StringVar(&s.kafka, "kafka", "", "the `VERSION` that the brokers run")
}

var rackArgument = regexp.MustCompile(`^[^=]+=[\w,.-]+$`)

// load reads the cluster. output is where the command will write, which must be none of its inputs.
func (s *clusterSource) load(cmd *cobra.Command, args []string, output string) (*forecast.Cluster, []forecast.Move, error) {
	from := s.Sources
	from.Stdin = cmd.InOrStdin()
	for _, arg := range args {
		switch _, missing := os.Stat(arg); {
		case len(s.Racks) > 0 && missing != nil && rackArgument.MatchString(arg):
			// The shell splits an unquoted list of racks.
			from.Racks = append(from.Racks, arg)
		case from.File == "" && from.Bootstrap == "":
			from.File = arg
		default:
			from.ServerProperties = append(from.ServerProperties, arg)
		}
	}
	switch {
	case from.File == "" && from.Bootstrap == "":
		return nil, nil, badInputf("give a file with the output of kafka-topics --describe, - for standard input, or --bootstrap")
	case from.ClientProperties != "" && from.Bootstrap == "":
		return nil, nil, badInputf("--command-config says how to connect: give --bootstrap too")
	case isOneOf(output, slices.Concat([]string{from.File, from.Plan, from.ClientProperties}, from.Racks, from.ServerProperties)):
		return nil, nil, badInputf("%s is an input, and would be overwritten: write the scenario elsewhere", output)
	}
	var version scenario.Version
	if s.kafka != "" {
		var err error
		if version, err = scenario.ParseVersion(s.kafka); err != nil {
			return nil, nil, badInput{err}
		}
	}
	cluster, moves, err := operator.Load(cmd.Context(), from)
	if err == nil && !version.IsZero() {
		cluster.Kafka = version
	}
	return cluster, moves, err
}

func isOneOf(path string, others []string) bool {
	file, err := os.Stat(path)
	return err == nil && file.Mode().IsRegular() && slices.ContainsFunc(others, func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(file, info)
	})
}

// answerFlags are --json and --fail-on, which import, whatif and diagnose share.
type answerFlags struct {
	json   bool
	failOn []string
}

func (a *answerFlags) register(cmd *cobra.Command, example string) {
	addJSONFlag(cmd, &a.json)
	cmd.Flags().StringSliceVar(&a.failOn, "fail-on", nil, "exit 1 unless `KEY` (such as "+example+") is empty")
}

// check refuses an unknown key before any work is done. results has the size of each result, by its key in the JSON.
func (a *answerFlags) check(results map[string]int) error {
	for i, key := range a.failOn {
		a.failOn[i] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
		if _, known := results[a.failOn[i]]; !known {
			return badInputf("--fail-on does not know %q: choose from %s", key, strings.Join(slices.Sorted(maps.Keys(results)), ", "))
		}
	}
	return nil
}

func (a *answerFlags) exit(cmd *cobra.Command, results map[string]int) error {
	var found []string
	for _, key := range a.failOn {
		if results[key] > 0 {
			found = append(found, fmt.Sprintf("%s has %d", key, results[key]))
		}
	}
	if len(found) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "highwater: --fail-on:", strings.Join(found, ", "))
		return exitWith(verdict.ExitFailed)
	}
	return nil
}
