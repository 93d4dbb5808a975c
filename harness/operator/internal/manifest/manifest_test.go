package manifest

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/forecast"
	"highwater/model/scenario"
)

const (
	kafka = "apiVersion: kafka.strimzi.io/v1beta2\nkind: Kafka\nmetadata: {name: shop}\nspec: {kafka: {version: 3.9.0, replicas: 3, config: {num.partitions: 2}}}\n---\n"
	topic = "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaTopic\nmetadata: {name: orders}\nspec: {replicas: 3, config: {min.insync.replicas: 2, retention.ms: 5}}\n"
)

func read(text string, c *forecast.Cluster) error {
	var d Definition
	documents, err := Recognize("k.yaml", text)
	if err == nil {
		err = d.Add("k.yaml", documents)
	}
	if err == nil {
		err = d.Finish()
	}
	if err != nil {
		return err
	}
	d.Describe(c)
	return d.AddTopics(c)
}

func TestATopicTakesWhatItLeavesOutFromTheBrokers(t *testing.T) {
	g, c := NewWithT(t), &forecast.Cluster{}
	g.Expect(read(kafka+topic, c)).To(Succeed())
	g.Expect(c.Brokers).To(HaveLen(3))
	g.Expect(c.Topics).To(ConsistOf(And(HaveField("Name", "orders"), HaveField("Partitions", HaveLen(2)))))
}

func TestDescribeOutputWinsOverADefinition(t *testing.T) {
	g, c := NewWithT(t), &forecast.Cluster{Topics: []forecast.Topic{{Name: "orders", Config: scenario.Config{"min.insync.replicas": "1"}}}}
	g.Expect(read(kafka+topic, c)).To(Succeed())
	g.Expect(c.Topics[0].Config).To(Equal(scenario.Config{"min.insync.replicas": "1", "retention.ms": "5"}))
}

func TestOnlyAManifestIsRecognised(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Recognize("server.properties", "node.id=1\n")).To(BeNil())
	g.Expect(read("apiVersion: v1\nkind: Kafka\nspec:\n  replicas: {{ .Values.n }}\n", nil)).To(MatchError(ContainSubstring("k.yaml:4:1: this is a template")))
	g.Expect(read("apiVersion: v1\nkind: Secret\ndata: {password: hunter2}\n", nil)).To(MatchError(And(ContainSubstring("no Kafka,"), Not(ContainSubstring("hunter2")))))
}

func TestTheNameOfARegistryDoesNotMakeANodeATool(t *testing.T) {
	for image, isNode := range map[string]bool{
		"${DOCKER_REGISTRY}confluentinc/cp-server:7.9.0": true, "registry.example/console-team/broker:1": true, "registry.example/kafka-exporter:1": false,
	} {
		err := read("services:\n  broker:\n    image: "+image+"\n    environment: {KAFKA_PROCESS_ROLES: broker, KAFKA_NODE_ID: 1}\n", &forecast.Cluster{})
		NewWithT(t).Expect(err == nil).To(Equal(isNode), "%s: %v", image, err)
	}
}
