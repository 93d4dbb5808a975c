package kafka

import (
	"cmp"
	"maps"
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
	deletes                  bool
	// rebalanceAfter is how soon a prediction expects automatic rebalancing: at once if its interval is set, else after Kafka's five minutes.
	rebalanceAfter time.Duration
}

func newSettings(raw scenario.Config) *Settings {
	number := func(names ...string) int64 {
		for _, name := range names {
			if n, err := strconv.ParseInt(strings.TrimSpace(raw[name]), 10, 64); err == nil {
				return n
			}
		}
		return 0
	}
	flag := func(name string) string { return strings.ToLower(strings.TrimSpace(raw[name])) }
	rebalanceAfter := 5 * time.Minute
	if number("leader.imbalance.check.interval.seconds") > 0 {
		rebalanceAfter = 0
	}
	deletes := false
	for name, value := range raw {
		deletes = deletes || deletesRecords(name, value)
	}
	return &Settings{
		deletes:        deletes,
		rebalanceAfter: rebalanceAfter,
		Raw:            raw,
		minISR:         int(number(trace.MinISRSetting)),
		maxBatch:       int(number("max.message.bytes", "message.max.bytes")),
		unclean:        flag("unclean.leader.election.enable"),
		rebalance:      flag("auto.leader.rebalance.enable"),
		leaderRate:     number("leader.replication.throttled.rate"),
		followerRate:   number("follower.replication.throttled.rate"),
		leaderList:     raw["leader.replication.throttled.replicas"] != "",
		followerList:   raw["follower.replication.throttled.replicas"] != "",
	}
}

func (s *Settings) with(set scenario.Config, unset ...string) *Settings {
	raw := scenario.Config{}
	maps.Copy(raw, s.Raw)
	maps.Copy(raw, set)
	for _, name := range unset {
		delete(raw, name)
	}
	return newSettings(raw)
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

// checkSettings gives up on a partition for as long as a setting that bears on it is outside the model.
func (s *State) checkSettings(p *Partition) {
	deletes := s.Topic(p.ID.Topic).Settings.deletes || s.Defaults.deletes
	for _, id := range p.Placement.Replicas {
		deletes = deletes || s.Node(id).Static.deletes || s.Node(id).Dynamic.deletes
	}
	if deletes {
		s.giveUp("retention and compaction are not modelled")
	}
}

// deletesRecords reports whether a setting lets Kafka remove records by itself within the length of a run.
func deletesRecords(name, value string) bool {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	switch strings.TrimPrefix(name, "log.") {
	case "cleanup.policy":
		return strings.Contains(value, "compact")
	case "retention.ms":
		return err == nil && n >= 0 && n < 3_600_000
	case "retention.bytes":
		return err == nil && n >= 0 && n < 1<<30
	}
	return false
}
