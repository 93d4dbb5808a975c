package runner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const controller NodeID = 100

var orders = scenario.Partition{Topic: "orders"}

// idleRunner has the journal of a cluster whose brokers 1, 2 and 3 are in sync on orders-0, and no cluster.
// It has a session of 3 s, a heartbeat of 250 ms and a lag limit of 4 s.
func idleRunner(events ...trace.Event) *Runner {
	setup := trace.Setup{
		Nodes: []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}, {ID: controller, Controller: true}},
		Settings: scenario.Config{
			"broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "250",
			"replica.lag.time.max.ms": "4000", "replica.fetch.wait.max.ms": "100",
		},
	}
	r := New(nil, setup, Commands{}, func(string) {})
	r.journal = observer.NewJournal(time.Now(), setup)
	r.journal.Record(trace.Event{Controller: new(controller)}, inSync(1, 2, 3))
	for id := NodeID(1); id <= 3; id++ {
		r.journal.Record(trace.Event{Broker: &trace.BrokerChange{Node: id, Status: trace.Unfenced}})
	}
	r.journal.Record(events...)
	return r
}

func inSync(isr ...NodeID) trace.Event {
	state := trace.PartitionState{Leader: 1, Replicas: []NodeID{1, 2, 3}, ISR: isr}
	return trace.Event{Partition: &trace.PartitionChange{Partition: orders, PartitionState: state}}
}

func signalled(signal scenario.Signal, id NodeID) trace.Event {
	return trace.Event{Signal: &trace.Signal{Signal: signal, Node: trace.Node{ID: id, Broker: id != controller, Controller: id == controller}}}
}

func cutLink(from, to NodeID, traffic scenario.Traffic) trace.Event {
	return trace.Event{Faults: &trace.LinkFaults{{Link: trace.Link{From: from, To: to, Traffic: traffic}, Requests: trace.Impairment{Cut: true}}}}
}

func lastStep(t *testing.T, steps string) scenario.Step {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte("topics: {orders: {replicas: [1, 2, 3]}}\nsteps: ["+steps+"]"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s.Steps[len(s.Steps)-1]
}

func TestEveryVerbHasAWholeHandler(t *testing.T) {
	for _, verb := range scenario.Verbs() {
		if h, err := handlerOf(foreignAction{verb: verb}); err != nil || h.act == nil || h.feasible == nil {
			t.Errorf("the handler of %s lacks a part", verb)
		}
	}
}

func TestAStepMayHaveNoAction(t *testing.T) {
	g, r, step := NewWithT(t), idleRunner(), lastStep(t, "{expect: {leader: 1}}")
	g.Expect(r.Possible(step)).To(Succeed())
	g.Expect(r.act(t.Context(), step, nil)).To(Succeed())
}

// foreignAction is an action from outside package scenario, under any verb.
type foreignAction struct {
	scenario.Wait
	verb string
}

func (a foreignAction) Verb() string { return a.verb }

func TestAnActionWithNoHandlerIsImpossible(t *testing.T) {
	for _, verb := range []string{"teleport", "wait"} {
		err := idleRunner().act(t.Context(), scenario.Step{Action: foreignAction{verb: verb}}, nil)
		NewWithT(t).Expect(err).To(And(BeAssignableToTypeOf(ImpossibleError{}), MatchError(ContainSubstring("no handler for `"+verb+"`"))))
	}
}

func TestWhatIsPossible(t *testing.T) {
	crashed, noController := trace.Event{Crashed: &trace.Crash{Node: 2}}, cutLink(2, controller, scenario.ControllerTraffic)
	for _, c := range []struct {
		state          trace.Event
		steps, refusal string
	}{
		{steps: "{stop: 2}"},
		{crashed, "{stop: 2}", "cannot stop 2, which is down"},
		{crashed, "{kill: 2}, {start: 2}", ""},
		{crashed, "{roll: {nodes: 2}}", "which is down"},
		{signalled(scenario.Pause, 2), "{stop: 2}", "which is paused"},
		{noController, "{stop: 2}", "give the step a `grace`"},
		{noController, "{stop: 2, grace: 1s}", ""},
		{noController, "{roll: {nodes: 2}}", "could not come back"},
		{trace.Event{Deleted: "orders"}, "{produce: {value: a}}", "create the topic first"},
	} {
		err := idleRunner(c.state).Possible(lastStep(t, c.steps))
		if g := NewWithT(t); c.refusal == "" {
			g.Expect(err).NotTo(HaveOccurred(), c.steps)
		} else {
			g.Expect(err).To(MatchError(ContainSubstring(c.refusal)), c.steps)
		}
	}
}

func TestEveryRequestThatAStepCanNameHasItsOwnKey(t *testing.T) {
	keys := map[kmsg.Key]bool{-1: true}
	for _, api := range scenario.APIs() {
		NewWithT(t).Expect(keys).NotTo(HaveKey(keyOf(api)), string(api))
		keys[keyOf(api)] = true
	}
}
