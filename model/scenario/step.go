package scenario

import "time"

// Step is one action, or none, and what is expected after it.
type Step struct {
	Position
	ID   string
	Note string
	// As keeps the nodes that the action's target resolved to, under this name.
	As string
	// Action is nil for a step that only expects.
	Action Action
	// NoSettle is `settle: false`: the next step comes before any timer fires.
	NoSettle bool
	// Grace is how long a stop waits before it kills a node; zero for no kill.
	Grace  Duration
	Expect []Expectation
}

// Settles reports whether the step waits for Kafka's timers. A timed wait does not.
func (s Step) Settles() bool {
	wait, ok := s.Action.(Wait)
	return !s.NoSettle && (!ok || wait.Settled)
}

// Action is what a step does: one of the types in this file, by value.
type Action interface {
	// Verb is the action's key in a scenario file.
	Verb() string
}

// TargetKind says how a Target finds its nodes.
type TargetKind int

// The kinds of target.
const (
	TargetNode             TargetKind = iota // Node; c1 to c3 are read as their ids
	TargetLeader                             // of Partition
	TargetFollower                           // the first live follower of Partition, in assignment order
	TargetActiveController                   // `controller`
	TargetRack                               // the brokers of rack Name
	TargetAlias                              // the nodes kept under Name by `as`
	TargetClients                            // only as the source of a link
)

// Target names nodes. It is resolved as its step starts.
type Target struct {
	Position
	Kind      TargetKind
	Node      NodeID
	Name      string
	Partition Partition
}

// Targets is a list of targets; it stands for all of their nodes.
type Targets []Target

// Nodes returns targets for nodes that are known by id.
func Nodes(ids ...NodeID) Targets {
	targets := make(Targets, len(ids))
	for i, id := range ids {
		targets[i].Node = id
	}
	return targets
}

// Acks is a producer's acks setting, as on the wire.
type Acks int16

// The acks levels.
const (
	AcksAll  Acks = -1
	AcksNone Acks = 0
	AcksOne  Acks = 1
)

// Produce sends one request, holding one batch, to each selected partition.
type Produce struct {
	Selection
	// Values are the records. If it is nil, there are Count records of Size bytes.
	Values      []string
	Count, Size int
	Acks        Acks
	// Via is the broker to send to; nil for each partition's leader.
	Via Targets
	// Timeout is the request's own. If it is zero, Timers.ProduceTimeout applies.
	Timeout Duration
}

// Signal is something done to a node's process or disk.
type Signal string

// The signals, named as their verbs.
const (
	Kill   Signal = "kill"
	Stop   Signal = "stop"
	Start  Signal = "start"
	Pause  Signal = "pause"
	Resume Signal = "resume"
	Wipe   Signal = "wipe"
)

// SignalNodes sends one signal to several nodes at once.
type SignalNodes struct {
	Signal Signal
	Nodes  Targets
}

// Traffic is a kind of connection, named for the listener that takes it.
type Traffic string

// The kinds of traffic.
const (
	AllTraffic         Traffic = "all"
	ReplicationTraffic Traffic = "replication"
	ControllerTraffic  Traffic = "controller"
	ClientTraffic      Traffic = "client"
)

// Direction is a half of a connection, or both.
type Direction string

// The directions.
const (
	BothDirections Direction = "both"
	Requests       Direction = "requests"
	Responses      Direction = "responses"
)

// Link is the connections that From opens to To.
type Link struct {
	From Targets
	// To is nil for every peer.
	To        Targets
	Traffic   Traffic
	Direction Direction
}

// Cut silences a link.
type Cut struct{ Link }

// Slow delays each frame of a link, in each direction that the link names.
type Slow struct {
	Link
	Latency, Jitter Duration
	// Bandwidth is in bytes a second; 0 for no limit.
	Bandwidth int64
}

// Isolate cuts nodes off from all other nodes, but not from each other or from clients.
type Isolate struct{ Nodes Targets }

// DropAcks loses the produce responses of brokers, which still append.
type DropAcks struct{ Nodes Targets }

// Heal ends link faults: all of them, or those on the connections of Link.
type Heal struct {
	All bool
	Link
}

// Alter changes dynamic settings in one scope, or feature levels.
type Alter struct {
	// Exactly one of Topic, Brokers, Cluster and Features is set.
	Topic    string
	Brokers  Targets
	Cluster  bool
	Features map[string]int16

	Config Config
	Unset  []string
}

// CreateTopic creates a topic.
type CreateTopic struct{ Topic }

// Reassign moves the selected partitions of one topic.
type Reassign struct {
	Selection
	// Exactly one of Replicas, ReplicationFactor and Cancel is set. Target works out the second.
	Replicas          []NodeID
	ReplicationFactor int
	Cancel            bool
	// Throttle is in bytes a second; 0 for none.
	Throttle int64
}

// Elect asks the controller for an election.
type Elect struct {
	Selection
	Unclean bool
}

// AddBroker starts a new broker.
type AddBroker struct{ Broker }

// Roll restarts nodes one after another.
type Roll struct {
	// Nodes is nil for every broker.
	Nodes Targets
	// How is Stop or Kill.
	How Signal
	// To is the version to restart on, ToCurrent the run's own; with neither, each node keeps its version.
	To        Version
	ToCurrent bool
	// Config is added to each node's static settings, and kept.
	Config Config
	// WaitForISR lets the cluster settle after each restart. It defaults to true.
	WaitForISR bool
}

// Load starts background writes to the selected partitions of one topic.
type Load struct {
	Name string
	Selection
	// Group is a consumer group that reads along; empty for none.
	Group string
	// Rate is in records a second; 0 for as fast as Kafka takes them.
	Rate int
	// Count ends the load by itself after this many records; 0 for never. The step waits for them.
	Count      int64
	Size       int
	Acks       Acks
	Retries    int
	Idempotent bool
	Linger     time.Duration
	// BatchSize is in bytes; 0 sends each record in a request of its own.
	BatchSize int
	// Timeout is each request's own. If it is zero, Timers.ProduceTimeout applies.
	Timeout Duration
}

// StopLoad ends a load: `load: {stop: NAME}`.
type StopLoad struct{ Name string }

// Wait lets a time pass, or waits until the cluster has settled.
type Wait struct {
	Settled bool
	For     Duration
}

// External marks where something other than Highwater, such as a runbook's command,
// acts on the cluster. Played from a file, it does nothing.
type External struct{ Description string }

// Verb implements Action.
func (Produce) Verb() string { return "produce" }

// Verb implements Action.
func (s SignalNodes) Verb() string { return string(s.Signal) }

// Verb implements Action.
func (Cut) Verb() string { return "cut" }

// Verb implements Action.
func (Slow) Verb() string { return "slow" }

// Verb implements Action.
func (Isolate) Verb() string { return "isolate" }

// Verb implements Action.
func (DropAcks) Verb() string { return "drop_acks" }

// Verb implements Action.
func (Heal) Verb() string { return "heal" }

// Verb implements Action.
func (Alter) Verb() string { return "alter" }

// Verb implements Action.
func (CreateTopic) Verb() string { return "create_topic" }

// Verb implements Action.
func (Reassign) Verb() string { return "reassign" }

// Verb implements Action.
func (Elect) Verb() string { return "elect" }

// Verb implements Action.
func (AddBroker) Verb() string { return "add_broker" }

// Verb implements Action.
func (Roll) Verb() string { return "roll" }

// Verb implements Action.
func (Load) Verb() string { return "load" }

// Verb implements Action.
func (StopLoad) Verb() string { return "load" }

// Verb implements Action.
func (Wait) Verb() string { return "wait" }

// Verb implements Action.
func (External) Verb() string { return "external" }
