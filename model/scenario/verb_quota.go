package scenario

import (
	"fmt"
	"strings"
)

// Quota sets all the byte rates of one client id, on each broker. A rate of 0 is no limit.
type Quota struct {
	// Client is LoadClient for the loads.
	Client         string
	Produce, Fetch int64
}

// LoadClient is the client id under which all loads write.
const LoadClient = "highwater-load"

// Verb implements Action.
func (Quota) Verb() string { return "quota" }

var quotaVerb = verb{
	key:  may("quota", object(quotaForm), "Limits the byte rates of a client id, or with no rate lifts its limits."),
	read: stepReader.quota, types: []knownAction{Quota{}}, result: requestResult, is: Asks | Administers, usage: Usage{Key: "client"},
}

var quotaForm = newForm("quota", "{client: billing, produce: 100KB/s}",
	may("client", aScalar, "The client.id of an app or an outside client."),
	may("loads", aFlag, "With true, the quota is that of all loads together."),
	may("produce", aSize, "The bytes a second that it may write to each broker."),
	may("fetch", aSize, "The bytes a second that it may read from each broker."),
)

func (stepReader) quota(n *node) Action {
	f := n.fields(quotaForm)
	q := Quota{Client: LoadClient, Produce: optional(f.get("produce"), (*node).bandwidth, 0), Fetch: optional(f.get("fetch"), (*node).bandwidth, 0)}
	if f.exactlyOne("client", "loads") == "loads" {
		if f.get("loads").mustBeTrue(); q.Fetch != 0 {
			f.first("fetch").fail("loads have a quota only on what they write: remove fetch")
		}
	} else if q.Client = f.get("client").name(); strings.HasPrefix(q.Client, "highwater") {
		f.get("client").fail("client ids that begin with highwater are its own: name another, or write `loads: true`")
	}
	return q
}

// Rates returns the limits by Kafka's names for them.
func (q Quota) Rates() map[string]int64 {
	return map[string]int64{"producer_byte_rate": q.Produce, "consumer_byte_rate": q.Fetch}
}

func (q Quota) write(writer) *written {
	return mapping().putIf(q.Client == LoadClient, "loads", bare(true)).putIf(q.Client != LoadClient, "client", quoted(q.Client)).
		putIf(q.Produce != 0, "produce", bare(q.Produce)).putIf(q.Fetch != 0, "fetch", bare(q.Fetch))
}

func (q Quota) describe() string {
	whose := "the quota of " + printable(q.Client, 30)
	if q.Client == LoadClient {
		whose = "the quota of loads"
	}
	if q.Produce+q.Fetch == 0 {
		return "lift " + whose
	}
	return "set " + whose + when(q.Produce != 0, fmt.Sprintf(", to write %d B/s", q.Produce)) + when(q.Fetch != 0, fmt.Sprintf(", to read %d B/s", q.Fetch))
}
