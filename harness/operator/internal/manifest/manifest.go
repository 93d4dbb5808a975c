// Package manifest reads a cluster from its definition: Strimzi's resources, or a Compose file.
// Those hold secrets, so no error quotes a value. Of the files that they name, only those of variables are opened, and only in their own folder.
package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// The most nodes and partitions that a definition may have.
const (
	maxNodes      = 10_000
	maxPartitions = 2_000_000
)

// Definition is what some manifests say about one cluster.
type Definition struct {
	// Choice names the cluster to read, where the files have several: by a Kafka resource, or by a Compose service or profile.
	Choice string

	// Kafka is zero if no file tells it. Older is the real version, where the oldest that is modelled stands in for it.
	Kafka scenario.Version
	Older string
	// Metadata is the level of the metadata version, if a file tells it.
	Metadata   int16
	Management forecast.Management
	// Disks is the most log directories that a broker has.
	Disks int
	Nodes []Node
	// Zoned is set if Kubernetes gives the brokers racks, which no file names.
	Zoned       bool
	Settings    []*brokerconfig.Properties
	Topics      []Topic
	Assumptions []string

	// first is the first file, and cluster the name that Strimzi's resources belong to.
	first, cluster string
	strimzi        strimzi
	topics         map[string]bool
	partitions     int
	// services has those of the Compose files so far, and is true for the nodes.
	services map[string]bool
	// chosen is set once something has matched Choice.
	chosen bool
}

// Node is a broker, a controller or both.
type Node struct {
	ID                 scenario.NodeID
	Broker, Controller bool
	// Guessed is set if no file gives the id.
	Guessed bool
	Rack    string
}

// Topic is a topic that a file declares. A count that it leaves to the brokers is 0.
type Topic struct {
	Name                 string
	Partitions, Replicas int
	Config               scenario.Config
	Position             scenario.Position
}

// IsEmpty reports whether no file has been added.
func (d *Definition) IsEmpty() bool { return d.first == "" }

// Add reads a file for which Recognize has returned documents.
func (d *Definition) Add(file string, documents Documents) error {
	d.first = cmp.Or(d.first, file)
	for _, root := range documents {
		var err error
		if isCompose(root) {
			err = d.addCompose(file, root)
		} else {
			err = d.addResource(file, root)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Definition) assumef(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(d.Assumptions, sentence) {
		d.Assumptions = append(d.Assumptions, sentence)
	}
}

var release = regexp.MustCompile(`^\d{1,3}\.\d{1,3}(\.\d{1,3})?`)

// runs takes a node's version. Of several, the oldest decides how the cluster behaves.
func (d *Definition) runs(text string) (understood bool) {
	if text = release.FindString(text); text == "" {
		return false
	}
	version, err := scenario.ParseVersion(text)
	if err != nil {
		version, d.Older = scenario.KnownVersions()[0], text
		d.assumef("Kafka %s is older than any version that is modelled, so %s stands in.", text, version)
	}
	if !d.Kafka.IsZero() && d.Kafka != version {
		d.assumef("The nodes differ in their versions, and the oldest is taken for all.")
	}
	if d.Kafka.IsZero() || version.Compare(d.Kafka) < 0 {
		d.Kafka = version
	}
	return true
}

func (d *Definition) addNodes(at scenario.Position, nodes ...Node) error {
	taken := d.takenIDs()
	for _, node := range nodes {
		if taken[node.ID] {
			return input.Errorf(at.File, at.Line, "there is already a node %d: give the files of one cluster, each once", node.ID)
		}
		taken[node.ID], d.Nodes = true, append(d.Nodes, node)
	}
	if len(d.Nodes) > maxNodes {
		return input.Errorf(at.File, at.Line, "the cluster has more than the limit of %d nodes: give a part of it", maxNodes)
	}
	return nil
}

func (d *Definition) takenIDs() map[scenario.NodeID]bool {
	taken := map[scenario.NodeID]bool{}
	for _, node := range d.Nodes {
		taken[node.ID] = true
	}
	return taken
}

// guessNodes gives nodes the lowest free ids from a first one on.
func (d *Definition) guessNodes(at scenario.Position, like Node, count int) error {
	var nodes []Node
	like.Guessed = true
	for taken := d.takenIDs(); len(nodes) < count; like.ID++ {
		if !taken[like.ID] {
			nodes = append(nodes, like)
		}
	}
	return d.addNodes(at, nodes...)
}
