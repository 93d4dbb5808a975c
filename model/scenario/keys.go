package scenario

import "math"

// Every key of the file format, with the description that editors show.

var fileForm = newForm("a scenario", "{name: failover, topics: {...}, steps: [...]}",
	may("version", integer(1, formatVersion), "The version of the file format."),
	may("name", aScalar, "Names the scenario and its results folder. Default: the file's name."),
	may("title", aString, "One line that says what the scenario shows."),
	may("description", aString, "A longer explanation."),
	may("tags", oneOrList(aScalar), "Labels to select scenarios by."),
	may("requires", object(conditionForm), "The run is skipped unless this holds."),
	may("claims", listOf(object(claimForm)), "Statements about Kafka that expectations put to the test."),
	may("cluster", object(clusterForm), "The cluster to start. Default: three brokers and one controller."),
	may("topics", mapOf(object(topicForm)), "The topics at the start, by name."),
	may("steps", listOf(object(stepForm)), "What to do, in order."),
)

var conditionForm = newForm("a condition", `{kafka: ">=3.7, <4.3", elr: true}`,
	may("kafka", oneOrList(aVersion), `Bounds on the oldest running broker's version, such as ">=3.7, <4.3".`),
	may("elr", aFlag, "Whether eligible leader replicas are on."),
)

var aVerdict = words(string(Confirmed), string(Refuted))

var claimForm = newForm("a claim", "{id: no-loss, text: No acknowledged write is lost.}",
	must("id", aScalar, "The name by which expectations refer to the claim."),
	may("text", aString, "The statement."),
	may("source", aString, "Where the statement was made."),
	may("verdict", either(aVerdict, oneOrList(object(verdictForm))), "The verdict that the claim is known to get. Default: confirmed."),
)

var verdictForm = newForm("a verdict", `{when: {kafka: ">=3.7"}, verdict: refuted}`,
	may("when", object(conditionForm), "Where this verdict applies. The first that holds is used."),
	must("verdict", aVerdict, "The verdict."),
)

var clusterForm = newForm("cluster", "{brokers: 3}",
	may("brokers", either(integer(1, maxBrokers), someIDs), "A count, with ids from 1, or a list of ids. Default: 3."),
	may("racks", mapOf(oneOrList(aCount)), "The brokers of each rack."),
	may("controllers", either(integer(1, 1), integer(3, 3), words("1", "3", "combined")), "One or three dedicated controllers, or combined nodes. Default: 1."),
	may("timers", words("fast", "default"), "Shortened timers, or Kafka as shipped. Default: fast."),
	may("config", aConfig, "Static settings for every node."),
	may("kafka", aVersion, "The version to start on, for upgrades."),
)

var topicForm = newForm("a topic", "{replicas: [1, 2, 3]}",
	may("replicas", someIDs, "The replicas of the only partition, preferred leader first."),
	may("assignment", listOf(someIDs), "The replicas of each partition."),
	may("partitions", integer(1, maxPartitions), "How many partitions Kafka places. Default: 1."),
	may("replication_factor", integer(1, math.MaxInt16), "How many replicas Kafka gives each partition."),
	may("config", aConfig, "The topic's settings."),
)

var verbKeys = []key{
	may("produce", object(produceForm), "Sends one request to each partition, once, and waits for the reply."),
	may("kill", aTarget, "Ends nodes with SIGKILL."),
	may("stop", aTarget, "Ends nodes with a controlled shutdown."),
	may("start", aTarget, "Starts nodes that are down."),
	may("pause", aTarget, "Freezes nodes."),
	may("resume", aTarget, "Lets paused nodes go on."),
	may("wipe", aTarget, "Deletes the topic data and clean-shutdown marker of brokers that are down."),
	may("cut", object(cutForm), "Silences a link."),
	may("isolate", aTarget, "Cuts nodes off from all other nodes, but not from clients."),
	may("slow", object(slowForm), "Delays or narrows a link."),
	may("drop_acks", aTarget, "Loses the produce responses of brokers, which still append."),
	may("heal", either(words("all"), object(healForm)), "Ends all link faults, or those on a link."),
	may("alter", object(alterForm), "Changes dynamic settings or feature levels."),
	may("create_topic", object(createTopicForm), "Creates a topic."),
	may("reassign", object(reassignForm), "Moves partitions, or cancels a move."),
	may("elect", either(anElection, object(electForm)), "Asks for a leader election."),
	may("add_broker", either(aCount, object(addBrokerForm)), "Starts a new broker."),
	may("roll", either(aNull, words("all"), object(rollForm)), "Restarts nodes one after another."),
	may("load", either(aNull, object(loadForm)), "Starts or stops background writes."),
	may("wait", aDuration, "A duration such as 2s, 0.5 session or 2 lag; or settled."),
	may("external", aString, "Marks where something other than Highwater acts on the cluster."),
}

var stepForm = newForm("", "", verbKeys...).with("a step", "{kill: 3, expect: {isr: [1, 2]}}",
	may("id", aString, "Names the step, for since and --pause-at."),
	may("note", aString, "A remark for the report."),
	may("as", aString, "Keeps the nodes that the step's target resolved to under this name."),
	may("topic", aScalar, "The step's topic, which leader and follower refer to."),
	may("partition", partitions, "The step's partition, which leader and follower refer to."),
	may("settle", aFlag, "With false, the next step comes before any of Kafka's timers fires."),
	may("grace", aDuration, "On a stop: kills a node that has not stopped after this long."),
	may("expect", oneOrList(object(expectForm)), "What must hold after the step."),
)

var (
	topicKey     = may("topic", aScalar, "The topic. It may be left out where there is one.")
	partitionKey = may("partition", partitions, "A number, a list or all. Default: 0.")
	acksKey      = may("acks", anAcks, "0, 1 or all. Default: all.")
	sizeKey      = may("size", aSize, "The bytes in each record, such as 100 or 1KiB. Default: 100.")
	timeoutKey   = may("timeout", aDuration, "The request's own timeout. The default outlasts a fence or an eviction.")
	anElection   = words("preferred", "unclean")
)

var rackForm = newForm("a target", "rack:a", must("rack", aScalar, "The brokers of this rack."))

var produceForm = newForm("produce", "{value: O1, acks: all}",
	may("value", aScalar, "One record."),
	may("values", oneOrList(aScalar), "Several records, in one batch."),
	may("count", integer(1, maxRecords), "This many generated records, in one batch."),
	sizeKey, acksKey, topicKey, partitionKey,
	may("via", aTarget, "The broker to send to. Default: the leader."),
	timeoutKey,
)

var cutForm = newForm("cut", "{from: 3, to: 1, traffic: replication}",
	must("from", aTarget, "Who opens the connections: a target, or clients."),
	may("to", aTarget, "Who takes the connections. Default: every peer."),
	may("traffic", words("all", "replication", "controller", "client"), "The kind of connection. Default: all."),
	may("direction", words("both", "requests", "responses"), "The half of each connection. Default: both."),
)

var slowForm = cutForm.with("slow", "{from: 3, to: 1, latency: 200ms}",
	may("latency", aDuration, "The delay in each named direction."),
	may("jitter", aDuration, "How much the delay varies."),
	may("bandwidth", aSize, "Bytes a second, such as 500KB/s."),
)

// A link is healed as it was written, so the keys of slow are allowed.
var healForm = slowForm.with("heal", "{from: 3, to: 1}, or all")

var alterForm = newForm("alter", "{topic: orders, config: {min.insync.replicas: 2}}",
	topicKey,
	may("broker", aTarget, "The brokers whose settings change."),
	may("cluster", aFlag, "With true, the default for all brokers changes."),
	may("features", mapOf(integer(0, math.MaxInt16)), "Feature levels to finalize, by name."),
	may("config", aConfig, "The settings to set."),
	may("unset", oneOrList(aString), "The settings to remove."),
)

var createTopicForm = topicForm.with("create_topic", "{name: audit, replicas: [1, 2, 3]}",
	must("name", aScalar, "The topic's name."),
)

var reassignForm = newForm("reassign", "{replicas: [1, 2, 3]}",
	topicKey, partitionKey,
	may("replicas", someIDs, "The new replicas, in order."),
	may("replication_factor", integer(1, maxBrokers), "The new number of replicas. Highwater picks the brokers."),
	may("cancel", aFlag, "With true, cancels the move in progress."),
	may("throttle", aSize, "Bytes a second for the move, such as 1MB/s."),
)

var electForm = newForm("elect", "{type: preferred, topic: orders, partition: all}",
	must("type", anElection, "The kind of election."),
	may("topic", aScalar, "The topic. With no topic and no partition, every partition is covered."),
	partitionKey,
)

var addBrokerForm = newForm("add_broker", "{id: 4, rack: c}",
	must("id", aCount, "The new broker's id."),
	may("rack", aScalar, "Its rack."),
)

var rollForm = newForm("roll", "{how: stop, to: current}",
	may("nodes", aTarget, "The nodes to restart, in order. Default: all brokers."),
	may("how", words("stop", "kill"), "How each node is ended. Default: stop."),
	may("to", aVersion, "The version to restart on, or current for the run's own."),
	may("config", aConfig, "Static settings to add, which are kept."),
	may("wait_for_isr", aFlag, "Whether the cluster settles after each restart. Default: true."),
)

var loadForm = newForm("load", "{name: writes, rate: 200}",
	may("name", aScalar, "Names the load. Default: load."),
	topicKey,
	may("partition", partitions, "A number, a list or all. Default: all."),
	may("group", aScalar, "A consumer group that reads along."),
	may("rate", aSize, "Records a second; max or 0 for no limit. Default: 200."),
	may("count", aCount, "Ends the load after this many records. The step waits for them."),
	sizeKey, acksKey,
	may("retries", either(aCount, words("max", "unlimited")), "How often a write is tried again. Default: 0, or max if idempotent."),
	may("idempotent", aFlag, "Whether the producer is idempotent. Default: false."),
	may("linger", aDuration, "How long a batch waits to fill. Default: 0."),
	may("batch_size", aSize, "The bytes in a batch; 0 for one record a request. Default: 16384."),
	timeoutKey,
	may("stop", aScalar, "Ends the load of this name."),
)

var aFigure = rangeOf(aSize)

var expectForm = newForm("an expectation", "{isr: [1, 2], hw: 3}",
	may("result", oneOrList(aString), "The step's outcome: ok, sent, no_reply, no_leader or a Kafka error's name; for a node, ok, exited, not_joined or killed. A list means any of them."),
	may("leader", aTarget, "The leader is this broker, or none. A list means any of them."),
	may("isr", aTarget, "The in-sync replicas are exactly these."),
	may("elr", aTarget, "The eligible leader replicas are exactly these."),
	may("adding", aTarget, "A move is adding exactly these replicas."),
	may("removing", aTarget, "A move is removing exactly these replicas."),
	may("replicas", aTarget, "The assignment is this, in order."),
	may("isr_size", aRange, "The ISR has this size."),
	may("racks", aRange, "The replicas span this many racks."),
	may("hw", aRange, "The leader's high watermark."),
	may("leo", mapOf(aRange), "The log end of each of these replicas."),
	may("readable", oneOrList(aScalar), "A consumer reads exactly these values, in order, loads aside."),
	may("lost", either(oneOrList(aScalar), aFigure), "Exactly these acknowledged values are gone. With load: how many records are."),
	may("fenced", aTarget, "Exactly these brokers are fenced."),
	may("exited", aTarget, "Exactly these nodes are down because they ended by themselves."),
	may("violates", oneOrList(words(spellings(Guarantees())...)), "Exactly these guarantees have been broken so far without permission."),
	may("config", aConfig, "The effective settings of the topic, or of node."),
	may("node", aTarget, "The nodes whose config or log is read."),
	may("log", object(logForm), "Lines in the logs of nodes."),
	may("load", aScalar, "The load whose figures are tested."),
	may("results", mapOf(aRange), "How often the load had each outcome. Others must not occur."),
	may("duplicated", aFigure, "How many of the load's records are duplicated."),
	may("reordered", aFigure, "How many of the load's records are out of order."),
	may("outage", aFigure, "The load's longest time without an acknowledgement."),
	may("p50", aFigure, "The load's median latency."),
	may("p99", aFigure, "The load's 99th percentile of latency."),
	may("throughput", aFigure, "The load's records a second."),
	may("for", aDuration, "The other keys stay true this long."),
	may("seen", either(aFlag, aRange), "The other keys became true during the step: true, or how many times."),
	may("since", aString, "Widens seen and log back to the step with this id."),
	may("topic", aScalar, `The topic, or "*" for all. Default: the step's, or else all.`),
	may("partition", partitions, "A number, a list or all. Default: the step's, or else all."),
	may("when", object(conditionForm), "The expectation is checked only where this holds."),
	may("claim", aScalar, "The id of the claim that this expectation tests."),
)

var logForm = newForm("log", "{node: 1, matches: Shrinking ISR}",
	may("node", aTarget, "The nodes whose logs are read."),
	must("matches", aScalar, "An RE2 pattern."),
	may("count", aRange, "How many lines match on each node. Default: at least one."),
)

var rangeForm = rangeFormOf(aCount)

func rangeFormOf(bound *shape) *form {
	return newForm("a range", "{min: 1, max: 3}",
		may("min", bound, "The least value allowed."),
		may("max", bound, "The greatest value allowed."),
	)
}
