package kafka

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Settings is one scope of configuration. It is never changed in place. A zero field is not set in this scope.
type Settings struct {
	Raw scenario.Config

	minISR, maxBatch         int
	unclean, rebalance       string
	leaderRate, followerRate int64
	leaderList, followerList bool
	storage                  storage
	ofTopic                  bool
	gaps                     []settingGap
	// rebalanceAfter is how soon a prediction expects automatic rebalancing: at once if its interval is set, else after Kafka's five minutes.
	rebalanceAfter time.Duration
}

const (
	leaderListSetting   = "leader.replication.throttled.replicas"
	followerListSetting = "follower.replication.throttled.replicas"
)

// newSettings reads a broker's settings.
func newSettings(raw scenario.Config) *Settings { return readSettings(raw, false) }

func readSettings(raw scenario.Config, ofTopic bool) *Settings {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSpace(raw[name]), 10, 64)
		return n
	}
	flag := func(name string) string { return strings.ToLower(strings.TrimSpace(raw[name])) }
	rebalanceAfter := 5 * time.Minute
	if number("leader.imbalance.check.interval.seconds") > 0 {
		rebalanceAfter = 0
	}
	maxBatch := number("message.max.bytes")
	if ofTopic {
		maxBatch = number("max.message.bytes")
	}
	return &Settings{
		ofTopic:        ofTopic,
		storage:        readStorage(raw, ofTopic),
		gaps:           gapsOf(raw, ofTopic),
		rebalanceAfter: rebalanceAfter,
		Raw:            raw,
		minISR:         int(number(trace.MinISRSetting)),
		maxBatch:       int(maxBatch),
		unclean:        flag("unclean.leader.election.enable"),
		rebalance:      flag("auto.leader.rebalance.enable"),
		leaderRate:     number("leader.replication.throttled.rate"),
		followerRate:   number("follower.replication.throttled.rate"),
		leaderList:     flag(leaderListSetting) != "",
		followerList:   flag(followerListSetting) != "",
	}
}

// reads reports whether this scope sets a name, and Kafka reads that name there.
func (s *Settings) reads(name string) bool {
	_, set := s.Raw[name]
	_, known := knownSettings()[settingID{s.ofTopic, name}]
	return set && known
}

// duration returns a setting in milliseconds, or its default.
func (s *Settings) duration(name string, standard time.Duration) time.Duration {
	if n, err := strconv.ParseInt(strings.TrimSpace(s.Raw[name]), 10, 32); err == nil {
		return time.Duration(n) * time.Millisecond
	}
	return standard
}

// with returns a broker's settings after a change.
func (s *Settings) with(set scenario.Config, unset ...string) *Settings {
	return newSettings(s.edited(set, unset))
}

func (s *Settings) edited(set scenario.Config, unset []string) scenario.Config {
	raw := scenario.Config{}
	maps.Copy(raw, s.Raw)
	maps.Copy(raw, set)
	for _, name := range unset {
		delete(raw, name)
	}
	return raw
}

// defaultMaxBatch is the default of message.max.bytes.
const defaultMaxBatch = 1048588

// MinISR returns a topic's min.insync.replicas as a node resolves it, before any cap.
func (s *State) MinISR(topic *Topic, n *Node) int {
	return cmp.Or(topic.Settings.minISR, n.Dynamic.minISR, s.Defaults.minISR, n.Static.minISR, 1)
}

// Setting returns a setting as a node resolves it for a topic, which may be nil. It is unknown if nothing sets it.
func (s *State) Setting(name string, topic *Topic, n *Node) (value string, known bool) {
	scopes := []*Settings{n.Dynamic, s.Defaults, n.Static}
	if topic != nil {
		scopes = append([]*Settings{topic.Settings}, scopes...)
	}
	for _, scope := range scopes {
		if value, known = scope.Raw[name]; known {
			return value, true
		}
	}
	value, known = kafkaDefaults[name]
	return value, known
}

// kafkaDefaults are the defaults that the model relies on.
var kafkaDefaults = func() scenario.Config {
	timers := scenario.TimersOf(nil)
	return scenario.Config{
		trace.MinISRSetting:              "1",
		"unclean.leader.election.enable": "false",
		"auto.leader.rebalance.enable":   "true",
		"replica.lag.time.max.ms":        strconv.FormatInt(timers.Lag.Milliseconds(), 10),
		"broker.session.timeout.ms":      strconv.FormatInt(timers.Session.Milliseconds(), 10),
		"broker.heartbeat.interval.ms":   strconv.FormatInt(timers.Heartbeat.Milliseconds(), 10),
	}
}()

// staticOnly are the settings of replication that DynamicBrokerConfig refuses.
var staticOnly = []string{
	"replica.lag.time.max.ms", "replica.fetch.wait.max.ms", "replica.fetch.backoff.ms", "broker.rack",
	"broker.session.timeout.ms", "broker.heartbeat.interval.ms", "auto.leader.rebalance.enable",
}

// Needed reports whether some partition would be below min ISR without a broker.
func (s *State) Needed(id NodeID) bool {
	return slices.ContainsFunc(s.Partitions, func(p Partition) bool {
		return p.Placement.Needs(id, s.MinISR(s.Topic(p.ID.Topic), cmp.Or(s.Node(p.Placement.Leader), s.Node(id))))
	})
}
