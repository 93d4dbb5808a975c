package workload

import (
	"cmp"
	"slices"
	"sync"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Writes is what a run has written. A run has one, made by NewWrites: Add every scripted request to it, and
// give it to every load as Env.Writes. It then reads the replicas' logs for probes (Spans), and audits the
// scripted writes (Audit). It is safe for concurrent use.
type Writes struct {
	mu         sync.Mutex
	partitions map[scenario.Partition]*written
	replicas   map[replica]*spanCache
	// producers has, for each producer id of a scripted producer, the first step that was given it.
	producers map[int64]int
	// deleted has the fates of the writes whose topics have been deleted.
	deleted []trace.Write
}

// written is what is known of the writes to one partition.
type written struct {
	// scripted is in the order of the steps, and is only appended to.
	scripted []Sent
	epochs   epochStarts
}

// Sent is the request of one produce step to one partition, and how it ended.
type Sent struct {
	Step    int
	Records int64
	// Keyed is set if the step gave them a key, by which compaction may remove them.
	Keyed bool
	// Reply names the partition.
	Reply trace.Reply
	// Epoch is the partition's leader epoch as the step began, or NotToLeader if the request went to another broker.
	Epoch int32
	// Interval is from before the request until after the reply, on the clock that loads get as Env.Now.
	trace.Interval
}

// NotToLeader is the Epoch of a request to a broker that was not the elected leader.
const NotToLeader = -1

// NewWrites returns the writes of a run that has made none.
func NewWrites() *Writes {
	return &Writes{partitions: map[scenario.Partition]*written{}, replicas: map[replica]*spanCache{}, producers: map[int64]int{}}
}

// Add notes a scripted request before the step's probe. It must be called for every partition that a produce
// step is aimed at, also where nothing could be sent.
func (w *Writes) Add(s Sent) {
	if s.Reply.Result == scenario.ResultOK && s.Epoch != NotToLeader {
		w.acknowledged(s.Reply.Partition, epochStart{s.Epoch, s.Reply.Offset, s.From})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	to := w.to(s.Reply.Partition)
	to.scripted = append(to.scripted, s)
}

// Forget ends the writes to a topic that was deleted at some time. One of that name may have been made since.
func (w *Writes) Forget(topic string, deleted trace.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p, to := range w.partitions {
		if p.Topic != topic {
			continue
		}
		for ; len(to.scripted) > 0 && to.scripted[0].From < deleted; to.scripted = to.scripted[1:] {
			s, fate := to.scripted[0], trace.Absent
			if s.Reply.Result.Acknowledged() {
				fate = trace.Removed
			}
			w.deleted = append(w.deleted, trace.Write{Step: s.Step, Partition: p, Result: s.Reply.Result, Records: s.Records, Fate: fate})
		}
		to.epochs = slices.DeleteFunc(to.epochs, func(e epochStart) bool { return e.sent < deleted })
	}
}

// nameProducer returns what a trace calls a producer id that a step has been given.
func (w *Writes) nameProducer(id int64, step int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.producers[id] = cmp.Or(w.producers[id], step)
	return w.producers[id]
}

// Producer returns what a trace calls a producer id. That is 0 unless a scripted producer has been given it.
func (w *Writes) Producer(id int64) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.producers[id]
}

// Empty reports whether no scripted request has been added.
func (w *Writes) Empty() bool { return len(w.scriptedPartitions())+len(w.deleted) == 0 }

func (w *Writes) to(p scenario.Partition) *written {
	if w.partitions[p] == nil {
		w.partitions[p] = &written{}
	}
	return w.partitions[p]
}

// snapshot returns a copy that later writes do not change.
func (w *Writes) snapshot(p scenario.Partition) written {
	w.mu.Lock()
	defer w.mu.Unlock()
	return written{w.to(p).scripted, slices.Clone(w.to(p).epochs)}
}

func (w *Writes) scriptedPartitions() []scenario.Partition {
	w.mu.Lock()
	defer w.mu.Unlock()
	var partitions []scenario.Partition
	for p, to := range w.partitions {
		if len(to.scripted) > 0 {
			partitions = append(partitions, p)
		}
	}
	slices.SortFunc(partitions, func(a, b scenario.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return partitions
}

// acknowledged notes the offset that a leader gave to a scripted write or to a load's batch.
func (w *Writes) acknowledged(p scenario.Partition, ack epochStart) {
	w.mu.Lock()
	defer w.mu.Unlock()
	to := w.to(p)
	for i, known := range slices.Backward(to.epochs) {
		if known.epoch == ack.epoch {
			if ack.offset < known.offset {
				to.epochs[i] = ack
			}
			return
		}
	}
	to.epochs = append(to.epochs, ack)
}

// find returns the place of a step among the scripted writes.
func (w written) find(step int) (int, bool) {
	return slices.BinarySearchFunc(w.scripted, step, func(s Sent, step int) int { return cmp.Compare(s.Step, step) })
}

// epochStart is the lowest offset that was acknowledged in a leader epoch, and when that write was first sent.
type epochStart struct {
	epoch  int32
	offset int64
	sent   trace.Time
}

type epochStarts []epochStart

// truncated reports whether a later leader's log ended at or before an offset that had been acknowledged.
// That stays known when retention has removed the offset. A writer may learn of an epoch late, so the
// epochs' order alone proves nothing: the later write must also have been sent after the acknowledgement.
func (starts epochStarts) truncated(epoch int32, offset int64, acknowledged trace.Time) bool {
	return slices.ContainsFunc(starts, func(s epochStart) bool {
		return s.epoch > epoch && s.offset <= offset && s.sent >= acknowledged
	})
}
