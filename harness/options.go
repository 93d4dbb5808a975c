package harness

import (
	"strconv"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// ClusterSpec is what ClusterOptions add up to. The zero value is three brokers of the newest Kafka.
type ClusterSpec struct {
	Options
	// Kafka is a release or a line, such as 3.9.
	Kafka string
	// Dir receives the trace and the nodes' logs.
	Dir string
	// Brokers is a count, and Racks lists the brokers of each rack.
	Brokers *int
	Racks   map[string][]scenario.NodeID
	// Controllers is empty for one.
	Controllers   scenario.Quorum
	DefaultTimers bool
	Config        scenario.Config
	Security      scenario.Security
	// RunCommands lets `app` steps run their commands.
	RunCommands bool
}

// ClusterOption describes the cluster that harnesstest.Start starts.
type ClusterOption func(*ClusterSpec)

// Brokers sets how many brokers there are. Their ids count from 1.
func Brokers(count int) ClusterOption { return func(s *ClusterSpec) { s.Brokers = &count } }

// Rack puts brokers in a rack. Without Brokers, the racks' brokers are all that there are.
func Rack(name string, brokers ...scenario.NodeID) ClusterOption {
	return func(s *ClusterSpec) {
		if s.Racks == nil {
			s.Racks = map[string][]scenario.NodeID{}
		}
		s.Racks[name] = append(append([]scenario.NodeID{}, s.Racks[name]...), brokers...)
	}
}

// Controllers lays out the quorum.
func Controllers(layout scenario.Quorum) ClusterOption {
	return func(s *ClusterSpec) { s.Controllers = layout }
}

// Kafka chooses a release such as "4.4.0", or a line such as "3.9".
func Kafka(version string) ClusterOption { return func(s *ClusterSpec) { s.Kafka = version } }

// DefaultTimers runs Kafka as shipped, where a dead broker is fenced after nine seconds instead of two.
func DefaultTimers() ClusterOption { return func(s *ClusterSpec) { s.DefaultTimers = true } }

// NodeConfig gives every node a static setting.
func NodeConfig(name, value string) ClusterOption {
	return func(s *ClusterSpec) { s.Config = withSetting(s.Config, name, value) }
}

// Secured has the test's clients use TLS, SASL or both. Users holds each user's password, and is nil for SSL.
func Secured(protocol scenario.Protocol, users map[string]string) ClusterOption {
	return func(s *ClusterSpec) { s.Security = scenario.Security{Protocol: protocol, Users: users} }
}

// RunCommands lets `app` steps run their commands, with the test's rights.
func RunCommands() ClusterOption { return func(s *ClusterSpec) { s.RunCommands = true } }

// Using says where Kafka comes from and how it runs.
func Using(options Options) ClusterOption { return func(s *ClusterSpec) { s.Options = options } }

// SaveIn keeps the trace and the nodes' logs in a folder, which `highwater report` can render.
func SaveIn(dir string) ClusterOption { return func(s *ClusterSpec) { s.Dir = dir } }

// TopicOption describes a topic that harnesstest creates.
type TopicOption func(*scenario.Topic)

// Replicas adds a partition on these brokers, preferred leader first. Give it once for each partition.
func Replicas(brokers ...scenario.NodeID) TopicOption {
	return func(t *scenario.Topic) { t.Assignment = append(t.Assignment, append([]scenario.NodeID{}, brokers...)) }
}

// Partitions has Kafka place this many partitions, each with so many replicas.
func Partitions(count int32, replicationFactor int) TopicOption {
	return func(t *scenario.Topic) { t.Partitions, t.ReplicationFactor = count, replicationFactor }
}

// MinISR sets the topic's min.insync.replicas.
func MinISR(replicas int) TopicOption {
	return TopicConfig(trace.MinISRSetting, strconv.Itoa(replicas))
}

// TopicConfig gives the topic a setting.
func TopicConfig(name, value string) TopicOption {
	return func(t *scenario.Topic) { t.Config = withSetting(t.Config, name, value) }
}

func withSetting(config scenario.Config, name, value string) scenario.Config {
	if config == nil {
		config = scenario.Config{}
	}
	config[name] = value
	return config
}
