package trace

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"highwater/model/scenario"
)

// MinISRSetting is the name of the floor for acks=all.
const MinISRSetting = "min.insync.replicas"

// Cluster is what the events so far add up to. It applies no rule of Kafka's replication.
type Cluster struct {
	Nodes      map[NodeID]*NodeFacts
	Partitions map[scenario.Partition]PartitionState
	Faults     LinkFaults
	Hold       Hold
	// Held are the frames between nodes that the relay keeps. It is never changed in place.
	Held []Frame
	// Controller is the last one known to be active.
	Controller NodeID
	Features   map[string]int16
	// Defaults and Topics are the dynamic settings of the cluster and of each topic.
	Defaults scenario.Config
	Topics   map[string]scenario.Config

	// Voters is nil for a static quorum, in which every controller votes.
	Voters []NodeID
	// Revision is the trace's.
	Revision int

	static, ofControllers scenario.Config
}

// NodeFacts is what is known of one node.
type NodeFacts struct {
	Node
	// Signal is the last one sent, a wipe aside; a stop is in force again after a resume.
	// Running is false once the process has ended.
	Signal  scenario.Signal
	Running bool
	// Crashed is set while it is down because it ended by itself.
	Crashed bool
	// Status is empty until the broker first registers. Joined is set once its present process has been unfenced.
	Status          BrokerStatus
	Joined          bool
	Static, Dynamic scenario.Config

	// Retired is set from the removal of its registration, which empties Status, until it registers again.
	Retired bool
	// Failed lists its disks that have failed and not been replaced. It is never changed in place.
	Failed []DiskChange
	// Blank is set for a controller whose volume was replaced, for as long as the voters list the old one.
	Blank bool
	// Led is set for a controller that has been active.
	Led bool
	// stopped is set once its present process has been asked to stop.
	stopped bool
}

// NewCluster returns a cluster whose nodes have just been started.
func NewCluster(setup Setup) *Cluster {
	c := &Cluster{
		Nodes: map[NodeID]*NodeFacts{}, Partitions: map[scenario.Partition]PartitionState{}, Controller: scenario.NoLeader,
		Features: map[string]int16{}, Defaults: scenario.Config{}, Topics: map[string]scenario.Config{}, Revision: setup.Revision,
		static: setup.Settings, ofControllers: setup.ControllerSettings,
	}
	for _, node := range setup.Nodes {
		c.applySignal(Signal{Signal: scenario.Start, Node: node})
	}
	return c
}

// Apply adds one event.
func (c *Cluster) Apply(e Event) {
	c.applyFrames(e)
	switch {
	case e.Signal != nil:
		c.applySignal(*e.Signal)
	case e.Faults != nil:
		c.Faults = *e.Faults
	case e.Hold != nil:
		c.Hold = *e.Hold
	case e.Exited != nil && c.Nodes[*e.Exited] != nil:
		c.Nodes[*e.Exited].Running = false
	case e.Crashed != nil && c.Nodes[e.Crashed.Node] != nil:
		node := c.Nodes[e.Crashed.Node]
		node.Running, node.Crashed = false, true
	case e.Broker != nil && c.Nodes[e.Broker.Node] != nil:
		node := c.Nodes[e.Broker.Node]
		if node.Status, node.Retired = e.Broker.Status, e.Broker.Status == Unregistered; node.Retired {
			node.Status = ""
		}
		node.Joined = node.Joined || node.Status == Unfenced
	case e.Partition != nil:
		c.Partitions[e.Partition.Partition] = e.Partition.PartitionState
	case e.Config != nil:
		c.applyConfig(*e.Config)
	case e.Feature != nil:
		c.Features[e.Feature.Name] = e.Feature.Level
	case e.Controller != nil:
		if c.Controller = *e.Controller; c.Nodes[c.Controller] != nil {
			c.Nodes[c.Controller].Led = true
		}
	case e.DiskFailed != nil && c.Nodes[e.DiskFailed.Node] != nil:
		node := c.Nodes[e.DiskFailed.Node]
		node.Failed = append(slices.Clip(node.Failed), *e.DiskFailed)
	case e.Replaced != nil && c.Nodes[e.Replaced.Node] != nil:
		node, disk := c.Nodes[e.Replaced.Node], e.Replaced.Disk
		node.Failed = slices.DeleteFunc(slices.Clone(node.Failed), func(d DiskChange) bool { return disk == 0 || d.Disk == disk })
		node.Blank = node.Blank || slices.Contains(c.Voters, node.ID) && (disk == 0 || node.Disks == 0)
	case e.Voters != nil:
		c.Voters = *e.Voters
		for id, node := range c.Nodes {
			node.Blank = node.Blank && slices.Contains(c.Voters, id)
		}
	case e.Deleted != "":
		for _, node := range c.Nodes {
			node.forget(e.Deleted)
		}
		delete(c.Topics, e.Deleted)
		maps.DeleteFunc(c.Partitions, func(p scenario.Partition, _ PartitionState) bool { return p.Topic == e.Deleted })
	}
}

func (c *Cluster) applySignal(s Signal) {
	node := c.Nodes[s.Node.ID]
	if node == nil {
		node = &NodeFacts{Static: scenario.Config{}, Dynamic: scenario.Config{}}
		if maps.Copy(node.Static, c.static); !s.Node.Broker {
			maps.Copy(node.Static, c.ofControllers)
		}
		c.Nodes[s.Node.ID] = node
	}
	node.Node = s.Node
	maps.Copy(node.Static, s.Config)
	switch s.Signal {
	case scenario.Wipe:
		return
	case scenario.Start:
		node.Running, node.Joined, node.Crashed, node.stopped = true, false, false, false
	case scenario.Stop:
		node.stopped = true
	case scenario.Resume:
		if node.stopped {
			s.Signal = scenario.Stop
		}
	case scenario.Kill:
		node.Running = false
	case scenario.Pause, scenario.Evict:
	}
	node.Signal = s.Signal
}

func (c *Cluster) applyConfig(change ConfigChange) {
	scope := c.Defaults
	switch {
	case change.Topic != "":
		if c.Topics[change.Topic] == nil {
			c.Topics[change.Topic] = scenario.Config{}
		}
		scope = c.Topics[change.Topic]
	case change.Broker != nil && c.Nodes[*change.Broker] == nil:
		return
	case change.Broker != nil:
		scope = c.Nodes[*change.Broker].Dynamic
	}
	if change.Value == nil {
		delete(scope, change.Name)
	} else {
		scope[change.Name] = *change.Value
	}
}

// Setting returns a setting as a node resolves it for a topic; empty if it is at Kafka's default.
func (c *Cluster) Setting(name, topic string, id NodeID) string {
	node := c.Nodes[id]
	if node == nil {
		return cmp.Or(c.Topics[topic][name], c.Defaults[name], c.static[name])
	}
	return cmp.Or(c.Topics[topic][name], node.Dynamic[name], c.Defaults[name], node.Static[name])
}

// MinISR returns a partition's min.insync.replicas as its leader resolves it, before any cap.
func (c *Cluster) MinISR(p scenario.Partition) int {
	floor, _ := strconv.Atoi(strings.TrimSpace(c.Setting(MinISRSetting, p.Topic, c.Partitions[p].Leader)))
	return max(floor, 1)
}

// SortedNodes returns the nodes by id.
func (c *Cluster) SortedNodes() []*NodeFacts {
	return slices.SortedFunc(maps.Values(c.Nodes), func(a, b *NodeFacts) int { return cmp.Compare(a.ID, b.ID) })
}

// Select returns the partitions of a selection, by topic and index.
func (c *Cluster) Select(selection scenario.Selection) []scenario.Partition {
	var found []scenario.Partition
	for p := range c.Partitions {
		if selection.Covers(p) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, ComparePartitions)
	return found
}

// All returns every partition, by topic and index. Unlike an empty selection, it takes in the internal topics.
func (c *Cluster) All() []scenario.Partition {
	return slices.SortedFunc(maps.Keys(c.Partitions), ComparePartitions)
}

// ComparePartitions orders partitions by topic and index.
func ComparePartitions(a, b scenario.Partition) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Offline reports whether the node's replica of a partition is on a disk that has failed.
func (n *NodeFacts) Offline(p scenario.Partition) bool {
	return slices.ContainsFunc(n.Failed, func(d DiskChange) bool { return d.Holds(p) })
}

func (n *NodeFacts) forget(topic string) {
	n.Failed = slices.Clone(n.Failed)
	for i, d := range n.Failed {
		n.Failed[i].Partitions = slices.DeleteFunc(slices.Clone(d.Partitions), func(p scenario.Partition) bool { return p.Topic == topic })
	}
}

// Awake reports whether the node's process runs and is not paused.
func (n *NodeFacts) Awake() bool { return n.Running && n.Signal != scenario.Pause }

// Serving reports whether the node is a broker that answers clients.
func (n *NodeFacts) Serving() bool { return n.Awake() && n.Joined && n.Signal != scenario.Stop }

// Fenced reports whether the node is a broker that the controller has fenced.
func (n *NodeFacts) Fenced() bool { return n.Status == Fenced || n.Status == Registered }

// Scene returns what targets are resolved against.
func (c *Cluster) Scene(aliases map[string][]NodeID) Scene {
	scene := Scene{
		Aliases:    aliases,
		Controller: scenario.NoLeader,
		Partition: func(p scenario.Partition) (PartitionState, bool) {
			state, ok := c.Partitions[p]
			return state, ok
		},
		Live: func(id NodeID) bool { return c.Nodes[id] != nil && c.Nodes[id].Awake() },
	}
	for _, node := range c.SortedNodes() {
		if scene.Nodes = append(scene.Nodes, node.Node); node.Retired {
			scene.Retired = append(scene.Retired, node.ID)
		}
	}
	if scene.Live(c.Controller) {
		scene.Controller = c.Controller
	}
	return scene
}

// Timers returns the timers in force: the controller's, with the longest lag limit of any broker.
func (c *Cluster) Timers() scenario.Timers {
	timers := scenario.TimersOf(c.static)
	if controller := c.Nodes[c.Controller]; controller != nil {
		timers = scenario.TimersOf(controller.Static)
	}
	timers.Lag = 0
	for _, node := range c.Nodes {
		if node.Broker {
			timers.Lag = max(timers.Lag, scenario.TimersOf(node.Static).Lag)
		}
	}
	return timers
}

// Profile returns what a `when` is tested on: the oldest running broker, or with none running the oldest of all.
func (c *Cluster) Profile() scenario.Profile {
	var oldest *NodeFacts
	for _, node := range c.Nodes {
		if node.Broker && (oldest == nil || node.Running && !oldest.Running || node.Running == oldest.Running && node.Kafka.Compare(oldest.Kafka) < 0) {
			oldest = node
		}
	}
	profile := scenario.Profile{ELR: c.Features[ELRFeature] > 0}
	if oldest != nil {
		profile.Kafka = oldest.Kafka
	}
	return profile
}

// Fenced returns the fenced brokers, by id.
func (c *Cluster) Fenced() []NodeID {
	var ids []NodeID
	for _, node := range c.SortedNodes() {
		if node.Fenced() {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// Clone returns a cluster that shares nothing changeable with c.
func (c *Cluster) Clone() *Cluster {
	clone := *c
	clone.Partitions, clone.Features, clone.Defaults = maps.Clone(c.Partitions), maps.Clone(c.Features), maps.Clone(c.Defaults)
	clone.Nodes, clone.Topics = map[NodeID]*NodeFacts{}, map[string]scenario.Config{}
	for id, node := range c.Nodes {
		copied := *node
		copied.Static, copied.Dynamic = maps.Clone(node.Static), maps.Clone(node.Dynamic)
		clone.Nodes[id] = &copied
	}
	for name, config := range c.Topics {
		clone.Topics[name] = maps.Clone(config)
	}
	return &clone
}

// Quorum returns the controllers that can commit, as far as the faults applied tell.
func (c *Cluster) Quorum() []NodeID { return c.QuorumAround(c.Controller) }

// QuorumAround is Quorum, and prefers a majority that has a given controller.
func (c *Cluster) QuorumAround(leader NodeID) []NodeID {
	var awake []NodeID
	voters := 0
	for _, node := range c.SortedNodes() {
		if !c.Votes(node.ID) {
			continue
		}
		switch voters++; {
		case !node.Awake() || node.Blank:
		case node.ID == leader:
			awake = slices.Insert(awake, 0, node.ID)
		default:
			awake = append(awake, node.ID)
		}
	}
	members, _ := c.Faults.Quorum(awake, voters)
	slices.Sort(members)
	return members
}

// Votes reports whether a node is one of the quorum's voters.
func (c *Cluster) Votes(id NodeID) bool {
	return c.Nodes[id].Controller && (c.Voters == nil || slices.Contains(c.Voters, id))
}

// Needs reports whether a partition would be below min ISR without a broker. One with no replica to spare at the best of times needs none,
// since no roll could ever go on.
func (p PartitionState) Needs(broker NodeID, minISR int) bool {
	return slices.Contains(p.ISR, broker) && len(p.ISR) <= minISR && len(p.Replicas) > minISR
}
