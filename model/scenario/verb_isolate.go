package scenario

// Isolate cuts nodes off from all other nodes, but not from each other or from clients.
type Isolate struct{ Nodes Targets }

// Verb implements Action.
func (Isolate) Verb() string { return "isolate" }

var isolateVerb = verb{
	key:  may("isolate", aTarget, "Cuts nodes off from all other nodes, but not from clients."),
	read: func(s stepReader, n *node) Action { return Isolate{s.targets(n, s.beside)} }, types: []knownAction{Isolate{}}, result: noResult,
	is: ChangesLinks,
}

func (i Isolate) write(writer) *written { return writeTargets(i.Nodes) }
func (i Isolate) describe() string      { return "isolate " + i.Nodes.String() }
func (i Isolate) traits() traits        { return traits{targets: i.Nodes} }

// DropAcks loses the produce responses of brokers, which still append.
type DropAcks struct{ Nodes Targets }

// Verb implements Action.
func (DropAcks) Verb() string { return "drop_acks" }

var dropAcksVerb = verb{
	key:  may("drop_acks", aTarget, "Loses the produce responses of brokers, which still append."),
	read: func(s stepReader, n *node) Action { return DropAcks{s.brokerTargets(n, s.beside)} }, types: []knownAction{DropAcks{}}, result: noResult,
	is: ChangesLinks,
}

func (d DropAcks) write(writer) *written { return writeTargets(d.Nodes) }
func (d DropAcks) describe() string      { return "drop_acks " + d.Nodes.String() }
func (d DropAcks) traits() traits        { return traits{targets: d.Nodes} }
