package scenario

import (
	"testing"

	. "github.com/onsi/gomega"
)

const everyKeyOfSetups = `
topics: {orders: {replicas: [1, 2]}, audit: {replicas: [3]}}
allow: [lost, left]
commands:
  notify-team: ignore
  ./bounce.sh --host * --hard: [{kill: $1}, {start: $1}]
  kafka topics *: {run: kafka-topics $1}
after:
- at: Roll back
  expect: [{load: writes-2, lost: 0}, {group: highwater-writes, skipped: 0}]
`

func TestASetupSaysWhatBecomesOfThePagesCommands(t *testing.T) {
	g, s := NewWithT(t), mustParse(t, everyKeyOfSetups)
	g.Expect(s.Rehearsal.Allow).To(Equal([]HarmKind{HarmLost, HarmLeft}))
	g.Expect(s.Steps[1].At).To(Equal("Roll back"))
	matched := func(i int, command string) []string {
		parameters, ok := s.Rehearsal.Commands[i].Match(command)
		if !ok {
			return []string{"no match"}
		}
		return parameters
	}
	g.Expect(matched(0, "/usr/bin/notify-team all is well")).To(BeEmpty())
	g.Expect(matched(0, "notify-teams")).To(ConsistOf("no match"))
	g.Expect(matched(0, "echo notify-team")).To(ConsistOf("no match"))
	g.Expect(matched(1, "/opt/ops/bounce.sh --host 2 --hard")).To(ConsistOf("2"))
	g.Expect(matched(2, "kafka topics --describe --topic orders")).To(ConsistOf("--describe --topic orders"))

	steps, err := s.Rehearsal.Commands[1].Steps(s, []string{"2"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(steps).To(HaveExactElements(HaveField("String()", "kill 2"), HaveField("String()", "start 2")))
	_, err = s.Rehearsal.Commands[1].Steps(s, []string{"2}, {wipe: 1"})
	g.Expect(err).To(HaveOccurred(), "a value stays text")
}

func TestABadSetupIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"allow: outages":                             `f:2:8: allow cannot be "outages": did you mean "outage"?`,
		"commands: {a: skip}":                        "must be ignore, a step",
		"commands: {a: {stop: 7}}":                   "broker 7 is not in this cluster",
		"commands: {a *: {stop: $2}}":                "$2 stands for a * of the pattern, which has 1",
		`commands: {"*": ignore}`:                    "would match every command",
		`after: [{kill: 1, at: ""}]`:                 "at has no heading",
		"steps: [{kill: 1, at: Fix}]":                "goes with a step under `after`",
		"after: [expect: {load: writes-2, lost: 0}]": `there is no load "writes-2"`,
	} {
		_, err := Parse("f", []byte("topics: {orders: {replicas: [1]}}\n"+text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}
