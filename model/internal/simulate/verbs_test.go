package simulate

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryVerbHasAHandler(t *testing.T) {
	for _, verb := range scenario.Verbs() {
		NewWithT(t).Expect(handlerOf(foreignAction(verb))).NotTo(BeNil(), verb)
	}
}

type foreignAction string

func (a foreignAction) Verb() string { return string(a) }

func TestAnActionWithoutAHandlerIsAnError(t *testing.T) {
	g := NewWithT(t)
	s, err := scenario.Parse("mine", []byte("topics: {orders: {replicas: [1]}}"))
	g.Expect(err).NotTo(HaveOccurred())
	for _, verb := range append(scenario.Verbs(), "levitate") {
		var player Player
		worlds, err := player.Start(s, scenario.Profile{Kafka: scenario.NewestVersion()})
		g.Expect(err).NotTo(HaveOccurred())
		_, err = player.Play(worlds, 1, scenario.Step{Action: foreignAction(verb)})
		g.Expect(err).To(MatchError(errNoHandler), verb)
	}
}
