//go:build live

package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestLiveKafkaConfirmsWhatTheSearchFinds(t *testing.T) {
	const racks = "cluster: {racks: {a: [1, 2], b: [3]}}\ntopics: {orders: {partitions: 6, replication_factor: 3, config: {min.insync.replicas: 2}}}"
	for name, c := range map[string]struct{ text, flags string }{
		"acks=1":           {topicWith("min.insync.replicas: 2"), "--goal lost-ack --acks 1"},
		"min ISR 1, wiped": {topicWith("min.insync.replicas: 1"), "--goal lost-ack --faults kill,stop,cut,wipe"},
		"unclean election": {topicWith("unclean.leader.election.enable: true"), "--goal lost-ack"},
		"last replica":     {topicWith("min.insync.replicas: 2"), "--goal lost-ack --faults kill,stop,cut,wipe --elr off"},
		"one of two racks": {racks, "--goal unavailable --faults rack"},
	} {
		if testing.Short() && name != "acks=1" && c.text != racks {
			continue
		}
		t.Run(name, func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			got := exploreText(t, c.text, out, c.flags+" --confirm --json --runtime "+testRuntime)
			g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stdout+got.stderr)
			finding := readSearch(t, got).Findings[0]
			t.Log(finding.Steps)
			g.Expect(finding.Certain).To(BeTrue())
			g.Expect(finding.Confirmed).To(HaveValue(BeTrue()), got.stdout)

			run := readReport(t, out).Runs[0]
			g.Expect(run.Simulated).To(BeFalse())
			g.Expect(run.Steps).To(HaveEach(HaveField("Agreement", verdict.Agrees)))
			if c.text != racks {
				g.Expect(run.Anomalies).To(ContainElement(HaveField("Kind", verdict.Lost)), "the audit of the disks sees the loss too")
			}
		})
	}
}
