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

func (n *node) api() API { return n.apiAmong(APIs(), "a step can name") }

func (n *node) apiAmong(apis []API, which string) API {
	i := slices.IndexFunc(apis, func(api API) bool { return strings.EqualFold(string(api), n.keyword()) })
	if i < 0 {
		n.fail("%s is not a request that %s: %s", n.describe(), which, wayOut(n.text, "write one of", spellings(apis)))
	}
	return apis[i]
}

// Frames picks the next few requests or responses of apps, scripted producers and outside clients, or of some nodes.
type Frames struct {
	API API
	// Client is the name of an app or a scripted producer, or a client id; nil for any.
	Client *string
	// From are the nodes that ask, and Traffic is the kind of their connections. Both are unset for clients.
	From    Targets
	Traffic Traffic
	// To are the nodes that are asked; nil for any.
	To    Targets
	Count int
}

// Drop arms the relay to lose requests, or their responses, and to close their connections.
type Drop struct {
	Frames
	Response bool
}

// Hold arms the relay to keep requests, and to close their clients' side of the connection. A node's connection stays open.
type Hold struct {
	Frames
	// Response and For are only for nodes. With no For, a frame is kept until a release.
	Response bool
	For      Duration
}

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
		key:  may("drop", object(dropForm), "Loses the next requests or responses of one kind of a client or a node, and closes their connection."),
		read: stepReader.drop, types: []knownAction{Drop{}}, result: noResult, is: Arms,
	}
	holdVerb = verb{
		key:  may("hold", object(holdForm), "Keeps the next request of one kind of a client or a node until release."),
		read: stepReader.hold, types: []knownAction{Hold{}}, result: noResult, is: Arms,
	}
	releaseVerb = verb{
		key:  may("release", words("all"), "Delivers the requests that are held."),
		read: stepReader.release, types: []knownAction{Release{}}, result: requestResult, is: Waits, usage: Usage{Default: "all"},
	}
)

var dropForm = newForm("drop", "{response: Produce, client: pay}",
	may("request", aString, "The name of a request, such as Produce."),
	may("client", aScalar, "The name of an app or a scripted producer, or an outside client's id. Default: any of them."),
	may("response", aString, "The name of the request whose response is caught."),
	may("from", aTarget, "The nodes whose requests are meant, in place of a client's."),
	may("traffic", words("replication", "controller"), "Whether a node's Fetch is for topics or for the metadata. Default: replication, between brokers."),
	may("to", aTarget, "The nodes that are asked. Default: any."),
	may("count", integer(1, math.MaxInt32), "How many. Default: 1."),
)

var holdForm = dropForm.with("hold", "{request: Produce, client: pay}",
	may("for", aDuration, "How long a node's frame is kept. Default: until release."),
)

func (s stepReader) frames(f fields, api string) Frames {
	if f.atMostOne("client", "from") == "from" {
		return s.nodeFrames(f, f.get(api))
	}
	if key := f.first("traffic", "for"); key != nil {
		key.fail("%s goes with the requests of a node: name one in from, or remove it", key.keyword())
	}
	if name := f.get(api); slices.ContainsFunc(slices.Concat(brokerAPIs, controllerAPIs), func(a API) bool {
		return strings.EqualFold(string(a), name.keyword()) && !slices.Contains(APIs(), a)
	}) {
		name.fail("only nodes send %s: add one, as in `from: 2`", name.text)
	}
	return Frames{
		API:    f.get(api).api(),
		Client: optional(f.get("client"), s.trappedClient, nil),
		To:     optional(f.get("to"), func(n *node) Targets { return s.brokerTargets(n, s.beside) }, nil),
		Count:  f.frameCount(),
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
	side := f.exactlyOne("request", "response")
	if side == "response" && f.get("from") == nil {
		f.first(side).fail("only the response to a node can be held: name one in from, or lose a client's with drop")
	}
	return Hold{s.frames(f, side), side == "response", optional(f.get("for"), (*node).timeout, Duration{})}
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
	w.putIf(f.From != nil, "from", writeTargets(f.From)).putIf(f.API == "Fetch" && f.From != nil, "traffic", bare(f.Traffic))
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
	return line + when(f.From != nil, " of node "+f.From.String()) + when(f.To != nil, " at "+f.To.String())
}

func sideOf(response bool) string {
	if response {
		return "response"
	}
	return "request"
}

func (d Drop) write(writer) *written { return d.written(sideOf(d.Response)) }
func (d Drop) describe() string      { return "drop " + d.described(sideOf(d.Response)) }
func (d Drop) traits() traits        { return traits{targets: slices.Concat(d.From, d.To)} }

func (h Hold) write(writer) *written { return h.written(sideOf(h.Response)).putDuration("for", h.For) }
func (h Hold) describe() string {
	return "hold " + h.described(sideOf(h.Response)) + when(!h.For.IsZero(), " for "+h.For.String())
}
func (h Hold) traits() traits { return traits{targets: slices.Concat(h.From, h.To)} }

func (Hold) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.holds = true
	return nil
}

func (Release) write(writer) *written { return bare("all") }
func (Release) describe() string      { return "release what is held" }

func (f fields) frameCount() int {
	return optional(f.get("count"), func(n *node) int { return int(n.number(1, math.MaxInt32)) }, 1)
}
