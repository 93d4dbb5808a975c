package scenario

import "slices"

// The requests that nodes send to brokers, and to controllers.
var (
	brokerAPIs     = []API{"Fetch", "OffsetForLeaderEpoch", "AddPartitionsToTxn", "WriteTxnMarkers"}
	controllerAPIs = []API{
		"BrokerRegistration", "BrokerHeartbeat", "AlterPartition", "AllocateProducerIds", "AssignReplicasToDirs", "Envelope",
		"ControllerRegistration", "Vote", "BeginQuorumEpoch", "EndQuorumEpoch", "FetchSnapshot",
	}
)

func (s stepReader) nodeFrames(f fields, name *node) Frames {
	frames := Frames{
		API:     name.apiAmong(slices.Concat(brokerAPIs, controllerAPIs), "nodes send to each other"),
		From:    s.targets(f.get("from"), s.beside),
		To:      optional(f.get("to"), func(n *node) Targets { return s.targets(n, s.beside) }, nil),
		Traffic: ReplicationTraffic,
		Count:   f.frameCount(),
	}
	controller := func(t Target) bool { return s.dedicated(t.Node) || t.Kind == TargetActiveController && !s.combined }
	if slices.Contains(controllerAPIs, frames.API) || frames.API == "Fetch" && slices.ContainsFunc(slices.Concat(frames.From, frames.To), controller) {
		frames.Traffic = ControllerTraffic
	}
	if traffic := f.get("traffic"); traffic != nil && frames.API != "Fetch" {
		traffic.fail("only Fetch goes to both brokers and controllers: remove traffic")
	} else if traffic != nil {
		frames.Traffic = choice(traffic, ReplicationTraffic, ControllerTraffic)
	}
	for _, target := range slices.Concat(frames.From, frames.To) {
		if frames.Traffic == ReplicationTraffic && controller(target) {
			target.fail("%s goes from one broker to another, and %s is a dedicated controller: name a broker", frames.API, target)
		}
	}
	for _, target := range frames.To {
		if frames.Traffic == ControllerTraffic && target.Kind == TargetNode && !slices.Contains(s.controllers, target.Node) {
			target.fail("%s goes to a controller, and %s is a broker: write one such as `to: c1`, or leave that key out", frames.API, target)
		}
	}
	return frames
}

// Periodic reports whether a sound node sends such a request all the time.
func (f Frames) Periodic() bool {
	return f.From != nil && (f.API == "Fetch" || f.API == "BrokerHeartbeat")
}
