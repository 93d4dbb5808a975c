package scenario

import (
	"regexp"
	"slices"
)

// frameworkTopic matches the usual names of the topics in which Connect, MirrorMaker and Streams keep their own state.
var frameworkTopic = regexp.MustCompile(`(^|[-_.])connect[-_.](.*[-_.])?(configs?|offsets?|status(es)?)$|^mm2-.*\.internal$|` +
	`(^|\.)heartbeats$|\.checkpoints\.internal$|-(changelog|repartition)$`)

// OfFramework reports whether a topic is a framework's own, and so no input or output. One that the scenario lists under `topics` is the user's.
func (s *Scenario) OfFramework(topic string) bool {
	return frameworkTopic.MatchString(topic) && !slices.ContainsFunc(s.Topics, func(t Topic) bool { return t.Name == topic })
}
