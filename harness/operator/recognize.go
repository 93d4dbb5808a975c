package operator

import (
	"regexp"
	"strings"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/harness/operator/internal/describe"
	"highwater/harness/operator/internal/manifest"
	"highwater/harness/operator/internal/reassignment"
	"highwater/harness/operator/internal/releases"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// inputs are the files that describe a cluster, each read as what it was recognized to be.
type inputs struct {
	// cluster is nil until a file has said where the partitions are.
	cluster     *forecast.Cluster
	proposed    []forecast.Move
	definition  manifest.Definition
	properties  []*brokerconfig.Properties
	assumptions []string
}

var scenarioKey = regexp.MustCompile(`(?im)(^|[{,])\s*"?(topics|steps|cluster)"?\s*:`)

var partitionTable = regexp.MustCompile(`(?im)^.*\bpartition\b[ \t|,;]+(\w+[ \t|,;]+)*leader\b[ \t|,;]+(\w+[ \t|,;]+)*replicas\b`)

// foreign are formats that are not read. Without this, some would pass for a properties file, and some for a damaged one that is.
var foreign = []struct {
	name string
	sign *regexp.Regexp
}{
	{"Terraform", regexp.MustCompile(`(?m)^\s*((resource|module|variable|data|provider)\s+"[\w-]+".*|locals\s*)\{\s*$`)},
	{"a table of partitions, as kaf and kafkactl print", partitionTable},
	{"the JSON of kcat -L -J", regexp.MustCompile(`"originating_broker"\s*:`)},
	{"a Helm chart's values", regexp.MustCompile(`(?m)^\s*(replicaCount|extraEnvVars|extraConfig|nameOverride|imagePullPolicy|pullPolicy):`)},
	{"a Dockerfile or a shell script", regexp.MustCompile(`(?m)\A#!/|^FROM \S+/`)},
	{"a list of environment variables", regexp.MustCompile(`(?m)^(export +)?KAFKA_[A-Z_]+=`)},
	{"a log", regexp.MustCompile(`(?m)^\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*\s+(INFO|WARN|ERROR)\b`)},
}

const readFormats = "give the output of kafka-topics --describe or kcat -L, Strimzi's resources, a Compose file or a node's server.properties"

func (in *inputs) add(files *opener, path string) error {
	name, content, err := files.read(path, largeFile)
	if err != nil {
		return err
	}
	// A table may stand under a header like that of kafka-topics.
	if describe.Recognizes(content) && (!strings.Contains(content, "|") || !partitionTable.MatchString(content)) {
		return in.place(name, func() (*forecast.Cluster, error) { return describe.Parse(name, content) })
	}
	if describe.RecognizesKcat(content) {
		return in.place(name, func() (*forecast.Cluster, error) { return describe.ParseKcat(name, content) })
	}
	if documents, err := manifest.Recognize(name, text.Unwrap(content)); err != nil {
		return err
	} else if documents != nil {
		return in.definition.Add(name, documents)
	}
	for _, format := range foreign {
		if format.sign.MatchString(content) && !reassignment.Recognizes(content) && !isScenario(content) {
			return input.Errorf(name, 0, "this is %s, which Highwater does not read: %s", format.name, readFormats)
		}
	}
	switch {
	case scenarioKey.MatchString(content):
		return in.place(name, func() (*forecast.Cluster, error) {
			s, err := scenario.Parse(name, []byte(content))
			if err != nil {
				return nil, err
			}
			return forecast.FromScenario(s), nil
		})
	case reassignment.Recognizes(content):
		return in.place(name, func() (*forecast.Cluster, error) { return in.readGenerated(name, content) })
	}
	return in.addProperties(name, content)
}

var stepsKey = regexp.MustCompile(`(?m)^steps:`)

// isScenario tells one whose description or commands look like another format.
func isScenario(content string) bool { return stepsKey.MatchString(content) }

func (in *inputs) place(name string, read func() (*forecast.Cluster, error)) (err error) {
	if in.cluster != nil {
		return input.Errorf(name, 0, "this is describe output, and the partitions have been given already: join all describe output into one file")
	}
	in.cluster, err = read()
	return err
}

func (in *inputs) readGenerated(name, content string) (*forecast.Cluster, error) {
	file, err := reassignment.Parse(name, content)
	if err != nil {
		return nil, err
	}
	if file.Current == nil {
		return nil, input.Errorf(name, 0, "a plan does not say where partitions are now: give the output of kafka-topics --describe, and this with --reassign")
	}
	in.proposed = file.Plan
	return file.Cluster()
}

// damagedRow matches describe output that was wrapped or cut past recognition, about which its parser has more to say.
var damagedRow = regexp.MustCompile(`(?i)\b(topic|isr):|Error while executing`)

// addProperties takes a file for server.properties only if it is flat, and sets something that a broker knows.
// Nearly any text is a valid properties file.
func (in *inputs) addProperties(name, content string) error {
	if len(content) <= smallFile && manifest.IsNested(content) {
		return input.Errorf(name, 0, "this is YAML or JSON of a kind that Highwater does not read, such as a Helm chart's values: %s", readFormats)
	}
	if len(content) <= smallFile {
		p, err := brokerconfig.ParseProperties(name, content)
		if err != nil {
			return err
		}
		for setting := range p.Values {
			if releases.Known(releases.Broker, strings.ToLower(setting)) {
				in.properties = append(in.properties, p)
				return nil
			}
		}
	}
	if damagedRow.MatchString(content) {
		return in.place(name, func() (*forecast.Cluster, error) { return describe.Parse(name, content) })
	}
	return input.Errorf(name, 0, "there is no partition row and no Kafka setting in this file: %s", readFormats)
}
