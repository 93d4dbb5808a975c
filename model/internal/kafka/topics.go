package kafka

import (
	"iter"
	"strings"
)

// Topic is a topic's settings.
type Topic struct {
	Name     string
	Settings *Settings
	// FirstReplicas is partition 0's replica count, at which the controller caps min ISR for all partitions.
	FirstReplicas int
	// Partitions is how many it has.
	Partitions int32
}

// topicTree holds topics by name. It is never changed in place: an edit copies one path, and states share the rest.
// The bits of pathOf lead to a name, which keeps the tree balanced.
type topicTree struct {
	name     string
	topic    *Topic // nil once it is deleted
	children [2]*topicTree
}

// metricName is a topic's name as Kafka's metrics spell it.
func metricName(name string) string { return strings.ReplaceAll(name, ".", "_") }

func pathOf(name string) Digest { return Digest(0).WithText(metricName(name)) }

func (t *topicTree) with(name string, topic *Topic, path Digest) *topicTree {
	if t == nil {
		return &topicTree{name: name, topic: topic}
	}
	edited := *t
	if t.name == name {
		edited.topic = topic
	} else {
		edited.children[path&1] = t.children[path&1].with(name, topic, path>>1)
	}
	return &edited
}

// find returns the first topic on the way to a name that matches.
func (t *topicTree) find(name string, matches func(string) bool) *Topic {
	for path := pathOf(name); t != nil; t, path = t.children[path&1], path>>1 {
		if t.topic != nil && matches(t.name) {
			return t.topic
		}
	}
	return nil
}

func (t *topicTree) each(yield func(*Topic) bool) bool {
	return t == nil || (t.topic == nil || yield(t.topic)) && t.children[0].each(yield) && t.children[1].each(yield)
}

// Topics returns every topic, in no order that means anything.
func (s *State) Topics() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) { s.topics.each(yield) }
}

// Topic returns a topic, or nil.
func (s *State) Topic(name string) *Topic {
	if s.recent != nil && s.recent.Name == name {
		return s.recent
	}
	return s.topics.find(name, func(other string) bool { return other == name })
}

// collidingTopic returns another topic whose name differs only in having '.' for '_' or the reverse, or nil.
func (s *State) collidingTopic(name string) *Topic {
	return s.topics.find(name, func(other string) bool { return other != name && metricName(other) == metricName(name) })
}

// KeepTopic forgets every topic but one. A state that follows one partition would otherwise keep its own version of the tree alive.
func (s *State) KeepTopic(name string) {
	s.recent, s.topics = s.Topic(name), nil
	s.topics = s.topics.with(name, s.recent, pathOf(name))
}

// editTopic replaces a topic, which need not exist yet, by an edited copy.
func (s *State) editTopic(name string, edit func(*Topic)) {
	topic := Topic{Name: name, Settings: noSettings}
	if old := s.Topic(name); old != nil {
		topic = *old
	}
	edit(&topic)
	s.putTopic(name, &topic)
}

var noSettings = newSettings(nil)

func (s *State) putTopic(name string, topic *Topic) {
	s.topics, s.recent = s.topics.with(name, topic, pathOf(name)), topic
	s.topicEdits++
}
