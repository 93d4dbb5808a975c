// Package operator reads what an operator already has: describe output, server.properties,
// reassignment plans, logs, or a running cluster, which it never changes.
//
// Files may be gzipped or in UTF-16, and the name "-" stands for standard input.
// Bad input is reported as a *scenario.Error, with its file and line.
package operator

import (
	"context"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/harness/operator/internal/describe"
	"highwater/harness/operator/internal/forecasttext"
	"highwater/harness/operator/internal/inspect"
	"highwater/harness/operator/internal/reassignment"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Sources say where a cluster's description is. Exactly one of File and Bootstrap is set.
type Sources struct {
	// File holds the output of kafka-topics --describe or of kafka-reassign-partitions --generate, or a scenario.
	File string
	// Bootstrap is a list of host:port, and ClientProperties a Java client's file for it, if it needs one.
	Bootstrap, ClientProperties string
	// ServerProperties are files of the cluster's nodes.
	ServerProperties []string
	// Racks are files, or lists such as "a=1,2 b=3,4". They override the racks that the cluster has.
	Racks []string
	// Plan is a reassignment's JSON.
	Plan string
	// Stdin is what "-" reads.
	Stdin io.Reader
}

// Load returns the cluster, and the moves in Plan or else those that File proposes.
// An error that is no *scenario.Error is a failure to read the running cluster.
func Load(ctx context.Context, from Sources) (*forecast.Cluster, []forecast.Move, error) {
	files := &opener{stdin: from.Stdin}
	racks, properties, err := from.readExtras(files)
	if err != nil {
		return nil, nil, err
	}
	var moves, proposed []forecast.Move
	if from.Plan != "" && from.Plan != from.File {
		if moves, err = readPlan(files, from.Plan); err != nil {
			return nil, nil, err
		}
	}
	var cluster *forecast.Cluster
	if from.Bootstrap != "" {
		cluster, err = from.readLive(ctx, files)
	} else {
		cluster, proposed, err = readCluster(files, from.File)
	}
	if err != nil {
		return nil, nil, err
	}
	if moves == nil {
		moves = proposed
	}
	if from.Plan != "" && moves == nil {
		return nil, nil, input.Errorf(displayName(from.Plan), 0, "this describes a cluster and holds no plan: give the plan's JSON")
	}
	if err := brokerconfig.Apply(cluster, properties); err != nil {
		return nil, nil, err
	}
	placeInRacks(cluster, racks.Brokers)
	return cluster, moves, nil
}

func placeInRacks(cluster *forecast.Cluster, brokers []forecast.Broker) {
	var strangers []forecast.NodeID
	for _, b := range brokers {
		if cluster.Broker(b.ID) == nil {
			strangers = append(strangers, b.ID)
		}
		cluster.AddBroker(b.ID).Rack = b.Rack
	}
	if len(strangers) > 0 {
		cluster.Assumptions = append(cluster.Assumptions, "Named only among the racks, and so assumed to be running and empty: "+text.Named("broker", strangers)+".")
	}
}

// readExtras returns the racks as a cluster of brokers alone.
func (from Sources) readExtras(files *opener) (*forecast.Cluster, []*brokerconfig.Properties, error) {
	racks := &forecast.Cluster{}
	for _, source := range from.Racks {
		name, text := "--racks", source
		if _, err := os.Stat(source); err == nil || !strings.ContainsAny(source, "=:") {
			if name, text, err = files.read(source, smallFile); err != nil {
				return nil, nil, err
			}
		}
		if err := brokerconfig.ApplyRacks(racks, name, text); err != nil {
			return nil, nil, err
		}
	}
	var all []*brokerconfig.Properties
	for _, path := range from.ServerProperties {
		p, err := readProperties(files, path)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, p)
	}
	return racks, all, nil
}

func readProperties(files *opener, path string) (*brokerconfig.Properties, error) {
	name, text, err := files.read(path, smallFile)
	if err != nil {
		return nil, err
	}
	if describe.Recognizes(text) {
		return nil, input.Errorf(name, 0, "this is describe output, where a properties file belongs: join all describe output into one file, and give that first")
	}
	return brokerconfig.ParseProperties(name, text)
}

func readPlan(files *opener, path string) ([]forecast.Move, error) {
	name, text, err := files.read(path, largeFile)
	if err != nil {
		return nil, err
	}
	file, err := reassignment.Parse(name, text)
	return file.Plan, err
}

var scenarioKey = regexp.MustCompile(`(?im)(^|[{,])\s*"?(topics|steps|cluster)"?\s*:`)

func readCluster(files *opener, path string) (*forecast.Cluster, []forecast.Move, error) {
	name, text, err := files.read(path, largeFile)
	switch {
	case err != nil:
		return nil, nil, err
	case describe.Recognizes(text):
	case scenarioKey.MatchString(text):
		s, err := scenario.Parse(name, []byte(text))
		if err != nil {
			return nil, nil, err
		}
		return forecast.FromScenario(s), nil, nil
	case reassignment.Recognizes(text):
		file, err := reassignment.Parse(name, text)
		if err != nil {
			return nil, nil, err
		}
		if file.Current == nil {
			return nil, nil, input.Errorf(name, 0, "a plan does not say where partitions are now: give the output of kafka-topics --describe, and this with --reassign")
		}
		cluster, err := file.Cluster()
		return cluster, file.Plan, err
	}
	cluster, err := describe.Parse(name, text)
	return cluster, nil, err
}

func (from Sources) readLive(ctx context.Context, files *opener) (*forecast.Cluster, error) {
	var seeds []string
	for seed := range strings.SplitSeq(from.Bootstrap, ",") {
		// A listener's name may come first, as it does in advertised.listeners.
		if _, address, named := strings.Cut(seed, "://"); named {
			seed = address
		}
		host, port, err := net.SplitHostPort(strings.TrimSpace(seed))
		if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || host == "" || strings.Contains(host, "@") {
			return nil, input.Errorf("--bootstrap", 0, "give each address as host:port, and any login in a client.properties")
		}
		seeds = append(seeds, net.JoinHostPort(host, port))
	}
	var security inspect.Security
	if from.ClientProperties != "" {
		p, err := readProperties(files, from.ClientProperties)
		if err != nil {
			return nil, err
		}
		if security, err = inspect.NewSecurity(p); err != nil {
			return nil, err
		}
	}
	return inspect.Read(ctx, seeds, security)
}

// ForecastText returns a forecast in 80 columns, and in about a page whatever the cluster's size.
func ForecastText(f *forecast.Forecast) string { return forecasttext.Forecast(f) }

// SketchText says that a scenario was written to a file, what it dropped, and what it assumes beyond what was said.
func SketchText(s *forecast.Sketch, file string, said []string) string {
	return forecasttext.Sketch(s, file, said)
}
