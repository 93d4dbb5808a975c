package simulate

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestPartitionsShareAClassUnlessSomethingTellsThemApart(t *testing.T) {
	const (
		twins = "topics: {a: {replicas: [1, 2]}, b: {replicas: [1, 2]}}\n"
		wide  = "topics: {a: {partitions: 3, replication_factor: 2}}\n"
	)
	for text, want := range map[string]string{
		twins + "steps: [kill: 1]":                                                               "[[a-0 b-0]]",
		twins + "steps: [produce: {topic: b, value: x}]":                                         "[[a-0] [b-0]]",
		twins + "steps: [alter: {topic: b, config: {min.insync.replicas: 2}}]":                   "[[a-0] [b-0]]",
		twins + "steps: [expect: {topic: b, leader: 1}]":                                         "[[a-0] [b-0]]",
		twins + "steps: [{kill: leader, topic: b}]":                                              "[[a-0] [b-0]]",
		twins + "steps: [create_topic: {name: c, replicas: [1, 2]}]":                             "[[a-0 b-0] [c-0]]",
		"topics: {a: {replicas: [1, 2]}, b: {replicas: [2, 1]}}":                                 "[[a-0] [b-0]]",
		"topics: {a: {replicas: [1, 2]}, b: {replicas: [1, 2], config: {segment.ms: 99999999}}}": "[[a-0] [b-0]]",

		wide + "steps: [kill: 1]":                                                                   "[[a-0 a-1 a-2]]",
		wide + "steps: [produce: {partition: 1, value: x}]":                                         "[[a-0 a-2] [a-1]]",
		wide + "steps: [reassign: {replication_factor: 3}]":                                         "[[a-0] [a-1] [a-2]]",
		wide + "steps: [alter: {topic: a, config: {leader.replication.throttled.replicas: '1:2'}}]": "[[a-0] [a-1] [a-2]]",
	} {
		g := NewWithT(t)
		s, err := scenario.Parse("mine", []byte(text))
		g.Expect(err).NotTo(HaveOccurred(), text)
		classes, err := Classes(s)
		g.Expect(err).NotTo(HaveOccurred())
		var members [][]scenario.Partition
		for _, class := range classes {
			members = append(members, class.Members)
		}
		g.Expect(fmt.Sprint(members)).To(Equal(want), text)
	}
}
