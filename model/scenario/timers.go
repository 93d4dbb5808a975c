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

// timerRow is the timers of `timers: fast`, in milliseconds.
type timerRow struct{ session, heartbeat, lag, fetchWait int }

// fastTimers has the shortest first. The lag limit is at least twice the session, so a dead broker is fenced before it is evicted.
var fastTimers = []timerRow{{2000, 250, 4000, 50}, {3000, 500, 6000, 100}, {5000, 500, 10000, 50}, {9000, 2000, 18000, 500}, {9000, 2000, 30000, 500}}

func (r timerRow) config() Config {
	return Config{
		"broker.session.timeout.ms": strconv.Itoa(r.session), "broker.heartbeat.interval.ms": strconv.Itoa(r.heartbeat),
		"replica.lag.time.max.ms": strconv.Itoa(r.lag), "replica.fetch.wait.max.ms": strconv.Itoa(r.fetchWait),
	}
}

// timerRow returns the scenario's place in fastTimers. Timers grow with the work that a broker may have
// between two heartbeats, and with the time to find a new controller.
func (s *Scenario) timerRow() int {
	replicas := 0
	for _, topic := range s.AllTopics() {
		replicas += int(topic.Partitions) * topic.ReplicationFactor
	}
	switch {
	case replicas > 600:
		return 4
	case len(s.Cluster.Brokers) > 8:
		return 3
	case len(s.Cluster.ControllerIDs()) > 1 || s.Cluster.Dynamic:
		return 2
	case len(s.Cluster.Brokers) > 4 || replicas > 60:
		return 1
	}
	return 0
}

// LongerTimers returns the settings of the next row of timers. It is nil if there is none, or if the scenario sets a timer itself.
func (s *Scenario) LongerTimers() Config {
	next := s.timerRow() + 1
	if s.Cluster.DefaultTimers || next == len(fastTimers) {
		return nil
	}
	longer := fastTimers[next].config()
	for name := range longer {
		if s.Cluster.Config[name] != "" || s.Cluster.ControllerConfig[name] != "" {
			return nil
		}
	}
	return longer
}

// fastConfig returns the settings that `timers: fast` replaces.
func (s *Scenario) fastConfig() Config {
	if s.Cluster.DefaultTimers {
		return Config{}
	}

	config := Config{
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
	maps.Copy(config, fastTimers[s.timerRow()].config())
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
