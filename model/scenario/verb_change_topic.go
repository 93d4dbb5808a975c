package scenario

import (
	"fmt"
	"slices"
)

// AddPartitions raises the number of a topic's partitions.
type AddPartitions struct {
	Topic string
	// Count is the new total.
	Count int32
	// Assignment lists the replicas of each new partition. If it is nil, Kafka places them.
	Assignment [][]NodeID
}

// DeleteTopic deletes a topic.
type DeleteTopic struct{ Topic string }

// Verb implements Action.
func (AddPartitions) Verb() string { return "add_partitions" }

// Verb implements Action.
func (DeleteTopic) Verb() string { return "delete_topic" }

var (
	addPartitionsVerb = verb{
		key:  may("add_partitions", object(addPartitionsForm), "Gives a topic more partitions."),
		read: stepReader.addPartitions, types: []knownAction{AddPartitions{}}, result: requestResult, beside: isRefused,
		is: Asks | Administers, usage: Usage{Key: "count"},
	}
	deleteTopicVerb = verb{
		key:  may("delete_topic", aScalar, "Deletes a topic."),
		read: stepReader.deleteTopic, types: []knownAction{DeleteTopic{}}, result: requestResult, beside: isRefused,
		is: Asks | Administers, usage: Usage{Value: "TOPIC"},
	}
)

var addPartitionsForm = newForm("add_partitions", "{topic: orders, count: 3}",
	topicKey,
	must("count", integer(1, maxPartitions), "How many partitions the topic is to have in all."),
	may("assignment", listOf(someIDs), "The replicas of each new partition. Default: Kafka places them."),
)

// ownTopic reads the name of a topic that is not a coordinator's.
func (r *reader) ownTopic(n *node, at Position) string {
	name := r.topicOr(n, at)
	if Internal(name) {
		at.fail("the partitions of %s decide who coordinates what, so a step cannot change them: name another topic", name)
	}
	return name
}

func (s stepReader) addPartitions(n *node) Action {
	f := n.fields(addPartitionsForm)
	add := AddPartitions{Topic: s.ownTopic(f.get("topic"), f.Position), Count: int32(f.get("count").number(1, maxPartitions))}
	had := s.topics[add.Topic].partitions
	if add.Count <= had && s.step.get("expect") == nil {
		f.get("count").fail("count is the new total, and %s has %d already: raise it, or expect INVALID_PARTITIONS", add.Topic, had)
	}
	if s.partitions+int(add.Count-had) > maxPartitions {
		f.get("count").fail("this makes more than %d partitions, which is the limit: use fewer", maxPartitions)
	}
	if given := f.get("assignment"); given != nil {
		if add.Assignment = s.assignment(given); len(add.Assignment) > int(add.Count)-1 {
			given.fail("assignment lists the new partitions alone: leave out those that %s has", add.Topic)
		}
	}
	return add
}

func (a AddPartitions) write(writer) *written {
	return mapping().putText("topic", a.Topic).put("count", bare(a.Count)).putAny("assignment", sequence(a.Assignment, writeIDs))
}

func (a AddPartitions) describe() string {
	return fmt.Sprintf("add partitions to %s, up to %d", a.Topic, a.Count)
}

func (a AddPartitions) traits() traits { return traits{covers: &Selection{Topic: a.Topic}} }

func (a AddPartitions) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.addTopic(Topic{Name: a.Topic, Partitions: a.Count})
	return nil
}

func (s stepReader) deleteTopic(n *node) Action {
	name := s.ownTopic(n, n.Position)
	if !s.hasTopic(name) && s.step.get("expect") == nil {
		n.fail("topic %s does not exist at this point: create it first, or expect UNKNOWN_TOPIC_OR_PARTITION", name)
	}
	return DeleteTopic{name}
}

func (d DeleteTopic) write(writer) *written { return quoted(d.Topic) }

func (d DeleteTopic) describe() string { return "delete topic " + d.Topic }

func (d DeleteTopic) track(r *reader) func(Expectation) {
	was := r.topics[d.Topic]
	r.topics[d.Topic] = knownTopic{was.partitions, true}
	return func(e Expectation) {
		if e.Result != nil && !slices.Contains(e.Result, ResultOK) {
			r.topics[d.Topic] = was
		}
	}
}
