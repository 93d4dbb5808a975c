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
	may("bug", object(bugForm), "A known bug of Kafka's that makes the scenario fail."),
	may("claims", listOf(object(claimForm)), "Statements about Kafka that expectations put to the test."),
	may("cluster", object(clusterForm), "The cluster to start. Default: three brokers and one controller."),
	may("topics", mapOf(object(topicForm)), "The topics at the start, by name."),
	may("steps", listOf(object(stepForm)), "What to do, in order."),
	may("after", listOf(object(stepForm)), "What to do and check once the page of `rehearse --setup` has run."),
	may("allow", oneOrList(words(spellings(HarmKinds())...)), "The kinds of harm that do not fail that page."),
	may("commands", mapOf(either(words("ignore"), object(runForm), oneOrList(mapOf(&shape{})))),
		"What becomes of that page's commands, by pattern: ignore, steps, or another command."),
)

var runForm = newForm("a command", "{run: systemctl restart kafka}",
	must("run", aString, "The command to take its place. $1 is what the pattern's first * has matched."),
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
	may("racks", mapOf(oneOrList(either(aCount, aString))), "The brokers and dedicated controllers of each rack."),
	may("controllers", either(integer(1, 1), integer(3, 3), integer(5, 5), words("1", "3", "5", "combined")), "One, three or five dedicated controllers, or combined nodes. Default: 1."),
	may("quorum", words("static", "dynamic"), "Whether the voters are fixed, or may change (from Kafka 3.9). Default: static."),
	may("disks", integer(1, maxDisks), "The log directories of each broker. Several need Kafka 3.7. Default: 1."),
	may("timers", words("fast", "default"), "Shortened timers, or Kafka as shipped. Default: fast."),
	may("config", aConfig, "Static settings for every node."),
	may("controller_config", aConfig, "Static settings for the dedicated controllers alone, over config."),
	may("kafka", aVersion, "The version to start on, for upgrades."),
	may("security", object(securityForm), "Secures the listeners of apps and outside clients."),
)

var topicForm = newForm("a topic", "{replicas: [1, 2, 3]}",
	may("replicas", someIDs, "The replicas of the only partition, preferred leader first."),
	may("assignment", listOf(someIDs), "The replicas of each partition."),
	may("partitions", integer(1, maxPartitions), "How many partitions Kafka places. Default: 1."),
	may("replication_factor", integer(1, math.MaxInt16), "How many replicas Kafka gives each partition."),
	may("config", aConfig, "The topic's settings."),
)

var stepForm = newForm("", "", each(verbs, func(v verb) key { return v.key })...).with("a step", "{kill: 3, expect: {isr: [1, 2]}}",
	may("id", aString, "Names the step, for since and --pause-at."),
	may("note", aString, "A remark for the report."),
	may("at", aScalar, "Under after: plays the step when the page's section with this heading ends."),
	may("as", aString, "Keeps the nodes that the step's target resolved to under this name."),
	may("topic", aScalar, "The step's topic, which leader and follower refer to."),
	may("partition", partitions, "The step's partition, which leader and follower refer to."),
	may("settle", aFlag, "With false, the next step comes before any of Kafka's timers fires."),
	may("grace", aDuration, "On a stop: kills a node or an app that has not stopped after this long."),
	may("keep", words(spellings([]Keep{KeepNone, KeepAll, KeepTorn})...), "On a power_off: how much survives of what was not synced. Default: none."),
	may("disk", integer(1, maxDisks), "On a replace: the only disk to replace, from 1. Default: the whole volume."),
	may("expect", oneOrList(object(expectForm)), "What must hold after the step."),
)

var (
	topicKey     = may("topic", aScalar, "The topic. It may be left out where there is one.")
	partitionKey = may("partition", partitions, "A number, a list or all. Default: 0.")
	acksKey      = may("acks", anAcks, "0, 1 or all. Default: all.")
	sizeKey      = may("size", aSize, "The bytes in each record, such as 100 or 1KiB. Default: 100.")
	timeoutKey   = may("timeout", aDuration, "The request's own timeout. The default outlasts a fence or an eviction.")
)

var targetForm = newForm("a target", "rack:a",
	may("rack", aScalar, "The brokers of this rack."),
	may("coordinator", aScalar, "The coordinator of this group."),
	may("txn", aScalar, "The transaction coordinator of this producer."),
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
	may("committed", oneOrList(aScalar), "A read_committed consumer reads exactly these values, in order, loads aside."),
	may("lso", aRange, "The leader's last stable offset."),
	may("consumed", oneOrList(aScalar), "This consume step read exactly these values, in order, loads aside."),
	may("lost", either(oneOrList(aScalar), aFigure), "Exactly these acknowledged values are gone. With load or client: how many records are."),
	may("log_start", aRange, "The offset at which the leader's log starts."),
	may("latest", mapOf(aScalar), "A consumer's last value for each key is exactly this. A deleted key is absent."),
	may("drained", aTarget, "These brokers hold no replica, internal topics included."),
	may("active", aTarget, "Exactly these controllers act as the quorum's leader. The word controller means the elected one."),
	may("voters", aTarget, "The quorum's voters are exactly these."),
	may("healthy", aFlag, "Every partition has a leader and a full ISR, the quorum is whole, and a write, a commit, a transaction and an admin request succeed."),
	may("fenced", aTarget, "Exactly these brokers are fenced."),
	may("exited", aTarget, "Exactly these nodes are down because they ended by themselves."),
	may("violates", oneOrList(words(spellings(Guarantees())...)), "Exactly these guarantees have been broken so far without permission."),
	may("config", aConfig, "The effective settings of the topic, or of node."),
	may("node", aTarget, "The nodes whose config or log is read."),
	may("log", object(logForm), "Lines in the logs of nodes."),
	may("load", aScalar, "The load whose figures are tested."),
	may("client", aScalar, "The app, or the client id of the outside client, whose figures are tested."),
	may("group", aScalar, "The consumer group whose figures are tested."),
	may("offset", either(aRange, words("none")), "The group's committed offset in each partition, or none."),
	may("lag", aRange, "How many offsets lie between the group's commits and the high watermarks, in all."),
	may("rebalances", aRange, "How many times the group's partitions were assigned anew after the first time."),
	may("results", mapOf(aRange), "How many records of the load or client had each outcome. Others must not occur."),
	may("acknowledged", aFigure, "How many of its records were acknowledged."),
	may("duplicated", aFigure, "How many of its records are duplicated."),
	may("reordered", aFigure, "How many of its records are out of order."),
	may("outage", aFigure, "Its longest time without an acknowledgement."),
	may("p50", aFigure, "Its median latency."),
	may("p99", aFigure, "Its 99th percentile of latency."),
	may("throughput", aFigure, "Its records a second."),
	may("skipped", aFigure, "How many records the commits of the client or group have passed although the group never fetched them."),
	may("redelivered", aFigure, "How many records the client or group has fetched again."),
	may("abandoned", aFigure, "How many records the client sent without success, and gave up on."),
	may("fed", aRange, "How many inputs the feeds have handed over, up to the latest drain."),
	may("missing", aRange, "How many of those gave fewer outputs than in the calm start."),
	may("repeated", aRange, "How many of those gave more outputs than in the calm start."),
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
