package observer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	clientID = "highwater-observer"
	// metadataFetchVersion is the first that names a topic by id, which the metadata log needs.
	metadataFetchVersion = 13
	longPoll             = 200 * time.Millisecond
	// controllerPatience is how long an answer may take before the tail tries another controller.
	controllerPatience = 2 * time.Second
)

var (
	metadataTopic = [16]byte{15: 1}
	errNoQuorum   = errors.New("no controller is active")
)

// Tail follows the metadata log of the active controller into a journal. It is safe for concurrent use.
type Tail struct {
	journal *Journal
	address func(NodeID) string
	life    context.Context
	end     context.CancelFunc
	done    chan struct{}

	// The journal's lock guards these.
	image *image
	// next is the first offset that has not been applied, and lastEpoch the epoch of the record before it.
	next      int64
	lastEpoch int32
	leader    NodeID
	epoch     int32
	// announced is the epoch of the last controller that the journal was told of.
	announced int32
	err       error

	syncMu sync.Mutex
	syncer reader
}

// reader is one connection to the metadata log.
type reader struct {
	conn *wire.Conn
	node NodeID
}

// Follow starts to read the log from its beginning. Address gives a controller's own listener.
func Follow(journal *Journal, address func(NodeID) string) *Tail {
	t := &Tail{journal: journal, address: address, image: newImage(), leader: scenario.NoLeader, announced: -1, done: make(chan struct{})}
	t.life, t.end = context.WithCancel(context.Background())
	go func() {
		defer close(t.done)
		var r reader
		for t.life.Err() == nil {
			switch drained, err := t.poll(&r, longPoll); {
			case err != nil:
				time.Sleep(10 * time.Millisecond)
			case !drained:
				// Records await their commit, and a fetch does not wait for that.
				time.Sleep(time.Millisecond)
			}
		}
	}()
	return t
}

// Close stops following.
func (t *Tail) Close() {
	t.end()
	<-t.done
}

// Err returns why the log cannot be followed any further, or nil.
func (t *Tail) Err() error {
	t.journal.mu.Lock()
	defer t.journal.mu.Unlock()
	return t.err
}

// Sync reports true once the journal has all that was committed when it was called, and false if no controller is active.
func (t *Tail) Sync() bool {
	t.syncMu.Lock()
	defer t.syncMu.Unlock()
	// A wrong guess of the leader or its epoch is answered with the right one.
	for range 4 {
		if _, err := t.poll(&t.syncer, 0); err == nil {
			return true
		}
	}
	return false
}

// aim picks the controller to ask: the last known leader if it may still be one, and else the one after the last tried.
func (t *Tail) aim(last NodeID) (NodeID, error) {
	members := t.journal.view.QuorumAround(t.leader)
	switch {
	case members == nil:
		return 0, errNoQuorum
	case slices.Contains(members, t.leader):
		return t.leader, nil
	}
	return members[(slices.Index(members, last)+1)%len(members)], nil
}

// poll fetches once, and applies what is committed. It reports whether that was all there was.
func (t *Tail) poll(r *reader, wait time.Duration) (drained bool, err error) {
	t.journal.mu.Lock()
	node, err := t.aim(r.node)
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.CurrentLeaderEpoch, partition.FetchOffset, partition.LastFetchedEpoch = t.epoch, t.next, t.lastEpoch
	t.journal.mu.Unlock()
	if err != nil {
		return false, err
	}
	if r.node != node && r.conn.Open() {
		r.conn.Close()
	}
	if r.node = node; !r.conn.Open() {
		if r.conn, err = wire.Dial(t.life, t.address(node), clientID, controllerPatience); err != nil {
			return false, err
		}
	}
	request := kmsg.NewPtrFetchRequest()
	partition.PartitionMaxBytes = 8 << 20
	request.Version, request.ReplicaID, request.MaxWaitMillis, request.MaxBytes = metadataFetchVersion, -1, int32(wait.Milliseconds()), 8<<20
	request.Topics = []kmsg.FetchRequestTopic{{TopicID: metadataTopic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	var response kmsg.FetchResponse
	if err := r.conn.Call(request, &response, wait+controllerPatience); err != nil {
		return false, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return false, errors.Join(errNoQuorum, kerr.ErrorForCode(response.ErrorCode))
	}
	return t.take(node, response.Topics[0].Partitions[0])
}

func (t *Tail) take(node NodeID, fetched kmsg.FetchResponseTopicPartition) (drained bool, err error) {
	t.journal.mu.Lock()
	defer t.journal.mu.Unlock()
	if current := fetched.CurrentLeader; current.LeaderEpoch >= t.epoch {
		t.leader, t.epoch = current.LeaderID, current.LeaderEpoch
	}
	switch {
	case t.err != nil:
		return false, t.err
	case fetched.ErrorCode != 0:
		return false, kerr.ErrorForCode(fetched.ErrorCode)
	case fetched.SnapshotID.EndOffset >= 0:
		t.err = errors.New("the controller has replaced the start of its metadata log by a snapshot, which holds no history")
		return false, t.err
	case fetched.HighWatermark < 0:
		return false, errNoQuorum
	}
	var events []trace.Event
	if t.announced != t.epoch && node == t.leader {
		t.announced, events = t.epoch, []trace.Event{{Controller: &node}}
	}
	drained = true
	for rest := fetched.RecordBatches; len(rest) >= batchPrefix && t.err == nil; {
		size := batchPrefix + int(binary.BigEndian.Uint32(rest[batchPrefix-4:]))
		var batch kmsg.RecordBatch
		if size > len(rest) || batch.ReadFrom(rest[:size]) != nil {
			break
		}
		rest = rest[size:]
		end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		if drained = end <= fetched.HighWatermark; !drained {
			break
		}
		if batch.FirstOffset == t.next {
			events, t.err = t.applyBatch(events, batch)
			t.next, t.lastEpoch = end, batch.PartitionLeaderEpoch
		}
	}
	for id, name := range t.image.topics {
		t.journal.view.TopicIDs[name], t.journal.view.TopicNames[id] = id, name
	}
	t.journal.view.VoterDirectories = t.image.voters
	t.journal.record(events)
	if t.next < fetched.HighWatermark && t.err == nil {
		return false, errors.New("the metadata log has more than one fetch holds")
	}
	return drained, t.err
}

// batchPrefix is a batch's first offset and its length, which counts what follows.
const batchPrefix = 12

func (t *Tail) applyBatch(events []trace.Event, batch kmsg.RecordBatch) ([]trace.Event, error) {
	const controlBatch = 0x20
	apply := func(record kmsg.Record) ([]trace.Event, error) { return t.image.apply(record.Value) }
	if batch.Attributes&controlBatch != 0 {
		apply = t.image.applyControl
	}
	for rest, offset := batch.Records, batch.FirstOffset; len(rest) > 0; offset++ {
		length, n := binary.Varint(rest)
		var record kmsg.Record
		if n <= 0 || length < 0 || int64(len(rest)-n) < length || record.ReadFrom(rest[:n+int(length)]) != nil {
			return events, fmt.Errorf("the metadata record at offset %d cannot be read", offset)
		}
		rest = rest[n+int(length):]
		found, err := apply(record)
		if err != nil {
			return events, err
		}
		// A broker's heartbeat counts no control record.
		if events = append(events, found...); len(found)+len(t.image.assigned) > 0 && batch.Attributes&controlBatch == 0 {
			t.journal.view.Offset = offset
		}
		maps.Copy(t.journal.view.Directories, t.image.assigned)
		clear(t.image.assigned)
	}
	return events, nil
}
