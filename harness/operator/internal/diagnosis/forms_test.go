package diagnosis

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/operator/internal/brokerlog"
)

func reportOn(t *testing.T, lines ...string) *Report {
	log, err := brokerlog.Open("server.log", strings.NewReader(strings.Join(lines, "")))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	report, err := Diagnose(t.Context(), []*brokerlog.Log{log}, 0)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return report
}

func TestAnElectionIsSeenInDockersLogAndNeverDeniedWhenWrapped(t *testing.T) {
	election := line(1, "UNCLEAN partition change for pay-3 with topic ID x: isr: [4] -> [5], leaderRecoveryState: RECOVERED -> RECOVERING, partitionEpoch: 6 -> 7")
	wrapped, _ := json.Marshal(map[string]string{"log": election, "stream": "stdout"})
	NewWithT(t).Expect(reportOn(t, string(wrapped)).Unclean).To(ConsistOf("pay-3"))
	NewWithT(t).Expect(reportOn(t, strings.Replace(election, "[4] ", "[4]\n", 1))).To(And(
		HaveField("Mislabelled", BeEmpty()), HaveField("Notes", ContainElement(HavePrefix("server.log:1: ")))))
}

func TestTheLinesOfOldVersionsAreCounted(t *testing.T) {
	report := reportOn(t, propose(1, "5,6,8", "5"), line(2, "Number of insync replicas for partition %s is [1], below required minimum [2]", name),
		line(3, "[Partition %s broker=5] Expanding ISR from 5 to 5,8", name))
	NewWithT(t).Expect(report).To(And(HaveField("Shrinks", 1), HaveField("Refused", 1), HaveField("Expansions", 1)))
}

func TestRollingRestartsAreNotFlapping(t *testing.T) {
	stop := func(second float64) string {
		return line(second, "Unfenced broker 6 has requested and been granted a controlled shutdown.")
	}
	twice := []string{leads(0, "5,6", 1), leads(2, "5", 2), leads(3, "5,6", 3), leads(5, "5", 4), leads(6, "5,6", 5)}
	NewWithT(t).Expect(reportOn(t, twice...).Flapping).To(HaveLen(1))
	NewWithT(t).Expect(reportOn(t, twice[0], stop(1), twice[1], twice[2], stop(4), twice[3], twice[4]).Flapping).To(BeEmpty())
}

func TestACauseNamesItsBroker(t *testing.T) {
	cause := func(id, evidence string) OmegaMatcher {
		return ConsistOf(And(HaveField("ID", id), HaveField("Evidence", ContainSubstring(evidence))))
	}
	offline := line(2, "[ReplicaManager broker=7] Stopping serving replicas in dir /data")
	NewWithT(t).Expect(reportOn(t, offline).Causes).To(cause("disk_failure", "broker 7"))
	NewWithT(t).Expect(reportOn(t, "java.io.IOException: No space left on device\n", offline).Causes).To(cause("disk_full", "broker 7"))
	NewWithT(t).Expect(reportOn(t, line(1, "Unable to register broker 2 because the controller returned error UNSUPPORTED_VERSION")).Causes).To(cause("unsupported_version", "broker 2"))
}
