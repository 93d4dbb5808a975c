package harness

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestASecondAttemptHasLongerTimersUnlessTheScenarioRestsOnTheirLengths(t *testing.T) {
	const topic = "topics: {orders: {replicas: [1, 2, 3]}}\n"
	for source, session := range map[string]string{
		topic + "steps: [{kill: 1, expect: {leader: 2}}]":                                                 "3000",
		topic + "cluster: {controllers: 3}\nsteps: [{kill: 1}]":                                           "9000",
		topic + "cluster: {timers: default}\nsteps: [{kill: 1}]":                                          "",
		topic + "cluster: {config: {replica.lag.time.max.ms: 9000}}\nsteps: [{kill: 1}]":                  "",
		topic + "steps: [{load: {name: l}}, {kill: 1, expect: {load: l, outage: {max: 3s}}}]":             "",
		topic + "steps: [{kill: 1, settle: false}, {wait: 2600ms, settle: false, expect: {fenced: [1]}}]": "",
	} {
		g := NewWithT(t)
		s, err := scenario.Parse("s.yaml", []byte(source))
		g.Expect(err).NotTo(HaveOccurred())
		settings, notice := secondTimers(s, RunOptions{}.Setup())
		g.Expect(settings["broker.session.timeout.ms"]).To(Equal(session), source)
		g.Expect(notice).To(ContainSubstring(map[bool]string{true: "the timers of the first", false: "longer timers"}[session == ""]))
	}
}
