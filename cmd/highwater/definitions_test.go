package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// composeNode is a service of Apache's image.
func composeNode(name string, id int, voters, more string) string {
	return fmt.Sprintf("  %s: {image: 'apache/kafka:3.9.1', environment: {KAFKA_NODE_ID: %d, KAFKA_PROCESS_ROLES: 'broker,controller', "+
		"KAFKA_CONTROLLER_QUORUM_VOTERS: '%s', KAFKA_DEFAULT_REPLICATION_FACTOR: 2%s}}\n", name, id, voters, more)
}

func pair(more string) string {
	return "services:\n" + composeNode("a", 1, "1@a:9093", more) + composeNode("b", 2, "1@a:9093", more)
}

func imported(t *testing.T, definition string, args ...string) scenario.Cluster {
	t.Helper()
	text, err := ask("import", definition, append(args, "-")...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	s, err := scenario.Parse("imported", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s.Cluster
}

func TestWhatifKnowsTheQuorumAndTheInternalTopics(t *testing.T) {
	g := NewWithT(t)
	g.Expect(askJSON[forecast.Forecast](t, "whatif", pair(""), "-", "--down", "1")).To(And(HaveField("QuorumLost", true), HaveField("Offline", ConsistOf("example-0"))))
	_, err := ask("whatif", pair(""), "-", "--lose", "each-broker", "--fail-on", "quorum_lost")
	g.Expect(err).To(MatchError(HavePrefix("exit 1")))
	g.Expect(ask("whatif", pair(""), "-", "--down", "2", "--fail-on", "quorum_lost,offline")).Error().NotTo(HaveOccurred())
	alone := askJSON[forecast.Forecast](t, "whatif", pair(", KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1"), "-", "--down", "2")
	g.Expect(alone.Offline).To(And(HaveLen(25), HaveEach(HavePrefix(scenario.OffsetsTopic))))

	properties := fileWith(t, t.TempDir(), "server.properties", "controller.quorum.voters=1@a:9093,2@b:9093,3@c:9093\n")
	g.Expect(askJSON[forecast.Forecast](t, "whatif", twoTopics, "-", properties, "--down", "2,3")).To(And(HaveField("QuorumLost", true), HaveField("Unwritable", HaveLen(2))))
}

func TestAComposeFilesVariablesComeFromItsOwnFolder(t *testing.T) {
	g, outer := NewWithT(t), t.TempDir()
	dir := filepath.Join(outer, "project")
	g.Expect(os.Mkdir(dir, 0o755)).To(Succeed())
	fileWith(t, outer, "outside.env", "KAFKA_MIN_INSYNC_REPLICAS=2\n")
	g.Expect(os.Symlink(filepath.Join(outer, "outside.env"), filepath.Join(dir, "link.env"))).To(Succeed())
	fileWith(t, dir, ".env", "\ufeff# Floors\r\nTWO=${UNSET:-2}\r\nFLOOR=${TWO}\r\nLOOP=$LOOP$LOOP\r\nPASSWORD="+password+"\r\n")
	fileWith(t, dir, "kafka.env", "KAFKA_MIN_INSYNC_REPLICAS=${FLOOR}\n")
	withFile := func(name string) string { return strings.ReplaceAll(pair(""), "{image", "{env_file: "+name+", image") }
	for definition, want := range map[string]string{
		pair(", KAFKA_MIN_INSYNC_REPLICAS: '${FLOOR:-1}', KAFKA_SSL_KEY_PASSWORD: $PASSWORD, KAFKA_LOG_DIRS: $UNSET"): "",
		withFile("kafka.env"): "",

		pair(", KAFKA_MIN_INSYNC_REPLICAS: $UNSET"):               "min.insync.replicas of this service needs the variable UNSET",
		pair(", KAFKA_BROKER_RACK: '${UNSET:?" + password + "}'"): "broker.rack of this service needs the variable UNSET",
		withFile("../outside.env"):                                "not in this file's folder",
		withFile("link.env"):                                      "not in this file's folder",
		pair(", KAFKA_X: '" + strings.Repeat("${A:-", 500) + strings.Repeat("}", 500) + "'"): "limit of 200 variables",
		pair(", KAFKA_X: [" + strings.Repeat("1,", 1_500_000) + "]"):                         "limit of 1500000",
	} {
		out, err := ask("whatif", "", fileWith(t, dir, "compose.yaml", definition), "--down", "2", "--fail-on", "unwritable")
		g.Expect(fmt.Sprint(out, err)).NotTo(ContainSubstring(password))
		if want == "" {
			g.Expect(err).To(MatchError(ContainSubstring("unwritable has 2")), definition)
		} else {
			g.Expect(err).To(MatchError(And(HavePrefix("exit 2"), ContainSubstring(want))))
		}
	}
}

func TestOnlyTheServicesThatRunKafkaAreNodes(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	fileWith(t, dir, "all.env", "KAFKA_CFG_LISTENERS=A://:9092\nKAFKA_CFG_ZOOKEEPER_CONNECT=z\nKAFKA_CFG_CONTROLLER_QUORUM_VOTERS=1@k:9093\n")
	fileWith(t, dir, "common.yml", "networks: {shop: {}}\n")
	fileWith(t, dir, "db.yml", "services: {db: {image: postgres}}\n")
	fileWith(t, dir, "kafka.yml", `services:
  k: {image: "bitnami/kafka:3.9", env_file: all.env}
  init: {image: "bitnami/kafka:3.9", env_file: all.env, command: kafka-topics.sh --create}
  z: {image: bitnami/zookeeper, env_file: all.env}
  kafka-ui: {image: provectuslabs/kafka-ui, env_file: all.env}
  app: {image: acme/app, env_file: all.env}`)
	g.Expect(askJSON[forecast.Forecast](t, "whatif", "", dir, "--down", "1")).To(And(HaveField("Brokers", 1), HaveField("QuorumLost", false)))
	fileWith(t, dir, "override.yml", "services: {k: {environment: {KAFKA_CFG_MIN_INSYNC_REPLICAS: 2}}}\n")
	g.Expect(ask("whatif", "", dir)).Error().To(MatchError(ContainSubstring(`another file has the service "k"`)))
}

func TestOneOfSeveralClustersMustBeChosen(t *testing.T) {
	g := NewWithT(t)
	two := pair("") + composeNode("x", 8, "8@x:9093", "") + composeNode("y", 9, "8@x:9093", "")
	profiles := strings.ReplaceAll(pair(""), "{image", "{profiles: [ha], image") + strings.Replace(composeNode("one", 1, "1@one:9093", ""), "{image", "{profiles: [dev], image", 1)
	g.Expect(ask("import", two, "-")).Error().To(MatchError(HaveSuffix("--cluster and a service of it: a, x\n")))
	g.Expect(ask("import", profiles, "-")).Error().To(MatchError(HaveSuffix("--cluster: dev, ha\n")))
	g.Expect(ask("import", pair(""), "-", "--cluster", "z")).Error().To(MatchError(ContainSubstring(`no cluster, service or profile "z"`)))
	g.Expect(imported(t, two, "--cluster", "y").BrokerIDs()).To(Equal([]scenario.NodeID{8, 9}))
	g.Expect(imported(t, profiles, "--cluster", "ha").BrokerIDs()).To(Equal([]scenario.NodeID{1, 2}))
	g.Expect(imported(t, strimziCluster+resource+"kind: Kafka\nmetadata: {name: other}\nspec: {kafka: {replicas: 1}}\n", "--cluster", "other").Brokers).To(HaveLen(1))
}

func strimziPool(pool, kafka string) string {
	return resource + "kind: KafkaNodePool\n" + pool + "\n" + resource + "kind: Kafka\nspec: {kafka: {config: {min.insync.replicas: 2, default.replication.factor: 3}, " + kafka + "}}\n"
}

func TestNodesAndDisksAreCountedAsTheirManagerDoes(t *testing.T) {
	g := NewWithT(t)
	five := strimziPool("spec: {replicas: 5, roles: [broker, controller], storage: {type: jbod, volumes: [{id: 0}, {id: 1}]}}", "version: 4.0.0")
	g.Expect(imported(t, five)).To(And(HaveField("Controllers", scenario.FiveControllers), HaveField("Disks", 2)))
	numbered := strimziPool("metadata: {annotations: {strimzi.io/next-node-ids: '[30, 10-11]'}}\nspec: {replicas: 4, roles: [broker]}", "version: 4.0.0")
	g.Expect(imported(t, numbered).BrokerIDs()).To(Equal([]scenario.NodeID{0, 10, 11, 30}))
	g.Expect(imported(t, "services:\n  k: {image: 'wurstmeister/kafka:2.13-2.8.1', deploy: {replicas: 3}}").Brokers).To(HaveLen(3))
}

func TestAFolderOfManifestsIsRead(t *testing.T) {
	dir := t.TempDir()
	fileWith(t, dir, "kafka.yaml", strimziPool("spec: {replicas: 3, roles: [broker]}", "version: 4.0.0"))
	fileWith(t, dir, "pay.yml", topicResource("pay", "3"))
	fileWith(t, dir, "values.yaml", "replicaCount: 3\n")
	NewWithT(t).Expect(askJSON[forecast.Forecast](t, "whatif", "", dir, "--down", "0")).To(And(
		HaveField("Unwritable", ConsistOf("pay-0")), HaveField("Assumptions", ContainElement(ContainSubstring("values.yaml")))))
}

func TestUpgradeGoesByTheFeaturesThatWillReallyBeOn(t *testing.T) {
	g, pool := NewWithT(t), "spec: {replicas: 3, roles: [broker, controller]}"
	elr := func(from, to string) OmegaMatcher {
		return HaveField("Features", ContainElement(And(HaveField("Name", HavePrefix("eligible")), HaveField("From", from), HaveField("To", to))))
	}
	byStrimzi := askJSON[operator.Upgrade](t, "upgrade", strimziPool(pool, "version: 3.9.1"), "-", "--to", "4.2.0")
	g.Expect(byStrimzi).To(And(elr("0", "0"), HaveField("Behaviour", Not(ContainElement(HaveField("Finalized", true)))), HaveField("JarsAsked", false)))
	g.Expect(byStrimzi.KnownBugs).To(ContainElement(And(HaveField("Ticket", "KAFKA-20322"), HaveField("FreeFrom.String()", "4.2.1"), HaveField("New", true))))
	g.Expect(byStrimzi.ChangedDefaults).NotTo(ContainElement(HaveField("Name", "node.id")))
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", strimziPool(pool, "version: 4.1.0, metadataVersion: 3.9-IV0"), "-")).To(elr("0", "0"))
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", strimziPool(pool, "version: 4.1.0"), "-")).To(elr("1", "1"))
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", pair(", KAFKA_MIN_INSYNC_REPLICAS: 2"), "-")).To(And(elr("0", "1"),
		HaveField("Behaviour", ContainElement(And(HaveField("Rule", "elr-membership"), HaveField("Finalized", true), HaveField("Partitions", HaveLen(2))))),
		HaveField("PointOfNoReturn.Text", Not(ContainSubstring("Strimzi")))))
}

func TestUpgradeNamesAVersionThatIsOlderThanTheModel(t *testing.T) {
	const compose = "services:\n  k: {image: 'bitnami/kafka:3.1.0', environment: {KAFKA_ZOOKEEPER_CONNECT: z}}"
	NewWithT(t).Expect(ask("upgrade", compose, "-")).To(HavePrefix("From Kafka 3.1.0 to 4.4.0. Only the way from 3.6.2 on is checked."))
}

func TestUpgradeBlocksWhatNeedsNoJarsToBeSeen(t *testing.T) {
	g := NewWithT(t)
	onZooKeeper := askJSON[operator.Upgrade](t, "upgrade", "services:\n  k: {image: 'bitnami/kafka:3.6', environment: {KAFKA_ZOOKEEPER_CONNECT: z}}", "-")
	g.Expect(onZooKeeper).To(And(HaveField("Blockers", ConsistOf(ContainSubstring("ZooKeeper"))), HaveField("PointOfNoReturn.Text", Not(ContainSubstring("can go back")))))
	const tokens = "listener.name.a.oauthbearer.sasl.oauthbearer.jwks.endpoint.url=https://a\nsasl.oauthbearer.expected.audience=kafka\n"
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", tokens, "-", "--kafka", "3.9").Blockers).To(ConsistOf(ContainSubstring("expected.issuer")))
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", tokens, "-", "--kafka", "3.9", "--to", "4.3").Blockers).To(BeEmpty())
}

func TestBisectRefusesWhatCannotBeSearched(t *testing.T) {
	pinned := fileWith(t, t.TempDir(), "pinned.yaml", "cluster: {kafka: '3.9'}")
	for want, args := range map[string][]string{
		"name a scenario and two releases": {"live-min-isr", "--good", "3.9"},
		"are both Kafka 4.2.2":             {"live-min-isr", "--good", "4.2", "--bad", "4.2.2"},
		"is not a Kafka version":           {"live-min-isr", "--good", "new", "--bad", "4.2"},
		"whatever the release":             {pinned, "--good", "4.0", "--bad", "4.2"},
	} {
		NewWithT(t).Expect(ask("bisect", "", args...)).Error().To(MatchError(And(HavePrefix("exit 2"), ContainSubstring(want))))
	}
}
