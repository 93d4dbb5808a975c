package main

import (
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// clusterSource is the flags and arguments by which import, whatif and upgrade find a cluster.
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
	flags.StringVar(&s.Cluster, "cluster", "", "of several, read the one with this `NAME`")
	flags.StringVar(&s.kafka, "kafka", "", "the `VERSION` that the brokers run")
}

var (
	rackArgument    = regexp.MustCompile(`^[^=]+=[\w,.-]+$`)
	brokersArgument = regexp.MustCompile(`^[\d,]+$`)
)

// load reads the cluster. output is where the command will write, which must be none of its inputs.
func (s *clusterSource) load(cmd *cobra.Command, args []string, output string) (*forecast.Cluster, []forecast.Move, error) {
	from, version, err := s.resolve(cmd, args, output)
	if err != nil {
		return nil, nil, err
	}
	cluster, moves, err := operator.Load(cmd.Context(), from)
	if err == nil && !version.IsZero() {
		cluster.Kafka = version
	}
	return cluster, moves, err
}

// resolve sorts the arguments, and returns them with the version that --kafka gives.
func (s *clusterSource) resolve(cmd *cobra.Command, args []string, output string) (from operator.Sources, version scenario.Version, err error) {
	from = s.Sources
	from.Stdin = cmd.InOrStdin()
	for _, arg := range args {
		switch _, missing := os.Stat(arg); {
		case len(s.Racks) > 0 && missing != nil && rackArgument.MatchString(arg):
			// The shell splits an unquoted list of racks.
			from.Racks = append(from.Racks, arg)
		case cmd.Flags().Changed("down") && missing != nil && brokersArgument.MatchString(arg):
			return from, version, badInputf("%s is not a file: give brokers with commas and no spaces between them, as in --down 3,4", arg)
		case from.File == "" && from.Bootstrap == "":
			from.File = arg
		default:
			from.ServerProperties = append(from.ServerProperties, arg)
		}
	}
	switch {
	case from.File == "" && from.Bootstrap == "":
		return from, version, badInputf("give a file with the output of kafka-topics --describe or a manifest, - for standard input, or --bootstrap")
	case from.ClientProperties != "" && from.Bootstrap == "":
		return from, version, badInputf("--command-config says how to connect: give --bootstrap too")
	case isOneOf(output, slices.Concat([]string{from.File, from.Plan, from.ClientProperties}, from.Racks, from.ServerProperties)):
		return from, version, badInputf("%s is an input, and would be overwritten: write the scenario elsewhere", output)
	}
	if s.kafka != "" {
		if version, err = scenario.ParseVersion(s.kafka); err != nil {
			return from, version, badInputf("--kafka: %w", err)
		}
	}
	return from, version, nil
}

func isOneOf(path string, others []string) bool {
	file, err := os.Stat(path)
	return err == nil && file.Mode().IsRegular() && slices.ContainsFunc(others, func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(file, info)
	})
}
