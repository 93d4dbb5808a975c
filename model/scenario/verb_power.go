package scenario

// Keep is how much of what a broker had not synced is on its disk after a power cut.
type Keep string

// What a power cut may leave.
const (
	KeepNone Keep = "none"
	KeepAll  Keep = "all"
	KeepTorn Keep = "torn" // half of each log's first unsynced batch
)

// PowerOff kills the nodes that run, and then has all of them lose what they had not synced.
type PowerOff struct {
	Nodes Targets
	Keep  Keep
}

// Verb implements Action.
func (PowerOff) Verb() string { return "power_off" }

var powerOffVerb = verb{
	key:  may("power_off", aTarget, "Cuts the power of nodes: SIGKILL, and the loss of what they had not synced."),
	read: stepReader.powerOff, types: []knownAction{PowerOff{}}, result: noResult, usage: Usage{Beside: []string{"keep"}},
}

func (s stepReader) powerOff(n *node) Action {
	keep := optional(s.step.get("keep"), func(n *node) Keep { return choice(n, KeepNone, KeepAll, KeepTorn) }, KeepNone)
	return PowerOff{s.targets(n, s.beside), keep}
}

func (p PowerOff) write(writer) *written { return writeTargets(p.Nodes) }

func (p PowerOff) writeBeside(step *written) {
	step.putText("keep", when(p.Keep != KeepNone, string(p.Keep)))
}

func (p PowerOff) describe() string {
	return "power off " + p.Nodes.String() + when(p.Keep == KeepAll, ", keeping all") + when(p.Keep == KeepTorn, ", tearing a batch")
}

func (p PowerOff) traits() traits { return traits{targets: p.Nodes} }

func (p PowerOff) track(r *reader) func(Expectation) { return SignalNodes{Kill, p.Nodes}.track(r) }
