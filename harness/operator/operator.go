// Package operator reads what an operator already has: describe output, Strimzi's resources, Compose files,
// server.properties, reassignment plans, logs, or a running cluster, which it never changes.
//
// Files may be gzipped or in UTF-16, and the name "-" stands for standard input.
// Bad input is reported as a *scenario.Error, with its file and line.
package operator

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/harness/operator/internal/forecasttext"
	"highwater/harness/operator/internal/inspect"
	"highwater/harness/operator/internal/reassignment"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
)

// Sources say where a cluster's description is. Exactly one of File and Bootstrap is set.
type Sources struct {
	// File holds the output of kafka-topics --describe, kcat -L or kafka-reassign-partitions --generate, a manifest or a scenario.
	File string
	// Bootstrap is a list of host:port, and ClientProperties a Java client's file for it, if it needs one.
	Bootstrap, ClientProperties string
	// ServerProperties are further files: those of the cluster's nodes, or manifests. Each is told by its content.
	ServerProperties []string
	// Racks are files, or lists such as "a=1,2 b=3,4". They override the racks that the cluster has.
	Racks []string
	// Plan is a reassignment's JSON.
	Plan string
	// Cluster chooses one where the manifests have several: by a Kafka resource, or by a Compose service or profile.
	Cluster string
	// Stdin is what "-" reads.
	Stdin io.Reader
}

// Load returns the cluster, and the moves in Plan or else those that File proposes.
// An error that is no *scenario.Error is a failure to read the running cluster.
func Load(ctx context.Context, from Sources) (*forecast.Cluster, []forecast.Move, error) {
	in, err := from.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if in.cluster.Size() == 0 && len(in.properties) > 0 && from.Bootstrap == "" {
		return nil, nil, input.Errorf(in.properties[0].File, 0, "this is server.properties, which has no partition row: give the output of kafka-topics --describe too")
	}
	return in.cluster, in.proposed, nil
}

// read returns inputs whose cluster has all that the files say.
func (from Sources) read(ctx context.Context) (*inputs, error) {
	files, in := &opener{stdin: from.Stdin}, &inputs{}
	in.definition.Choice = from.Cluster
	racks, err := from.readRacks(files)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.DeleteFunc(append([]string{from.File}, from.ServerProperties...), func(path string) bool { return path == "" }) {
		add := in.add
		if path != "-" && isFolder(path) {
			add = in.addFolder
		}
		if err := add(files, path); err != nil {
			return nil, err
		}
	}
	if from.Plan != "" && from.Plan != from.File {
		if in.proposed, err = readPlan(files, from.Plan); err != nil {
			return nil, err
		}
	}
	if from.Plan != "" && in.proposed == nil {
		return nil, input.Errorf(displayName(from.Plan), 0, "this describes a cluster and holds no plan: give the plan's JSON")
	}
	if from.Bootstrap != "" {
		if err := in.place("--bootstrap", func() (*forecast.Cluster, error) { return from.readLive(ctx, files) }); err != nil {
			return nil, err
		}
	}
	return in, in.assemble(racks.Brokers)
}

func (in *inputs) assemble(racks []forecast.Broker) error {
	in.cluster = cmp.Or(in.cluster, &forecast.Cluster{})
	in.cluster.Assumptions = append(in.cluster.Assumptions, in.assumptions...)
	defined := !in.definition.IsEmpty()
	if defined {
		if err := in.definition.Finish(); err != nil {
			return err
		}
		in.definition.Describe(in.cluster)
		in.properties = append(in.properties, in.definition.Settings...)
	}
	if err := brokerconfig.Apply(in.cluster, in.properties); err != nil {
		return err
	}
	if placeInRacks(in.cluster, racks); defined {
		return in.definition.AddTopics(in.cluster)
	}
	return nil
}

func placeInRacks(cluster *forecast.Cluster, brokers []forecast.Broker) {
	var strangers []forecast.NodeID
	for _, b := range brokers {
		if voter := slices.IndexFunc(cluster.Voters, func(v forecast.Broker) bool { return v.ID == b.ID }); voter >= 0 && cluster.Broker(b.ID) == nil {
			cluster.Voters[voter].Rack = b.Rack
			continue
		}
		if cluster.Broker(b.ID) == nil {
			strangers = append(strangers, b.ID)
		}
		cluster.AddBroker(b.ID).Rack = b.Rack
	}
	if len(strangers) > 0 {
		cluster.Assumptions = append(cluster.Assumptions, "Named only among the racks, and so assumed to be running and empty: "+text.Named("broker", strangers)+".")
	}
}

// readRacks returns them as a cluster of brokers alone.
func (from Sources) readRacks(files *opener) (*forecast.Cluster, error) {
	racks := &forecast.Cluster{}
	for _, source := range from.Racks {
		name, text := "--racks", source
		if _, err := os.Stat(source); err == nil || !strings.ContainsAny(source, "=:") {
			if name, text, err = files.read(source, smallFile); err != nil {
				return nil, err
			}
		}
		if err := brokerconfig.ApplyRacks(racks, name, text); err != nil {
			return nil, err
		}
	}
	return racks, nil
}

func readPlan(files *opener, path string) ([]forecast.Move, error) {
	name, text, err := files.read(path, largeFile)
	if err != nil {
		return nil, err
	}
	file, err := reassignment.Parse(name, text)
	return file.Plan, err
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
		name, content, err := files.read(from.ClientProperties, smallFile)
		if err != nil {
			return nil, err
		}
		p, err := brokerconfig.ParseProperties(name, content)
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
