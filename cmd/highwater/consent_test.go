package main

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestACommandIsListedInFullAndNeverRunWithoutLeave(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	path := fileWith(t, dir, "mine.yaml", oneTopic+"  - app: {name: pay, env: {A: b c}, run: \"touch ran\\necho \\e[2Khidden\"}\n    expect: {client: pay, lost: 0}\n")
	for _, args := range [][]string{{"run", path}, {"drill", "--setup", path}} {
		args = append(args, "--out", filepath.Join(dir, "out"))
		if args[0] == "drill" {
			args = append(args, "--", "true")
		}
		got := highwater(t, args...)
		g.Expect(got.code).To(Equal(verdict.ExitBadInput))
		g.Expect(got.stderr).To(And(ContainSubstring("mine.yaml:4: app pay runs\n  | export A='(secret:A)'\n  | touch ran\n"), ContainSubstring(`\x1b[2K`), ContainSubstring("add --yes")))
	}
	g.Expect(highwater(t, "predict", path).code).To(Equal(verdict.ExitNothingShown))
	g.Expect(filepath.Glob(filepath.Join(dir, "*"))).To(ConsistOf(path))
}

func TestADrillRefusesBadInputBeforeAnythingStarts(t *testing.T) {
	dir := t.TempDir()
	fileWith(t, dir, "drill.yaml", "# my own\n")
	for want, args := range map[string][]string{
		"needs a command after --":                     {},
		"gone.jsonl: the feed's file cannot be opened": {"--out", t.TempDir(), "--feed", "in=" + filepath.Join(dir, "gone.jsonl"), "--", "true"},
		"blank.jsonl: the feed's file is empty":        {"--out", t.TempDir(), "--feed", "in=" + fileWith(t, dir, "blank.jsonl", "\r\n \r\n"), "--", "true"},
		"the feed has no {{id}}":                       {"--out", t.TempDir(), "--feed", "in=" + fileWith(t, dir, "plain.jsonl", "{}\n"), "--", "true"},
		"--drive is empty":                             {"--drive", " ", "--", "true"},
		"neither --results nor --thorough":             {"--wire-only", "--results", "true", "--", "true"},
		"goes with no other --feed":                    {"--feed", "none", "--feed", "in", "--", "true"},
		"a number from 1 to 7":                         {"--instances", "8", "--", "true"},
		"write lost, duplicated, missing":              {"--allow", "all", "--", "true"},
		"as a topic's name":                            {"--topic", "a b", "--", "true"},
		"one version":                                  {"--kafka", "3.9,4.4", "--", "true"},
		"would be overwritten":                         {"--", "true"},
	} {
		got := highwater(t, append([]string{"drill", "--out", dir}, args...)...)
		NewWithT(t).Expect(got.stderr).To(ContainSubstring(want))
		NewWithT(t).Expect(got.code).To(Equal(verdict.ExitBadInput), want)
	}
}
