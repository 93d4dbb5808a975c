package timeline

import (
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Incident is one fault and how long Kafka took to react. A time is nil if that reaction did not come.
type Incident struct {
	Step int `json:"step"`
	// Fault is the signal with its node, or empty for a fault on links.
	Fault string `json:"fault,omitempty"`
	// Detect runs from the fault to the first fence, controlled shutdown or ISR shrink.
	Detect *time.Duration `json:"detect,omitempty"`
	// Led counts the partitions, and the quorum, that lost their leader.
	// Elect runs from the fault until the last of them has another.
	Led   int            `json:"led,omitempty"`
	Elect *time.Duration `json:"elect,omitempty"`
	// Dropped counts the replicas that left an ISR.
	// Recover runs from the repair until the last of them is back.
	Dropped  int            `json:"dropped,omitempty"`
	Repaired bool           `json:"repaired,omitempty"`
	Recover  *time.Duration `json:"recover,omitempty"`
}

type replica struct {
	partition scenario.Partition
	node      trace.NodeID
}

// quorum stands for the metadata log among the partitions that need a leader.
var quorum = scenario.Partition{}

// watch follows one incident through the events after it.
type watch struct {
	Incident
	began, repaired trace.Time
	suspects        []trace.NodeID
	links           []trace.Link
	// open is true while a change can be put down to this fault.
	open       bool
	leaderless map[scenario.Partition]bool
	out        map[replica]bool
}

func incidents(t *trace.Trace) []Incident {
	cluster := trace.NewCluster(t.Setup)
	var watches, active []*watch
	for number, step := range t.Steps {
		for _, e := range step.Events {
			for _, w := range active {
				w.see(e, cluster)
			}
			active = slices.DeleteFunc(active, (*watch).over)
			if w := begin(e, cluster); w != nil {
				w.Step = number
				if e.Signal != nil && cutsPower(step, e.Signal.Node.ID) {
					w.Fault = "power off " + e.Signal.Node.Name()
				}
				watches, active = append(watches, w), append(active, w)
			}
			cluster.Apply(e)
		}
	}
	var found []Incident
	for _, w := range watches {
		found = append(found, w.Incident)
	}
	return found
}

func cutsPower(step trace.Step, node trace.NodeID) bool {
	return slices.ContainsFunc(step.Events, func(e trace.Event) bool { return e.PowerCut != nil && e.PowerCut.Node == node })
}

func begin(e trace.Event, before *trace.Cluster) *watch {
	w := &watch{began: e.At, open: true, leaderless: map[scenario.Partition]bool{}, out: map[replica]bool{}}
	switch {
	case e.Signal != nil && slices.Contains([]scenario.Signal{scenario.Kill, scenario.Stop, scenario.Pause}, e.Signal.Signal):
		id := e.Signal.Node.ID
		if node := before.Nodes[id]; node == nil || !node.Awake() {
			return nil
		}
		w.Fault, w.suspects = string(e.Signal.Signal)+" "+e.Signal.Node.Name(), []trace.NodeID{id}
		for p, state := range before.Partitions {
			if state.Leader == id {
				w.leaderless[p] = true
			}
		}
		if before.Controller == id {
			w.leaderless[quorum] = true
		}
		w.Led = len(w.leaderless)
	case e.Faults != nil:
		for _, fault := range *e.Faults {
			if fault.From != trace.Clients && before.Faults.On(fault.From, fault.To, fault.Traffic) == (trace.LinkFault{Link: fault.Link}) {
				w.links, w.suspects = append(w.links, fault.Link), append(w.suspects, fault.From, fault.To)
			}
		}
	}
	if w.suspects == nil {
		return nil
	}
	return w
}

func (w *watch) see(e trace.Event, before *trace.Cluster) {
	switch {
	case w.repairedBy(e):
		// A broker that is restarted at once is fenced only afterwards, so its watch stays open until it serves.
		w.open = w.open && e.Signal != nil && e.Signal.Signal == scenario.Start
		w.Repaired, w.repaired = true, e.At
		w.closeIfOver()
	case w.Repaired && e.Broker != nil && e.Broker.Status == trace.Unfenced && w.suspect(e.Broker.Node):
		w.open = false
		w.closeIfOver()
	case w.links != nil && (e.Signal != nil || e.Faults != nil):
		// A link has two ends, so what follows another fault may be that fault's doing.
		w.open = false
	case e.Broker != nil && e.Broker.Status != trace.Unfenced && w.suspect(e.Broker.Node):
		w.detect(e.At)
	case e.Controller != nil && w.links != nil && w.suspect(before.Controller) && *e.Controller != before.Controller:
		w.Led, w.Elect = w.Led+1, new(e.At-w.began)
	case e.Controller != nil && (w.Repaired || !slices.Contains(w.suspects, *e.Controller)):
		w.elect(quorum, e.At)
	case e.Partition != nil:
		w.seePartition(e.At, *e.Partition, before.Partitions[e.Partition.Partition])
	}
}

// over reports whether no later event can change the incident.
func (w *watch) over() bool {
	return w.Repaired && !w.open && len(w.leaderless) == 0 && len(w.out) == 0
}

// closeIfOver lets go of a fault that Kafka never noticed, so that no later election is put down to it.
func (w *watch) closeIfOver() {
	if !w.open && w.Detect == nil {
		clear(w.leaderless)
		w.Led = 0
	}
}

func (w *watch) repairedBy(e trace.Event) bool {
	switch {
	case w.Repaired:
		return false
	case w.links != nil:
		return e.Faults != nil && !slices.ContainsFunc(*e.Faults, func(f trace.LinkFault) bool { return slices.Contains(w.links, f.Link) })
	}
	return e.Signal != nil && e.Signal.Node.ID == w.suspects[0] && (e.Signal.Signal == scenario.Start || e.Signal.Signal == scenario.Resume)
}

func (w *watch) suspect(id trace.NodeID) bool { return w.open && slices.Contains(w.suspects, id) }

func (w *watch) detect(at trace.Time) {
	if w.Detect == nil {
		w.Detect = new(at - w.began)
	}
}

func (w *watch) elect(p scenario.Partition, at trace.Time) {
	if !w.leaderless[p] {
		return
	}
	if delete(w.leaderless, p); len(w.leaderless) == 0 {
		w.Elect = new(at - w.began)
	}
}

func (w *watch) seePartition(at trace.Time, now trace.PartitionChange, was trace.PartitionState) {
	for _, id := range was.ISR {
		if r := (replica{now.Partition, id}); w.suspect(id) && !slices.Contains(now.ISR, id) && slices.Contains(now.Replicas, id) && !w.out[r] {
			w.detect(at)
			w.out[r] = true
			w.Dropped++
		}
	}
	if w.links != nil && w.suspect(was.Leader) && now.Leader != was.Leader && (now.Leader == scenario.NoLeader || w.out[replica{now.Partition, was.Leader}]) {
		w.leaderless[now.Partition], w.Elect = true, nil
		w.Led++
	}
	if now.Leader != scenario.NoLeader && now.Leader != was.Leader {
		w.elect(now.Partition, at)
	}
	for _, id := range was.Replicas {
		r := replica{now.Partition, id}
		if !w.out[r] || !slices.Contains(now.ISR, id) && slices.Contains(now.Replicas, id) {
			continue
		}
		if delete(w.out, r); len(w.out) == 0 && w.Repaired {
			w.Recover = new(at - w.repaired)
		}
	}
}
