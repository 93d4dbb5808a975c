package wiki

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

// idioms has what the last command of each becomes. An empty value is for one that is not rehearsed, and may change the cluster.
var idioms = map[string]string{
	"kubectl annotate pod shop-broker-1 strimzi.io/manual-rolling-update=true":        "verb: roll 1",
	"kubectl annotate strimzipodset shop-kafka strimzi.io/manual-rolling-update=true": "verb: roll all brokers",
	"kubectl annotate pod shop-kafka-2 strimzi.io/delete-pod-and-pvc=true":            "verb: stop and replace and start 2",
	"kubectl scale kafkanodepool broker --replicas=2":                                 "verb: stop or start nodes until the first 2 of 1, 2, 3 run",
	"kubectl scale sts/kafka --replicas 4; docker stop kafka-4":                       "verb: stop 4",
	"kubectl scale deployment kafka-2 --replicas=0":                                   "verb: stop 2",
	"kubectl delete pod -l strimzi.io/pool-name=broker":                               "verb: stop and start 1, 2, 3",
	"kubectl delete pod -l app=kafka,component=controller":                            "verb: stop and start c1, c2, c3",
	"kubectl delete pod kafka-2 --force=false":                                        "verb: stop and start 2",
	"kubectl delete pvc/data-kafka-2 pod/kafka-2":                                     "verb: stop and replace and start 2",
	"kubectl delete pvc data-1-my-cluster-kafka-2":                                    "verb: replace 2, when it next starts; the command waits for the pod to go",
	"kubectl drain mango --ignore-daemonsets":                                         "verb: stop and start 3",
	"kubectl wait --for=condition=Ready pod/kafka-1":                                  "verb: wait until the nodes are up, which is before they have caught up",
	"kubectl rollout restart statefulset kafka-controller":                            "verb: roll c1, c2, c3",
	"kubectl rollout restart deployment/kafka-2":                                      "verb: stop and start 2",
	"kubectl set image sts/kafka jmx-exporter=bitnami/kafka:3.9.0":                    "verb: roll all brokers",
	"kubectl exec kafka-2 -- kill 1":                                                  "verb: stop and start 2",
	"kubectl exec -ti tools /bin/bash -- bin/kafka-topics.sh --list":                  "run: kafka-topics --list",
	`kubectl patch sts kafka -p '{"spec": {"updateStrategy": {"type": "OnDelete"}}}'; kubectl set image sts/kafka k=apache/kafka:4.0.1`: "verb: 1, 2, 3 on 4.0.1, when next restarted",

	"docker restart shop-kafka2-1":                  "verb: stop and start 2",
	"docker restart shop-kafka-3-1":                 "verb: stop and start 3",
	"docker stop -t 0 kafka-2":                      "verb: kill 2",
	"docker restart -t 0 kafka-2":                   "verb: kill and start 2",
	"docker compose up -d --force-recreate kafka-2": "verb: stop and start 2",
	"docker compose restart":                        "verb: stop and start 1, 2, 3, c1, c2, c3",
	"docker volume rm shop_kafka-2-data":            "verb: replace 2",

	"ssh kafka-2 sudo systemctl restart kafka-controller":       "verb: stop and start c2",
	"ssh kafka-2 sudo systemctl restart confluent-kcontroller":  "verb: stop and start c2",
	"ssh node2 sudo systemctl restart confluent-server":         "verb: stop and start 2",
	"ssh kafka-1 /opt/kafka/bin/kafka-server-stop.sh":           "verb: stop 1",
	"ssh kafka-1 kafka-server-start.sh -daemon /etc/server.txt": "verb: start 1",
	"ssh kafka-1 kafka-storage.sh format -t id -c f":            "verb: nothing, since Highwater formats a new volume itself",
	"ssh kafka-2 sudo reboot":                                   "verb: stop and start 2",
	"ssh kafka-2 sudo shutdown -h now":                          "verb: stop 2",
	"ssh kafka-2 sudo pkill -9 -f kafka.Kafka":                  "verb: kill 2",
	"ssh kafka-2 'sudo rm -rf /var/lib/kafka/data/*'":           "verb: replace 2",
	"aws kafka reboot-broker --cluster-arn X --broker-ids 1":    "verb: stop and start 1",

	"notify the team":                   "run: nothing, since the setup ignores it",
	"echo x > /etc/motd":                "run: echo x",
	"sudo ./bounce.sh --host kafka-2":   "verb: kill 2; start 2",
	"ssh kafka-3 bounce":                "verb: stop and start 3",
	"await-isr":                         "verb: wait until settled",
	"kafka topics --describe --topic a": "run: kafka-topics --bootstrap-server $BOOTSTRAP --describe --topic a",

	"docker restart shop-postgres-1": "", "docker restart kafka-postgres-1": "", "kubectl delete pod orders-api-7d9f8b6c5-x2kqp": "",
	"kubectl rollout restart deployment/ingress-nginx-controller": "", "kubectl rollout restart deployment/kafka-lag-monitor": "",
	"kubectl rollout restart deployment/cert-controller": "", "kubectl delete pod -l app=billing": "", "kubectl drain node-a": "",
	"ssh 10.0.0.3 systemctl restart kafka": "", "ssh db-2 reboot": "", "ssh kafka-2 rm -rf /var/lib/kafka/data/orders-0": "",
	"kubectl apply -f kafka.yaml": "", "curl -X POST http://cruise/rebalance": "", "echo a=b >> server.properties": "",
}

func TestWhatEachIdiomBecomes(t *testing.T) {
	for script, want := range idioms {
		page := NewPage(threeAndThree, nil, map[string]scenario.NodeID{"mango": 3})
		block := page.Add(1, script)
		g := NewWithT(t)
		g.Expect(page.List().Problems).To(BeEmpty(), script)
		if last := block.Commands[len(block.Commands)-1]; want == "" {
			g.Expect(block.Commands).To(ContainElement(And(HaveField("Action", NotRehearsed), HaveField("MayChange", true))), script)
		} else {
			g.Expect(string(last.Action)+": "+last.Becomes).To(Equal(want), script)
			g.Expect(block.Commands).NotTo(ContainElement(HaveField("Action", NotRehearsed)), script)
		}
	}
}

func TestACommandThatOnlyReadsIsKnownNotToChangeAnything(t *testing.T) {
	for _, script := range []string{
		"kubectl get pods", "docker compose --dry-run stop kafka-2", "kubectl delete pod kafka-1 --dry-run=client", "ssh kafka-1 systemctl status kafka", "df -h",
		"kafka-metadata-quorum remove-controller --controller-id 2 --dry-run", "curl -s http://kafka-1:7071/metrics", "grep x /var/log/kafka/server.log",
		"Topic: orders Partition: 0", "kubectl logs billing-0", "kafka-topics --describe --colour",
	} {
		result, s := play(t, script)
		NewWithT(t).Expect(result.LeftOut).To(ConsistOf(HaveField("MayChange", script == "kafka-topics --describe --colour")), script)
		NewWithT(t).Expect(s.changes).To(BeEmpty(), script)
	}
}

func TestTheListingNamesWhatAVersionLacks(t *testing.T) {
	page := NewPage(threeAndThree, nil, nil)
	page.Add(1, `kafka-topics.sh --zookeeper zk:2181 --describe
kafka-console-producer.sh --broker-list kafka-1:9092 --topic orders
kafka-console-consumer.sh --bootstrap-server kafka-1:9092 --whitelist 'ord.*'
kafka-preferred-replica-election.sh
kafka-run-class.sh kafka.tools.GetOffsetShell --bootstrap-server kafka-1:9092
kafka-groups.sh --list
kafka-features.sh upgrade --release-version 4.4`)
	tools := page.List().Tools
	lacks := func(major, minor int) (all []string) {
		for _, call := range tools {
			all = append(all, call.Lacks(scenario.Version{Major: major, Minor: minor})...)
		}
		return all
	}
	g := NewWithT(t)
	g.Expect(lacks(4, 4)).To(Equal([]string{
		"the option --zookeeper of kafka-topics", "the option --broker-list of kafka-console-producer", "the option --whitelist of kafka-console-consumer",
		"kafka-preferred-replica-election", "the class kafka.tools.GetOffsetShell",
	}))
	g.Expect(lacks(3, 6)).To(Equal([]string{"the option --zookeeper of kafka-topics", "kafka-preferred-replica-election", "kafka-groups"}))
	g.Expect(lacks(9, 0)).To(Equal(lacks(4, 4)))
}
