package explore

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestTheFewestPowerCutsThatLoseARecord(t *testing.T) {
	const orders = "topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2%s}}}"
	options := within(6, Stop, Power)
	options.MaxDown = 3
	for elr, cuts := range map[bool]int{false: 1, true: 2} {
		profile := scenario.Profile{Kafka: newest.Kafka, ELR: elr}
		NewWithT(t).Expect(find(t, fmt.Sprintf(orders, ""), profile, LostAck, options).Findings).To(ConsistOf(HaveField("PowerCuts", cuts)))
	}
	// A kill loses nothing, but takes a replica out of the ELR as a power cut does.
	options.Faults = []Fault{Kill, Power}
	NewWithT(t).Expect(find(t, fmt.Sprintf(orders, ""), newest, LostAck, options).Findings).To(ConsistOf(HaveField("PowerCuts", 1)))
	options.Depth = 5
	NewWithT(t).Expect(find(t, fmt.Sprintf(orders, ", flush.messages: 1"), scenario.Profile{Kafka: newest.Kafka}, LostAck, options).Findings).To(BeEmpty())
}

func TestAFindingExpectsTheHaltOfABrokerWithOneDisk(t *testing.T) {
	g := NewWithT(t)
	result := find(t, "topics: {orders: {replicas: [1]}}", scenario.Profile{Kafka: scenario.KnownVersions()[0]}, LostAck, within(5, Disk))
	g.Expect(result.Findings).To(HaveLen(1))
	g.Expect(result.Findings[0].Scenario.Steps[1].Expect).To(ContainElement(HaveField("Exited", scenario.Nodes(1))))
}
