package scenario

import (
	"fmt"
	"slices"

	"highwater/internal/text"
)

// CreateTopic creates a topic.
type CreateTopic struct{ Topic }

// Verb implements Action.
func (CreateTopic) Verb() string { return "create_topic" }

var createTopicVerb = verb{
	key:  may("create_topic", object(createTopicForm), "Creates a topic."),
	read: stepReader.createTopic, types: []knownAction{CreateTopic{}}, result: requestResult, beside: isRefused,
	is: Asks | Administers, usage: Usage{Key: "name"},
}

var createTopicForm = topicForm.with("create_topic", "{name: audit, replicas: [1, 2, 3]}",
	must("name", aScalar, "The topic's name."),
)

func (s stepReader) createTopic(value *node) Action {
	f := value.fields(createTopicForm)
	name := f.get("name").newTopicName()
	if s.hasTopic(name) && s.step.get("expect") == nil {
		f.get("name").fail("topic %s exists already: choose another name, or expect TOPIC_ALREADY_EXISTS", name)
	}
	return CreateTopic{s.topic(name, f)}
}

func (c CreateTopic) write(writer) *written {
	return writeTopic(mapping().putText("name", c.Name), c.Topic)
}

func (c CreateTopic) describe() string {
	return fmt.Sprintf("create topic %s, %s, RF %d", c.Name, text.Count(c.Partitions, "partition"), c.ReplicationFactor)
}

func (c CreateTopic) traits() traits {
	return traits{config: c.Config, scope: TopicScope, topic: c.Name}
}

func (c CreateTopic) track(r *reader) func(Expectation) {
	if r.hasTopic(c.Name) {
		return nil
	}
	r.addTopic(c.Topic)
	return func(e Expectation) {
		if slices.ContainsFunc(e.Result, func(result Result) bool { return result != ResultOK }) {
			r.topics[c.Name] = knownTopic{r.topics[c.Name].partitions, true}
		}
	}
}

// AllTopics returns the topics at the start, then those that steps create.
func (s *Scenario) AllTopics() []Topic {
	topics := slices.Clone(s.Topics)
	for _, create := range ActionsOf[CreateTopic](s.Steps) {
		topics = append(topics, create.Topic)
	}
	return topics
}
