package scenario

import (
	"maps"
	"strconv"
	"time"
)

// Duration is a fixed time, or a multiple of a timer in force. At most one field is set.
type Duration struct {
	Fixed    time.Duration
	Sessions float64
	Lags     float64
}

// IsZero reports whether no duration was given.
func (d Duration) IsZero() bool { return d == Duration{} }

// In returns the duration under the given timers.
func (d Duration) In(t Timers) time.Duration {
	return d.Fixed + time.Duration(d.Sessions*float64(t.Session)+d.Lags*float64(t.Lag))
}

// Timers are the settings of a node that decide how long Kafka takes to react.
type Timers struct {
	Session, Heartbeat, Lag, FetchWait time.Duration
	// UncleanCheck is how often the controller retries leaderless partitions.
	UncleanCheck time.Duration
}

// TimersOf reads the timers from a node's static settings, with Kafka's defaults for the rest.
func TimersOf(static Config) Timers {
	read := func(name string, standard time.Duration) time.Duration {
		if ms, err := strconv.ParseInt(static[name], 10, 64); err == nil {
			return time.Duration(ms) * time.Millisecond
		}
		return standard
	}
	return Timers{
		Session:      read("broker.session.timeout.ms", 9*time.Second),
		Heartbeat:    read("broker.heartbeat.interval.ms", 2*time.Second),
		Lag:          read("replica.lag.time.max.ms", 30*time.Second),
		FetchWait:    read("replica.fetch.wait.max.ms", 500*time.Millisecond),
		UncleanCheck: read("unclean.leader.election.interval.ms", 5*time.Minute),
	}
}

// ProduceTimeout is the default timeout of a write. It outlasts a fence and an eviction.
func (t Timers) ProduceTimeout() time.Duration {
	return max(t.Lag*3/2, t.Session*9/8) + 2*time.Second
}

// StaticConfig returns the settings that every node starts with: the fast profile,
// unless the scenario asks for default timers, overridden by cluster.config.
func (s *Scenario) StaticConfig() Config {
	config := s.coordinatorConfig()
	maps.Copy(config, s.fastConfig())
	maps.Copy(config, s.Cluster.Config)
	return config
}

// fastConfig returns the settings that `timers: fast` replaces. Timers grow with the work
// that a broker may have between two heartbeats, and with the time to find a new controller.
// The lag limit stays at twice the session, so a dead broker is fenced before it is evicted.
func (s *Scenario) fastConfig() Config {
	if s.Cluster.DefaultTimers {
		return Config{}
	}
	replicas := 0
	for _, topic := range s.AllTopics() {
		replicas += int(topic.Partitions) * topic.ReplicationFactor
	}
	session, heartbeat, fetchWait := 2000, 250, 50
	switch {
	case len(s.Cluster.Brokers) > 8 || replicas > 600:
		session, heartbeat, fetchWait = 9000, 2000, 500
	case len(s.Cluster.ControllerIDs()) > 1 || s.Cluster.Dynamic:
		session, heartbeat = 5000, 500
	case len(s.Cluster.Brokers) > 4 || replicas > 60:
		session, heartbeat, fetchWait = 3000, 500, 100
	}
	lag := 2 * session
	if replicas > 600 {
		lag = 30000
	}
	config := Config{
		"broker.session.timeout.ms":           strconv.Itoa(session),
		"broker.heartbeat.interval.ms":        strconv.Itoa(heartbeat),
		"replica.lag.time.max.ms":             strconv.Itoa(lag),
		"replica.fetch.wait.max.ms":           strconv.Itoa(fetchWait),
		"replica.fetch.backoff.ms":            "50",
		"unclean.leader.election.interval.ms": "500",
		"controller.quorum.append.linger.ms":  "2",
		"auto.leader.rebalance.enable":        "false",
		"auto.create.topics.enable":           "false",
		"group.initial.rebalance.delay.ms":    "0",
		"offsets.topic.num.partitions":        "1",
		"log.cleaner.dedupe.buffer.size":      "2097152",
		"num.network.threads":                 "1",
		"num.io.threads":                      "2",
		"background.threads":                  "2",
	}
	// A broker finds that a disk has failed when it next writes to it, which this makes it do even if it is idle.
	if s.Cluster.Disks > 1 || ActionsOf[FailDisk](s.Steps) != nil {
		config["replica.high.watermark.checkpoint.interval.ms"] = "200"
	}
	return config
}

// Timeout returns a write's timeout: the given one, or the default.
func (t Timers) Timeout(given Duration) time.Duration {
	if given.IsZero() {
		return t.ProduceTimeout()
	}
	return given.In(t)
}
