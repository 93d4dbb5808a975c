package observer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// The types of metadata record that bear on replication, from Kafka's record schemas.
const (
	registerBrokerRecord     = 0
	unregisterBrokerRecord   = 1
	topicRecord              = 2
	partitionRecord          = 3
	configRecord             = 4
	partitionChangeRecord    = 5
	fenceBrokerRecord        = 7
	unfenceBrokerRecord      = 8
	removeTopicRecord        = 9
	featureLevelRecord       = 12
	clientQuotaRecord        = 14
	registrationChangeRecord = 17
	clearELRRecord           = 28
)

// image turns metadata records, which say what changed, into events that say what is so.
// It leaves out records that change nothing, the topic of share groups, and those of checks of health.
type image struct {
	topics       map[[16]byte]string
	partitions   map[scenario.Partition]trace.PartitionState
	status       map[NodeID]trace.BrokerStatus
	incarnations map[NodeID][16]byte
	// voters is never changed in place.
	voters map[NodeID][16]byte
	// assigned has the directories that have been given to replicas since it was last cleared. No event shows them.
	assigned map[scenario.Partition][][16]byte
}

func newImage() *image {
	return &image{
		topics: map[[16]byte]string{}, partitions: map[scenario.Partition]trace.PartitionState{},
		status: map[NodeID]trace.BrokerStatus{}, incarnations: map[NodeID][16]byte{}, assigned: map[scenario.Partition][][16]byte{},
	}
}

// HealthPrefix begins the name of the topic that a check of health makes, uses and deletes.
const HealthPrefix = "highwater-health-"

func unrecorded(topic string) bool {
	return topic == "__share_group_state" || strings.HasPrefix(topic, HealthPrefix)
}

// apply reads one record's value.
func (m *image) apply(value []byte) ([]trace.Event, error) {
	in := &kbin.Reader{Src: value}
	_, kind, version := in.Uvarint(), in.Uvarint(), in.Uvarint()
	var events []trace.Event
	switch kind {
	case registerBrokerRecord:
		events = m.register(in, version)
	case unregisterBrokerRecord:
		id := in.Int32()
		delete(m.incarnations, id)
		events = m.setStatus(id, trace.Unregistered)
	case fenceBrokerRecord:
		events = m.setStatus(in.Int32(), trace.Fenced)
	case unfenceBrokerRecord:
		events = m.setStatus(in.Int32(), trace.Unfenced)
	case registrationChangeRecord:
		events = m.changeRegistration(in)
	case topicRecord:
		name := in.CompactString()
		m.topics[in.Uuid()] = name
	case removeTopicRecord:
		events = m.removeTopic(in.Uuid())
	case partitionRecord:
		id := m.partitionID(in)
		state := trace.PartitionState{Replicas: readIDs(in), ISR: readSet(in), Removing: readSet(in), Adding: readSet(in), Leader: in.Int32(), Epoch: in.Int32()}
		if in.Int32(); version > 0 { // after the partition's epoch
			m.assigned[id] = readDirectories(in)
		}
		events = m.setPartition(id, state)
	case partitionChangeRecord:
		events = m.changePartition(in)
	case clearELRRecord:
		events = m.clearELR(in.CompactString())
	case configRecord:
		events = readConfig(in)
	case clientQuotaRecord:
		events = readQuota(in)
	case featureLevelRecord:
		events = []trace.Event{{Feature: &trace.FeatureChange{Name: in.CompactString(), Level: in.Int16()}}}
	}
	if !in.Ok() {
		return nil, fmt.Errorf("a metadata record of type %d, version %d, has a layout that this release does not know", kind, version)
	}
	return events, nil
}

func readIDs(in *kbin.Reader) []NodeID {
	var ids []NodeID
	for range max(in.CompactArrayLen(), 0) {
		ids = append(ids, in.Int32())
	}
	return ids
}

func readDirectories(in *kbin.Reader) (ids [][16]byte) {
	for range max(in.CompactArrayLen(), 0) {
		ids = append(ids, in.Uuid())
	}
	return ids
}

func readSet(in *kbin.Reader) []NodeID { return slices.Sorted(slices.Values(readIDs(in))) }

// eachTag calls visit for each tagged field.
func eachTag(in *kbin.Reader, visit func(tag uint32, field *kbin.Reader)) {
	for n := in.Uvarint(); n > 0 && in.Ok(); n-- {
		tag := in.Uvarint()
		visit(tag, &kbin.Reader{Src: in.Span(int(in.Uvarint()))})
	}
}

// register reports a new process. The same one is registered again when a request is repeated or a feature changes.
func (m *image) register(in *kbin.Reader, version uint32) []trace.Event {
	id := in.Int32()
	if version >= 2 {
		in.Bool() // IsMigratingZkBroker
	}
	incarnation := in.Uuid()
	if m.incarnations[id] == incarnation {
		return nil
	}
	m.incarnations[id], m.status[id] = incarnation, ""
	return m.setStatus(id, trace.Registered)
}

func (m *image) changeRegistration(in *kbin.Reader) []trace.Event {
	const fencedTag, shuttingDownTag = 0, 1
	id, _ := in.Int32(), in.Int64()
	var events []trace.Event
	eachTag(in, func(tag uint32, field *kbin.Reader) {
		switch value := field.Int8(); {
		case tag == fencedTag && value == 1:
			events = append(events, m.setStatus(id, trace.Fenced)...)
		case tag == fencedTag && value == -1:
			events = append(events, m.setStatus(id, trace.Unfenced)...)
		case tag == shuttingDownTag && value == 1:
			events = append(events, m.setStatus(id, trace.ShuttingDown)...)
		}
	})
	return events
}

func (m *image) setStatus(id NodeID, status trace.BrokerStatus) []trace.Event {
	if old := m.status[id]; old == status || old == trace.Registered && status == trace.Fenced {
		return nil
	}
	m.status[id] = status
	return []trace.Event{{Broker: &trace.BrokerChange{Node: id, Status: status}}}
}

func (m *image) partitionID(in *kbin.Reader) scenario.Partition {
	index := in.Int32()
	return scenario.Partition{Topic: m.topics[in.Uuid()], Index: index}
}

func (m *image) setPartition(id scenario.Partition, state trace.PartitionState) []trace.Event {
	if old, known := m.partitions[id]; unrecorded(id.Topic) || known && old.Equal(state) {
		return nil
	}
	m.partitions[id] = state
	return []trace.Event{{Partition: &trace.PartitionChange{Partition: id, PartitionState: state}}}
}

// changePartition applies the fields that are present. The record has no epoch: setting the leader raises it.
func (m *image) changePartition(in *kbin.Reader) []trace.Event {
	const isrTag, leaderTag, replicasTag, removingTag, addingTag, elrTag, directoriesTag = 0, 1, 2, 3, 4, 6, 8
	const sameLeader = -2
	id := m.partitionID(in)
	state := m.partitions[id]
	eachTag(in, func(tag uint32, field *kbin.Reader) {
		switch tag {
		case isrTag:
			state.ISR = readSet(field)
		case leaderTag:
			if leader := field.Int32(); leader != sameLeader {
				state.Leader, state.Epoch = leader, state.Epoch+1
			}
		case replicasTag:
			state.Replicas = readIDs(field)
		case removingTag:
			state.Removing = readSet(field)
		case addingTag:
			state.Adding = readSet(field)
		case directoriesTag:
			m.assigned[id] = readDirectories(field)
		case elrTag:
			state.ELR = readSet(field)
		}
	})
	return m.setPartition(id, state)
}

// clearELR empties the ELRs of a topic, or with no name those of all.
func (m *image) clearELR(topic string) []trace.Event {
	var events []trace.Event
	for _, id := range slices.SortedFunc(maps.Keys(m.partitions), trace.ComparePartitions) {
		if state := m.partitions[id]; topic == "" || topic == id.Topic {
			state.ELR = nil
			events = append(events, m.setPartition(id, state)...)
		}
	}
	return events
}

func (m *image) removeTopic(id [16]byte) []trace.Event {
	name := m.topics[id]
	delete(m.topics, id)
	maps.DeleteFunc(m.partitions, func(p scenario.Partition, _ trace.PartitionState) bool { return p.Topic == name })
	if name == "" || unrecorded(name) {
		return nil
	}
	return []trace.Event{{Deleted: name}}
}

func readConfig(in *kbin.Reader) []trace.Event {
	const topicResource, brokerResource = 2, 4
	resource, name := in.Int8(), in.CompactString()
	change := trace.ConfigChange{Name: in.CompactString(), Value: in.CompactNullableString()}
	if secret := strings.Contains(change.Name, "password") || strings.Contains(change.Name, "jaas") || strings.HasSuffix(change.Name, ".key"); secret && change.Value != nil {
		change.Value = new("(hidden)")
	}
	switch id, err := strconv.ParseInt(name, 10, 32); {
	case resource == topicResource && !unrecorded(name):
		change.Topic = name
	case resource != brokerResource:
		return nil
	case err == nil:
		change.Broker = new(NodeID(id))
	}
	return []trace.Event{{Config: &change}}
}

// readQuota reports only the limits of one client id, whoever its user is.
func readQuota(in *kbin.Reader) []trace.Event {
	var change trace.QuotaChange
	parts := in.CompactArrayLen()
	for range max(parts, 0) {
		if kind, name := in.CompactString(), in.CompactNullableString(); kind == "client-id" && name != nil {
			change.Client = *name
		}
		kmsg.SkipTags(in)
	}
	change.Name, change.Rate = in.CompactString(), int64(in.Float64())
	if removed := in.Bool(); removed {
		change.Rate = 0
	}
	if parts != 1 || change.Client == "" {
		return nil
	}
	return []trace.Event{{Quota: &change}}
}
