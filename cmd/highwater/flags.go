package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/scenario"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value *string
	words []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if word = strings.ToLower(strings.TrimSpace(word)); !slices.Contains(c.words, word) {
		return fmt.Errorf("write one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

func addChoice(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	cmd.Flags().Var(choice{value, words}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// addEngineFlags adds the flags that say where Kafka comes from and how it runs.
func addEngineFlags(cmd *cobra.Command, options *harness.Options) {
	options.Runtime, options.Network = "auto", "auto"
	addChoice(cmd, &options.Runtime, "runtime", "run nodes as containers or as local JVMs", "auto", "docker", "process")
	addChoice(cmd, &options.Network, "network", "how containers are connected", "auto", "host", "bridge")
	cmd.Flags().StringVar(&options.Image, "image", "", "take Kafka from this mirror of the apache/kafka `IMAGE`")
	cmd.Flags().StringVar(&options.KafkaHome, "kafka-home", "", "take Kafka from this unpacked release or source build `DIR`")
}

// versionFlags are --kafka and --elr.
type versionFlags struct {
	kafka []string
	elr   string
}

func (f *versionFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.kafka, "kafka", nil,
		fmt.Sprintf("Kafka `VERSIONS`: releases, lines such as 3.9, or all (default %s)", scenario.NewestVersion()))
	addChoice(cmd, &f.elr, "elr", "eligible leader replicas (default: as the version has them)", "on", "off", "both")
	words := []string{"all"}
	for _, version := range scenario.KnownVersions() {
		words = append(words, version.String())
	}
	_ = cmd.RegisterFlagCompletionFunc("kafka", cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// versions returns the versions asked for, oldest first; the newest if none was.
func (f *versionFlags) versions(cmd *cobra.Command) ([]scenario.Version, error) {
	if cmd.Flags().Changed("kafka") && len(f.kafka) == 0 {
		return nil, badInputf("--kafka is empty: write a version such as 3.9 or %s, or leave the flag out", scenario.NewestVersion())
	}
	var versions []scenario.Version
	for _, text := range f.kafka {
		if text = strings.TrimSpace(text); strings.EqualFold(text, "all") {
			versions = append(versions, scenario.KnownVersions()...)
			continue
		}
		version, err := scenario.ParseVersion(text)
		if err != nil {
			return nil, badInputf("--kafka: %w", err)
		}
		versions = append(versions, version)
	}
	if versions == nil {
		versions = append(versions, scenario.NewestVersion())
	}
	slices.SortFunc(versions, scenario.Version.Compare)
	return slices.Compact(versions), nil
}

func (f *versionFlags) elrFlags() []string {
	if f.elr == "both" {
		return []string{"off", "on"}
	}
	return []string{f.elr}
}

// flipFlag is --flip-rule.
type flipFlag struct{ rule string }

func (f *flipFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rule, "flip-rule", "", "turn one `RULE` of the model round, to see the judge fail")
	_ = cmd.RegisterFlagCompletionFunc("flip-rule", cobra.FixedCompletions(judge.RuleNames(), cobra.ShellCompDirectiveNoFileComp))
}

func (f *flipFlag) options() ([]judge.Option, error) {
	switch {
	case f.rule == "":
		return nil, nil
	case !slices.Contains(judge.RuleNames(), f.rule):
		return nil, badInputf("--flip-rule: the model has no rule %q; it has %s", f.rule, strings.Join(judge.RuleNames(), ", "))
	}
	return []judge.Option{judge.Flip(f.rule)}, nil
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON instead of text")
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
