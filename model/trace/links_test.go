package trace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// The runner and the model both use this package, so a mistake in it would agree with itself.
// Every expected value here is therefore worked out from the manual, and none is recorded.

type ids = []trace.NodeID

const (
	c1 = scenario.FirstControllerID + iota
	c2
	c3
)

var (
	// dedicated has three brokers and a controller of its own. In combined, two brokers are controllers too.
	dedicated = []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}, {ID: c1, Controller: true}}
	combined  = []trace.Node{{ID: 1, Broker: true, Controller: true}, {ID: 2, Broker: true, Controller: true}, {ID: 3, Broker: true}}

	timers = scenario.Timers{Session: 2 * time.Second, Lag: 4 * time.Second}
)

// link reads "3 > 1 replication requests". It may end after any word, and "*" is every peer.
func link(text string) scenario.Link {
	words := append(strings.Fields(text), "", "", "", "")
	l := scenario.Link{From: targets(words[0]), Traffic: scenario.AllTraffic, Direction: scenario.BothDirections}
	if words[2] != "" && words[2] != "*" {
		l.To = targets(words[2])
	}
	if words[3] != "" {
		l.Traffic = scenario.Traffic(words[3])
	}
	if words[4] != "" {
		l.Direction = scenario.Direction(words[4])
	}
	return l
}

func targets(text string) scenario.Targets {
	var all scenario.Targets
	for name := range strings.SplitSeq(text, ",") {
		all = append(all, map[string]scenario.Target{
			"1": {Node: 1}, "2": {Node: 2}, "3": {Node: 3}, "c1": {Node: c1}, "c2": {Node: c2}, "c3": {Node: c3},
			"clients": {Kind: scenario.TargetClients}, "nobody": {Kind: scenario.TargetAlias, Name: "nobody"},
		}[name])
	}
	return all
}

func cut(text string) scenario.Action      { return scenario.Cut{Link: link(text)} }
func heal(text string) scenario.Action     { return scenario.Heal{Link: link(text)} }
func isolate(text string) scenario.Action  { return scenario.Isolate{Nodes: targets(text)} }
func dropAcks(text string) scenario.Action { return scenario.DropAcks{Nodes: targets(text)} }

func slow(text string, latency time.Duration) scenario.Action {
	return scenario.Slow{Link: link(text), Latency: scenario.Duration{Fixed: latency}}
}

func after(t *testing.T, nodes []trace.Node, actions ...scenario.Action) trace.LinkFaults {
	t.Helper()
	var faults trace.LinkFaults
	for _, action := range actions {
		before := slices.Clone(faults)
		next, _, ok, err := faults.After(action, nodes, timers, trace.Scene{Nodes: nodes}.Resolve)
		if !ok || err != nil {
			t.Fatalf("%s: ok %v, error %v", action.Verb(), ok, err)
		}
		if !slices.Equal(faults, before) {
			t.Fatalf("%s changed the earlier faults in place", action.Verb())
		}
		faults = next
	}
	return faults
}

// written gives each fault as "from>to traffic requests/responses".
func written(faults trace.LinkFaults) string {
	half := func(i trace.Impairment) string {
		var parts []string
		if i.Cut {
			parts = append(parts, "cut")
		}
		if i.Latency > 0 {
			parts = append(parts, i.Latency.String())
		}
		if parts == nil {
			return "-"
		}
		return strings.Join(parts, "+")
	}
	var lines []string
	for _, f := range faults {
		from := scenario.NodeName(f.From)
		if f.From == trace.Clients {
			from = "clients"
		}
		line := fmt.Sprintf("%s>%s %s %s/%s", from, scenario.NodeName(f.To), f.Traffic, half(f.Requests), half(f.Responses))
		if f.DropAcks {
			line += " no acks"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestFaultsAfterLinkSteps(t *testing.T) {
	type steps = []scenario.Action
	for _, c := range []struct {
		name  string
		nodes []trace.Node
		steps steps
		want  string
	}{
		{"a cut leaves the other side's connections alone", dedicated, steps{cut("3 > 1")}, "3>1 replication cut/cut"},
		{"a cut from every peer", dedicated, steps{cut("2")}, "2>1 replication cut/cut; 2>3 replication cut/cut; 2>c1 controller cut/cut"},
		{"replication alone", dedicated, steps{cut("2 > * replication")}, "2>1 replication cut/cut; 2>3 replication cut/cut"},
		{"heartbeats alone", dedicated, steps{cut("2 > * controller")}, "2>c1 controller cut/cut"},
		{"requests alone", dedicated, steps{cut("3 > 1 all requests")}, "3>1 replication cut/-"},
		{"responses alone", dedicated, steps{cut("3 > 1 all responses")}, "3>1 replication -/cut"},
		{"two halves add up", dedicated, steps{cut("3 > 1 all responses"), cut("3 > 1 all requests")}, "3>1 replication cut/cut"},
		{"lists on both sides", dedicated, steps{cut("2,1 > 1,2")}, "1>2 replication cut/cut; 2>1 replication cut/cut"},
		{"a controller opens nothing to a broker", dedicated, steps{cut("c1")}, ""},
		{"a broker has no controller listener", dedicated, steps{cut("1 > 2 controller")}, ""},
		{"clients talk only to brokers", dedicated, steps{cut("clients")}, "clients>1 client cut/cut; clients>2 client cut/cut; clients>3 client cut/cut"},
		{"clients and a broker", dedicated, steps{cut("2,clients > 1")}, "clients>1 client cut/cut; 2>1 replication cut/cut"},
		{"a combined node has two listeners", combined, steps{cut("3 > 1")}, "3>1 controller cut/cut; 3>1 replication cut/cut"},
		{"a combined node always reaches itself", combined, steps{cut("1 > * controller")}, "1>2 controller cut/cut"},

		{"latency in both directions", dedicated, steps{slow("3 > 1", time.Second)}, "3>1 replication 1s/1s"},
		{"a new latency replaces the old", dedicated, steps{slow("3 > 1", time.Second), slow("3 > 1 all responses", 3*time.Second)}, "3>1 replication 1s/3s"},
		{"slowing does not end a cut", dedicated, steps{cut("3 > 1 all requests"), slow("3 > 1", time.Second)}, "3>1 replication cut+1s/1s"},

		{
			"isolation spares clients", dedicated, steps{isolate("1")},
			"1>2 replication cut/cut; 1>3 replication cut/cut; 1>c1 controller cut/cut; 2>1 replication cut/cut; 3>1 replication cut/cut",
		},
		{
			"nodes isolated together reach each other", dedicated, steps{isolate("1,c1")},
			"1>2 replication cut/cut; 1>3 replication cut/cut; 2>1 replication cut/cut; 2>c1 controller cut/cut; 3>1 replication cut/cut; 3>c1 controller cut/cut",
		},
		{"an isolated controller", dedicated, steps{isolate("c1")}, "1>c1 controller cut/cut; 2>c1 controller cut/cut; 3>c1 controller cut/cut"},
		{
			"an isolated combined node", combined, steps{isolate("1")},
			"1>2 controller cut/cut; 1>2 replication cut/cut; 1>3 replication cut/cut; " +
				"2>1 controller cut/cut; 2>1 replication cut/cut; 3>1 controller cut/cut; 3>1 replication cut/cut",
		},
		{"isolating everyone cuts nothing", combined, steps{isolate("1,2,3")}, ""},

		{"acks are dropped on client links", dedicated, steps{dropAcks("2,c1")}, "clients>2 client -/- no acks"},
		{"healing the responses brings acks back", dedicated, steps{dropAcks("2"), heal("clients > 2 all responses")}, ""},
		{"healing the requests does not", dedicated, steps{dropAcks("2"), cut("clients > 2"), heal("clients > 2 all requests")}, "clients>2 client -/cut no acks"},
		{"nor does healing the broker's own connections", dedicated, steps{dropAcks("2"), heal("2")}, "clients>2 client -/- no acks"},

		{"a heal ends every fault on its link", dedicated, steps{cut("3 > 1"), slow("3 > 1", time.Second), cut("3 > 2"), heal("3 > 1")}, "3>2 replication cut/cut"},
		{"a heal of one kind of traffic", combined, steps{cut("3 > 1"), heal("3 > 1 controller")}, "3>1 replication cut/cut"},
		{"a heal from an isolated node leaves the way in cut", dedicated, steps{isolate("1"), heal("1")}, "2>1 replication cut/cut; 3>1 replication cut/cut"},
		{"a heal of a sound link", dedicated, steps{heal("1")}, ""},
		{"a heal of all", dedicated, steps{isolate("1"), dropAcks("2"), scenario.Heal{All: true}}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			NewWithT(t).Expect(written(after(t, c.nodes, c.steps...))).To(Equal(c.want))
		})
	}
}

func TestADelayMayBeGivenInTimers(t *testing.T) {
	faults := after(t, dedicated, scenario.Slow{
		Link: link("3 > 1"), Latency: scenario.Duration{Lags: 0.5}, Jitter: scenario.Duration{Sessions: 0.25}, Bandwidth: 1000,
	})
	g := NewWithT(t)
	fault := faults.On(3, 1, scenario.ReplicationTraffic)
	g.Expect(fault.Requests).To(Equal(trace.Impairment{Latency: 2 * time.Second, Jitter: 500 * time.Millisecond, Bandwidth: 1000}))
	g.Expect(fault.RoundTrip()).To(Equal(5 * time.Second))
	g.Expect(faults.On(1, 3, scenario.ReplicationTraffic).RoundTrip()).To(BeZero())
	g.Expect(faults.On(3, 1, scenario.ControllerTraffic).RoundTrip()).To(BeZero())
}

func TestWhenALinkIsCutOrSluggish(t *testing.T) {
	type half = trace.Impairment
	for _, c := range []struct {
		requests, responses half
		cut, sluggish       bool
	}{
		{},
		{requests: half{Cut: true}, cut: true},
		{responses: half{Cut: true}, cut: true},
		{requests: half{Latency: 125 * time.Millisecond}, responses: half{Latency: 124 * time.Millisecond}},
		{requests: half{Latency: 125 * time.Millisecond}, responses: half{Jitter: 125 * time.Millisecond}, sluggish: true},
		{requests: half{Bandwidth: 1 << 30}, sluggish: true},
		{responses: half{Bandwidth: 1 << 30}, sluggish: true},
	} {
		fault := trace.LinkFault{Requests: c.requests, Responses: c.responses}
		NewWithT(t).Expect([]bool{fault.Cut(), fault.Sluggish()}).To(Equal([]bool{c.cut, c.sluggish}), "%+v", fault)
	}
}

// These are the nodes that `as` keeps.
func TestWhomALinkStepIsAimedAt(t *testing.T) {
	for _, c := range []struct {
		action scenario.Action
		want   ids
	}{
		{cut("3,2 > 1"), ids{3, 2}},
		{cut("clients > 2"), ids{2}},
		{cut("clients"), ids{1, 2, 3}},
		{heal("1"), ids{1}},
		{isolate("c1,1"), ids{c1, 1}},
		{dropAcks("2"), ids{2}},
		{scenario.Heal{All: true}, nil},
	} {
		_, aimed, _, _ := trace.LinkFaults{}.After(c.action, dedicated, timers, trace.Scene{Nodes: dedicated}.Resolve)
		NewWithT(t).Expect(aimed).To(Equal(c.want), "%+v", c.action)
	}
}

func TestALinkStepFailsWithItsTarget(t *testing.T) {
	for _, action := range []scenario.Action{cut("nobody"), cut("1 > nobody"), heal("nobody"), isolate("nobody"), dropAcks("nobody")} {
		_, _, isLink, err := trace.LinkFaults{}.After(action, dedicated, timers, trace.Scene{Nodes: dedicated}.Resolve)
		g := NewWithT(t)
		g.Expect(isLink).To(BeTrue())
		g.Expect(err).To(MatchError(ContainSubstring("nobody")))
	}
}

func TestOtherStepsLeaveFaultsAlone(t *testing.T) {
	faults := after(t, dedicated, cut("1"))
	next, _, isLink, err := faults.After(scenario.Produce{}, dedicated, timers, nil)
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(isLink).To(BeFalse())
	g.Expect(next).To(Equal(faults))
}

var threeControllers = []trace.Node{{ID: 1, Broker: true}, {ID: c1, Controller: true}, {ID: c2, Controller: true}, {ID: c3, Controller: true}}

func TestQuorum(t *testing.T) {
	type steps = []scenario.Action
	all := ids{c1, c2, c3}
	for _, c := range []struct {
		name    string
		awake   ids
		steps   steps
		members ids
		whole   bool
	}{
		{"all is well", all, nil, all, true},
		{"one is down", ids{c1, c3}, nil, ids{c1, c3}, true},
		{"two are down", ids{c2}, nil, nil, true},
		{"all are down", nil, nil, nil, true},
		{"a slow link is open", all, steps{slow("c1", time.Second)}, all, true},
		{"one is isolated", all, steps{isolate("c1")}, ids{c2, c3}, true},
		{"one is isolated and one is down", ids{c1, c2}, steps{isolate("c1")}, nil, true},
		{"each is isolated", all, steps{isolate("c1"), isolate("c2")}, nil, true},
		{"a cut to one that is down", ids{c1, c2}, steps{cut("c1 > c3")}, ids{c1, c2}, true},
		{"two are cut from each other", all, steps{cut("c1 > c2"), cut("c2 > c1")}, ids{c1, c3}, false},
		{"one can only be called", all, steps{cut("c1")}, ids{c2, c3}, false},
		// Followers fetch from the active controller, so these two are a majority if the one that can be called is active.
		{"the last two are cut one way", ids{c2, c3}, steps{cut("c2 > c3")}, nil, false},
		{"the same beside an isolated first", all, steps{isolate("c1"), cut("c2 > c3")}, nil, false},
		{"the same beside an isolated last", all, steps{isolate("c3"), cut("c1 > c2")}, nil, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			members, whole := after(t, threeControllers, c.steps...).Quorum(c.awake, 3)
			g := NewWithT(t)
			g.Expect(members).To(Equal(c.members))
			g.Expect(whole).To(Equal(c.whole))
		})
	}
}

func TestHalfOfTheVotersIsNoQuorum(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct{ awake, voters, members int }{{1, 1, 1}, {1, 2, 0}, {2, 4, 0}, {2, 5, 0}, {3, 5, 3}} {
		members, _ := trace.LinkFaults{}.Quorum(ids{1, 2, 3}[:c.awake], c.voters)
		g.Expect(members).To(HaveLen(c.members), "%d of %d", c.awake, c.voters)
	}
}

// Each of the six connections between three controllers is open or cut. The answer is worked out another way:
// the quorum is whole if being joined splits the controllers into groups, and then it is the group of two or three.
func TestQuorumOfEveryPatternOfCuts(t *testing.T) {
	all := ids{c1, c2, c3}
	pairs := [][2]trace.NodeID{{c1, c2}, {c1, c3}, {c2, c3}}
	for pattern := range 1 << 6 {
		var cuts []trace.Link
		var joined ids
		oneWay := false
		for i, pair := range pairs {
			bits := pattern >> (2 * i) & 3
			for way := range 2 {
				if bits&(1<<way) != 0 {
					cuts = append(cuts, trace.Link{From: pair[way], To: pair[1-way], Traffic: scenario.ControllerTraffic})
				}
			}
			if oneWay = oneWay || bits == 1 || bits == 2; bits == 0 {
				joined = append(joined, pair[:]...)
			}
		}
		members, whole := trace.LinkFaults{}.Change(cuts, func(f *trace.LinkFault) { f.Responses.Cut = true }).Quorum(all, 3)
		g := NewWithT(t)
		g.Expect(whole).To(Equal(!oneWay && len(joined) != 4), "%v", cuts)
		if slices.Sort(joined); whole {
			g.Expect(members).To(Equal(slices.Compact(joined)), "%v", cuts)
		}
	}
}

func TestReach(t *testing.T) {
	g := NewWithT(t)
	all := ids{c1, c2, c3}
	g.Expect(trace.LinkFaults{}.Reach(1, all)).To(Equal(trace.Reached))
	g.Expect(trace.LinkFaults{}.Reach(1, nil)).To(Equal(trace.Unreached))

	faults := after(t, threeControllers, cut("1 > c1,c2 all responses"))
	g.Expect(faults.Reach(1, all)).To(Equal(trace.PartlyReached))
	g.Expect(faults.Reach(1, ids{c1, c2})).To(Equal(trace.Unreached))
	g.Expect(faults.Reach(1, ids{c3})).To(Equal(trace.Reached))

	g.Expect(after(t, combined, cut("3 > * replication")).Reach(3, ids{1, 2})).To(Equal(trace.Reached))
	g.Expect(after(t, combined, isolate("1")).Reach(1, ids{1})).To(Equal(trace.Reached), "it is the quorum itself")
}
