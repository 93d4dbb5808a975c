package scenario

// Roll restarts nodes one after another.
type Roll struct {
	// Nodes is nil for every broker.
	Nodes Targets
	// How is Stop or Kill.
	How Signal
	// To is the version to restart on, ToCurrent the run's own; with neither, each node keeps its version.
	To        Version
	ToCurrent bool
	// Config is added to each node's static settings, and kept.
	Config Config
	// WaitForISR lets the cluster settle after each restart. It defaults to true.
	WaitForISR bool
	// Careful ends the roll with ResultUnsafe at a broker that a partition needs in order to keep its min ISR.
	Careful bool
}

// Verb implements Action.
func (Roll) Verb() string { return "roll" }

var rollVerb = verb{
	key:  may("roll", either(aNull, words("all"), object(rollForm)), "Restarts nodes one after another."),
	read: stepReader.roll, types: []knownAction{Roll{}}, result: rollResult, is: Waits, usage: Usage{Key: "nodes"},
}

var rollForm = newForm("roll", "{how: stop, to: current}",
	may("nodes", aTarget, "The nodes to restart, in order. Default: all brokers."),
	may("how", words("stop", "kill"), "How each node is ended. Default: stop."),
	may("to", aVersion, "The version to restart on, or current for the run's own."),
	may("config", aConfig, "Static settings to add, which are kept."),
	may("wait_for_isr", aFlag, "Whether the cluster settles after each restart. Default: true."),
	may("careful", aFlag, "Whether the roll ends, as unsafe, at a broker without which a partition would be below min ISR. Default: false."),
)

func rollResult(n *node, step Step) Result {
	if roll, _ := step.Action.(Roll); roll.Careful {
		return choice(n, ResultOK, ResultExited, ResultNotJoined, ResultUnsafe)
	}
	if n.keyword() == string(ResultUnsafe) {
		n.fail("only a careful roll can end as unsafe: add `careful: true` inside roll")
	}
	return startResult(n, step)
}

func (s stepReader) roll(n *node) Action {
	roll := Roll{How: Stop, WaitForISR: true}
	if n.keyword() == "all" {
		return roll
	}
	f := n.fields(rollForm)
	roll.Config = f.orEmpty("config").nodeConfig()
	roll.WaitForISR = optional(f.get("wait_for_isr"), (*node).flag, true)
	roll.Careful = optional(f.get("careful"), (*node).flag, false)
	if nodes := f.get("nodes"); nodes != nil && nodes.keyword() != "all" {
		roll.Nodes = s.targets(nodes, s.beside)
	}
	if how := f.get("how"); how != nil {
		roll.How = choice(how, Stop, Kill)
	}
	if to := f.get("to"); to != nil {
		if roll.ToCurrent = to.keyword() == "current"; !roll.ToCurrent {
			roll.To = to.version()
		}
	}
	return roll
}

func (r Roll) write(writer) *written {
	return mapping().putIf(r.Nodes != nil, "nodes", writeTargets(r.Nodes)).putIf(r.How == Kill, "how", bare(Kill)).
		putIf(r.ToCurrent, "to", bare("current")).putIf(!r.To.IsZero(), "to", bare(r.To)).
		putAny("config", writeConfig(r.Config)).putIf(!r.WaitForISR, "wait_for_isr", bare(false)).putIf(r.Careful, "careful", bare(true))
}

func (r Roll) describe() string {
	return "roll " + when(r.Nodes == nil, "all brokers") + when(r.Nodes != nil, r.Nodes.String()) + when(r.How == Kill, " by kill") + when(r.Careful, " with care") +
		when(r.ToCurrent, " to current") + when(!r.To.IsZero(), " to "+r.To.String()) + when(len(r.Config) > 0, " with "+few(assignments(r.Config)))
}

func (r Roll) traits() traits {
	return traits{targets: r.Nodes, config: r.Config, scope: StaticBrokerScope}
}

func (r Roll) track(known *reader) func(Expectation) {
	nodes := r.Nodes
	if nodes == nil {
		nodes = Nodes(Cluster{Brokers: known.brokers}.BrokerIDs()...)
	}
	known.mayBe(running, nodes)
	return known.starting(nodes)
}

// Version returns the version on which a roll restarts a node.
func (r Roll) Version(node, run Version) Version {
	switch {
	case r.ToCurrent:
		return run
	case !r.To.IsZero():
		return r.To
	}
	return node
}
