package harness

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"

	"highwater/model/scenario"
)

func roomForNodes(nodes int64) *Room {
	return &Room{free: semaphore.NewWeighted(nodes), size: nodes, byNodes: true}
}

func withSteps(t *testing.T, brokers, steps string) *scenario.Scenario {
	s, err := scenario.Parse("s.yaml", []byte("cluster: {brokers: "+brokers+"}\ntopics: {orders: {replicas: [1]}}\nsteps: ["+steps+"]\n"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func TestTheScarcerOfCoresAndMemoryBoundsTheNodes(t *testing.T) {
	const gibibyte = 1 << 30
	carried := []int64{nodesCarried(2, 16*gibibyte), nodesCarried(64, 3*gibibyte), nodesCarried(64, gibibyte)}
	NewWithT(t).Expect(carried).To(Equal([]int64{10, 7, 1}))
}

func TestARoomTakesRunsUntilTheirNodesFillIt(t *testing.T) {
	g, room := NewWithT(t), roomForNodes(10)
	four, two, thirteen := withSteps(t, "3", "{wait: 1s}"), withSteps(t, "1", "{wait: 1s}"), withSteps(t, "12", "{wait: 1s}")
	seats := []*Seat{room.TryEnter(four), room.TryEnter(four)}
	g.Expect(room.TryEnter(four)).To(BeNil())
	seats = append(seats, room.TryEnter(two))
	g.Expect(seats).NotTo(ContainElement(BeNil()))
	for _, seat := range seats {
		g.Expect(room.TryEnter(thirteen)).To(BeNil())
		seat.Leave()
	}
	g.Expect(room.TryEnter(thirteen)).NotTo(BeNil(), "a cluster that is larger than the room is still played")
}

func TestWhatRunsCommandsOrMeasuresSpeedIsPlayedAloneAndLast(t *testing.T) {
	plain := withSteps(t, "1", "{load: {name: l, rate: 10}}, {load: {stop: l}, expect: {load: l, lost: 0}}")
	for _, steps := range []string{
		"{app: {run: ./billing}}",
		"{load: {name: l, rate: max}}",
		"{load: {name: l, rate: 10}}, {load: {stop: l}, expect: {load: l, p99: 1s}}",
	} {
		g, room, needy := NewWithT(t), roomForNodes(12), withSteps(t, "1", steps)
		g.Expect(room.order([]Job{{Scenario: needy}, {Scenario: plain}, {Scenario: plain}})).To(Equal([]int{1, 2, 0}), steps)
		g.Expect(room.TryEnter(needy)).NotTo(BeNil())
		g.Expect(room.TryEnter(plain)).To(BeNil(), steps)
	}
}

func TestASecondAttemptWaitsForTheOthersAndKeepsNewOnesOut(t *testing.T) {
	g, room, s := NewWithT(t), roomForNodes(12), withSteps(t, "1", "{wait: 1s}")
	second, other := room.TryEnter(s), room.TryEnter(s)
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(second.alone(interrupted)).To(MatchError(context.Canceled))
	other.Leave()
	g.Expect(second.alone(t.Context())).To(Succeed())
	g.Expect(room.TryEnter(s)).To(BeNil())
	second.Leave()
	g.Expect(room.TryEnter(s)).NotTo(BeNil())
}
