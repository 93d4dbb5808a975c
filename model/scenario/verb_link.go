package scenario

import (
	"cmp"
	"slices"
)

// Traffic is a kind of connection, named for the listener that takes it.
type Traffic string

// The kinds of traffic.
const (
	AllTraffic         Traffic = "all"
	ReplicationTraffic Traffic = "replication"
	ControllerTraffic  Traffic = "controller"
	ClientTraffic      Traffic = "client"
)

// Direction is a half of a connection, or both.
type Direction string

// The directions.
const (
	BothDirections Direction = "both"
	Requests       Direction = "requests"
	Responses      Direction = "responses"
)

// Link is the connections that From opens to To.
type Link struct {
	From Targets
	// To is nil for every peer.
	To        Targets
	Traffic   Traffic
	Direction Direction
	// Mutual takes in the connections that To opens to From.
	Mutual bool
}

// Cut silences a link.
type Cut struct{ Link }

// Slow delays each frame of a link, in each direction that the link names.
type Slow struct {
	Link
	Latency, Jitter Duration
	// Bandwidth is in bytes a second; 0 for no limit.
	Bandwidth int64
}

// Heal ends link faults: all of them, or those on the connections of Link.
type Heal struct {
	All bool
	Link
}

// Verb implements Action.
func (Cut) Verb() string { return "cut" }

// Verb implements Action.
func (Slow) Verb() string { return "slow" }

// Verb implements Action.
func (Heal) Verb() string { return "heal" }

var (
	cutVerb = verb{
		key:  may("cut", object(cutForm), "Silences a link."),
		read: stepReader.cut, types: []knownAction{Cut{}}, result: noResult, is: ChangesLinks,
	}
	slowVerb = verb{
		key:  may("slow", object(slowForm), "Delays or narrows a link."),
		read: stepReader.slow, types: []knownAction{Slow{}}, result: noResult, is: ChangesLinks,
	}
	healVerb = verb{
		key:  may("heal", either(words("all"), object(healForm)), "Ends all link faults, or those on a link."),
		read: stepReader.heal, types: []knownAction{Heal{}}, result: noResult, is: ChangesLinks, usage: Usage{Default: "all"},
	}
)

var cutForm = newForm("cut", "{from: 3, to: 1, traffic: replication}",
	must("from", aTarget, "Who opens the connections: a target, or clients."),
	may("to", aTarget, "Who takes the connections. Default: every peer."),
	may("traffic", words("all", "replication", "controller", "client"), "The kind of connection. Default: all."),
	may("direction", words("both", "requests", "responses"), "The half of each connection. Default: both."),
	may("mutual", aFlag, "With true, the connections that they open to each other."),
)

var slowForm = cutForm.with("slow", "{from: 3, to: 1, latency: 200ms}",
	may("latency", aDuration, "The delay in each named direction."),
	may("jitter", aDuration, "How much the delay varies."),
	may("bandwidth", aSize, "Bytes a second, such as 500KB/s."),
)

// A link is healed as it was written, so the keys of slow are allowed.
var healForm = slowForm.with("heal", "{from: 3, to: 1}, or all")

func (s stepReader) link(f fields) Link {
	link := Link{Traffic: AllTraffic, Direction: BothDirections}
	link.From = distinct(f.get("from").atLeastOne(), func(n *node) Target {
		if n.keyword() == "clients" {
			return Target{Position: n.Position, Kind: TargetClients}
		}
		return s.target(n, s.beside)
	})
	if to := f.get("to"); to != nil {
		link.To = s.targets(to, s.beside)
	}
	link.Mutual = optional(f.get("mutual"), (*node).flag, false)
	if direction := f.get("direction"); direction != nil {
		link.Direction = choice(direction, BothDirections, Requests, Responses)
	}
	if traffic := f.get("traffic"); traffic != nil {
		link.Traffic = choice(traffic, AllTraffic, ReplicationTraffic, ControllerTraffic, ClientTraffic)
		clients := slices.ContainsFunc(link.From, func(t Target) bool { return t.Kind == TargetClients })
		if link.Traffic == ClientTraffic && !clients {
			traffic.fail("only clients open client connections: write {from: clients, to: BROKER}")
		}
		if clients && len(link.From) == 1 && link.Traffic != ClientTraffic && link.Traffic != AllTraffic {
			traffic.fail("clients open no %s connections: remove traffic, or name a node in from", link.Traffic)
		}
	}
	return link
}

func (l Link) write(writer) *written {
	return mapping().
		put("from", writeTargets(l.From)).
		putIf(l.To != nil, "to", writeTargets(l.To)).
		putText("traffic", when(l.Traffic != AllTraffic, string(l.Traffic))).
		putText("direction", when(l.Direction != BothDirections, string(l.Direction))).
		putIf(l.Mutual, "mutual", bare(true))
}

func (l Link) path() string {
	to := "all"
	if l.To != nil {
		to = l.To.String()
	}
	return when(l.Traffic != AllTraffic && l.Traffic != "", string(l.Traffic)+" ") + l.From.String() + " " + when(l.Mutual, "<") + "-> " + to +
		when(l.Direction != BothDirections && l.Direction != "", " ("+string(l.Direction)+")")
}

func (l Link) traits() traits { return traits{targets: slices.Concat(l.From, l.To)} }

func (s stepReader) cut(n *node) Action { return Cut{s.link(n.fields(cutForm))} }

func (c Cut) describe() string { return "cut " + c.path() }

func readDelay(f fields) Slow {
	return Slow{
		Latency:   optional(f.get("latency"), (*node).duration, Duration{}),
		Jitter:    optional(f.get("jitter"), (*node).duration, Duration{}),
		Bandwidth: optional(f.get("bandwidth"), (*node).bandwidth, 0),
	}
}

func (s stepReader) slow(value *node) Action {
	f := value.fields(slowForm)
	slow := readDelay(f)
	slow.Link = s.link(f)
	if slow.Latency.IsZero() && slow.Jitter.IsZero() && slow.Bandwidth == 0 {
		f.fail("slow needs a latency, a jitter or a bandwidth, as in %s", slowForm.example)
	}
	return slow
}

func (s Slow) write(r writer) *written {
	return s.Link.write(r).putDuration("latency", s.Latency).putDuration("jitter", s.Jitter).
		putIf(s.Bandwidth > 0, "bandwidth", bare(formatBytes(s.Bandwidth)+"/s"))
}

func (s Slow) describe() string {
	return "slow " + s.path() + when(!s.Latency.IsZero(), " by "+s.Latency.String()) +
		when(!s.Jitter.IsZero(), ", jitter "+s.Jitter.String()) + when(s.Bandwidth > 0, ", "+formatBytes(s.Bandwidth)+"/s")
}

func (s stepReader) heal(n *node) Action {
	if n.keyword() == "all" {
		return Heal{All: true}
	}
	f := n.fields(healForm)
	readDelay(f)
	return Heal{Link: s.link(f)}
}

func (h Heal) write(r writer) *written {
	if h.All {
		return bare("all")
	}
	return h.Link.write(r)
}

func (h Heal) describe() string { return "heal " + cmp.Or(when(h.All, "all"), h.path()) }
