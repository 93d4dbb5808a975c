package scenario

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func (n *node) cluster() Cluster {
	f := n.fields(clusterForm)
	c := Cluster{
		Controllers: OneController,
		Config:      f.orEmpty("config").nodeConfig(),
		Kafka:       optional(f.get("kafka"), (*node).version, Version{}),
		Security:    optional(f.get("security"), (*node).security, Security{}),
	}
	if controllers := f.get("controllers"); controllers != nil {
		c.Controllers = choice(controllers, OneController, ThreeControllers, FiveControllers, Combined)
	}
	if c.ControllerConfig = f.orEmpty("controller_config").nodeConfig(); c.ControllerConfig != nil && c.Controllers == Combined {
		f.first("controller_config").fail("a combined node has one set of settings for both roles: move these to config")
	}
	if quorum := f.get("quorum"); quorum != nil {
		c.Dynamic = choice(quorum, "static", "dynamic") == "dynamic"
	}
	if disks := f.get("disks"); disks != nil && disks.number(1, maxDisks) > 1 {
		c.Disks = int(disks.number(1, maxDisks))
	}
	c.readNodes(f)
	if timers := f.get("timers"); timers != nil {
		c.DefaultTimers = choice(timers, "fast", "default") == "default"
	}
	return c
}

// lastControllerID is the last of the ids that are kept for controllers.
func (c Cluster) lastControllerID() NodeID {
	if c.Controllers == FiveControllers || c.Dynamic {
		return FirstControllerID + 4
	}
	return FirstControllerID + 2
}

// takeControllers notes the controllers in each rack, and returns the racks with their brokers alone.
func (c *Cluster) takeControllers(racks []entry) (ofBrokers []entry) {
	for _, e := range racks {
		brokers := &node{Position: e.value.Position, kind: listNode, label: e.value.label}
		for _, item := range e.value.atLeastOne() {
			id := FirstControllerID + NodeID(slices.Index(controllerNames, item.keyword()))
			switch {
			case !controllerName.MatchString(item.keyword()):
				brokers.items = append(brokers.items, item)
			case c.Controllers == Combined:
				item.fail("a combined node is in the rack of its broker: write the broker's id")
			case !slices.Contains(c.ControllerIDs(), id):
				item.fail("controller %s is not in this cluster: see cluster.controllers", item.describe())
			case c.ControllerRacks[id] != "":
				item.fail("controller %s is listed twice: remove one", item.keyword())
			case c.ControllerRacks == nil:
				c.ControllerRacks = map[NodeID]string{id: e.key.rackName()}
			default:
				c.ControllerRacks[id] = e.key.rackName()
			}
		}
		if brokers.items != nil {
			ofBrokers = append(ofBrokers, entry{key: e.key, value: brokers})
		}
	}
	return ofBrokers
}

func (c *Cluster) readNodes(f fields) {
	racks := map[NodeID]string{}
	add := func(item *node, rack string) {
		id := item.newBrokerID(c.lastControllerID())
		if _, twice := racks[id]; twice {
			item.fail("broker %d is listed twice: remove one", id)
		}
		checkBrokerCount(item, len(racks)+1)
		racks[id] = rack
	}
	listed, byRack := f.get("brokers"), c.takeControllers(f.orEmpty("racks").pairs("{a: [1, 2], b: [3, 4]}", (*node).scalar))
	switch {
	case listed != nil && listed.kind == listNode:
		for _, item := range listed.atLeastOne() {
			add(item, "")
		}
	case listed != nil || byRack == nil:
		count := optional(listed, func(n *node) int64 { return n.number(1, maxBrokers) }, 3)
		for id := range NodeID(count) {
			racks[id+1] = ""
		}
	}
	for _, e := range byRack {
		rack := e.key.rackName()
		for _, item := range e.value.atLeastOne() {
			id := item.newBrokerID(c.lastControllerID())
			if other, known := racks[id]; listed != nil && !known {
				item.fail("broker %d is in a rack but not among brokers: leave brokers out, and racks will list them", id)
			} else if other == "" {
				delete(racks, id)
			}
			add(item, rack)
		}
	}
	c.Brokers = each(slices.Sorted(maps.Keys(racks)), func(id NodeID) Broker { return Broker{id, racks[id]} })
}

func checkBrokerCount(at *node, count int) {
	if count > maxBrokers {
		at.fail("this makes more than %d brokers, which is the limit: use fewer", maxBrokers)
	}
}

// dedicated reports whether an id is kept for a controller that is no broker.
func (r *reader) dedicated(id NodeID) bool { return id >= FirstControllerID && id <= r.lastController }

func (n *node) nodeID() NodeID {
	if !n.isNumber() {
		n.fail("a broker's id is a whole number, not %s", n.describe())
	}
	return NodeID(n.number(0, math.MaxInt32))
}

func (n *node) newBrokerID(lastController NodeID) NodeID {
	id := n.nodeID()
	if id >= FirstControllerID && id <= lastController {
		n.fail("ids %d to %d are kept for controllers: give the broker another", FirstControllerID, lastController)
	}
	return id
}

// line reads text that is written into a node's properties file or a request.
func (n *node) line() string {
	if strings.ContainsFunc(n.scalar(), unicode.IsControl) {
		n.mustBe("one line of text")
	}
	return n.text
}

func (n *node) rackName() string {
	name := strings.TrimSpace(n.line())
	if name == "" || len(name) > maxNameBytes {
		n.fail("a rack's name has 1 to %d characters: rename it", maxNameBytes)
	}
	return name
}

var settingPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,254}$`)

func (n *node) settingName() string {
	if !settingPattern.MatchString(n.keyword()) {
		n.fail("%s is not the name of a Kafka setting: write one as in {min.insync.replicas: 2}", n.describe())
	}
	return n.keyword()
}

func (n *node) settings() []entry { return n.pairs("{min.insync.replicas: 2}", (*node).settingName) }

func (n *node) settingValue() string {
	return strings.Join(each(n.oneOrMore(), func(item *node) string {
		if item.boolean {
			return item.keyword()
		}
		if item.kind != scalarNode {
			item.mustBe(`text, a number, true, false or a list ("" for nothing)`)
		}
		return item.line()
	}), ",")
}

func (n *node) config() Config {
	var config Config
	for _, e := range n.settings() {
		if config == nil {
			config = Config{}
		}
		config[e.key.keyword()] = e.value.settingValue()
	}
	return config
}

const (
	ownedByRelay   = "every connection goes through its relay, so remove it"
	ownedByStorage = "it gives each node its data folders, so remove it, or use cluster.disks"
	ownedByQuorum  = "use cluster.controllers"
	ownedByIDs     = "use cluster.brokers"
)

// ownedSettings are those that Highwater must set itself, each with the way out.
var ownedSettings = map[string]string{
	"listeners":                           ownedByRelay,
	"advertised.listeners":                ownedByRelay,
	"listener.security.protocol.map":      ownedByRelay,
	"inter.broker.listener.name":          ownedByRelay,
	"security.inter.broker.protocol":      ownedByRelay,
	"controller.listener.names":           ownedByRelay,
	"control.plane.listener.name":         ownedByRelay,
	"early.start.listeners":               ownedByRelay,
	"log.dir":                             ownedByStorage,
	"log.dirs":                            ownedByStorage,
	"metadata.log.dir":                    ownedByStorage,
	"process.roles":                       ownedByQuorum,
	"controller.quorum.voters":            ownedByQuorum,
	"controller.quorum.bootstrap.servers": ownedByQuorum,
	"zookeeper.connect":                   ownedByQuorum,
	"node.id":                             ownedByIDs,
	"broker.id":                           ownedByIDs,
	"broker.rack":                         "use cluster.racks",
}

// timerSettings are those that TimersOf reads, with the least value of each.
var timerSettings = map[string]int64{
	"broker.session.timeout.ms":           1,
	"broker.heartbeat.interval.ms":        1,
	"replica.lag.time.max.ms":             1,
	"replica.fetch.wait.max.ms":           0,
	"unclean.leader.election.interval.ms": 1,
}

// nodeConfig reads settings for a broker or a controller.
func (n *node) nodeConfig() Config {
	config := n.config()
	for _, e := range n.settings() {
		name := e.key.keyword()
		if advice, owned := ownedSettings[name]; owned {
			e.key.fail("Highwater sets %s itself: %s", name, advice)
		}
		if least, timer := timerSettings[name]; timer {
			if !e.value.isNumber() {
				e.value.mustBe("a whole number of milliseconds")
			}
			config[name] = strconv.FormatInt(e.value.number(least, maxDuration.Milliseconds()), 10)
		}
	}
	return config
}

var topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (n *node) newTopicName() string {
	if name := n.text; !topicPattern.MatchString(name) || name == "." || name == ".." || name == "__cluster_metadata" {
		n.fail("Kafka does not allow %s as a topic's name: use up to 249 ASCII letters, digits, dots, dashes and underscores", n.describe())
	}
	return n.text
}

func (r *reader) initialTopics(n *node) []Topic {
	var topics []Topic
	// Kafka refuses names that differ only in dots and underscores, since their metrics would collide.
	metricNames := map[string]string{}
	for _, e := range n.pairs("{orders: {replicas: [1, 2, 3]}}", (*node).scalar) {
		f := e.value.fields(topicForm)
		topic := r.topic(e.key.newTopicName(), f)
		if topic.ReplicationFactor > len(r.brokers) {
			r.failFactor(f.get("replication_factor"))
		}
		metricName := strings.ReplaceAll(topic.Name, ".", "_")
		if other := metricNames[metricName]; other != "" {
			e.key.fail("Kafka cannot have both %q and %q, as it takes dots and underscores alike: rename one", other, topic.Name)
		}
		metricNames[metricName] = topic.Name
		r.addTopic(topic)
		topics = append(topics, topic)
	}
	return topics
}

func (r *reader) failFactor(n *node) {
	n.fail("replication_factor %s is more than the %d brokers: lower it or add brokers", n.text, len(r.brokers))
}

func (r *reader) topic(name string, f fields) Topic {
	topic := Topic{Name: name, Partitions: 1, Config: f.orEmpty("config").config()}
	layout := f.exactlyOne("replicas", "assignment", "replication_factor")
	switch n := f.get(layout); layout {
	case "replicas":
		topic.Assignment = [][]NodeID{r.replicas(n)}
	case "assignment":
		topic.Assignment = r.assignment(n)
	default:
		topic.ReplicationFactor = int(n.number(1, math.MaxInt16))
	}
	if topic.Assignment != nil {
		topic.Partitions, topic.ReplicationFactor = int32(len(topic.Assignment)), len(topic.Assignment[0])
	}
	if n := f.get("partitions"); n != nil {
		count := int32(n.number(1, maxPartitions))
		if topic.Assignment != nil && count != topic.Partitions {
			n.fail("%s describes %d of these %d partitions: list each under assignment, or use replication_factor", layout, topic.Partitions, count)
		}
		topic.Partitions = count
	}
	if r.partitions+int(topic.Partitions) > maxPartitions {
		f.fail("this makes more than %d partitions, which is the limit: use fewer", maxPartitions)
	}
	if Internal(name) {
		return r.asInternal(topic, f.Position)
	}
	return topic
}

func (r *reader) assignment(n *node) [][]NodeID {
	n.list("[[1, 2], [2, 3]]")
	return each(n.atLeastOne(), func(item *node) []NodeID {
		item.list("[[1, 2], [2, 3]]")
		return r.replicas(item)
	})
}

func (r *reader) replicas(n *node) []NodeID {
	if n.kind != listNode {
		n.fail("replicas must be a list of brokers, such as [1, 2, 3], not %s: for a count, use replication_factor", n.describe())
	}
	var ids []NodeID
	for _, item := range n.atLeastOne() {
		id := r.brokerID(item)
		if slices.Contains(ids, id) {
			item.fail("broker %d is listed twice: a partition has one replica on a broker", id)
		}
		ids = append(ids, id)
	}
	return ids
}

// Owned reports whether Highwater must give a node that setting itself.
func Owned(setting string) bool { return ownedSettings[setting] != "" }
