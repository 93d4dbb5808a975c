package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// API is the name of one of Kafka's requests, such as Produce.
type API string

// APIs returns the requests that a step can name.
func APIs() []API {
	return []API{
		"Produce", "Fetch", "ListOffsets", "Metadata", "OffsetForLeaderEpoch", "ApiVersions", "DescribeCluster",
		"OffsetCommit", "OffsetFetch", "FindCoordinator", "JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup", "ConsumerGroupHeartbeat",
		"InitProducerId", "AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn",
		"ShareGroupHeartbeat", "ShareFetch", "ShareAcknowledge", "StreamsGroupHeartbeat",
		"CreateTopics", "DeleteTopics", "CreatePartitions", "DeleteRecords", "DescribeConfigs", "AlterConfigs", "IncrementalAlterConfigs",
		"DescribeGroups", "ListGroups", "DeleteGroups", "OffsetDelete", "ElectLeaders", "AlterPartitionReassignments",
	}
}

func (n *node) api() API {
	i := slices.IndexFunc(APIs(), func(api API) bool { return strings.EqualFold(string(api), n.keyword()) })
	if i < 0 {
		n.fail("%s is not a request that a step can name: %s", n.describe(), wayOut(n.text, "write one of", spellings(APIs())))
	}
	return APIs()[i]
}

// Frames picks the next few requests or responses of apps, scripted producers and outside clients.
type Frames struct {
	API API
	// Client is the name of an app or a scripted producer, or a client id; nil for any.
	Client *string
	// To are the brokers that are asked; nil for any.
	To    Targets
	Count int
}

// Drop arms the relay to lose requests, or their responses, and to close their connections.
type Drop struct {
	Frames
	Response bool
}

// Hold arms the relay to keep requests, and to close their clients' side of the connection.
type Hold struct{ Frames }

// Release delivers the requests that are held.
type Release struct{}

// Verb implements Action.
func (Drop) Verb() string { return "drop" }

// Verb implements Action.
func (Hold) Verb() string { return "hold" }

// Verb implements Action.
func (Release) Verb() string { return "release" }

var (
	dropVerb = verb{
		key:  may("drop", object(dropForm), "Loses a client's next requests or responses of one kind, and closes their connection."),
		read: stepReader.drop, types: []knownAction{Drop{}}, result: noResult, is: Arms,
	}
	holdVerb = verb{
		key:  may("hold", object(holdForm), "Keeps a client's next request of one kind until release, and closes the client's side."),
		read: stepReader.hold, types: []knownAction{Hold{}}, result: noResult, is: Arms,
	}
	releaseVerb = verb{
		key:  may("release", words("all"), "Delivers the requests that are held."),
		read: stepReader.release, types: []knownAction{Release{}}, result: requestResult, is: Waits, usage: Usage{Default: "all"},
	}
)

var holdForm = newForm("hold", "{request: Produce, client: pay}",
	may("request", aString, "The name of a request, such as Produce."),
	may("client", aScalar, "The name of an app or a scripted producer, or an outside client's id. Default: any of them."),
	may("to", aTarget, "The brokers that are asked. Default: any."),
	may("count", integer(1, math.MaxInt32), "How many. Default: 1."),
)

var dropForm = holdForm.with("drop", "{response: Produce, client: pay}",
	may("response", aString, "The name of the request whose response is lost."),
)

func (s stepReader) frames(f fields, api string) Frames {
	return Frames{
		API:    f.get(api).api(),
		Client: optional(f.get("client"), s.trappedClient, nil),
		To:     optional(f.get("to"), func(n *node) Targets { return s.brokerTargets(n, s.beside) }, nil),
		Count:  optional(f.get("count"), func(n *node) int { return int(n.number(1, math.MaxInt32)) }, 1),
	}
}

func (r *reader) trappedClient(n *node) *string {
	r.named = append(r.named, func() { r.clientName(n) })
	return new(n.scalar())
}

func (s stepReader) drop(value *node) Action {
	f := value.fields(dropForm)
	side := f.exactlyOne("request", "response")
	return Drop{s.frames(f, side), side == "response"}
}

func (s stepReader) hold(value *node) Action {
	f := value.fields(holdForm)
	return Hold{s.frames(f, f.exactlyOne("request"))}
}

func (s stepReader) release(value *node) Action {
	if choice(value, "all"); !s.holds {
		value.fail("no step so far holds a request: add one such as `hold: {request: Produce}`")
	}
	return Release{}
}

func (f Frames) written(side string) *written {
	w := mapping().put(side, bare(f.API))
	if f.Client != nil {
		w.put("client", quoted(*f.Client))
	}
	return w.putIf(f.To != nil, "to", writeTargets(f.To)).putIf(f.Count != 1, "count", bare(f.Count))
}

func (f Frames) described(side string) string {
	line := fmt.Sprintf("a %s %s", f.API, side)
	if f.Count != 1 {
		line = fmt.Sprintf("%d %s %ss", f.Count, f.API, side)
	} else if strings.ContainsAny(string(f.API[:min(len(f.API), 1)]), "AEIO") {
		line = "an" + line[1:]
	}
	if f.Client != nil {
		line += " of " + printable(*f.Client, 30)
	}
	return line + when(f.To != nil, " at "+f.To.String())
}

func (d Drop) side() string {
	if d.Response {
		return "response"
	}
	return "request"
}

func (d Drop) write(writer) *written { return d.written(d.side()) }
func (d Drop) describe() string      { return "drop " + d.described(d.side()) }
func (d Drop) traits() traits        { return traits{targets: d.To} }

func (h Hold) write(writer) *written { return h.written("request") }
func (h Hold) describe() string      { return "hold " + h.described("request") }
func (h Hold) traits() traits        { return traits{targets: h.To} }

func (Hold) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.holds = true
	return nil
}

func (Release) write(writer) *written { return bare("all") }
func (Release) describe() string      { return "release what is held" }
