package operator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"highwater/harness/operator/internal/releases"
	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Upgrade says what a newer Kafka changes for one cluster. Its lists are sorted, and never nil.
type Upgrade struct {
	From scenario.Version `json:"from"`
	To   scenario.Version `json:"to"`
	// Blockers are what must be done first, as sentences.
	Blockers []string `json:"blockers"`
	// Removed are the settings that the files give and the new version lacks. SetBy names who gives each: "brokers", or topics.
	Removed []string            `json:"removed"`
	SetBy   map[string][]string `json:"set_by"`
	// Unknown are those that no supported version has, about which nothing can be said.
	Unknown         []string              `json:"unknown"`
	ChangedDefaults []ChangedDefault      `json:"changed_defaults"`
	Behaviour       []forecast.Difference `json:"behaviour"`
	// PointOfNoReturn is nil if finalizing can be undone.
	PointOfNoReturn *forecast.PointOfNoReturn `json:"point_of_no_return"`
	Assumptions     []string                  `json:"assumptions"`

	cluster *forecast.Cluster
}

// ChangedDefault is a setting that the files leave unset, and whose default differs.
type ChangedDefault struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// CheckUpgrade reads a cluster and holds it against a newer version. Now is the version that it runs, or zero for what the sources say.
// An error that is no *scenario.Error is a failure to read the running cluster.
func CheckUpgrade(ctx context.Context, from Sources, now, to scenario.Version) (*Upgrade, error) {
	in, err := from.read(ctx)
	if err != nil {
		return nil, err
	}
	c := in.cluster
	switch c.Kafka = cmp.Or(now, c.Kafka); {
	case c.Kafka.IsZero():
		return nil, input.Errorf("--kafka", 0, "no file says which version the cluster runs: give it, as in --kafka 3.9")
	case to.Line().Compare(scenario.NewestVersion().Line()) > 0:
		return nil, input.Errorf("--to", 0, "Kafka %s is newer than this Highwater knows: give a version up to %s", to, scenario.NewestVersion())
	case to.Compare(c.Kafka) < 0:
		return nil, input.Errorf("--to", 0, "the cluster runs Kafka %s already: give a newer version", c.Kafka)
	}
	u := &Upgrade{
		From: c.Kafka, To: to, Blockers: []string{}, SetBy: map[string][]string{}, ChangedDefaults: []ChangedDefault{},
		Behaviour: forecast.Differences(c, to), PointOfNoReturn: forecast.NoReturn(c.Kafka, in.definition.Metadata, to),
		Assumptions: append([]string{}, c.Assumptions...), cluster: c,
	}
	set := in.settings()
	u.compareSettings(set, len(c.Topics))
	zooKeeper := in.definition.ZooKeeper || set[releases.Broker]["zookeeper.connect"] != nil && set[releases.Broker]["process.roles"] == nil
	if zooKeeper && to.AtLeast(4, 0) {
		u.Blockers = append(u.Blockers, "Kafka 4 has no ZooKeeper mode. Upgrade to 3.9 and migrate to KRaft first.")
	}
	if older := in.definition.Older; older != "" && now.IsZero() {
		u.Blockers = append(u.Blockers, fmt.Sprintf("What changed between Kafka %s and %s is not known here. Read its upgrade notes.", older, c.Kafka))
	}
	if len(in.properties) == 0 {
		u.Assumptions = append(u.Assumptions, "No file has the brokers' settings, so they are assumed to set none. Give a node's server.properties or a manifest.")
	}
	if c.Size() == 0 {
		u.Assumptions = append(u.Assumptions, "No file has a topic, so the rules that bear on partitions are left out. Give the output of kafka-topics --describe.")
	}
	return u, nil
}

// given has, for each setting that the files give, who gives it.
type given map[releases.Scope]map[string][]string

const byBrokers = "brokers"

// listenerPrefix may be followed by a SASL mechanism.
var listenerPrefix = regexp.MustCompile(`^listener\.name\.[^.]+\.((plain|gssapi|oauthbearer|scram.sha.\d+)\.)?`)

func (in *inputs) settings() given {
	set := given{releases.Broker: {}, releases.Topic: {}}
	for name := range in.cluster.Config {
		set[releases.Broker][name] = []string{byBrokers}
	}
	for _, p := range in.properties {
		for _, name := range p.Names() {
			set[releases.Broker][listenerPrefix.ReplaceAllString(name, "")] = []string{byBrokers}
		}
	}
	note := func(topic string, config scenario.Config) {
		for name := range config {
			set[releases.Topic][name] = append(set[releases.Topic][name], topic)
		}
	}
	described := map[string]bool{}
	for _, t := range in.cluster.Topics {
		described[t.Name] = true
		note(t.Name, t.Config)
	}
	for _, t := range in.definition.Topics {
		if !described[t.Name] {
			note(t.Name, t.Config)
		}
	}
	return set
}

func (u *Upgrade) compareSettings(set given, topics int) {
	unknown := map[string]bool{}
	for _, scope := range []releases.Scope{releases.Broker, releases.Topic} {
		before, after := releases.Defaults(scope, u.From), releases.Defaults(scope, u.To)
		for name, who := range set[scope] {
			if _, kept := after[name]; !kept && releases.Known(scope, name) {
				u.SetBy[name] = append(u.SetBy[name], who...)
			} else if !kept {
				unknown[name] = true
			}
		}
		for name, was := range before {
			isSet := set[releases.Broker][name] != nil
			if scope == releases.Topic {
				// A topic's default is the broker's setting, whose name is the same or begins with log.
				isSet = releases.Known(releases.Broker, name) || set[releases.Broker]["log."+name] != nil || topics > 0 && len(set[scope][name]) >= topics
			}
			if is, kept := after[name]; kept && is != was && !isSet {
				u.ChangedDefaults = append(u.ChangedDefaults, ChangedDefault{name, was, is})
			}
		}
	}
	u.Removed, u.Unknown = append([]string{}, slices.Sorted(maps.Keys(u.SetBy))...), append([]string{}, slices.Sorted(maps.Keys(unknown))...)
	slices.SortFunc(u.ChangedDefaults, func(a, b ChangedDefault) int { return cmp.Compare(a.Name, b.Name) })
}

// Rehearsal returns a scenario that upgrades a small copy of the cluster under load, rolls back, upgrades again and finalizes.
func (u *Upgrade) Rehearsal(name string) (*forecast.Sketch, error) {
	return forecast.UpgradeRehearsal(u.cluster, u.To, name)
}
