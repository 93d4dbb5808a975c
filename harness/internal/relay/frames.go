package relay

import (
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// stranger is the source of a connection to a node-to-node listener that does not say which node opened it.
// It may be any of them, so it suffers the faults of every link into that listener.
const stranger NodeID = -3

// header is the start of a request.
type header struct {
	key         kmsg.Key
	version     int16
	correlation int32
	clientID    string
	// rest starts at the header's tagged fields, in versions that have them.
	rest []byte
}

func readHeader(frame []byte) (header, bool) {
	in := kbin.Reader{Src: frame}
	h := header{key: kmsg.Key(in.Int16()), version: in.Int16(), correlation: in.Int32()}
	if id := in.UnsafeNullableString(); id != nil {
		h.clientID = *id
	}
	h.rest = in.Src
	return h, in.Ok()
}

// nodeClient matches the client ids by which nodes name themselves, from Kafka 3.6 to 4.4.
//
// On the inter-broker listener:
//   - broker-2-fetcher-0 (ReplicaFetcherManager) and broker-2-txn-marker-sender (TransactionMarkerChannelManager)
//   - AddPartitionsManager-client-2 and the others that BrokerServer makes with NetworkUtils.buildNetworkClient
//
// On the controller listener:
//   - raft-client-2 (KafkaRaftManager)
//   - 2, for heartbeats and every other request to the controller (NodeToControllerChannelManager)
//
// The prefixes are spelled out because another client's id may end in a number that is not a node's.
var nodeClient = regexp.MustCompile(`^(?:broker-(\d+)-(?:fetcher-\d+|txn-marker-sender)|` +
	`(?:(?:raft|AddPartitionsManager|Persister|ShareGroupDLQManager|NetworkPartitionMetadataClient)-client-)?(\d+))$`)

// sourceOf tells from a connection's first request who opened it.
func sourceOf(frame []byte, traffic scenario.Traffic) NodeID {
	if traffic == scenario.ClientTraffic {
		return trace.Clients
	}
	h, _ := readHeader(frame)
	match := nodeClient.FindStringSubmatch(h.clientID)
	if match == nil {
		return stranger
	}
	id, err := strconv.ParseInt(match[1]+match[2], 10, 32)
	if err != nil {
		return stranger
	}
	return NodeID(id)
}

// message is a request or a response.
type message interface {
	SetVersion(int16)
	MaxVersion() int16
	IsFlexible() bool
	ReadFrom([]byte) error
}

// decode reads a body that follows the fixed part of its header. A version newer than the library's is read
// as the newest that it knows, which works as long as Kafka adds only tagged fields.
func decode(m message, version int16, rest []byte) bool {
	m.SetVersion(min(version, m.MaxVersion()))
	in := kbin.Reader{Src: rest}
	if m.IsFlexible() {
		for tags := in.Uvarint(); tags > 0 && in.Ok(); tags-- {
			in.Uvarint()
			in.Span(int(in.Uvarint()))
		}
	}
	return in.Ok() && m.ReadFrom(in.Src) == nil
}
