package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestOnlyASilentControllerThatWasActiveMakesADetour(t *testing.T) {
	g := NewWithT(t)
	nodes := []trace.Node{{ID: 1, Broker: true}, {ID: 7, Controller: true}, {ID: 8, Controller: true}, {ID: 9, Controller: true}}
	after := func(signal scenario.Signal, node int) observer.View {
		cluster := trace.NewCluster(trace.Setup{Nodes: nodes})
		for _, e := range []trace.Event{{Controller: new(NodeID(7))}, {Signal: &trace.Signal{Signal: signal, Node: nodes[node]}}, {Controller: new(NodeID(8))}} {
			cluster.Apply(e)
		}
		return observer.View{Cluster: cluster}
	}
	g.Expect(detour(after(scenario.Pause, 1))).To(Equal(controllerTimeout))
	g.Expect(detour(after(scenario.Kill, 1))).To(BeZero(), "its connections close")
	g.Expect(detour(after(scenario.Pause, 3))).To(BeZero(), "no broker has its address")
}
