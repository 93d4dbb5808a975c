package digest

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestEachFindingNamesAnInputAndACureIsGivenOnce(t *testing.T) {
	finding := func(step int, input int64) verdict.Finding {
		way := []verdict.Waypoint{{What: "fed", Step: step}}
		return verdict.Finding{Kind: verdict.Missing, Step: step, Input: input, Way: way, Cause: "2 inputs were lost.", Cure: "Commit later."}
	}
	items := inputItems(&verdict.Inputs{Findings: []verdict.Finding{finding(3, 17), finding(5, 42)}})
	NewWithT(t).Expect(items[1:]).To(HaveExactElements(
		HaveField("Text", "2 inputs were lost. Input 17: fed. Commit later."),
		HaveField("Text", "At step 5, 2 inputs were lost. Input 42 is one.")))
}
