package kafkacli

import (
	"os/exec"
	"strings"
	"testing"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func commandsOf(t *testing.T, yamlStep string, number int) string {
	t.Helper()
	source, err := scenario.Parse("test.yaml", []byte("cluster: {brokers: 3}\ntopics: {orders: {replicas: [1, 2], config: {min.insync.replicas: 2}}}\nsteps:\n  - "+yamlStep))
	if err != nil {
		t.Fatal(err)
	}
	after := &verdict.Picture{Partitions: []verdict.PartitionPicture{{
		Partition: scenario.Partition{Topic: "orders"}, PartitionState: trace.PartitionState{Replicas: []scenario.NodeID{1, 2, 3}},
	}}}
	run := &verdict.Run{Kafka: scenario.Version{Major: 3, Minor: 9}, Source: source, Steps: []verdict.Step{{}, {Predicted: after}, {Predicted: after}}}
	return strings.Join(Commands(run, number), "\n")
}

func TestCommands(t *testing.T) {
	if got := commandsOf(t, "kill: 1", 0); !strings.HasSuffix(got, "--create --topic orders --replica-assignment 1:2 --config min.insync.replicas=2") {
		t.Errorf("the set-up gives %s", got)
	}
	for step, want := range map[string]string{
		"produce: {value: O1, acks: 1}":  "--topic orders --request-required-acks 1",
		"produce: {count: 10, size: 64}": "--num-records 10 --record-size 64 --throughput -1 --producer-props",
		"load: {name: a, rate: 50}":      "--throughput 50",
		"kill: leader":                   "# on the leader of orders-0\nkill -KILL",
		"{stop: 1, grace: 1.5 session}":  "kafka-server-stop.sh\nsleep 3\n# if it is still running\nkill -KILL",
		"elect: unclean":                 "--election-type unclean",
		"alter: {topic: orders, config: {cleanup.policy: 'compact,delete'}}": "topics --entity-name orders --add-config 'cleanup.policy=[compact,delete]'",
		"alter: {broker: 2, unset: [min.insync.replicas]}":                   "brokers --entity-name 2 --delete-config min.insync.replicas",
		"alter: {features: {eligible.leader.replicas.version: 1}}":           "upgrade --feature eligible.leader.replicas.version=1",
		"reassign: {replication_factor: 3}":                                  `{"topic":"orders","partition":0,"replicas":[1,2,3]}`,
		"reassign: {replicas: [3, 2], throttle: 1024}":                       "--execute --throttle 1024",
	} {
		if got := commandsOf(t, step, 1); !strings.Contains(got, want) {
			t.Errorf("%s gives\n%s\nwant %s", step, got, want)
		}
	}
	if got := commandsOf(t, "isolate: 1", 1); got != "" {
		t.Errorf("Kafka has no tool that cuts a link, got %s", got)
	}
}

func TestCommandsOfTransactionsAndGroups(t *testing.T) {
	const producer = "producer: {name: pay, transactional_id: payments}\n  - "
	for step, want := range map[string]string{
		"commit: pay":                          "commitTransaction()\nkafka-transactions.sh" + bootstrap + " describe --transactional-id payments",
		"produce: {value: a, producer: pay}":   "describe-producers --topic orders --partition 0",
		"kill: txn:pay":                        "# on the transaction coordinator of pay",
		"load: {name: a, transactional: true}": "--transactional-id a --transaction-duration-ms",
		"consume: {group: g, count: 2, isolation: committed, reset: latest}": "--group g --isolation-level read_committed --consumer-property auto.offset.reset=latest --max-messages 2",
	} {
		if got := commandsOf(t, producer+step, 2); !strings.Contains(got, want) {
			t.Errorf("%s gives\n%s\nwant %s", step, got, want)
		}
	}
}

func TestEveryVerbHasAHandler(t *testing.T) {
	for _, verb := range scenario.Verbs() {
		if handlerOf(verb) == nil {
			t.Errorf("%s has no handler", verb)
		}
	}
}

type foreignAction string

func (f foreignAction) Verb() string { return string(f) }

func TestAnActionWithoutAHandlerShowsAsAnError(t *testing.T) {
	for _, action := range []foreignAction{"melt", "kill", "load"} {
		run := &verdict.Run{Source: &scenario.Scenario{Steps: []scenario.Step{{Action: action}}}, Steps: make([]verdict.Step, 2)}
		if got := Commands(run, 1); len(got) != 1 || !strings.HasPrefix(got[0], "# error:") {
			t.Errorf("%s gives %q", action, got)
		}
	}
}

func TestAValueReachesTheProducerAsWritten(t *testing.T) {
	const value = "it's $(echo no) `echo no`; * \\ \"%s\""
	line := commandsOf(t, "produce: {value: '"+strings.ReplaceAll(value, "'", "''")+"'}", 1)
	input, _, _ := strings.Cut(line, " | kafka-console-producer.sh")
	if got, err := exec.Command("sh", "-c", input).Output(); err != nil || string(got) != value+"\n" {
		t.Errorf("%s prints %q, %v", input, got, err)
	}
}
