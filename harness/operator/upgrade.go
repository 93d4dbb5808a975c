package operator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/operator/internal/releases"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Upgrade says what a newer Kafka changes for one cluster. Its lists are sorted, and never nil.
type Upgrade struct {
	From scenario.Version `json:"from"`
	To   scenario.Version `json:"to"`
	// Blockers are what must be done first, as sentences, with the gravest first.
	Blockers []string `json:"blockers"`
	// KnownBugs are those of the new version that a scenario shows.
	KnownBugs []KnownBug `json:"known_bugs"`
	// Removed are the settings that the files give and the new version lacks. SetBy names who gives each: "brokers", or topics.
	Removed []string            `json:"removed"`
	SetBy   map[string][]string `json:"set_by"`
	// Unknown are those that no supported version has, about which nothing can be said.
	Unknown         []string              `json:"unknown"`
	ChangedDefaults []ChangedDefault      `json:"changed_defaults"`
	Behaviour       []forecast.Difference `json:"behaviour"`
	Features        []forecast.Feature    `json:"features"`
	// PointOfNoReturn is nil if finalizing can be undone.
	PointOfNoReturn *forecast.PointOfNoReturn `json:"point_of_no_return"`
	Assumptions     []string                  `json:"assumptions"`

	// JarsAsked is set once the new version's jars have read the values. NotCovered says what the answer does not speak for.
	JarsAsked  bool     `json:"jars_asked"`
	NotCovered []string `json:"not_covered"`

	in *inputs
	// older is the cluster's real version, where From stands in for one that is not modelled.
	older string
}

// KnownBug is a bug of Kafka's, and the scenario that shows it.
type KnownBug struct {
	Ticket   string `json:"ticket"`
	Title    string `json:"title"`
	Scenario string `json:"scenario"`
	// FreeFrom is the first later release without it, or nil if none is known.
	FreeFrom *scenario.Version `json:"free_from"`
	// New is set if the present version does not have it.
	New bool `json:"new"`
}

// ChangedDefault is a setting that the files leave unset, and whose default differs.
type ChangedDefault struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	// Harm is set if the change can refuse writes.
	Harm string `json:"harm,omitempty"`
}

// harms are those of the defaults that have changed so far.
var harms = map[string]string{
	"log.message.timestamp.after.max.ms": "a record whose timestamp is more than an hour ahead of the broker's clock is refused",
}

// inert are settings whose default makes no difference: a node must set them, or the text differs and the meaning does not.
var inert = []string{"node.id", "listener.security.protocol.map", "metric.reporters"}

// CheckUpgrade reads a cluster and holds it against a newer version. Now is the version that it runs, or zero for what the sources say.
// Regressions are the scenarios of known bugs. An error that is no *scenario.Error is a failure to read the running cluster.
func CheckUpgrade(ctx context.Context, from Sources, now, to scenario.Version, regressions []*scenario.Scenario) (*Upgrade, error) {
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
		Behaviour: forecast.Differences(c, to), PointOfNoReturn: forecast.NoReturn(c, to), Features: forecast.Features(c, to),
		Assumptions: append([]string{}, c.Assumptions...), KnownBugs: knownBugs(regressions, c.Kafka, to), NotCovered: []string{beyondTheFiles}, in: in,
	}
	set := in.settings()
	u.compareSettings(set, len(in.topics()))
	if c.Management == forecast.ZooKeeper && to.AtLeast(4, 0) {
		u.Blockers = append(u.Blockers, "Kafka 4 has no ZooKeeper mode. Upgrade to 3.9 and migrate to KRaft first.")
	}
	u.checkTokens()
	if older := in.definition.Older; older != "" && now.IsZero() {
		u.older = older
		u.Blockers = append(u.Blockers, fmt.Sprintf("The cluster runs Kafka %s, and what changed up to %s is not known here. Read its upgrade notes, and then add --kafka %[2]s.", older, c.Kafka))
	}
	if len(in.properties) == 0 {
		u.Assumptions = append(u.Assumptions, "No file has the brokers' settings, so they are assumed to set none. Give a node's server.properties or a manifest.")
	}
	if c.Management != forecast.ZooKeeper && c.Metadata == 0 {
		u.Assumptions = append(u.Assumptions, fmt.Sprintf("The features are those of a new cluster of Kafka %s. `kafka-features describe` shows the real ones.", c.Kafka))
	}
	if c.Size() == 0 {
		u.Assumptions = append(u.Assumptions, "No file has a topic, so the rules that bear on partitions are left out. Give the output of kafka-topics --describe.")
	}
	return u, nil
}

const beyondTheFiles = "Clients, tools, metrics, the version of Java, the JVM's own properties, and what is set dynamically. Read Kafka's upgrade notes for those."

func knownBugs(regressions []*scenario.Scenario, from, to scenario.Version) []KnownBug {
	bugs := []KnownBug{}
	for _, s := range regressions {
		if s.Bug == nil || !s.Bug.In(to) {
			continue
		}
		bug := KnownBug{Ticket: s.Bug.Ticket, Title: s.Title, Scenario: s.Name, New: !s.Bug.In(from)}
		if free := s.Bug.FreeAfter(to); !free.IsZero() {
			bug.FreeFrom = &free
		}
		bugs = append(bugs, bug)
	}
	return bugs
}

// checkTokens finds what stops a broker only as it opens an OAuth listener, which is after it has read its settings (BrokerJwtValidator).
func (u *Upgrade) checkTokens() {
	const prefix = "sasl.oauthbearer."
	before, after := releases.Defaults(releases.Broker, u.From), releases.Defaults(releases.Broker, u.To)
	for _, p := range u.in.properties {
		values := map[string]string{}
		for name, value := range p.Values {
			values[listenerPrefix.ReplaceAllString(name, "")] = value
		}
		for _, claim := range []string{"audience", "issuer"} {
			waiver := prefix + "allow.unverified." + claim
			blocker := fmt.Sprintf("With a JWKS address, a broker of Kafka %s does not start without %sexpected.%s. Set it.", u.To, prefix, claim)
			isNew, lacking := after[waiver] != "" && before[waiver] == "", values[prefix+"expected."+claim] == "" && !strings.EqualFold(values[waiver], "true")
			if isNew && lacking && values[prefix+"jwks.endpoint.url"] != "" && !slices.Contains(u.Blockers, blocker) {
				u.Blockers = append(u.Blockers, blocker)
			}
		}
	}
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
	for _, t := range in.topics() {
		note(t.Name, t.Config)
	}
	return set
}

// topics returns the user's, also those that only a manifest has.
func (in *inputs) topics() (topics []forecast.Topic) {
	described := map[string]bool{}
	for _, t := range in.cluster.Topics {
		if described[t.Name] = true; !t.Implied {
			topics = append(topics, t)
		}
	}
	for _, t := range in.definition.Topics {
		if !described[t.Name] {
			topics = append(topics, forecast.Topic{Name: t.Name, Config: t.Config})
		}
	}
	return topics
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
				isSet = releases.Known(releases.Broker, name) || releases.Known(releases.Broker, "log."+name)
			} else if ofTopic, passesOn := strings.CutPrefix(name, "log."); passesOn {
				isSet = isSet || topics > 0 && len(set[releases.Topic][ofTopic]) >= topics
			}
			if is, kept := after[name]; kept && is != was && !isSet && !slices.Contains(inert, name) {
				u.ChangedDefaults = append(u.ChangedDefaults, ChangedDefault{name, was, is, harms[name]})
			}
		}
	}
	u.Removed, u.Unknown = append([]string{}, slices.Sorted(maps.Keys(u.SetBy))...), append([]string{}, slices.Sorted(maps.Keys(unknown))...)
	slices.SortFunc(u.ChangedDefaults, func(a, b ChangedDefault) int { return cmp.Compare(a.Name, b.Name) })
}

// Rehearsal returns a scenario that upgrades a small copy of the cluster under load, rolls back, upgrades again and finalizes.
func (u *Upgrade) Rehearsal(name string) (*forecast.Sketch, error) {
	carried, left := u.in.carried(u.From)
	c := *u.in.cluster
	if c.Dropped = nil; left != nil {
		const why = "Broker settings that are secret, unknown to the broker, or tied to its listeners, its machine or the size of the cluster: "
		c.Dropped = []string{why + text.List(left, 20) + "."}
	}

	return forecast.UpgradeRehearsal(&c, carried, u.To, name)
}
