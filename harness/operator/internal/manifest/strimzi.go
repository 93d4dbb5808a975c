package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/harness/operator/internal/releases"
	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// strimzi is what can be settled only when every file has been read.
type strimzi struct {
	// kafka is where the Kafka resource is, and replicas its own count of brokers.
	kafka    scenario.Position
	replicas int
	pools    []pool
}

type pool struct {
	name     string
	at       scenario.Position
	like     Node
	replicas int
	// ids are those that its nodes have, and next those that it asks for.
	ids, next []scenario.NodeID
}

type resource struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]scalar
	}
	Spec struct {
		Kafka struct {
			Version, Replicas scalar
			MetadataVersion   scalar `yaml:"metadataVersion"`
			Rack              yaml.Node
			Storage           storage

			Config map[string]scalar
		}
		ZooKeeper yaml.Node `yaml:"zookeeper"`

		Roles   []string
		Storage storage

		TopicName            string `yaml:"topicName"`
		Partitions, Replicas scalar
		Config               map[string]scalar
	}
	Status struct {
		NodeIDs         []scenario.NodeID `yaml:"nodeIds"`
		KafkaVersion    scalar            `yaml:"kafkaVersion"`
		MetadataVersion scalar            `yaml:"kafkaMetadataVersion"`
	}
}

type storage struct{ Volumes []yaml.Node }

// otherKinds are Strimzi's resources that say nothing of the cluster.
var otherKinds = []string{"kafkauser", "kafkaconnect", "kafkaconnects2i", "kafkaconnector", "kafkabridge", "kafkamirrormaker", "kafkamirrormaker2", "kafkarebalance"}

func (d *Definition) addResource(file string, root *yaml.Node) error {
	kind, version := child(root, "kind"), child(root, "apiVersion")
	if items := child(root, "items"); items != nil && kind != nil && strings.HasSuffix(kind.Value, "List") {
		return d.Add(file, items.Content)
	}
	add := map[string]func(scenario.Position, resource) error{"kafka": d.addKafka, "kafkanodepool": d.addPool, "kafkatopic": d.addTopic}
	if kind == nil || version == nil || !strings.HasPrefix(strings.ToLower(version.Value), "kafka.strimzi.io/") || slices.Contains(otherKinds, strings.ToLower(kind.Value)) {
		return nil
	}
	if add[strings.ToLower(kind.Value)] == nil {
		return input.Errorf(file, kind.Line, "this is no kind of Strimzi's that is known: write Kafka, KafkaNodePool or KafkaTopic, or remove the resource")
	}
	r, err := decode[resource](file, root)
	if err != nil {
		return err
	}
	if child(root, "spec") == nil {
		return input.Errorf(file, root.Line, "this resource has no spec, in that spelling: add it, or remove the resource")
	}
	cluster := r.Metadata.Labels["strimzi.io/cluster"].text
	if strings.EqualFold(kind.Value, "kafka") {
		cluster = r.Metadata.Name
	}
	if d.chosen = d.chosen || cluster == d.Choice; d.Choice != "" && cluster != "" && cluster != d.Choice {
		return nil
	}
	if d.cluster = cmp.Or(d.cluster, cluster); cluster != "" && cluster != d.cluster {
		return input.Errorf(file, root.Line, "this resource belongs to the cluster %.60q, and an earlier one to %.60q: give the resources of one cluster, or choose with --cluster", cluster, d.cluster)
	}
	return add[strings.ToLower(kind.Value)](position(file, root.Line), r)
}

func (d *Definition) addKafka(at scenario.Position, r resource) (err error) {
	if d.strimzi.kafka.Line > 0 {
		return input.Errorf(at.File, at.Line, "there is already a Kafka resource in %s: give one", d.strimzi.kafka.File)
	}
	kafka := r.Spec.Kafka
	if version := cmp.Or(kafka.Version, r.Status.KafkaVersion); version.line > 0 && !d.runs(version.text) {
		return input.Errorf(at.File, version.line, "this is not a version of Kafka: write one such as 3.9.0, and render any template first")
	}
	d.strimzi.kafka, d.Zoned, d.Disks, d.Management = at, !kafka.Rack.IsZero(), max(d.Disks, len(kafka.Storage.Volumes)), forecast.Strimzi
	if !r.Spec.ZooKeeper.IsZero() && r.Metadata.Annotations["strimzi.io/kraft"].text != "enabled" {
		d.Management = forecast.ZooKeeper
	}
	if metadata := cmp.Or(r.Status.MetadataVersion, kafka.MetadataVersion); metadata.line > 0 {
		if d.Metadata = scenario.MetadataLevel(metadata.text); d.Metadata == 0 {
			return input.Errorf(at.File, metadata.line, "this is no metadata version that is known: write one such as 3.9-IV0, and render any template first")
		}
	}
	values, lines := map[string]string{}, map[string]int{}
	for name, value := range kafka.Config {
		values[name], lines[name] = value.text, value.line
	}
	d.Settings = append(d.Settings, brokerconfig.FromManifest(at.File, values, lines))
	d.strimzi.replicas, err = kafka.Replicas.count(at.File, "replicas", maxNodes)
	return err
}

var idRange = regexp.MustCompile(`(\d{1,9})(?:\s*-\s*(\d{1,9}))?`)

// listedIDs reads a list such as [0, 1, 10-20], as far as it is needed.
func listedIDs(list string, most int) (ids []scenario.NodeID) {
	for _, match := range idRange.FindAllStringSubmatch(list, most) {
		from, _ := strconv.Atoi(match[1])
		to, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
		for id := from; id <= to && len(ids) < most; id++ {
			ids = append(ids, scenario.NodeID(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (d *Definition) addPool(at scenario.Position, r resource) (err error) {
	p := pool{name: r.Metadata.Name, at: at, ids: r.Status.NodeIDs}
	roles := strings.ToLower(strings.Join(r.Spec.Roles, ","))
	p.like.Broker, p.like.Controller = strings.Contains(roles, "broker"), strings.Contains(roles, "controller")
	switch {
	case !p.like.Broker && !p.like.Controller, r.Spec.Replicas.line == 0:
		return input.Errorf(at.File, at.Line, "a KafkaNodePool needs replicas, and roles with broker or controller: add them")
	case slices.ContainsFunc(d.strimzi.pools, func(other pool) bool { return other.name == p.name }):
		return input.Errorf(at.File, at.Line, "there is already a pool %.60q: give each once", p.name)
	}
	if p.next = listedIDs(r.Metadata.Annotations["strimzi.io/next-node-ids"].text, maxNodes); p.like.Broker {
		d.Disks = max(d.Disks, len(r.Spec.Storage.Volumes))
	}
	p.replicas, err = r.Spec.Replicas.count(at.File, "replicas", maxNodes)
	d.strimzi.pools = append(d.strimzi.pools, p)
	return err
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (d *Definition) addTopic(at scenario.Position, r resource) (err error) {
	topic := Topic{Name: cmp.Or(r.Spec.TopicName, r.Metadata.Name), Config: scenario.Config{}, Position: at}
	switch {
	case !topicName.MatchString(topic.Name):
		return input.Errorf(at.File, at.Line, "this topic's name is not one that Kafka takes: correct it, and render any template first")
	case d.topics[topic.Name]:
		return input.Errorf(at.File, at.Line, "there is already a topic %s: declare it once", topic.Name)
	case d.topics == nil:
		d.topics = map[string]bool{}
	}
	if topic.Partitions, err = r.Spec.Partitions.count(at.File, "partitions", maxPartitions); err != nil {
		return err
	}
	if topic.Replicas, err = r.Spec.Replicas.count(at.File, "replicas", forecast.MaxReplicas); err != nil {
		return err
	}
	for name, value := range r.Spec.Config {
		if lower := strings.ToLower(name); lower != name && releases.Known(releases.Topic, lower) {
			return input.Errorf(at.File, value.line, "Kafka refuses this setting unless it is in lower case: write %s", lower)
		}
		if err := forecast.CheckSetting(name, value.text); err != nil {
			return input.Errorf(at.File, value.line, "%v: correct it, and render any template first", err)
		}
		// None of Kafka's own settings of a topic is a secret, but a vendor's may be.
		if topic.Config[name] = ""; releases.Known(releases.Topic, name) && !strings.Contains(value.text, "${") {
			topic.Config[name] = value.text
		}
	}
	d.topics[topic.Name], d.Topics = true, append(d.Topics, topic)
	return nil
}

// addStrimziNodes numbers nodes as Strimzi does a new cluster's: pool by pool in the order of their names, with the ids that each asks for, and then from 0.
func (d *Definition) addStrimziNodes() error {
	pools := slices.SortedFunc(slices.Values(d.strimzi.pools), func(a, b pool) int { return cmp.Compare(a.name, b.name) })
	if pools == nil {
		return d.guessNodes(d.strimzi.kafka, Node{Broker: true}, d.strimzi.replicas)
	}
	for _, p := range pools {
		nodes := make([]Node, min(len(p.ids), p.replicas))
		for i := range nodes {
			nodes[i] = Node{ID: p.ids[i], Broker: p.like.Broker, Controller: p.like.Controller}
		}
		if err := d.addNodes(p.at, nodes...); err != nil {
			return err
		}
	}
	for _, p := range pools {
		taken, lacking := d.takenIDs(), p.replicas-len(p.ids)
		var asked []Node
		for _, id := range p.next {
			if !taken[id] && len(asked) < lacking {
				asked = append(asked, Node{ID: id, Broker: p.like.Broker, Controller: p.like.Controller})
			}
		}
		if err := d.addNodes(p.at, asked...); err != nil {
			return err
		}
		if err := d.guessNodes(p.at, p.like, lacking-len(asked)); err != nil {
			return err
		}
	}
	return nil
}
