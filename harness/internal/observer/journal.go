// Package observer finds out what Kafka did: it follows the controller's metadata log
// and asks brokers about their replicas. It connects to nodes directly, so faults never blind it.
package observer

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Journal puts what Highwater does and what the metadata log says in one order. It is safe for concurrent use.
type Journal struct {
	began time.Time

	mu      sync.Mutex
	view    View
	events  []trace.Event
	changed chan struct{}
}

// View is what is known so far.
type View struct {
	*trace.Cluster
	TopicIDs map[string][16]byte
	// TopicNames has every topic that there has been, and Deleted when one of each name was last deleted.
	TopicNames map[[16]byte]string
	Deleted    map[string]trace.Time
	// Tenure is the epoch in which each partition's present leader took over.
	Tenure map[scenario.Partition]int32
	// Changed is when each partition of a topic that has been made again last changed.
	Changed map[scenario.Partition]time.Time
	// Compacted holds the topics whose cleanup policy includes compaction, or once did.
	Compacted map[string]bool
	// Directories has the directory that the controller knows for each of a partition's replicas, if the metadata version has any.
	Directories map[scenario.Partition][][16]byte
	// Moved holds the partitions to which a move has added a replica.
	Moved map[scenario.Partition]bool
	// VoterDirectories has the directory of each voter of a dynamic quorum.
	VoterDirectories map[NodeID][16]byte
	// VotersChanged is when those last did.
	VotersChanged trace.Time
	// Offset is that of the last metadata record that changed something.
	Offset int64
	// Events counts the events that have not been taken yet, and Latest is the time of the last of all.
	Events int
	Latest trace.Time
	// Rejoined is when a node last had to find the controller again.
	Rejoined time.Time
	// Activated is when the last controller became active.
	Activated time.Time
	// Elected is set if the last active controller has not been started again since it was elected.
	Elected bool
}

// NewJournal returns the journal of a cluster whose nodes are being started.
func NewJournal(began time.Time, setup trace.Setup) *Journal {
	return &Journal{
		began: began,
		view: View{
			Cluster: trace.NewCluster(setup), TopicIDs: map[string][16]byte{}, TopicNames: map[[16]byte]string{}, Deleted: map[string]trace.Time{},
			Tenure: map[scenario.Partition]int32{}, Changed: map[scenario.Partition]time.Time{}, Compacted: map[string]bool{},
			Moved: map[scenario.Partition]bool{}, Directories: map[scenario.Partition][][16]byte{},
		},
		changed: make(chan struct{}),
	}
}

// Now returns the time on the run's clock.
func (j *Journal) Now() trace.Time { return time.Since(j.began) }

// Record adds events at the present time, with nothing between them.
func (j *Journal) Record(events ...trace.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record(events)
}

func (j *Journal) record(events []trace.Event) {
	if len(events) == 0 {
		return
	}
	now := j.Now()
	for _, e := range events {
		e.At = now
		if e.Partition != nil {
			if _, again := j.view.Deleted[e.Partition.Topic]; again {
				j.view.Changed[e.Partition.Partition] = time.Now()
			}
			if len(e.Partition.Adding) > 0 {
				j.view.Moved[e.Partition.Partition] = true
			}
			if before, known := j.view.Partitions[e.Partition.Partition]; !known || before.Leader != e.Partition.Leader {
				j.view.Tenure[e.Partition.Partition] = e.Partition.Epoch
			}
		}
		if e.Controller != nil || e.Faults != nil || e.Signal != nil && e.Signal.Signal != scenario.Kill && e.Signal.Signal != scenario.Stop {
			j.view.Rejoined = time.Now()
		}
		if e.Controller != nil || e.Signal != nil && e.Signal.Signal == scenario.Start && e.Signal.Node.ID == j.view.Controller {
			j.view.Elected = e.Controller != nil
		}
		if e.Controller != nil {
			j.view.Activated = time.Now()
		}
		if e.Voters != nil {
			j.view.VotersChanged = now
		}
		if e.Deleted != "" {
			j.view.Deleted[e.Deleted] = now
		}
		j.view.Apply(e)
		j.events = append(j.events, e)
	}
	j.view.noteCompaction()
	j.view.Events, j.view.Latest = len(j.events), now
	close(j.changed)
	j.changed = make(chan struct{})
}

func (v View) noteCompaction() {
	const own, inherited = "cleanup.policy", "log.cleanup.policy"
	byDefault := ""
	for id := range v.Nodes {
		byDefault += v.Setting(inherited, "", id)
	}
	for topic := range v.TopicIDs {
		if strings.Contains(cmp.Or(v.Topics[topic][own], byDefault), "compact") {
			v.Compacted[topic] = true
		}
	}
}

// View returns a copy of what is known, and a channel that is closed when there is more.
func (j *Journal) View() (View, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	view := j.view
	view.Cluster, view.TopicIDs, view.Tenure = view.Clone(), maps.Clone(view.TopicIDs), maps.Clone(view.Tenure)
	view.Compacted, view.TopicNames, view.Deleted = maps.Clone(view.Compacted), maps.Clone(view.TopicNames), maps.Clone(view.Deleted)
	view.Directories, view.Changed, view.Moved = maps.Clone(view.Directories), maps.Clone(view.Changed), maps.Clone(view.Moved)
	return view, j.changed
}

// Take returns the events since the last call.
func (j *Journal) Take() []trace.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	events := j.events
	j.events, j.view.Events = nil, 0
	return events
}

// Connected reports whether a broker is awake and no fault keeps it from the quorum.
func (v View) Connected(node *trace.NodeFacts, quorum []NodeID) bool {
	return node.Broker && node.Awake() && v.Faults.Reach(node.ID, quorum) == trace.Reached
}

// Holds reports whether a replica may not fetch just now. That includes one whose partition has not been read yet.
func (j *Journal) Holds(replica NodeID, topic [16]byte, index int32) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := scenario.Partition{Topic: j.view.TopicNames[topic], Index: index}
	return j.view.Hold.Holds(p, j.view.Partitions[p].ISR, replica)
}
