package scenario

import "fmt"

// Elect asks the controller for an election.
type Elect struct {
	Selection
	Unclean bool
}

// Verb implements Action.
func (Elect) Verb() string { return "elect" }

var electVerb = verb{
	key:  may("elect", either(anElection, object(electForm)), "Asks for a leader election."),
	read: stepReader.elect, types: []knownAction{Elect{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | Administers | PerPartition, usage: Usage{Key: "type"},
}

var anElection = words("preferred", "unclean")

var electForm = newForm("elect", "{type: preferred, topic: orders, partition: all}",
	must("type", anElection, "The kind of election."),
	may("topic", aScalar, "The topic. With no topic and no partition, every partition is covered."),
	partitionKey,
)

func (s stepReader) elect(n *node) Action {
	f, kind := fields{Position: n.Position, form: electForm}, n
	if n.kind == mapNode {
		f = n.fields(electForm)
		kind = f.get("type")
	}
	elect := Elect{Unclean: choice(kind, "preferred", "unclean") == "unclean"}
	topic, partition := s.own(f, "topic"), s.own(f, "partition")
	_, only := s.firstTopic()
	if topic != nil || partition != nil && (only || partition.keyword() != "all") {
		elect.Selection = s.selection(f, []int32{0})
	}
	return elect
}

func (e Elect) kind() string {
	if e.Unclean {
		return "unclean"
	}
	return "preferred"
}

func (e Elect) write(writer) *written {
	if e.Topic == "" {
		return bare(e.kind())
	}
	return mapping().put("type", bare(e.kind())).putText("topic", e.Topic).put("partition", writePartitions(e.Partitions))
}

func (e Elect) describe() string {
	return "elect " + e.kind() + when(e.Topic != "", fmt.Sprint(" for ", e.Selection))
}

func (e Elect) traits() traits { return traits{covers: &e.Selection} }
