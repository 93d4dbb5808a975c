package kafka

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

var updateSettingsPage = flag.Bool("update", false, "rewrite the tables in docs/settings.md")

func TestEveryKnownSettingIsClassified(t *testing.T) {
	g := NewWithT(t)
	g.Expect(len(knownSettings())).To(BeNumerically(">", 400))
	unused := map[string]bool{}
	for _, row := range settingRows {
		for pattern := range strings.FieldsSeq(row.names) {
			unused[pattern] = true
		}
	}
	var unclassified []string
	for id, setting := range knownSettings() {
		if setting.rows() == nil {
			unclassified = append(unclassified, id.name)
		}
		for pattern := range unused {
			if prefix, isPrefix := strings.CutSuffix(pattern, "*"); pattern == id.name || isPrefix && strings.HasPrefix(id.name, prefix) {
				delete(unused, pattern)
			}
		}
	}
	g.Expect(unclassified).To(BeEmpty())
	g.Expect(unused).To(BeEmpty(), "no supported Kafka has these")
}

func configOf(pairs string) scenario.Config {
	config := scenario.Config{}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		config[name] = value
	}
	return config
}

// clusterWith returns three unfenced brokers with Highwater's fast profile and some more static settings.
func clusterWith(version scenario.Version, static string) *State {
	cluster := scenario.Cluster{Brokers: []scenario.Broker{{ID: 1}, {ID: 2}, {ID: 3}}, Config: configOf(static)}
	s := New(trace.Setup{Nodes: trace.NodesOf(cluster, version), Settings: (&scenario.Scenario{Cluster: cluster}).StaticConfig()}, false, Rules{})
	for _, id := range cluster.BrokerIDs() {
		s.setStatus(s.Node(id), trace.Registered)
		s.setStatus(s.Node(id), trace.Unfenced)
	}
	s.react()
	return s
}

func (s *State) configureAll(scope trace.ConfigChange, pairs string) {
	for name, value := range configOf(pairs) {
		scope.Name, scope.Value = name, &value
		s.Configure(scope)
	}
}

func TestWhichSettingsAreGaps(t *testing.T) {
	for _, c := range []struct {
		name, static, cluster, broker3, topic string
		alone                                 bool
		gap                                   string
	}{
		{name: "the fast profile"},
		{name: "a mistyped name", static: "min.insync.replica=2"},
		{name: "a topic's name in a broker's file", static: "retention.ms=1"},
		{name: "a default", static: "replica.fetch.min.bytes=1 controlled.shutdown.enable=TRUE replica.fetch.wait.max.ms=500"},
		{name: "a raised limit", static: "replica.fetch.max.bytes=9000000 num.replica.fetchers=4 log.retention.hours=72"},
		{name: "a lowered limit", static: "replica.fetch.max.bytes=100", gap: "replica.fetch.max.bytes=100"},
		{name: "held fetches", static: "replica.fetch.min.bytes=9", gap: "replica.fetch.min.bytes=9"},
		{name: "held fetches with no follower", static: "replica.fetch.min.bytes=9", alone: true},
		{name: "short retention and compaction", topic: "retention.ms=500 cleanup.policy=compact,delete"},
		{name: "a topic's own", topic: "segment.bytes=500", gap: "segment.bytes=500"},
		{name: "one that the topic lifts", static: "log.segment.bytes=500", topic: "segment.bytes=1073741824"},
		{name: "one that the cluster lifts", static: "log.segment.bytes=500", cluster: "log.segment.bytes=1073741824"},
		{name: "one lifted by a name that brokers ignore", static: "log.segment.bytes=500", cluster: "segment.bytes=1073741824", gap: "log.segment.bytes=500"},
		{name: "one on a broker with no replica", broker3: "log.segment.bytes=500"},
		{name: "a listener's limit on another broker", broker3: "listener.name.repl.max.connections=1", gap: "listener.name.repl.max.connections=1"},
		{name: "small segments", topic: "segment.bytes=1048576"},
		{name: "small segments and large batches", topic: "segment.bytes=1048576 max.message.bytes=5000000", gap: "segment.bytes=1048576"},
		{name: "compression", topic: "compression.type=zstd"},
		{name: "compression under a throttle", topic: "compression.type=zstd leader.replication.throttled.replicas=*", gap: "compression.type=zstd"},
		{name: "rare heartbeats", static: "broker.heartbeat.interval.ms=2000", gap: "a broker.heartbeat.interval.ms"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := clusterWith(newestKnown, c.static)
			s.configureAll(trace.ConfigChange{}, c.cluster)
			s.configureAll(trace.ConfigChange{Broker: new(NodeID(3))}, c.broker3)
			s.configureAll(trace.ConfigChange{Topic: "bystander"}, "segment.bytes=500")
			s.configureAll(trace.ConfigChange{Topic: "t"}, c.topic)
			replicas := []NodeID{1, 2}
			if c.alone {
				replicas = replicas[:1]
			}
			s.AddPartition(scenario.Partition{Topic: "t"}, replicas)
			if c.gap == "" {
				NewWithT(t).Expect(s.Unmodelled).To(BeEmpty())
			} else {
				NewWithT(t).Expect(s.Unmodelled).To(HavePrefix(c.gap))
			}
		})
	}
}

func TestAGapEndsWithItsSetting(t *testing.T) {
	s := clusterWith(newestKnown, "")
	s.configureAll(trace.ConfigChange{Topic: "t"}, "segment.bytes=500")
	s.Configure(trace.ConfigChange{Topic: "t", Name: "segment.bytes"})
	s.AddPartition(scenario.Partition{Topic: "t"}, []NodeID{1})
	NewWithT(t).Expect(s.Unmodelled).To(BeEmpty())
}

func TestGapsOfAClusterWithoutPartitions(t *testing.T) {
	gap := func(version scenario.Version, static string) string {
		s := clusterWith(version, static)
		s.react()
		return s.Unmodelled
	}
	g := NewWithT(t)
	g.Expect(gap(newestKnown, "controlled.shutdown.enable=false")).To(HavePrefix("controlled.shutdown.enable=false"))
	g.Expect(gap(newestKnown, "log.retention.ms=1 brand.new=1")).To(BeEmpty())
	g.Expect(gap(scenario.Version{Major: newestKnown.Major + 1}, "brand.new=1")).To(HavePrefix("brand.new=1"))
}

func TestABrokerIgnoresATopicsLimitOnBatches(t *testing.T) {
	NewWithT(t).Expect(clusterWith(newestKnown, "max.message.bytes=10").Node(1).Static.maxBatch).To(BeZero())
}

func TestAListOfThrottledReplicasIsAGapWhereItLeavesOneOut(t *testing.T) {
	for list, isGap := range map[string]bool{"*": false, "0:3,1:2": false, "0:2,1:3": true} {
		s := clusterWith(newestKnown, "")
		s.configureAll(trace.ConfigChange{Broker: new(NodeID(3))}, "follower.replication.throttled.rate=1000")
		s.configureAll(trace.ConfigChange{Topic: "t"}, followerListSetting+"="+list)
		p := s.AddPartition(scenario.Partition{Topic: "t"}, []NodeID{1, 2})
		NewWithT(t).Expect(s.Unmodelled).To(BeEmpty(), "nothing is being copied")
		s.Ask(p, Request{ReassignRequest, []NodeID{1, 2, 3}})
		s.serve(p)
		s.react()
		NewWithT(t).Expect(s.Unmodelled != "").To(Equal(isGap), list)
	}
}

func TestRefusalsOfANewTopic(t *testing.T) {
	g := NewWithT(t)
	s := clusterWith(newestKnown, "")
	s.SetFirstReplicas("a.b_c", 1)
	create := func(name, config string, factor int) scenario.Result {
		return s.CreateResult(scenario.Topic{Name: name, Partitions: 1, ReplicationFactor: factor, Config: configOf(config)})
	}
	g.Expect(create("a.b_c", "", 1)).To(BeEquivalentTo("TOPIC_ALREADY_EXISTS"))
	g.Expect(create("a_b.c", "log.retention.ms=1", 4)).To(BeEquivalentTo("INVALID_TOPIC_EXCEPTION"))
	g.Expect(create("a-b-c", "log.retention.ms=1", 4)).To(BeEquivalentTo("INVALID_CONFIG"))
	g.Expect(create("a-b-c", "retention.ms=1", 4)).To(BeEquivalentTo("INVALID_REPLICATION_FACTOR"))
	g.Expect(create("a-b-c", "retention.ms=1", 3)).To(Equal(scenario.ResultOK))
	g.Expect(s.AlterResult(scenario.Alter{Topic: "a.b_c", Config: configOf("retension.ms=1")}, nil)).To(BeEquivalentTo("INVALID_CONFIG"))
	s.DeleteTopic("a.b_c", nil)
	g.Expect(create("a_b.c", "", 1)).To(Equal(scenario.ResultOK))
}

func TestManualListsEverySetting(t *testing.T) {
	const path, heading = "../../../docs/settings.md", "### Modelled\n"
	reaches := map[reach]string{
		onLog: "the topic's partitions", onLargeBatches: "topics whose limit on batches is raised", onReplicas: "the broker's partitions",
		onFollowers: "the broker's partitions that have followers", onThrottled: "throttled topics", onCluster: "the whole cluster",
	}
	var modelled, gaps, harmless string
	for _, row := range settingRows {
		names := "`" + strings.ReplaceAll(row.names, " ", "`, `") + "`"
		switch {
		case row.modelled:
			modelled += fmt.Sprintf("| %s | %s |\n", names, row.why)
		case row.reach == nowhere:
			harmless += fmt.Sprintf("| %s | %s |\n", names, row.why)
		default:
			gaps += fmt.Sprintf("| %s | %s | %s | %s |\n", names, row.unless.text, reaches[row.reach], row.why)
		}
	}
	g := NewWithT(t)
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	before, _, _ := strings.Cut(string(page), heading)
	want := before + heading + "\n| Setting | What it does in the model |\n|---|---|\n" + modelled +
		"\n### Gaps\n\n| Setting | No gap if the value is | Bears on | Why |\n|---|---|---|---|\n" + gaps +
		"\n### Harmless\n\n| Setting | Why |\n|---|---|\n" + harmless
	if *updateSettingsPage {
		g.Expect(os.WriteFile(path, []byte(want), 0o644)).To(Succeed())
	} else {
		g.Expect(string(page)).To(Equal(want), "run this test with -update")
	}
}

func TestWhichSettingsLetRetentionAct(t *testing.T) {
	for _, c := range []struct {
		static, topic string
		expires       bool
	}{
		{"log.retention.hours=72", "", false},
		{"log.retention.minutes=1", "", true},
		{"log.retention.minutes=1 log.retention.ms=-1", "", false},
		{"log.retention.minutes=1", "retention.ms=-1", false},
		{"", "retention.ms=0", true},
		{"", "retention.bytes=1000", true},
		{"", "retention.ms=1 cleanup.policy=compact", false},
	} {
		s := clusterWith(newestKnown, c.static)
		s.SetFirstReplicas("t", 1)
		s.configureAll(trace.ConfigChange{Topic: "t"}, c.topic)
		NewWithT(t).Expect(s.storageOf(s.Topic("t"), s.Node(1)).expires()).To(Equal(c.expires), "%+v", c)
	}
}
