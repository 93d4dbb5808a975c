package judge

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestEachCauseIsFollowedByItsEffectInEveryPartition(t *testing.T) {
	stop, back := verdict.Transition{Rule: "stop"}, verdict.Transition{Rule: "back"}
	in := func(topic, rule string) verdict.Transition {
		return verdict.Transition{Partition: scenario.Partition{Topic: topic}, Rule: rule}
	}
	lists := [][]verdict.Transition{{stop, back}, {stop, in("a", "leave"), back, in("a", "join")}, {stop, in("b", "leave"), back, in("b", "join")}}
	NewWithT(t).Expect(mergeNotes(lists, func(verdict.Transition) bool { return true })).
		To(HaveExactElements(stop, in("a", "leave"), in("b", "leave"), back, in("a", "join"), in("b", "join")))
}
