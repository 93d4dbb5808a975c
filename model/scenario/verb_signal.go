package scenario

import "slices"

// Signal is something done to a node's process or disk.
type Signal string

// The signals, named as their verbs.
const (
	Kill   Signal = "kill"
	Stop   Signal = "stop"
	Start  Signal = "start"
	Pause  Signal = "pause"
	Resume Signal = "resume"
	Wipe   Signal = "wipe"
)

// SignalNodes sends one signal to several nodes at once.
type SignalNodes struct {
	Signal Signal
	Nodes  Targets
}

// Verb implements Action.
func (s SignalNodes) Verb() string { return string(s.Signal) }

var (
	killVerb   = signalVerb(Kill, noResult, "Ends nodes with SIGKILL.")
	stopVerb   = signalVerb(Stop, stopResult, "Ends nodes with a controlled shutdown.", "grace")
	startVerb  = signalVerb(Start, startResult, "Starts nodes that are down.")
	pauseVerb  = signalVerb(Pause, noResult, "Freezes nodes.")
	resumeVerb = signalVerb(Resume, noResult, "Lets paused nodes go on.")
	wipeVerb   = signalVerb(Wipe, noResult, "Deletes the topic data and clean-shutdown marker of brokers that are down.")
)

func signalVerb(signal Signal, result func(*node, Step) Result, doc string, beside ...string) verb {
	read := func(s stepReader, n *node) Action {
		targets := s.targets
		if signal == Wipe {
			targets = s.brokerTargets
		}
		action := SignalNodes{signal, targets(n, s.beside)}
		s.checkSignal(signal, string(signal), action.Nodes)
		return action
	}
	return verb{key: may(string(signal), aTarget, doc), read: read, types: []knownAction{SignalNodes{}}, result: result, usage: Usage{Beside: beside}}
}

func startResult(n *node, _ Step) Result { return choice(n, ResultOK, ResultExited, ResultNotJoined) }

func stopResult(n *node, step Step) Result {
	result := choice(n, ResultOK, ResultKilled)
	if result == ResultKilled && step.Grace.IsZero() {
		n.fail("a stop kills a node only when its grace is over: add `grace: 3s` to the step")
	}
	return result
}

func (s SignalNodes) write(writer) *written { return writeTargets(s.Nodes) }
func (s SignalNodes) describe() string      { return s.Verb() + " " + s.Nodes.String() }
func (s SignalNodes) traits() traits        { return traits{targets: s.Nodes} }

// states is the states that a node may be in.
type states uint8

const (
	running states = 1 << iota
	paused
	down
)

// transitions says from which states each signal is possible, and where it leads.
var transitions = map[Signal]struct{ from, to states }{
	Kill:   {running | paused, down},
	Stop:   {running, down},
	Start:  {down, running},
	Pause:  {running, paused},
	Resume: {paused, running},
	Wipe:   {down, down},
}

func (s SignalNodes) track(r *reader) func(Expectation) {
	change := transitions[s.Signal]
	for id, state := range r.nodes {
		if state&change.from != 0 && r.mayInclude(s.Nodes, id) {
			r.nodes[id] |= change.to
		}
	}
	for _, target := range s.Nodes {
		for _, id := range r.certainNodes(target) {
			r.nodes[id] = change.to
		}
	}
	return r.starting(s.Nodes)
}

// starting allows for nodes to be down after a start that is expected to exit.
func (r *reader) starting(targets Targets) func(Expectation) {
	return func(e Expectation) {
		if slices.Contains(e.Result, ResultExited) {
			r.mayBe(down, targets)
		}
	}
}

func (r *reader) mayBe(state states, targets Targets) {
	for id := range r.nodes {
		if r.mayInclude(targets, id) {
			r.nodes[id] |= state
		}
	}
}

// checkSignal refuses a signal that is impossible in every state that its nodes may be in.
func (r *reader) checkSignal(signal Signal, verb string, targets Targets) {
	for _, target := range targets {
		for _, id := range r.certainNodes(target) {
			state := r.nodes[id]
			if state&transitions[signal].from != 0 {
				continue
			}
			reason := "it is already running: kill or stop it first"
			switch {
			case signal == Wipe:
				reason = "it is up: kill or stop it first"
			case state == down:
				reason = "it is down: start it first"
			case state&paused != 0:
				reason = "it is paused: resume it first"
			case signal == Resume:
				reason = "it is not paused: pause it first"
			}
			target.fail("cannot %s %s here, as %s", verb, r.describeNode(id), reason)
		}
	}
}

func (r *reader) describeNode(id NodeID) string {
	if r.dedicated(id) {
		return "controller " + controllerNames[id-FirstControllerID]
	}
	return "broker " + NodeName(id)
}
