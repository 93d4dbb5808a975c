package wiki

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestCatchingUpEndsOnlyIfThePageWaitsForIt(t *testing.T) {
	for script, waits := range map[string]bool{
		"while CHECK | grep -q .; do sleep 0; done":                 true,
		`until [ -z "$(ssh a CHECK)" ]; do :; done`:                 true,
		`while :; do n=$(CHECK | wc -l); [ $n = 0 ] && break; done`: true,
		"for try in 1 2 3; do CHECK | grep -q . || break; done":     true,
		"ok() { ! CHECK | grep -q .; }; until ok; do :; done":       true,
		"watch -n 5 CHECK": true,
		"timeout 300 bash -c 'while CHECK | grep -q .; do sleep 0; done'": true,
		"CHECK": true,
		`k() { kubectl exec a -- "$@"; }; kk() { k "$@"; }` + "\nkk CHECK": true,
		"kubectl exec a -- sh -c 'CHECK | wc -l'":                          true,
		`[ -z "$(CHECK)" ] || { echo not yet; exit 1; }`:                   true,
		"./wait-for-isr.sh": true,
		"while curl -s a | grep -q 'UnderReplicated 0' || true; do sleep 0; done": true,

		"sleep 0": false,
		`k() { ssh a "$@"; }; for try in 1 2; do k CHECK; done`:                            false,
		"while CHECK | grep -q Offline; do :; done":                                        false,
		"while kafka-topics --describe --under-min-isr-partitions | grep -q .; do :; done": false,
		"for try in 1 2 3; do CHECK; done":                                                 false,
		"look() { CHECK; }; look":                                                          false,
		"bash -c 'CHECK; true'":                                                            false,
		"if CHECK | grep -q .; then sleep 0; fi":                                           false,
		"CHECK &\nwait":                                                                    false,
		"until nc -z kafka-1 9092; do sleep 0; done":                                       false,
		`until [ "$(kubectl get pod a)" = up ]; do sleep 0; done`:                          false,
		"kubectl wait --for=condition=Ready pod/kafka-1":                                   false,
	} {
		result, s := play(t, "docker restart kafka-1\n"+strings.ReplaceAll(script, "CHECK", "kafka-topics --describe")+"\ndocker restart kafka-2")
		NewWithT(t).Expect(result.Failure).To(BeNil(), script)
		NewWithT(t).Expect(slices.Contains(s.changes, "caught up")).To(Equal(waits), script)
	}
}

func TestACheckThatNobodyCanStopAtIsNoWait(t *testing.T) {
	for _, script := range []string{
		"for n in 1 2; do docker restart kafka-$n; kafka-topics --describe; done",
		"printf '1\\n2\\n' | while read n; do docker restart kafka-$n; kafka-topics --describe; done",
		"docker restart kafka-1 && kafka-topics --describe && docker restart kafka-2",
		"#!/bin/bash\ndocker restart kafka-1\nkafka-topics --describe\ndocker restart kafka-2",
	} {
		_, s := play(t, script)
		NewWithT(t).Expect(s.changes).To(HaveLen(2), script)
	}
}

func TestAReaderSeesTheWorkUnfinishedAndThenDone(t *testing.T) {
	result, _ := play(t, "docker restart kafka-1\nkafka-topics --describe | wc -l")
	NewWithT(t).Expect(result.Output).To(MatchRegexp(`^\tTopic: orders.*\n\[The same command, once that work is done:\]\n *0\n$`))
}

func TestALoopThatWaitsInVainFailsItsBlock(t *testing.T) {
	result, _ := play(t, "until kafka-topics --describe | grep -q Isr; do :; done")
	NewWithT(t).Expect(result.Failure).To(MatchError(ContainSubstring("waits for something that does not happen")))
}

func TestASleepIsShortened(t *testing.T) {
	g := NewWithT(t)
	g.Expect(shortened(600*time.Second, false)).To(Equal(5 * time.Second))
	g.Expect(shortened(time.Second, false)).To(Equal(250 * time.Millisecond))
	g.Expect(shortened(3*time.Second, true)).To(Equal(3*time.Second), "a program in the background gets its time")
}

func TestWhichPartitionsAnOutputShows(t *testing.T) {
	second := scenario.Partition{Topic: "my-topic-2", Index: 1}
	for _, c := range [][2]string{
		{"kafka-topics", "Topic: my-topic-2\tTopicId: x\tPartitionCount: 2\n\tTopic: my-topic-2\tPartition: 1\tLeader: 1"},
		{"kcat", "  topic \"my-topic-2\" with 2 partitions:\n    partition 1, leader 1, replicas: 1,2, isrs: 1"},
		{"kcat", `{"topics":[{"topic":"my-topic-2","partitions":[{"partition":1,"leader":1}]}]}`},
		{"kafka-reassign-partitions", "Reassignment of partition my-topic-2-0 is completed.\nReassignment of partition my-topic-2-1 is still in progress."},
		{"kafka-reassign-partitions", "Current partition reassignments:\nmy-topic-2-1: replicas: 2,1. adding: 2."},
		{"kafka-leader-election", "Error completing leader election (PREFERRED) for partition: my-topic-2-1: org.apache.kafka.common.errors.PreferredLeaderNotAvailableException"},
	} {
		NewWithT(t).Expect(partitionsIn(c[0], []byte(c[1]))).To(ConsistOf(second), c[1])
	}
}

func TestAnExpiredTimeoutGivesItsOwnStatus(t *testing.T) {
	result, _ := play(t, "timeout 0.1 kafka-topics --all >/dev/null; echo $?")
	NewWithT(t).Expect(result.Output).To(Equal("124\n"))
}

func TestAFiltersFailureEndsItsBlock(t *testing.T) {
	for _, script := range []string{"cat plan.json", "echo '{' | jq .", "echo {} | jq '.a |' >plan.json", "cp absent b", "grep x absent"} {
		result, _ := play(t, script)
		NewWithT(t).Expect(result.Failure).NotTo(BeNil(), script)
	}
	result, _ := play(t, `echo '{"a":[9]}' >f; echo "$(jq -c --argjson n 1 '.a = [$n]' f)" >f; cat f; cat f >f; wc -c <f`)
	NewWithT(t).Expect(result.Output).To(MatchRegexp(`^\{"a":\[1\]\}\n *0\n$`), "a file is emptied as in bash")
}
