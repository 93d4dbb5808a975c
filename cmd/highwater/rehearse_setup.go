package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness/runbook"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/suites"
)

// setupFlags are --setup and those that go with it.
type setupFlags struct {
	scenario                            string
	vars, nodes, files, sections, allow []string
	readerWaits                         bool
}

func (f *setupFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.scenario, "setup", "", "the `SCENARIO` with the cluster and the incident, for a page as it stands in a wiki")
	cmd.Flags().StringArrayVar(&f.vars, "var", nil, "fill the page's <NAME> and $NAME: `NAME=VALUE`; repeatable")
	cmd.Flags().StringSliceVar(&f.nodes, "node", nil, "say which node a host, pod or container is: `NAME=ID`; repeatable")
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "supply a file that the page reads: `NAME=PATH`; repeatable")
	cmd.Flags().StringArrayVar(&f.sections, "section", nil, "play only the part of the page under this `HEADING`; repeatable")
	cmd.Flags().StringSliceVar(&f.allow, "allow", nil, "let the page do this `KIND` of harm: "+strings.Join(text.Strings(scenario.HarmKinds()), ", "))
	cmd.Flags().BoolVar(&f.readerWaits, "reader-waits", false, "take it that the reader lets the cluster catch up between two blocks")
}

// maxSuppliedBytes is the limit for a file of --file.
const maxSuppliedBytes = 8 << 20

func (f *setupFlags) readFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, pair := range f.files {
		name, path, ok := strings.Cut(pair, "=")
		if !ok || name == "" || path == "" {
			return nil, badInputf("--file cannot take %q: write NAME=PATH, where NAME is the file as the page calls it", pair)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, badInputf("--file: %v: give the path of a readable file", err)
		}
		content, err := input.ReadAll(path, file, maxSuppliedBytes)
		if file.Close(); err != nil {
			return nil, badInputf("--file %s: %w", pair, err)
		}
		files[name] = []byte(content)
	}
	return files, nil
}

// words returns the flags as they were given.
func (f *setupFlags) words() (words []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			words = append(words, flag, value)
		}
	}
	if f.scenario != "" {
		add("--setup", f.scenario)
	}
	add("--var", f.vars...)
	add("--node", f.nodes...)
	add("--file", f.files...)
	add("--section", f.sections...)
	add("--allow", f.allow...)
	if f.readerWaits {
		words = append(words, "--reader-waits")
	}
	return words
}

// read returns no scenario for a runbook that brings its own.
func (f *setupFlags) read(name string, shipped bool) (setup runbook.Setup, err error) {
	setup.Vars, setup.Nodes = map[string]string{}, map[string]scenario.NodeID{}
	setup.Sections, setup.ReaderWaits, setup.Flags = f.sections, f.readerWaits, f.words()
	if setup.Files, err = f.readFiles(); err != nil {
		return setup, err
	}
	for _, word := range f.allow {
		kind := scenario.HarmKind(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(scenario.HarmKinds(), kind) {
			return setup, badInputf("--allow cannot take %q: write one of %s", word, text.List(scenario.HarmKinds(), 4))
		}
		setup.Allow = append(setup.Allow, kind)
	}
	for _, pair := range f.vars {
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.Trim(name, "<>$ "); !ok || name == "" {
			return setup, badInputf("--var cannot take %q: write NAME=VALUE", pair)
		}
		setup.Vars[name] = value
	}
	for _, pair := range f.nodes {
		name, node, _ := strings.Cut(pair, "=")
		number, isController := strings.CutPrefix(strings.ToLower(node), "c")
		id, err := strconv.ParseUint(number, 10, 30)
		if err != nil || name == "" {
			return setup, badInputf("--node cannot take %q: write NAME=ID, as in kafka-a=1 or kraft-0=c1", pair)
		}
		if setup.Nodes[name] = scenario.NodeID(id); isController {
			setup.Nodes[name] += scenario.FirstControllerID - 1
		}
	}
	switch own, found := suites.RunbookSetup(name); {
	case f.scenario != "":
		setup.Scenario, err = findOne(f.scenario)
	case shipped && found:
		setup.Scenario, err = scenario.Parse(name+".yaml", own)
	case len(f.vars)+len(f.nodes)+len(f.files)+len(f.sections)+len(f.allow) > 0 || f.readerWaits:
		err = badInputf("--var, --node, --file, --section, --allow and --reader-waits are for a page that has a setup: add --setup SCENARIO")
	}
	return setup, err
}
