package forecast

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

func TestEveryRuleThatDependsOnTheVersionSaysWhatItBearsOn(t *testing.T) {
	for _, rule := range kafka.AllRules() {
		_, has := reaches[rule]
		NewWithT(t).Expect(has).To(Equal(!rule.Info().From.IsZero() || !rule.Info().Until.IsZero()), rule.String())
	}
}

func TestADifferenceNamesOnlyThePartitionsThatItBearsOn(t *testing.T) {
	c := &Cluster{Kafka: scenario.Version{Major: 3, Minor: 6}, Config: scenario.Config{MinISRSetting: "2"}, Topics: []Topic{
		{Name: "alone", Partitions: []Partition{Healthy(0, []NodeID{1})}},
		{Name: "pair", Config: scenario.Config{UncleanSetting: "true"}, Partitions: []Partition{Healthy(0, []NodeID{1, 2})}},
	}}
	bears := map[string][]string{}
	for _, d := range Differences(c, scenario.Version{Major: 4}) {
		bears[d.Rule] = d.Partitions
	}
	NewWithT(t).Expect(bears).To(And(HaveKeyWithValue("min-isr-cap", ConsistOf("alone-0")), HaveKeyWithValue("unclean-setting", ConsistOf("pair-0")), Not(HaveKey("elr-membership"))))
}
