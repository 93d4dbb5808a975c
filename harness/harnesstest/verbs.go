package harnesstest

import (
	"encoding/json"
	"strings"

	"highwater/model/scenario"
)

// The maps of the scenario format that this package writes.
type (
	clusterKeys struct {
		Brokers     *int                         `json:"brokers,omitempty"`
		Racks       map[string][]scenario.NodeID `json:"racks,omitempty"`
		Controllers scenario.Quorum              `json:"controllers,omitempty"`
		Timers      string                       `json:"timers,omitempty"`
		Config      scenario.Config              `json:"config,omitempty"`
		Security    securityKeys                 `json:"security,omitzero"`
	}
	securityKeys struct {
		Protocol scenario.Protocol `json:"protocol"`
		Users    map[string]string `json:"users,omitempty"`
	}
	topicKeys struct {
		Name              string              `json:"name"`
		Assignment        [][]scenario.NodeID `json:"assignment,omitempty"`
		Partitions        int32               `json:"partitions,omitempty"`
		ReplicationFactor int                 `json:"replication_factor,omitempty"`
		Config            scenario.Config     `json:"config,omitempty"`
	}
	produceKeys struct {
		Topic     string   `json:"topic"`
		Partition int32    `json:"partition"`
		Values    []string `json:"values"`
		Producer  string   `json:"producer,omitempty"`
	}
	feedKeys struct {
		Topic string   `json:"topic"`
		Lines []string `json:"lines,omitempty"`
	}
	linkKeys struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
)

// entry writes a key with its value as YAML, of which JSON is a part.
func entry[T any](key string, value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // The values hold only text and numbers.
	}
	return key + ": " + strings.TrimSpace(text.String())
}

func (c *Cluster) aim(verb string, nodes []scenario.NodeID) {
	c.t.Helper()
	names := []string{}
	for _, id := range nodes {
		names = append(names, scenario.NodeName(id))
	}
	c.Do(entry(verb, names))
}

// Kill ends nodes with SIGKILL.
func (c *Cluster) Kill(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("kill", nodes) }

// Stop ends nodes with a controlled shutdown.
func (c *Cluster) Stop(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("stop", nodes) }

// Start starts nodes that are down, with their data and addresses.
func (c *Cluster) Start(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("start", nodes) }

// Pause freezes nodes.
func (c *Cluster) Pause(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("pause", nodes) }

// Resume lets paused nodes go on.
func (c *Cluster) Resume(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("resume", nodes) }

// Isolate cuts nodes off from all other nodes, but not from each other or from clients.
func (c *Cluster) Isolate(nodes ...scenario.NodeID) { c.t.Helper(); c.aim("isolate", nodes) }

// Cut silences the connections that one node opens to another, such as a follower's fetches from its leader.
func (c *Cluster) Cut(from, to scenario.NodeID) {
	c.t.Helper()
	c.Do(entry("cut", linkKeys{scenario.NodeName(from), scenario.NodeName(to)}))
}

// Heal ends every link fault.
func (c *Cluster) Heal() { c.t.Helper(); c.Do("heal: all") }
