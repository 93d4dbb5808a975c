package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"highwater/model/verdict"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// releaseSample is described by package compat.
const releaseSample = "../../internal/compat/testdata/"

// flagContract is what a script can rely on about a flag.
type flagContract struct {
	Shorthand string `json:"shorthand,omitempty"`
	// Type is a value's type, or its choices joined by |.
	Type    string `json:"type"`
	Default string `json:"default,omitempty"`
	// Bare is the value of the flag when it is given without one.
	Bare     string `json:"bare,omitempty"`
	Required bool   `json:"required,omitempty"`
}

// flagContracts has each command under each of its names, with its flags.
func flagContracts(path string, cmd *cobra.Command, into map[string]map[string]flagContract) {
	flags := map[string]flagContract{}
	add := func(f *pflag.Flag) {
		flags[f.Name] = flagContract{f.Shorthand, f.Value.Type(), f.DefValue, f.NoOptDefVal, f.Annotations[cobra.BashCompOneRequiredFlag] != nil}
	}
	cmd.InheritedFlags().VisitAll(add)
	cmd.LocalFlags().VisitAll(add)
	into[path] = flags
	for _, sub := range cmd.Commands() {
		for _, name := range append([]string{sub.Name()}, sub.Aliases...) {
			flagContracts(path+" "+name, sub, into)
		}
	}
}

func todaysFlagContracts() map[string]map[string]flagContract {
	root := newRootCommand(func() {})
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	commands := map[string]map[string]flagContract{}
	flagContracts(root.Name(), root, commands)
	return commands
}

func TestReleasedCommandsKeepTheirFlags(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile(releaseSample + "8fc96be/flags.json")
	g.Expect(err).NotTo(HaveOccurred())
	var released map[string]map[string]flagContract
	g.Expect(json.Unmarshal(data, &released)).To(Succeed())
	g.Expect(released).To(HaveKey("highwater run"))

	today := todaysFlagContracts()
	for command, flags := range released {
		if today[command] == nil {
			t.Errorf("`%s` is gone", command)
			continue
		}
		for name, was := range flags {
			is, found := today[command][name]
			choices := strings.Split(is.Type, "|")
			if command == "highwater run" && name == "parallel" {
				// The changelog has the upgrade step for this default.
				was.Default = is.Default
			}
			switch {
			case !found:
				t.Errorf("`%s --%s` is gone", command, name)
			case is.Default != was.Default, is.Bare != was.Bare, was.Shorthand != "" && is.Shorthand != was.Shorthand,
				slices.ContainsFunc(strings.Split(was.Type, "|"), func(choice string) bool { return !slices.Contains(choices, choice) }):
				t.Errorf("`%s --%s` was %+v, and is %+v", command, name, was, is)
			}
		}
		for name, is := range today[command] {
			if is.Required && !flags[name].Required {
				t.Errorf("`%s` now requires --%s", command, name)
			}
		}
	}
}

func TestReleasedExitCodesStay(t *testing.T) {
	NewWithT(t).Expect([]int{verdict.ExitBug, verdict.ExitInterrupted}).To(Equal([]int{70, 130}))
	dir := t.TempDir()
	describe := filepath.Join(dir, "describe.txt")
	NewWithT(t).Expect(os.WriteFile(describe, []byte("Topic: a Partition: 0 Leader: 1 Replicas: 1 Isr: 1\n"), 0o644)).To(Succeed())
	// A folder in its place keeps the report from being saved.
	NewWithT(t).Expect(os.MkdirAll(filepath.Join(dir, "blocked", "report.json", "in-the-way"), 0o755)).To(Succeed())
	paths := strings.NewReplacer("SAMPLE/", releaseSample+"c76058f/", "TEMP/", dir+"/")
	for line, want := range map[string]int{
		"report SAMPLE/traces/live-min-isr-3.6.2.trace.json.gz":      0,
		"report SAMPLE/traces/offline-partition-4.4.0.trace.json.gz": 0,
		"predict SAMPLE/scenarios/paused-leader.yaml":                0,
		"rehearse SAMPLE/runbooks/isr-churn.md --dry-run":            0,
		"whatif TEMP/describe.txt --down 1":                          0,

		"whatif TEMP/describe.txt --down 1 --fail-on offline":                 1,
		"report SAMPLE/traces/removed-replica-is-elected-4.4.0.trace.json.gz": 1,

		"no-such-command":                             2,
		"run --no-such-flag":                          2,
		"predict TEMP/describe.txt":                   2,
		"diagnose TEMP/missing.log":                   2,
		"rehearse SAMPLE/runbooks/isr-churn.md --elr": 2,

		"report SAMPLE/traces/live-min-isr-3.6.2.trace.json.gz --flip-rule refuse-below-min-isr": 3,

		"report SAMPLE/traces/live-min-isr-3.6.2.trace.json.gz --out TEMP/blocked": 4,

		"predict SAMPLE/scenarios/crash-hides-committed.yaml --kafka 4.4": 5,
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = paths.Replace(args[i])
		}
		var stderr strings.Builder
		if got := execute(t.Context(), args, strings.NewReader(""), io.Discard, &stderr); got != want {
			t.Errorf("`highwater %s` exits %d, and the release exits %d\n%s", line, got, want, &stderr)
		}
	}
}
