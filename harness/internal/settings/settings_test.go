package settings

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

var older, newer = scenario.Version{Major: 3, Minor: 9, Patch: 2}, scenario.Version{Major: 4, Minor: 4}

func parse(t *testing.T, source string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("s.yaml", []byte(source))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func TestNothingIsAskedUnlessSomethingIsSetAtAStart(t *testing.T) {
	s := parse(t, `
topics: {t: {replicas: [1]}}
steps:
  - alter: {topic: t, config: {retention.ms: soon}}
  - create_topic: {name: u, replicas: [1], config: {retention.ms: soon}}
  - roll: {to: current}`)
	// Without a launcher, any question would panic.
	NewWithT(t).Expect(Check(t.Context(), nil, s, older, newer)).To(BeEmpty())
}

func TestEachWayOfStartingIsAskedOnce(t *testing.T) {
	s := parse(t, `
cluster: {config: {a: 1}}
topics: {t: {replicas: [1], config: {b: 2}}, u: {replicas: [2], config: {b: 2}}}
steps:
  - roll: {nodes: [1], config: {c: 3}}
  - roll: {to: current, config: {a: 4}}`)
	var got []string
	for _, q := range questionsOf(s, older, newer) {
		got = append(got, fmt.Sprintf("%s %s topic=%t on a=%s: %v", q.kafka, q.base["process.roles"], q.topic, q.base["a"], q.given.values()))
	}
	NewWithT(t).Expect(got).To(ConsistOf(
		"3.9.2 broker topic=false on a=: map[a:1]",
		"3.9.2 controller topic=false on a=: map[a:1]",
		"3.9.2 controller topic=true on a=1: map[b:2]",
		"3.9.2 broker topic=false on a=: map[a:1 c:3]",
		"4.4.0 broker topic=false on a=: map[a:4 c:3]",
		"4.4.0 broker topic=false on a=: map[a:4]"))
}

var fewSettings = answer{
	broker:  map[string]string{"min.insync.replicas": "1", "sasl.jaas.config": "", "metric.reporters": ""},
	topic:   map[string]string{"retention.ms": ""},
	dynamic: map[string]string{"leader.replication.throttled.rate": ""},
}

func TestWarnings(t *testing.T) {
	for config, want := range map[string]string{
		"min.insync.replicas: 2":                                 "",
		"listener.name.client.scram-sha-256.sasl.jaas.config: x": "",
		"rsm.config.bucket: x":                                   "",
		"metric.reporters: X, x.reporter.port: 1":                "",
		"min.insync.replica: 2":                                  `^s.yaml:1:20: Kafka 4.4.0 does not know min.insync.replica .*did you mean min.insync.replicas\?`,
		"metric.reporters: X, min.insync.replica: 2":             "did you mean min.insync.replicas",
		"listener.name.client.sasl.jas.config: x":                "did you mean sasl.jaas.config",
		"x.reporter.port: 1":                                     "check its spelling",
		"retention.ms: 1":                                        "the topic's config",
		"leader.replication.throttled.rate: 1":                   "an alter step",
	} {
		got := fewSettings.warnings(questionsOf(parse(t, "cluster: {config: {"+config+"}}\nsteps: [kill: 1]"), newer, newer))
		if want == "" {
			NewWithT(t).Expect(got).To(BeEmpty(), config)
		} else {
			NewWithT(t).Expect(got).To(HaveExactElements(MatchRegexp(want)), config)
		}
	}
}

func TestARollThatExpectsAnExitIsLeftToKafka(t *testing.T) {
	g := NewWithT(t)
	a, err := readAnswer("broker\tnum.io.threads\t8\nrefused\t0\tnum.io.threads\tToo few.\n")
	g.Expect(err).NotTo(HaveOccurred())
	const roll = "steps:\n  - roll: {config: {num.io.threads: 0}}\n"
	g.Expect(a.firstRefusal(questionsOf(parse(t, roll), newer, newer))).
		To(MatchError(`s.yaml:2:21: Kafka 4.4.0 refuses num.io.threads: "0" (Too few): change or remove it`))
	g.Expect(a.firstRefusal(questionsOf(parse(t, roll+"    expect: {result: exited}"), newer, newer))).To(Succeed())
}

func TestAnOddAnswerIsNoApproval(t *testing.T) {
	_, err := readAnswer("refused\tfirst\ta\tb\n")
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("odd line")))
}
