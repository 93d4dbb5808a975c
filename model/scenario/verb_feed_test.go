package scenario

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFeedThatCannotBeFollowedIsRefused(t *testing.T) {
	for steps, want := range map[string]string{
		"feed: {lines: [a, b]}":                              "has no {{id}}",
		"feed: {lines: ['{{id}}'], separator: ':'}":          "lacks the separator",
		"feed: {run: x, file: a}":                            "takes no file",
		"feed: {separator: ':'}":                             "give a file",
		"feed: stop":                                         "no step so far feeds",
		"drain: {}":                                          "no step so far feeds",
		"feed: {}\n- expect: {missing: 0}":                   "there is none so far",
		"feed: {}\n- drain: {}\n- feed: {}":                  "must come after them all",
		"feed: {}\n- drain: {}\n- drain: {results: x}":       "make them alike",
		"app: {run: x}\n- app: {stop: app, holding: 1s}":     "says when to kill",
		"load: {name: a}\n- expect: {load: a, abandoned: 0}": "figure of a client",
	} {
		_, err := Parse("f", []byte(oneTopic+"- "+steps))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), steps)
	}
}

func TestAFrameworksTopicIsKnownByItsNameUnlessTheScenarioListsIt(t *testing.T) {
	g, s := NewWithT(t), mustParse(t, "topics: {prices-changelog: {replicas: [1]}}")
	for _, topic := range []string{"connect-status", "docker-connect-offsets", "mm2-configs.a.internal", "a.heartbeats", "app-Counts-repartition"} {
		g.Expect(s.OfFramework(topic)).To(BeTrue(), topic)
	}
	for _, topic := range []string{"prices-changelog", "order-status", "disconnect-status", "connect-test"} {
		g.Expect(s.OfFramework(topic)).To(BeFalse(), topic)
	}
}
