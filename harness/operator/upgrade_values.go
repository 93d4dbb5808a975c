package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/settings"
	"highwater/harness/operator/internal/brokerconfig"
	"highwater/harness/operator/internal/releases"
	"highwater/internal/secret"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

var (
	// ofListeners matches the settings that Kafka checks against the listeners, which in a question or a rehearsal are Highwater's.
	ofListeners = regexp.MustCompile(`^(ssl|sasl|security|zookeeper|password|delegation)\.|^max\.connections\.per\.ip`)
	// namesClass matches a setting whose value is a class, or a list of them.
	namesClass = regexp.MustCompile(`\.(class|classes|class\.name|reporters|assignors)$`)
	className  = regexp.MustCompile(`^[a-z]\w*(\.\w+)*\.[A-Z][\w$]*$`)
	kafkasOwn  = regexp.MustCompile(`^(org\.apache\.)?kafka\.`)
	// notForACopy matches what a small copy on one machine cannot take, or lays out itself.
	notForACopy = regexp.MustCompile(`^(remote|local|log\.local|controller\.quorum|cordoned)\.|\.throttled\.|^log\.cleaner\.dedupe|` +
		`^(offsets\.topic|transaction\.state\.log)\.(num\.partitions|replication\.factor|min\.isr)$`)
)

// readable returns the settings of a version whose values are known, and that may be given to its jars and shown.
func readable(values map[string]string, known map[string]string) scenario.Config {
	config := scenario.Config{}
	for name, value := range values {
		_, has := known[name]
		if has && value != "" && !strings.Contains(value, "${") && new(secret.Set).HideSetting(name, value) == value &&
			!scenario.Owned(name) && !ofListeners.MatchString(name) && !namesClass.MatchString(name) {
			config[name] = value
		}
	}
	return config
}

// carried returns the settings that a rehearsal takes along, and the names of the brokers' others.
func (in *inputs) carried(version scenario.Version) (carried forecast.Settings, left []string) {
	keep := func(values, known map[string]string) scenario.Config {
		config := readable(values, known)
		maps.DeleteFunc(config, func(name, _ string) bool { return notForACopy.MatchString(name) })
		return config
	}
	carried = forecast.Settings{Brokers: scenario.Config{}, Topics: map[string]scenario.Config{}}
	ofBrokers, ofTopics := releases.Defaults(releases.Broker, version), releases.Defaults(releases.Topic, version)
	for _, p := range slices.Backward(in.properties) {
		maps.Copy(carried.Brokers, keep(p.Values, ofBrokers))
	}
	for name := range in.settings()[releases.Broker] {
		if carried.Brokers[name] == "" && !brokerconfig.IsRead(name) {
			left = append(left, name)
		}
	}
	for _, t := range in.topics() {
		carried.Topics[t.Name] = keep(t.Config, ofTopics)
	}
	slices.Sort(left)
	return carried, left
}

// questions has each distinct set of values once, and who gives it.
type questions struct {
	given  []settings.Given
	owners [][]string
	index  map[string]int
}

func (q *questions) add(owner string, given settings.Given) {
	key := fmt.Sprint(given)
	if _, asked := q.index[key]; !asked {
		q.index[key], q.given, q.owners = len(q.given), append(q.given, given), append(q.owners, nil)
	}
	q.owners[q.index[key]] = append(q.owners[q.index[key]], owner)
}

// classes returns the settings that name each class.
func (in *inputs) classes() map[string]string {
	named := map[string]string{}
	for _, p := range in.properties {
		for _, name := range slices.DeleteFunc(p.Names(), func(name string) bool { return !namesClass.MatchString(name) }) {
			for class := range strings.SplitSeq(p.Values[name], ",") {
				if class = strings.TrimSpace(class); className.MatchString(class) {
					named[class] = name
				}
			}
		}
	}
	return named
}

// AskJars adds a blocker for each value, and each class of Kafka's own, that the new version's jars refuse. It starts no node,
// and gives them no secret. KafkaHome is an unpacked release, or empty for Maven's jars.
func (u *Upgrade) AskJars(ctx context.Context, kafkaHome string, progress func(string)) (err error) {
	asked, ofBrokers, ofTopics := questions{index: map[string]int{}}, releases.Defaults(releases.Broker, u.To), releases.Defaults(releases.Topic, u.To)
	unread := map[string]bool{}
	for _, p := range u.in.properties {
		values := readable(p.Values, ofBrokers)
		for _, name := range p.Names() {
			if _, known := ofBrokers[listenerPrefix.ReplaceAllString(name, "")]; known && values[name] == "" && !namesClass.MatchString(name) {
				unread[name] = true
			}
		}
		asked.add(byBrokers, settings.Given{Values: values})
	}
	for _, t := range u.in.topics() {
		values := readable(t.Config, ofTopics)
		// Tiered storage needs a plug-in, without which a topic's settings for it are refused.
		maps.DeleteFunc(values, func(name, _ string) bool { return strings.HasPrefix(name, "remote.") })
		asked.add(t.Name, settings.Given{Topic: true, Values: values})
	}
	named := u.in.classes()
	classes := slices.Sorted(maps.Keys(named))
	launcher, err := launch.Open(ctx, launch.Options{Runtime: "process", KafkaHome: kafkaHome, Progress: progress})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, launcher.Close()) }()
	refusals, absent, err := settings.Refusals(ctx, launcher, u.To, asked.given, classes)
	if err != nil {
		return err
	}
	u.JarsAsked = true
	u.addRefusals(refusals, asked)
	u.addAbsent(absent, named)
	if len(unread) > 0 {
		u.NotCovered = append(u.NotCovered, "The values of these, which are secret, unknown, or belong to the listeners and the machine: "+text.List(slices.Sorted(maps.Keys(unread)), 12)+".")
	}
	return nil
}

func (u *Upgrade) addRefusals(refusals []settings.Refusal, asked questions) {
	for _, refused := range refusals {
		given, whose := asked.given[refused.Index], "the brokers"
		if given.Topic {
			whose = text.Named("topic", asked.owners[refused.Index])
		}
		blocker := fmt.Sprintf("Kafka %s refuses %s=%s of %s (%s). Change it first.", u.To, refused.Name, text.Clip(given.Values[refused.Name], 80), whose, refused.Reason)
		if !slices.Contains(u.Blockers, blocker) {
			u.Blockers = append(u.Blockers, blocker)
		}
	}
}

func (u *Upgrade) addAbsent(absent []string, named map[string]string) {
	var plugIns []string
	for _, class := range absent {
		if kafkasOwn.MatchString(class) {
			u.Blockers = append(u.Blockers, fmt.Sprintf("Kafka %s has no class %s, so a node with it in %s does not start. Name its successor.", u.To, class, named[class]))
		} else {
			plugIns = append(plugIns, class)
		}
	}
	if plugIns != nil {
		u.NotCovered = append(u.NotCovered, "Whether these plug-ins work with the new version: "+text.List(plugIns, 12)+".")
	}
}

// SkipJars records why the values were not checked.
func (u *Upgrade) SkipJars(reason string) {
	u.NotCovered = append([]string{fmt.Sprintf("Every value and class, since the jars of Kafka %s were not asked: %s.", u.To, reason)}, u.NotCovered...)
}
