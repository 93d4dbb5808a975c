package relay

import (
	"regexp"
	"strconv"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// stranger is the source of a connection to a node-to-node listener that does not say which node opened it.
// It may be any of them, so it suffers the faults of every link into that listener.
const stranger NodeID = -3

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
	h, _ := wire.ReadHeader(frame)
	match := nodeClient.FindStringSubmatch(h.ClientID)
	if match == nil {
		return stranger
	}
	id, err := strconv.ParseInt(match[1]+match[2], 10, 32)
	if err != nil {
		return stranger
	}
	return NodeID(id)
}
