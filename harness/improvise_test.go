package harness

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

func partitionsNamed(topics ...string) (partitions []verdict.PartitionPicture) {
	count := map[string]int32{}
	for _, topic := range topics {
		p := verdict.PartitionPicture{Partition: scenario.Partition{Topic: topic, Index: count[topic]}}
		p.Replicas = []scenario.NodeID{1, 2}
		partitions, count[topic] = append(partitions, p), count[topic]+1
	}
	return partitions
}

func TestImprovisedStepsAreReadAgainstTheClusterAsItIs(t *testing.T) {
	s, err := scenario.Parse("paused.yaml", []byte(`
topics: {orders: {replicas: [1, 2, 3]}}
steps:
  - create_topic: {name: gone, replicas: [1]}
  - kill: 3
  - add_broker: 4`))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	cluster := partitionsNamed("audit", "orders", "theirs", "theirs")
	for text, want := range map[string][]string{
		"kill: 3":             {"kill 3"},
		"produce: {value: x}": {"produce x"},
		"{kill: leader, topic: theirs, partition: 1}": {"create topic theirs, 2 partitions, RF 2", "kill leader"},
		"create_topic: {name: gone, replicas: [2]}":   {"create topic gone, 1 partition, RF 1"},
	} {
		steps, err := readImprovised(s, 1, cluster, text)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), text)
		NewWithT(t).Expect(steps).To(HaveLen(len(want)), text)
		for i, step := range steps {
			NewWithT(t).Expect(step.String()).To(HavePrefix(want[i]), text)
		}
	}
	for text, want := range map[string]string{
		"kill: 4":                            "broker 4 is not in this cluster",
		"add_broker: 4":                      "the rest of the run could not be recorded: broker 4 is already",
		"produce: {value: x, topic: gone}":   `there is no topic "gone"`,
		"produce: {value: x, topic: thiers}": `did you mean "theirs"`,
		"[{kill: 1}, {kill: 2}]":             "one at a time",
		"{kill: 1":                           "not valid YAML",
	} {
		_, err := readImprovised(s, 1, cluster, text)
		NewWithT(t).Expect(err).To(And(MatchError(ErrRefused), MatchError(ContainSubstring(want))), text)
	}
}
