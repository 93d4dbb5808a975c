package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"highwater/harness/runbook"
	"highwater/model/scenario"
	"highwater/suites"
)

// setupFlags are --setup, --var and --node.
type setupFlags struct {
	scenario    string
	vars, nodes []string
}

func (f *setupFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.scenario, "setup", "", "the `SCENARIO` with the cluster and the incident, for a page as it stands in a wiki")
	cmd.Flags().StringArrayVar(&f.vars, "var", nil, "fill the page's <NAME> and $NAME: `NAME=VALUE`; repeatable")
	cmd.Flags().StringSliceVar(&f.nodes, "node", nil, "say which node a host, pod or container is: `NAME=ID`; repeatable")
}

// read returns no scenario for a runbook that brings its own.
func (f *setupFlags) read(name string, shipped bool) (setup runbook.Setup, err error) {
	setup.Vars, setup.Nodes = map[string]string{}, map[string]scenario.NodeID{}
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
	case len(f.vars)+len(f.nodes) > 0:
		err = badInputf("--var and --node are for a page that has a setup: add --setup SCENARIO")
	}
	return setup, err
}
