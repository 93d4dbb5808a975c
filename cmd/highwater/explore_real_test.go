package main

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestACampaignWithNothingToPlayStartsNothing(t *testing.T) {
	for flags, c := range map[string]struct {
		want string
		code int
	}{
		"--seed 3":                           {"--seed goes with --real", verdict.ExitBadInput},
		"--real live-min-isr":                {"leave live-min-isr out", verdict.ExitBadInput},
		"--real --faults kill":               {"leave --faults out", verdict.ExitBadInput},
		"--real --seed -1":                   {"--seed", verdict.ExitBadInput},
		"--real --for 0s":                    {"--for 0s: write a time above zero", verdict.ExitBadInput},
		"--real --steps 0":                   {"--steps 0: write a number from 1", verdict.ExitBadInput},
		"--real --shrink-for 0s":             {"use --no-shrink", verdict.ExitBadInput},
		"--real --shrink-for 1m --no-shrink": {"no-shrink", verdict.ExitBadInput},
		"--real --flip-rule gravity":         {`no rule "gravity"`, verdict.ExitBadInput},
		"--real --kafka 3.9 --elr on":        {"has no eligible leader replicas", verdict.ExitNothingShown},
	} {
		t.Run(flags, func(t *testing.T) {
			g, out := NewWithT(t), filepath.Join(t.TempDir(), "out")
			got := highwater(t, append([]string{"explore", "--out", out}, strings.Fields(flags)...)...)
			g.Expect(got.stderr).To(ContainSubstring(c.want))
			g.Expect(got.code).To(Equal(c.code))
			g.Expect(out).NotTo(BeADirectory())
		})
	}
}
