package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

const (
	twoTopics = "Topic: pay Partition: 0 Leader: 1 Replicas: 1,2,3 Isr: 1,2,3\nTopic: taps Partition: 0 Leader: 1 Replicas: 1,3,2 Isr: 1,2,3\n"
	resource  = "---\napiVersion: kafka.strimzi.io/v1beta2\n"
	password  = "hunter2"

	strimziCluster = resource + `kind: KafkaNodePool
metadata: {name: kraft, labels: {strimzi.io/cluster: shop}}
spec: {replicas: 1, roles: [controller]}
` + resource + `kind: KafkaNodePool
metadata: {name: data, labels: {strimzi.io/cluster: shop}}
spec: {replicas: 2, roles: [broker]}
status: {nodeIds: [4, 7]}
` + resource + `kind: Kafka
metadata: {name: shop}
spec:
  kafka:
    version: 3.9.2
    rack: {topologyKey: zone}
    config:
      log.message.format.version: "3.0"
      num.recovery.threads.per.data.dir: 4
      listener.name.tls.ssl.key.password: hunter2
      vendor.key: hunter2
` + resource + `kind: KafkaTopic
metadata: {name: pay-v1, labels: {strimzi.io/cluster: shop}}
spec:
  topicName: pay.v1
  partitions: 2
  replicas: 2
  config: {min.insync.replicas: 2, message.format.version: "2.8", vendor.token: hunter2}
---
apiVersion: v1
kind: Secret
stringData: {password: hunter2}
`
	composeCluster = `x-node: &node
  image: bitnami/kafka:3.7
  env_file: never-opened.env
  environment: &env
    KAFKA_CFG_PROCESS_ROLES: broker,controller
    KAFKA_CFG_MIN_INSYNC_REPLICAS: ${MIN_ISR:-2}
    KAFKA_CFG_DEFAULT_REPLICATION_FACTOR: 3
    KAFKA_CFG_SSL_KEY_PASSWORD: hunter2
    KAFKA_CFG_SSL_KEYSTORE_PASSWORD: ${STORE:?hunter2}
services:
  a: {<<: *node, environment: {<<: *env, KAFKA_CFG_NODE_ID: 1, KAFKA_CFG_BROKER_RACK: east}}
  b: {extends: a, environment: [KAFKA_CFG_NODE_ID=2]}
  c: {extends: a, environment: [KAFKA_CFG_NODE_ID=3, KAFKA_CFG_BROKER_RACK=west]}
  ui: {image: kafdrop, ports: ["${PORT}:80"], extends: {file: never-opened.yml, service: web}, environment: {KAFKA_ZOOKEEPER_CONNECT: z}}
`
)

func topicResource(name, minISR string) string {
	return resource + "kind: KafkaTopic\nmetadata: {name: " + name + "}\nspec:\n  replicas: 3\n  config:\n    min.insync.replicas: " + minISR + "\n"
}

func TestADefinitionBesideDescribeOutputGivesItsSettings(t *testing.T) {
	both := []string{"pay-0", "taps-0"}
	for name, c := range map[string]struct {
		definition, kafka string
		unwritable        []string
	}{
		"each topic its own": {topicResource("pay", "2") + topicResource("taps", "1"), "4.4.0", both[:1]},
		"a comment":          {resource + "kind: Kafka\nspec:\n  kafka:\n    version: 3.6.1\n    config:\n      min.insync.replicas: 2 # two\n", "3.6.1", both},
		"a list in JSON":     {`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"kafka.strimzi.io/v1","kind":"KafkaTopic","metadata":{"name":"taps"},"spec":{"config":{"min.insync.replicas":"2"}}}]}`, "4.4.0", both[1:]},
		"Bitnami":            {composeCluster, "3.7.2", both},
		"Apache":             {"services:\n  k: {image: 'apache/kafka:3.9.1', environment: {KAFKA_NODE_ID: 1, KAFKA_MIN_INSYNC_REPLICAS: 2}}", "3.9.1", both},
		"Confluent":          {"services:\n  k: {image: 'confluentinc/cp-kafka:8.0.3', environment: [KAFKA_NODE_ID=1, KAFKA_MIN_INSYNC_REPLICAS=2]}", "4.0.2", both},
	} {
		t.Run(name, func(t *testing.T) {
			f := askJSON[forecast.Forecast](t, "whatif", twoTopics, fileWith(t, t.TempDir(), "f", c.definition), "-", "--down", "2,3")
			NewWithT(t).Expect(f).To(And(HaveField("Unwritable", c.unwritable), HaveField("Kafka.String()", c.kafka), HaveField("Brokers", 3)))
		})
	}
}

func TestADefinitionAloneIsImportedWithoutItsSecrets(t *testing.T) {
	for definition, want := range map[string]scenario.Cluster{
		strimziCluster: {Brokers: []scenario.Broker{{ID: 4, Rack: "zone-1"}, {ID: 7, Rack: "zone-2"}}, Controllers: scenario.OneController},
		composeCluster: {Brokers: []scenario.Broker{{ID: 1, Rack: "east"}, {ID: 2, Rack: "east"}, {ID: 3, Rack: "west"}}, Controllers: scenario.Combined},
	} {
		g := NewWithT(t)
		text, err := ask("import", definition, "-")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(scenario.Parse("imported", []byte(text))).To(HaveField("Cluster", And(HaveField("Brokers", want.Brokers), HaveField("Controllers", want.Controllers))))
		for _, args := range [][]string{{"import"}, {"import", "--json"}, {"whatif", "--json"}, {"upgrade"}, {"upgrade", "--json"}, {"upgrade", "--emit", "-"}} {
			g.Expect(ask(args[0], definition, append(args[1:], "-")...)).NotTo(ContainSubstring(password))
		}
	}
}

func TestAFormatThatIsNotReadIsNamedAndNeverTakenForProperties(t *testing.T) {
	for text, want := range map[string]string{
		"broker:\n  replicaCount: 3\n  min.insync.replicas: 2\n":                                                                     "Helm",
		"kafka:\n  config:\n    min.insync.replicas: 2\n":                                                                            "YAML or JSON of a kind",
		"resource \"aws_msk_configuration\" \"a\" {\nmin.insync.replicas=2\n}\n":                                                     "Terraform",
		"apiVersion: v1\nkind: ConfigMap\ndata:\n  s: |\n    min.insync.replicas=2\n":                                                "Kubernetes manifest with no Kafka",
		"KAFKA_MIN_INSYNC_REPLICAS=2\n":                                                                                              "environment variables",
		"Topic: a PartitionCount: 1 ReplicationFactor: 2\nTopic | Partition | Leader | Replicas | ISR\n":                             "table of partitions",
		"Topic | Partition | Leader | Replicas | ISR\na | 0 | 1 | [1 2] | [1]\n":                                                     "table of partitions",
		strimziCluster + resource + "kind: KafkaTopics\nspec: {}\n":                                                                  "no kind of Strimzi's",
		"spring.application.name=pay\n":                                                                                              "no Kafka setting",
		"services:\n  db: {image: postgres}\n":                                                                                       "none of its services",
		topicResource("pay", "{{ .Values.minISR }}"):                                                                                 "f:8:1: this is a template",
		topicResource("pay", "${"+password+"}"):                                                                                      "f:8:1: min.insync.replicas must be",
		topicResource("pay", "*"+password):                                                                                           "not valid YAML",
		topicResource("pay", "2") + topicResource("pay", "1"):                                                                        "f:10:1: there is already a topic pay",
		strimziCluster + resource + "kind: Kafka\nmetadata: {name: other}\nspec: {kafka: {}}\n":                                      "give the resources of one cluster",
		"services:\n  kafka: {extends: {file: a.yml, service: b}}\n":                                                                 "extends another file",
		"services: {}\na: &a [1,1,1,1,1,1,1,1]\nb: &b [" + strings.Repeat("*a,", 999) + "]\nc: [" + strings.Repeat("*b,", 999) + "]": "past the limits",
	} {
		_, err := ask("whatif", twoTopics, "-", fileWith(t, t.TempDir(), "f", text))
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("exit 2"), ContainSubstring(want), Not(ContainSubstring(password)))), text)
	}
}

func TestKcatsListAndObserversAreRead(t *testing.T) {
	g := NewWithT(t)
	const kcat = " 2 brokers:\n  broker 1 at a:9092 (controller)\n  broker 2 at b:9092\n 1 topics:\n  topic \"pay\" with 2 partitions:\n" +
		"    partition 0, leader 1, replicas: 1,2, isrs: 1\n    partition 1, leader -1, replicas: 3, isrs: 3, Broker: Leader not available\n"
	g.Expect(askJSON[forecast.Forecast](t, "whatif", kcat, "-")).To(And(
		HaveField("Down", ConsistOf(BeEquivalentTo(3))), HaveField("UnderReplicated", HaveLen(2)), HaveField("Offline", ConsistOf("pay-1"))))
	_, err := ask("whatif", strings.Replace(kcat, " isrs: 1", "\nisrs: 1", 1), "-")
	g.Expect(err).To(MatchError(ContainSubstring(":6:1: this row of kcat -L was wrapped")))
	for _, label := range []string{"Offline: Observers", "LiveObservers"} {
		f := askJSON[forecast.Forecast](t, "whatif", "Topic: a Partition: 0 Leader: 1 Replicas: 1,2,8,9 Isr: 1,2 "+label+": 8,9", "-")
		g.Expect(f).To(And(HaveField("Down", BeEmpty()), HaveField("UnderReplicated", BeEmpty())))
	}
}

func TestARackCanBeLostAfterAPlanThatCrowdsIt(t *testing.T) {
	g := NewWithT(t)
	plan := fileWith(t, t.TempDir(), "plan.json", `{"partitions":[{"topic":"a","partition":0,"replicas":[1,2]}]}`)
	args := []string{"-", "--racks", "x=1,2 y=3", "--reassign", plan, "--down", "rack:x"}
	const row = "Topic: a Partition: 0 Leader: 1 Replicas: 1,3 Isr: 1,3"
	g.Expect(askJSON[forecast.Forecast](t, "whatif", row, args...)).To(And(HaveField("Offline", BeEmpty()), HaveField("Stuck", HaveLen(1))))
	g.Expect(askJSON[forecast.Forecast](t, "whatif", row, append(args, "--after-plan")...)).To(And(
		HaveField("Offline", ConsistOf("a-0")), HaveField("Plan.SameRack", ConsistOf("a-0"))))
}

func TestUpgradeAnswersForTheUsersOwnCluster(t *testing.T) {
	g, out := NewWithT(t), filepath.Join(t.TempDir(), "upgrade.yaml")
	u := askJSON[operator.Upgrade](t, "upgrade", strimziCluster, "-", "--to", "4.4", "--emit", out)
	g.Expect(u.Removed).To(Equal([]string{"log.message.format.version", "message.format.version"}))
	g.Expect(u.Unknown).To(Equal([]string{"vendor.key", "vendor.token"}))
	g.Expect(u.ChangedDefaults).To(And(
		ContainElement(And(HaveField("Name", "log.message.timestamp.after.max.ms"), HaveField("To", "3600000"), HaveField("Harm", ContainSubstring("refused")))),
		Not(ContainElement(HaveField("Name", "num.recovery.threads.per.data.dir")))))
	g.Expect(u.Behaviour).To(And(
		ContainElement(HaveField("Rule", "marker-skipped")),
		Not(ContainElement(HaveField("Rule", BeElementOf("min-isr-cap", "shrink-needs-all"))))))
	g.Expect(u.PointOfNoReturn.MetadataVersion).To(Equal("4.0-IV1"))
	g.Expect(os.ReadFile(out)).To(MatchRegexp(`(?s)threads.per.data.dir: 4.*message.format.version.*load.*to: 4.4.0.*commit.*to: 3.9.2.*to: 4.4.0.*finalize: 4.4-IV.*lost: 0`))

	g.Expect(askJSON[operator.Upgrade](t, "upgrade", strimziCluster, "-", "--kafka", "4.1", "--to", "4.2").PointOfNoReturn).To(BeNil())
	g.Expect(askJSON[operator.Upgrade](t, "upgrade", "zookeeper.connect=z", "-", "--kafka", "3.8").Blockers).To(ConsistOf(ContainSubstring("migrate to KRaft")))
	for _, c := range []struct {
		args []string
		want string
	}{{[]string{"--fail-on", "removed"}, "exit 1"}, {[]string{"--to", "3.8"}, "give a newer version"}, {[]string{"--to", "9.0"}, "newer than this Highwater knows"}} {
		_, err := ask("upgrade", strimziCluster, append(c.args, "-")...)
		g.Expect(err).To(MatchError(ContainSubstring(c.want)))
	}
}
