package wiki

import (
	"fmt"
	"strings"

	"highwater/model/scenario"
)

// Change is what a command does to nodes. The zero value only gives those that are starting the time to come up.
type Change struct {
	Nodes []scenario.NodeID
	// End is a signal for the nodes, after which Start has those that are down come back.
	End   scenario.Signal
	Start bool
	// Version is the one that they come back on, from now on. It is zero for the one that they have.
	Version scenario.Version
	// Volume says what becomes of their data. Disk is the only one concerned, from 1, or 0 for all.
	Volume Volume
	Disk   int
	// Scale is set if the nodes are all of a set whose size changes.
	Scale *Scale
	// Steps are verbs that need none of that.
	Steps []scenario.Step

	// becomes takes the place of a description that the fields would give, and assumes is what the rehearsal takes on trust.
	becomes, assumes string
}

// Volume is a way to be rid of a node's data.
type Volume int

// The ways. The zero value keeps the data.
const (
	Erased   Volume = iota + 1 // at once, so the node must be down
	Released                   // when the node next starts
	// ReleasedInTurn is Released by a command that returns only once the node's pod has gone.
	ReleasedInTurn
)

// Scale is the new size of a set of pods. Those with the highest ids go first.
type Scale struct {
	Count int
	// Managed is set if an operator keeps a broker that has replicas, and unregisters one that has none.
	Managed bool
}

// OnlyWaits reports whether the change does nothing but let time pass.
func (c Change) OnlyWaits() bool {
	return c.End == "" && !c.Start && c.Version.IsZero() && c.Volume == 0 && c.Scale == nil && c.Steps == nil
}

func stepping(action scenario.Action) Change { return Change{Steps: []scenario.Step{{Action: action}}} }

func (c Change) describe() (Action, string) {
	if c.becomes != "" {
		return Verb, c.becomes
	}
	nodes := "a node that is known only when it runs"
	if c.Nodes != nil {
		nodes = scenario.Nodes(c.Nodes...).String()
	}
	var verbs []string
	for _, step := range c.Steps {
		verbs = append(verbs, step.String())
	}
	if c.End != "" {
		verbs = append(verbs, string(c.End))
	}
	if c.Volume != 0 && c.Start {
		verbs = append(verbs, "replace")
	}
	if c.Start {
		verbs = append(verbs, "start")
	}
	if c.Disk > 0 {
		nodes = fmt.Sprintf("disk %d of %s", c.Disk, nodes)
	}
	switch {
	case c.Steps != nil:
		return Verb, strings.Join(verbs, "; ")
	case verbs != nil && c.Version.IsZero():
		return Verb, strings.Join(verbs, " and ") + " " + nodes
	case verbs != nil:
		return Verb, fmt.Sprintf("%s %s on %s", strings.Join(verbs, " and "), nodes, c.Version)
	case c.Volume == Erased:
		return Verb, "replace " + nodes
	case c.Volume == Released:
		return Verb, "replace " + nodes + ", when it next starts"
	case c.Volume == ReleasedInTurn:
		return Verb, "replace " + nodes + ", when it next starts; the command waits for the pod to go"
	}
	return Verb, fmt.Sprintf("%s on %s, when next restarted", nodes, c.Version)
}

var (
	restart = Change{End: scenario.Stop, Start: true}
	crash   = Change{End: scenario.Kill, Start: true}
)

// planChange is for some names of nodes, as a manager of this kind writes them.
func (p *Page) planChange(change Change, as naming, names ...string) plan {
	var instead plan
	if change.Nodes, instead = p.resolve(as, names); instead != nil {
		return instead
	}
	return change
}

var signals = map[string]scenario.Signal{
	"KILL": scenario.Kill, "9": scenario.Kill, "TERM": scenario.Stop, "15": scenario.Stop, "INT": scenario.Stop, "STOP": scenario.Pause, "CONT": scenario.Resume,
}

func signalNamed(name string) scenario.Signal {
	return signals[strings.TrimPrefix(strings.ToUpper(name), "SIG")]
}
