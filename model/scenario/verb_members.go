package scenario

import "slices"

// Unregister removes a broker's registration.
type Unregister struct{ Broker Targets }

// AddController starts a controller if it is new or down, waits until it has caught up, and makes it a voter.
type AddController struct{ Controller Targets }

// RemoveController takes a controller out of the voters. Its process is left as it is.
type RemoveController struct{ Controller Targets }

// Verb implements Action.
func (Unregister) Verb() string { return "unregister" }

// Verb implements Action.
func (AddController) Verb() string { return "add_controller" }

// Verb implements Action.
func (RemoveController) Verb() string { return "remove_controller" }

var (
	unregisterVerb = verb{
		key:   may("unregister", aTarget, "Removes a broker's registration."),
		read:  func(s stepReader, n *node) Action { return Unregister{s.oneBroker(n, s.beside)} },
		types: []knownAction{Unregister{}}, result: requestResult, is: Asks | Administers | AimsAtNode,
	}
	addControllerVerb = verb{
		key:  may("add_controller", aTarget, "Makes a controller a voter of a dynamic quorum, and first starts it if it is new or down."),
		read: stepReader.addController, types: []knownAction{AddController{}}, result: requestResult, is: Asks | Administers | AimsAtNode | Waits,
	}
	removeControllerVerb = verb{
		key:   may("remove_controller", aTarget, "Takes a controller out of the voters of a dynamic quorum."),
		read:  func(s stepReader, n *node) Action { return RemoveController{s.voter(n)} },
		types: []knownAction{RemoveController{}}, result: requestResult, is: Asks | Administers | AimsAtNode | Waits,
	}
)

func (s stepReader) addController(n *node) Action {
	if i := slices.Index(controllerNames, n.keyword()); s.dynamic && !s.combined && i >= 0 {
		return AddController{Targets{controllerTarget(n.Position, i)}}
	}
	return AddController{s.voter(n)}
}

// voter reads the one controller whose vote a step changes.
func (s stepReader) voter(n *node) Targets {
	if !s.dynamic {
		n.fail("the voters of a static quorum cannot change: set `quorum: dynamic` under cluster")
	}
	targets := s.targets(n, s.beside)
	if kind := targets[0].Kind; len(targets) > 1 || kind != TargetAlias && kind != TargetActiveController && !slices.Contains(s.controllers, targets[0].Node) {
		n.fail("%s takes one controller: write one such as c3, or controller", n.label)
	}
	return targets
}

func (u Unregister) write(writer) *written       { return writeTargets(u.Broker) }
func (a AddController) write(writer) *written    { return writeTargets(a.Controller) }
func (r RemoveController) write(writer) *written { return writeTargets(r.Controller) }

func (u Unregister) describe() string    { return "unregister " + u.Broker.String() }
func (a AddController) describe() string { return "add " + a.Controller.String() + " to the voters" }
func (r RemoveController) describe() string {
	return "remove " + r.Controller.String() + " from the voters"
}

func (u Unregister) traits() traits       { return traits{targets: u.Broker} }
func (a AddController) traits() traits    { return traits{targets: a.Controller} }
func (r RemoveController) traits() traits { return traits{targets: r.Controller} }

func (a AddController) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	for _, target := range a.Controller {
		if target.Kind == TargetNode && !slices.Contains(r.controllers, target.Node) {
			r.controllers, r.nodes[target.Node] = append(r.controllers, target.Node), running
		}
	}
	r.mayBe(running, a.Controller)
	return nil
}
