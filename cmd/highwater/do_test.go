package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestPracticeRefusesBadInputAndStartsNothing(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	fileWith(t, home, "bad.yaml", "topics:\n  a: {replicas: [9]}\n")
	mine := fileWith(t, home, "mine/practice.yaml", "cluster: {brokers: 1}\n")
	for line, want := range map[string]string{
		"do":                             "needs a verb",
		"do kil 2":                       "did you mean kill",
		"do kill":                        "highwater do kill TARGET",
		"do cut 3 1":                     "takes no argument",
		"do cut --form 3":                "highwater do cut --help",
		"do alter min.insync.replicas":   "write NAME=VALUE",
		"do produce x --acks 1 --acks 0": "more than once",
		"do kill 2 --grace 3s":           "unknown flag",
		"do kill 2":                      "no cluster is up",
		"status --watch":                 "no cluster is up",
		"down":                           "no cluster is up",
		"up -d bad.yaml":                 "bad.yaml:2:18: broker 9",
		"up -d --kafka 3.9,4.4":          "one version",
		"up -d --name a/b":               "cannot name a cluster",
		"up --out mine":                  "not Highwater's to replace",
	} {
		got := highwater(t, strings.Fields(line)...)
		NewWithT(t).Expect(got.stderr).To(ContainSubstring(want), line)
		NewWithT(t).Expect(got.code).To(Equal(verdict.ExitBadInput), line)
	}
	NewWithT(t).Expect(os.ReadFile(mine)).To(BeEquivalentTo("cluster: {brokers: 1}\n"))
	NewWithT(t).Expect(filepath.Join(home, "highwater-practice")).NotTo(BeAnExistingFile())
}
