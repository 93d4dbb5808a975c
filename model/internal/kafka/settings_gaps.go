package kafka

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"highwater/model/scenario"
)

// knownText lists the settings in the jars of every supported version. A live test of harness/internal/settings writes it.
//
//go:embed settings_known.txt
var knownText string

type settingID struct {
	ofTopic bool
	name    string
}

type knownSetting struct {
	// standard is the default, if hasStandard says that all versions agree on one.
	standard    string
	hasStandard bool
	// rows are looked up on first use, since a process needs only a few.
	rows func() []*settingRow
}

var knownSettings = sync.OnceValue(func() map[settingID]knownSetting {
	known := map[settingID]knownSetting{}
	for line := range strings.Lines(knownText) {
		scope, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		name, standard, hasStandard := strings.Cut(rest, "=")
		known[settingID{scope == "topic", name}] = knownSetting{standard, hasStandard, sync.OnceValue(func() []*settingRow { return rowsOf(name) })}
	}
	return known
})

// newestKnown is the last version of knownSettings. A later one may read a name that they lack.
var newestKnown = scenario.NewestVersion()

// settingGap is a setting whose value is outside the model.
type settingGap struct {
	reach reach
	// names are those by which a narrower scope overrides it.
	names []string
	// unknown is set for a name that no supported version reads.
	unknown bool
	reason  string
}

// listenerPrefix makes a broker's setting that of one listener, or of one SASL mechanism on it.
var listenerPrefix = regexp.MustCompile(`^listener\.name\.[^.]+\.`)

// gapsOf returns the gaps in a topic's or a broker's settings, in the order of their names.
func gapsOf(raw scenario.Config, ofTopic bool) []settingGap {
	var gaps []settingGap
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		value := strings.TrimSpace(raw[name])
		add := func(gap settingGap, why string) {
			gap.reason = fmt.Sprintf("%s=%s is not modelled: %s", name, value, why)
			gaps = append(gaps, gap)
		}
		setting, known := knownSettings()[settingID{ofTopic, listenerPrefix.ReplaceAllString(name, "")}]
		if !known {
			add(settingGap{reach: onCluster, unknown: true}, "this Kafka is newer than the model, and may read it")
			continue
		}
		if setting.hasStandard && strings.EqualFold(value, setting.standard) {
			continue
		}
		if setting.rows() == nil {
			add(settingGap{reach: onCluster}, "the model does not know what it does")
		}
		for _, row := range setting.rows() {
			if row.reach == nowhere || row.unless.has != nil && row.unless.has(value, setting.standard) {
				continue
			}
			gap := settingGap{reach: row.reach, names: []string{name}}
			if row.reach == onLog || row.reach == onLargeBatches {
				gap.names = strings.Fields(row.names)
			}

			add(gap, row.why)
		}
	}
	return gaps
}

// refusesTopicSetting reports whether the controller is sure to refuse one of these names for a topic (LogConfig.validateNames).
func (s *State) refusesTopicSetting(config scenario.Config) bool {
	for name := range config {
		if _, known := knownSettings()[settingID{true, name}]; !known && !s.Controller().newerThanKnown() {
			return true
		}
	}
	return false
}

func (n *Node) newerThanKnown() bool { return n.Kafka.Compare(newestKnown) > 0 }

// checkScopes gives up for a gap that is in force on a node, if it bears on what is being followed.
func (s *State) checkScopes(topic *Settings, n *Node, bears func(reach) bool) {
	scopes := [...]*Settings{topic, n.Dynamic, s.Defaults, n.Static}
	for i, scope := range scopes {
		for _, gap := range scope.gaps {
			overrides := func(narrower *Settings) bool { return slices.ContainsFunc(gap.names, narrower.reads) }
			if bears(gap.reach) && (!gap.unknown || n.newerThanKnown()) && !slices.ContainsFunc(scopes[:i], overrides) {
				s.giveUp("%s", gap.reason)
			}
		}
	}
}

// checkClusterSettings gives up while a setting that bears on fencing, start-up or admin requests is outside the model.
func (s *State) checkClusterSettings() {
	session := s.Controller().Timers.Session
	for i := range s.Nodes {
		n := &s.Nodes[i]
		s.checkScopes(noSettings, n, func(r reach) bool { return r == onCluster })
		if n.Broker && n.Timers.Heartbeat >= session {
			s.giveUp("a broker.heartbeat.interval.ms that is not below broker.session.timeout.ms is not modelled: a healthy broker may be fenced")
		}
		if n.Controller && n.Dynamic.unclean != "" {
			s.giveUp("unclean.leader.election.enable for one node that is also a controller is not modelled: it counts only while that controller is active")
		}
	}
}

// checkSettings gives up on a partition for as long as a setting that bears on it is outside the model.
func (s *State) checkSettings(p *Partition) {
	topic, replicas := s.Topic(p.ID.Topic).Settings, p.Placement.Replicas
	throttled := topic.leaderList || topic.followerList
	for _, id := range replicas {
		n := s.Node(id)
		s.checkScopes(topic, n, func(r reach) bool {
			switch r {
			case onLargeBatches:
				return cmp.Or(topic.maxBatch, n.Dynamic.maxBatch, s.Defaults.maxBatch, n.Static.maxBatch) > defaultMaxBatch
			case onCoordinators:
				return false
			case onLog:
				// The model knows only the latest state in a coordinator's log, which compaction keeps.
				return !scenario.Internal(p.ID.Topic)
			case onFollowers:
				return len(replicas) > 1
			case onThrottled:
				return len(replicas) > 1 && throttled
			default:
				return true
			}
		})
	}
	if throttled {
		s.checkThrottles(p, topic)
	}
	s.checkClusterSettings()
}

// checkThrottles gives up where a replica is copying and Kafka does not throttle it as the model would. The model takes
// a topic's list for all of its replicas, but a broker heeds only its own entries (TopicConfigHandler.parseThrottledPartitions).
func (s *State) checkThrottles(p *Partition, topic *Settings) {
	leader := s.Node(p.Placement.Leader)
	if leader == nil {
		return
	}
	check := func(list string, n *Node, rate int64) {
		entries := strings.ReplaceAll(topic.Raw[list], " ", "")
		if rate > 0 && entries != "" && entries != "*" && !slices.Contains(strings.Split(entries, ","), fmt.Sprint(p.ID.Index, ":", n.ID)) {
			s.giveUp("a %s that leaves out broker %d is not modelled while broker %[2]d has a throttle and the partition is being copied", list, n.ID)
		}
	}
	for _, id := range p.Placement.Replicas {
		if n := s.Node(id); n.Serving() && !slices.Contains(p.Placement.ISR, id) {
			check(leaderListSetting, leader, cmp.Or(leader.Dynamic.leaderRate, s.Defaults.leaderRate))
			check(followerListSetting, n, cmp.Or(n.Dynamic.followerRate, s.Defaults.followerRate))
		}
	}
}
