package do

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestAStepThatLosesRecordsSaysSoAndFailsUnlessThatIsPermitted(t *testing.T) {
	for permitted, code := range map[bool]int{true: verdict.ExitOK, false: verdict.ExitFailed} {
		step := verdict.Step{Number: 5, Text: "start 1", Agreement: verdict.Agrees, Observed: &verdict.Picture{Results: []scenario.Result{scenario.ResultOK}}}
		step.Violations = []verdict.Violation{{Guarantee: scenario.NoLoss, Permitted: permitted, Step: 5, Writer: "step 2", Records: 3}}
		var out strings.Builder
		Print(&out, step)
		NewWithT(t).Expect(out.String()).To(And(ContainSubstring("3 records lost"), ContainSubstring("no-loss broken"), Not(ContainSubstring("✓"))))
		NewWithT(t).Expect(ExitCode(step)).To(Equal(code))
	}
}
