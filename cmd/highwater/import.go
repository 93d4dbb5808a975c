package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
	"highwater/internal/secret"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

func newImportCommand() *cobra.Command {
	var (
		source clusterSource
		answer answerFlags
		out    string
	)
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Make a small scenario with the shape of your cluster",
		Long: `Make a small scenario that keeps every distinct placement of your cluster.

Each FILE is the output of kafka-topics --describe or kcat -L, Strimzi's
resources, a Compose file, a server.properties, or - for standard input.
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
				imported.ByTopic[t.Name] = importedTopic{len(t.Partitions), t.Partitions[0].ReplicationFactor(), new(secret.Set).HideSettings(t.Config)}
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
	text := scenario.Marshal(sketch.Scenario.Hide(new(secret.Set)))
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
