package scenario

import "math"

// Alter changes dynamic settings in one scope, or feature levels.
type Alter struct {
	// Exactly one of Topic, Brokers, Cluster and Features is set.
	Topic    string
	Brokers  Targets
	Cluster  bool
	Features map[string]int16

	Config Config
	Unset  []string
}

// Verb implements Action.
func (Alter) Verb() string { return "alter" }

var alterVerb = verb{
	key:  may("alter", object(alterForm), "Changes dynamic settings or feature levels."),
	read: stepReader.alter, types: []knownAction{Alter{}}, result: requestResult, beside: namesTopic,
	is: Asks | Administers, usage: Usage{Key: "config"},
}

var alterForm = newForm("alter", "{topic: orders, config: {min.insync.replicas: 2}}",
	topicKey,
	may("broker", aTarget, "The brokers whose settings change."),
	may("cluster", aFlag, "With true, the default for all brokers changes."),
	may("features", mapOf(either(integer(0, math.MaxInt16), aVersion)), "Feature levels to finalize, by name. That of metadata.version may be a name, such as 4.0-IV3."),
	may("config", aConfig, "The settings to set."),
	may("unset", oneOrList(aString), "The settings to remove."),
)

func (s stepReader) alter(value *node) Action {
	f := value.fields(alterForm)
	var a Alter
	settings := f.orEmpty("config")
	switch f.atMostOne("topic", "broker", "cluster", "features") {
	case "features":
		if key := f.first("config", "unset"); key != nil {
			key.fail("alter changes either features or settings: use two steps")
		}
		return Alter{Features: f.get("features").features()}
	case "broker":
		a.Brokers, a.Config = s.brokerTargets(f.get("broker"), s.beside), settings.nodeConfig()
	case "cluster":
		a.Cluster, a.Config = f.get("cluster").mustBeTrue(), settings.nodeConfig()
	default:
		a.Topic, a.Config = s.topicOr(s.own(f, "topic"), f.Position), settings.config()
	}
	if unset := f.get("unset"); unset != nil {
		for _, item := range unset.oneOrMore() {
			if _, set := a.Config[item.settingName()]; set {
				item.fail("%s is both set and unset: remove one", item.keyword())
			}
			a.Unset = append(a.Unset, item.keyword())
		}
	}
	if a.Config == nil && a.Unset == nil {
		f.fail("alter changes nothing: give it config, unset or features, as in %s", alterForm.example)
	}
	return a
}

func (n *node) features() map[string]int16 {
	const example = "{eligible.leader.replicas.version: 1}"
	levels := map[string]int16{}
	for _, e := range n.pairs(example, (*node).settingName) {
		if name := e.key.keyword(); name == MetadataFeature && !e.value.isNumber() {
			levels[name] = e.value.metadataLevel()
		} else {
			levels[name] = int16(e.value.number(0, math.MaxInt16))
		}
	}
	if len(levels) == 0 {
		n.fail("features is empty: name one, as in %s", example)
	}
	return levels
}

func (a Alter) write(writer) *written {
	return mapping().putText("topic", a.Topic).putIf(a.Brokers != nil, "broker", writeTargets(a.Brokers)).
		putIf(a.Cluster, "cluster", bare(true)).putAny("features", writeMap(a.Features, bare)).
		putAny("config", writeConfig(a.Config)).putAny("unset", sequence(a.Unset, quoted))
}

func (a Alter) describe() string {
	scope := a.Topic
	switch {
	case a.Features != nil:
		return "alter features: " + few(assignments(a.Features))
	case a.Cluster:
		scope = "cluster"
	case a.Brokers != nil:
		scope = "broker " + a.Brokers.String()
	}
	unset := each(a.Unset, func(name string) string { return "unset " + name })
	return "alter " + scope + ": " + few(append(assignments(a.Config), unset...))
}

func (a Alter) traits() traits {
	if a.Topic != "" {
		return traits{config: a.Config, scope: TopicScope, topic: a.Topic}
	}
	return traits{targets: a.Brokers, config: a.Config, scope: DynamicBrokerScope}
}
