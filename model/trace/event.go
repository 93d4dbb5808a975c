package trace

import (
	"slices"
	"time"

	"highwater/model/scenario"
)

// Event is one thing that Highwater did or saw. Besides At, exactly one field is set.
type Event struct {
	At Time `json:"at"`

	// What Highwater did.
	Signal  *Signal     `json:"signal,omitempty"`
	Faults  *LinkFaults `json:"faults,omitempty"`
	Request *Request    `json:"request,omitempty"`
	Load    *LoadSwitch `json:"load,omitempty"`
	Hold    *Hold       `json:"hold,omitempty"`

	PowerCut   *PowerCut   `json:"power_cut,omitempty"`
	DiskFailed *DiskChange `json:"disk_failed,omitempty"`
	Replaced   *DiskChange `json:"replaced,omitempty"`

	Damaged *Damage `json:"damaged,omitempty"`

	// Caught is a frame between nodes that the relay has lost or kept, and Delivered one that it has let go.
	Caught    *Frame `json:"caught,omitempty"`
	Delivered *Frame `json:"delivered,omitempty"`
	// TriesHealth comes before the requests of Probe.Health.
	TriesHealth bool `json:"tries_health,omitempty"`

	// What came of it.
	Exited  *NodeID `json:"exited,omitempty"` // after a stop
	Crashed *Crash  `json:"crashed,omitempty"`
	Reply   *Reply  `json:"reply,omitempty"`

	// What the controller's metadata log says.
	Broker     *BrokerChange    `json:"broker,omitempty"`
	Partition  *PartitionChange `json:"partition,omitempty"`
	Config     *ConfigChange    `json:"config,omitempty"`
	Feature    *FeatureChange   `json:"feature,omitempty"`
	Quota      *QuotaChange     `json:"quota,omitempty"`
	Controller *NodeID          `json:"controller,omitempty"` // became the active one
	Deleted    string           `json:"deleted,omitempty"`    // a topic
	Voters     *[]NodeID        `json:"voters,omitempty"`     // of a dynamic quorum
}

// Signal is a signal sent to a node.
type Signal struct {
	Signal scenario.Signal `json:"signal"`
	// Node is the node as it runs after the signal; a start may bring a new node or version.
	Node Node `json:"node"`
	// Config is what a start adds to the node's static settings.
	Config scenario.Config `json:"config,omitempty"`
}

// Crash is the end of a node's process that no signal of Highwater's asked for.
type Crash struct {
	Node NodeID `json:"node"`
	// Message is the last ERROR or FATAL entry of its log, with the exception's lines.
	Message string `json:"message,omitempty"`
}

// Request is a produce or an admin request, a step of a scripted producer or consumer, or a release. It holds what the step left open; the rest is in the scenario.
type Request struct {
	Verb string `json:"verb"`
	// Partition is set for a request that concerns one.
	Partition scenario.Partition `json:"partition,omitzero"`

	Produce *ProduceRequest `json:"produce,omitempty"`
	// Replicas is the target of a reassignment that is not cancelled.
	Replicas []NodeID `json:"replicas,omitempty"`
	// Released is the number of the step of a scripted producer whose held request is being released.
	Released int `json:"released,omitempty"`
	// Node is the broker to unregister or to move a replica on, the controller to add or remove, or the leader that is asked to delete records, which may be scenario.NoLeader.
	Node *NodeID `json:"node,omitempty"`
	// Brokers are the brokers whose settings are altered.
	Brokers []NodeID `json:"brokers,omitempty"`
}

// ProduceRequest is where one scripted write went. Its records are in the scenario.
type ProduceRequest struct {
	// Via is scenario.NoLeader if there was nowhere to send it.
	Via     NodeID        `json:"via"`
	Timeout time.Duration `json:"timeout"`
}

// Reply is the outcome of the step's request for a partition, of its only request, of starting or stopping a node,
// of a step on an app, or of a client's request that was released.
type Reply struct {
	Partition scenario.Partition `json:"partition,omitzero"`
	// Node is set for the outcome of a start or a stop.
	Node *NodeID `json:"node,omitempty"`
	// Client is set for the outcome of an app or of a released request.
	Client *string         `json:"client,omitempty"`
	Result scenario.Result `json:"result"`
	// Message is the broker's explanation, the connection's error, or what a node that did not come up has logged.
	Message string `json:"message,omitempty"`
	// Offset is the first offset of an acknowledged write.
	Offset  int64         `json:"offset,omitempty"`
	Latency time.Duration `json:"latency"`
	// Call is set for a step of a scripted producer or consumer, and for a scripted producer's request that was released.
	Call *Call `json:"call,omitempty"`
}

// Results returns the distinct outcomes of some replies, sorted.
func Results(replies []Reply) []scenario.Result {
	var results []scenario.Result
	for _, reply := range replies {
		if reply.Result != "" && !slices.Contains(results, reply.Result) {
			results = append(results, reply.Result)
		}
	}
	slices.Sort(results)
	return results
}

// LoadSwitch is the start or the end of a load.
type LoadSwitch struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
}

// BrokerStatus is what the controller has recorded about a broker.
type BrokerStatus string

// The changes to a broker's registration.
const (
	Registered   BrokerStatus = "registered" // and fenced, as every new process is
	Unfenced     BrokerStatus = "unfenced"
	ShuttingDown BrokerStatus = "shutting_down"
	Fenced       BrokerStatus = "fenced"
	Unregistered BrokerStatus = "unregistered"
)

// BrokerChange is a change to a broker's registration.
type BrokerChange struct {
	Node   NodeID       `json:"node"`
	Status BrokerStatus `json:"status"`
}

// PartitionChange is a partition after its creation or a change.
type PartitionChange struct {
	scenario.Partition
	PartitionState
}

// ConfigChange is a dynamic setting written or removed: a topic's, a broker's, or with neither the cluster's.
type ConfigChange struct {
	Topic  string  `json:"topic,omitempty"`
	Broker *NodeID `json:"broker,omitempty"`
	Name   string  `json:"name"`
	// Value is nil for a removal.
	Value *string `json:"value"`
}

// FeatureChange is a new finalized level of a feature.
type FeatureChange struct {
	Name  string `json:"name"`
	Level int16  `json:"level"`
}

// QuotaChange is a limit of a client id, by Kafka's name for it. A rate of 0 is its removal.
type QuotaChange struct {
	Client string `json:"client"`
	Name   string `json:"name"`
	Rate   int64  `json:"rate"`
}
