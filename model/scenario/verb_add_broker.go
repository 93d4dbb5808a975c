package scenario

// AddBroker starts a new broker.
type AddBroker struct{ Broker }

// Verb implements Action.
func (AddBroker) Verb() string { return "add_broker" }

var addBrokerVerb = verb{
	key:  may("add_broker", either(aCount, object(addBrokerForm)), "Starts a new broker."),
	read: stepReader.addBroker, types: []knownAction{AddBroker{}}, result: startResult, usage: Usage{Key: "id"},
}

var addBrokerForm = newForm("add_broker", "{id: 4, rack: c}",
	must("id", aCount, "The new broker's id."),
	may("rack", aScalar, "Its rack."),
)

func (s stepReader) addBroker(n *node) Action {
	var broker Broker
	id := n
	if n.kind != scalarNode {
		f := n.fields(addBrokerForm)
		id, broker.Rack = f.get("id"), optional(f.get("rack"), (*node).rackName, "")
	}
	broker.ID = id.newBrokerID(s.lastController)
	if _, taken := s.nodes[broker.ID]; taken {
		id.fail("broker %d is already in this cluster: choose another id, or use start", broker.ID)
	}
	checkBrokerCount(id, len(s.brokers)+1)
	return AddBroker{broker}
}

func (a AddBroker) write(writer) *written {
	return mapping().put("id", bare(a.ID)).putText("rack", a.Rack)
}

func (a AddBroker) describe() string {
	return "add broker " + NodeName(a.ID) + when(a.Rack != "", " in rack "+a.Rack)
}

func (a AddBroker) track(r *reader) func(Expectation) {
	r.brokers, r.nodes[a.ID] = append(r.brokers, a.Broker), running
	return r.starting(Nodes(a.ID))
}
