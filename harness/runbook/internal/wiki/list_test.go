package wiki

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

var threeAndThree, _ = scenario.Parse("setup.yaml", []byte(`
cluster: {brokers: 3, controllers: 3, quorum: dynamic}
topics: {orders: {replicas: [1, 2, 3]}}
commands:
  notify: ignore
  "> /etc/motd": ignore
  ./bounce.sh --host *: [{kill: $1}, {start: $1}]
  await-isr: {wait: settled}
  bounce: {run: systemctl restart kafka}
  kafka topics *: {run: kafka-topics --bootstrap-server b $1}
`))

func list(script string, values map[string]string) (lines []string, problems []Problem) {
	page := NewPage(threeAndThree, values, map[string]scenario.NodeID{"mango": 3})
	block := page.Add(1, script)
	problems = page.List().Problems
	for _, c := range block.Commands {
		lines = append(lines, fmt.Sprintf("%s: %s", c.Action, c.Becomes))
	}
	return lines, problems
}

func TestAKafkaCommandIsAimedAtTheRehearsalWhateverCarriesIt(t *testing.T) {
	const command = "--bootstrap-server prod:9092 --list --command-config /etc/client.properties"
	for _, script := range []string{
		"/opt/kafka/bin/kafka-topics.sh %s", "$KAFKA_BIN/kafka-topics %s", "kubectl -n kafka exec -it kafka-0 -c kafka -- bin/kafka-topics.sh %s",
		"sudo docker exec -u root -it kafka kafka-topics %s", "docker compose -f x.yml exec -T kafka kafka-topics %s", "ssh -i key ops@host sudo -u kafka kafka-topics %s",
		"watch -n 5 'kubectl exec <pod> -- kafka-topics %s'", "timeout 5 env A=b nohup kafka-topics %s", "bash -lc \"kafka-topics %s\"",
		"T='kubectl exec a -- kafka-topics'; $T %s", "k() { docker exec a \"$@\"; }; k kafka-topics %s", "X=$(kafka-topics %s)", "ssh a <<EOF\nkafka-topics %s\nEOF",
	} {
		lines, problems := list(fmt.Sprintf(script, command), nil)
		NewWithT(t).Expect(problems).To(BeEmpty(), script)
		NewWithT(t).Expect(lines).To(ConsistOf("run: kafka-topics --bootstrap-server $BOOTSTRAP --list"), script)
	}
}

func TestWhatEachCommandBecomes(t *testing.T) {
	for script, want := range map[string]string{
		"kubectl delete pod -n kafka events-brokers-2":                              "verb: stop and start 2",
		"kubectl delete pod/kafka-1 --force":                                        "verb: kill and start 1",
		"kubectl delete pvc data-0-kafka-controller-3 --wait=false":                 "verb: replace c3, when it next starts",
		"kubectl rollout restart statefulset/kafka":                                 "verb: roll all brokers",
		"kubectl set image sts/kafka kafka=apache/kafka:4.0.1":                      "verb: roll all brokers to 4.0.1",
		"docker kill mango":                                                         "verb: kill 3",
		"docker compose stop -t 30 kafka1 kafka2":                                   "verb: stop 1, 2",
		"ssh kafka-2.eu-west-1.example sudo systemctl start kafka.service":          "verb: start 2",
		"systemctl stop kafka@3":                                                    "verb: stop 3",
		"ssh kafka-2\nsudo service kafka restart":                                   "verb: stop and start 2",
		"kubectl logs -f kafka-1 --tail=5":                                          "run: the log of node 1",
		"ssh kafka-3 journalctl -u kafka":                                           "run: the log of node 3",
		"kcat -Lb prod:9092 -X sasl.password=x":                                     "run: kcat -F /dev/null -b $BOOTSTRAP -L --",
		"kafka-features --bootstrap-controller=prod:9093 describe":                  "run: kafka-features --bootstrap-controller $CONTROLLERS describe",
		"kafka-topics --bootstrap-server $UNSET --list":                             "run: kafka-topics --bootstrap-server $BOOTSTRAP --list",
		"kafka-run-class kafka.admin.ConfigCommand --describe":                      "run: kafka-run-class kafka.admin.ConfigCommand --describe",
		"kafka-producer-perf-test --producer-props acks=1 bootstrap.servers=prod:1": "run: kafka-producer-perf-test --producer-props acks=1 bootstrap.servers=$BOOTSTRAP",
		"awk 'NR>1 {print $5/2, \"a|b\"}'":                                          "run: awk -- 'NR>1 {print $5/2, \"a|b\"}'",
		"sed -n '/^a/p;s|x|[/]|g' /tmp/a":                                           "run: sed -n -- '/^a/p;s|x|[/]|g' /tmp/a",
	} {
		lines, problems := list(script, nil)
		NewWithT(t).Expect(problems).To(BeEmpty(), script)
		NewWithT(t).Expect(lines[len(lines)-1]).To(Equal(want), script)
	}
}

func TestAllElseIsNotRehearsed(t *testing.T) {
	for _, script := range []string{
		"kubectl get pods", "kubectl delete pod kafka-zookeeper-1", "kubectl rollout restart deployment/billing", "kubectl delete pod kafka-1 --dry-run=client",
		"ssh kafka-1 systemctl restart nginx", "systemctl restart kafka", "curl https://example.com", "pkill java", "kill 1", "rm /etc/hosts", "./fix.sh", "bash fix.sh",
		"source fix.sh", "find . -exec rm {} +", "cat /etc/passwd", "tee ../../x", "sort -o /etc/x", "sort --compress-program=ssh", "grep -r x .", "date 010100002020",
		"sed -i s/a/b/ f", "sed 's/a/b/e'", "sed 'w /tmp/x'", "sed '/a/{n;w /tmp/x\n}'",
		"sed -e p -e 'r /etc/passwd'", `awk 'BEGIN {system("x")}'`, `awk '{print > "/etc/x"}'`, `awk '{print "}" | "sh"}'`,
		`awk '{print /"/ > "f"}'`, `awk '{print /1;/ > "f"}'`, `awk 'BEGIN {"id" | getline}'`, "awk -f prog", `jq 'import "x" as $x; .'`, "jq --rawfile a /etc/passwd .",
		"kafka-server-stop.sh", "kafka-run-class kafka.Kafka x", "kafka-run-class kafka.tools.JmxTool", "kafka-topics --boot prod:9092", "kafka-dump-log --files /var/lib/kafka/x.log",
		"kafka-console-producer --producer-property metric.reporters=a.B", "kafka-console-consumer --formatter com.example.Formatter", "kcat -X plugin.library.paths=x -L",
		"kcat -C -r http://registry", "> /etc/hosts", "echo (",
		"kafka-verifiable-producer --broker prod:9092", "kafka-verifiable-consumer --consumer=/etc/x", "kafka-configs --alter --add-config-file x",
		"kafka-configs --alter --broker 1 --add-config a=1,advertised.listeners=X://prod:1", "kafka-configs --alter --add-config=listener.name.x.ssl.keystore.location=/etc/x",
	} {
		lines, problems := list(script, nil)
		NewWithT(t).Expect(problems).To(BeEmpty(), script)
		NewWithT(t).Expect(lines).To(ConsistOf(HavePrefix("not_rehearsed: ")), script)
	}
}

func TestEveryMissingValueIsNamedAtOnce(t *testing.T) {
	g := NewWithT(t)
	const script = "ID=<broker id>\nkubectl describe pod <unused>\nkafka-topics --topic '<topic>' --partitions $COUNT ${EXTRA:-}\ndocker stop kafka-$ID\ndocker stop kafka-7"
	_, problems := list(script, nil)
	g.Expect(problems).To(HaveExactElements(
		Problem{3, "<topic> has no value: add --var topic=VALUE"}, Problem{3, "<COUNT> has no value: add --var COUNT=VALUE"},
		Problem{4, "<broker-id> has no value: add --var broker-id=VALUE"}, And(HaveField("Line", 5), HaveField("Message", ContainSubstring("--node kafka-7=ID")))))

	lines, problems := list(script, map[string]string{"BROKER_ID": "2", "topic": "a'; docker kill kafka-1; '", "COUNT": "3"})
	g.Expect(problems).To(HaveLen(1))
	g.Expect(lines).To(And(HaveLen(4), ContainElement("verb: stop 2")), "a value stays text")
}

func TestAPageThatMultipliesItselfIsRefused(t *testing.T) {
	for _, script := range []string{"f() { f; f; f; }; f", strings.Repeat("for i in {1..16}; do ", 8) + "echo $i; " + strings.Repeat("done; ", 8)} {
		_, problems := list(script, nil)
		NewWithT(t).Expect(problems).To(ConsistOf(HaveField("Message", ContainSubstring("which is the limit"))))
	}
}
