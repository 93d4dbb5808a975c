package kafka

import (
	"math"
	"strconv"
	"strings"
)

// reach says which partitions a setting that is outside the model bears on.
type reach uint8

const (
	// nowhere is the reach of a setting that is never a gap.
	nowhere reach = iota
	// onLog is a topic's setting, or the brokers' default for it. The names of one row are synonyms.
	onLog
	// onLargeBatches is onLog, but only where the limit on a batch's size has been raised.
	onLargeBatches
	// onReplicas is the partitions of which the broker holds a replica.
	onReplicas
	// onFollowers is those of them that have several replicas.
	onFollowers
	// onThrottled is those of them whose topic lists throttled replicas.
	onThrottled
	// onCoordinators is whatever a scripted producer or consumer does.
	onCoordinators
	// onCluster is every partition, and fencing and start-up.
	onCluster
)

// settingRow says how the model treats some settings. Kafka's default is never a gap.
type settingRow struct {
	// names are separated by spaces. One that ends in * is a prefix, and counts only for names that no row has whole.
	names    string
	modelled bool
	reach    reach
	// unless are further values that are no gap.
	unless values
	why    string
}

// values is a set of a setting's values. The zero value is empty.
type values struct {
	text string
	has  func(value, standard string) bool
}

func numbers(text string, has func(n, standard int64) bool) values {
	return values{text, func(value, standard string) bool {
		n, err := strconv.ParseInt(value, 10, 64)
		byDefault, _ := strconv.ParseInt(standard, 10, 64)
		return err == nil && has(n, byDefault)
	}}
}

func between(text string, least, most int64) values {
	return numbers(text, func(n, _ int64) bool { return least <= n && n <= most })
}

func atLeast(text string, least int64) values { return between(text, least, math.MaxInt64) }

var (
	raised   = numbers("above the default", func(n, standard int64) bool { return n > standard })
	lowered  = numbers("below the default", func(n, standard int64) bool { return n < standard })
	positive = atLeast("above 0", 1)

	rackAware = values{"Kafka's `RackAwareReplicaSelector`", func(value, _ string) bool {
		return value == "org.apache.kafka.common.replica.RackAwareReplicaSelector"
	}}
)

// hourMs outlasts a run.
const hourMs = 3_600_000

const whySegment = "a batch that is larger than a segment is refused"

// settingRows classify every setting of knownSettings. A name in several rows is a gap if any of them says so.
var settingRows = []settingRow{
	{names: "min.insync.replicas", modelled: true, why: "decides which writes are refused, and when the high watermark stands still"},
	{names: "unclean.leader.election.enable unclean.leader.election.interval.ms", modelled: true, why: "decide whether and when a replica outside the ISR is elected"},
	{names: "auto.leader.rebalance.enable leader.imbalance.check.interval.seconds", modelled: true, why: "decide whether the preferred leader may take over by itself"},
	{names: "broker.session.timeout.ms broker.heartbeat.interval.ms", modelled: true, why: "decide when a silent broker is fenced"},
	{names: "replica.lag.time.max.ms", modelled: true, why: "decides when a follower leaves the ISR"},
	{names: "broker.rack", modelled: true, why: "decides where Kafka places replicas"},
	{names: "max.message.bytes message.max.bytes", modelled: true, why: "decide which batches are too large"},
	{names: "leader.replication.throttled.* follower.replication.throttled.*", modelled: true, why: "slow down a replica that is outside the ISR"},

	{names: "cleanup.policy log.cleanup.policy delete.retention.ms log.cleaner.delete.retention.ms", modelled: true, why: "decide whether records may be compacted away, and tombstones too"},
	{names: "retention.ms log.retention.ms log.retention.minutes log.retention.hours retention.bytes log.retention.bytes", modelled: true, why: "below an hour or 1 GiB, let a log's start move by itself"},
	{names: "flush.messages log.flush.interval.messages log.flush.scheduler.interval.ms segment.ms log.roll.ms log.roll.hours", modelled: true, why: "decide what a power cut may take"},
	{names: autoJoinSetting, modelled: true, why: "lets a controller make itself a voter"},
	{names: metadataLimitSetting, modelled: true, why: "decides which commits are refused"},
	{names: "delete.topic.enable", modelled: true, why: "decides whether a topic can be deleted"},
	{names: verificationSetting, modelled: true, why: "decides whether a leader asks the coordinator before a transaction's first write"},
	{names: "transaction.max.timeout.ms transaction.abort.timed.out.transaction.cleanup.interval.ms", modelled: true, why: "decide which timeouts a producer may have, and when they are noticed"},
	{names: "transaction.state.log.num.partitions transaction.state.log.replication.factor transaction.state.log.min.isr offsets.topic.num.partitions offsets.topic.replication.factor",
		modelled: true, why: "lay out the coordinators' topics"},

	{names: "transactional.id.expiration.ms", reach: onCoordinators, unless: atLeast("an hour or more", hourMs), why: "a coordinator may forget a producer during the run"},
	{names: "offsets.retention.minutes", reach: onCoordinators, unless: atLeast("an hour or more", 60), why: "a coordinator may forget a group's offsets during the run"},
	{names: "offsets.commit.* group.coordinator.new.enable group.coordinator.rebalance.protocols group.consumer.migration.policy transaction.two.phase.commit.enable",
		reach: onCoordinators, why: "it changes which requests a coordinator takes, or when it answers"},
	{names: "group.min.session.timeout.ms", reach: onCoordinators, unless: between("30 s or less", 0, 30_000), why: "a scripted consumer may not be let in"},
	{names: "group.max.session.timeout.ms", reach: onCoordinators, unless: atLeast("30 s or more", 30_000), why: "a scripted consumer may not be let in"},
	{names: "segment.bytes log.segment.bytes internal.segment.bytes", reach: onLog, unless: atLeast("1 MiB or more", 1<<20), why: whySegment},
	{names: "segment.bytes log.segment.bytes internal.segment.bytes", reach: onLargeBatches, unless: atLeast("100 MiB or more", 100<<20), why: whySegment},
	{names: "max.message.bytes message.max.bytes", reach: onLog, unless: positive, why: "every batch is refused"},
	{names: "max.decompressed.message.bytes", reach: onLog, why: "a batch may be refused for its size once it is unpacked"},
	{names: "message.timestamp.before.max.ms log.message.timestamp.before.max.ms", reach: onLog, unless: atLeast("an hour or more", hourMs), why: "a write that was held up may be refused as too old"},
	{names: "message.timestamp.after.max.ms log.message.timestamp.after.max.ms", reach: onLog, unless: atLeast("an hour or more", hourMs), why: "a write may be refused if the clocks differ"},
	{names: "message.timestamp.difference.max.ms log.message.timestamp.difference.max.ms", reach: onLog, unless: atLeast("an hour or more", hourMs), why: "a write may be refused for its timestamp"},
	{names: "remote.storage.enable", reach: onLog, why: "tiered storage moves records off the brokers"},

	{names: "producer.id.expiration.ms", reach: onReplicas, unless: atLeast("an hour or more", hourMs), why: "a leader may forget a producer during the run"},
	{names: "replica.selector.class", reach: onReplicas, unless: rackAware, why: "a plug-in chooses where consumers read"},
	{names: "replica.fetch.min.bytes", reach: onFollowers, why: "a leader holds back a fetch although it has records"},
	{names: "replica.fetch.wait.max.ms replica.fetch.backoff.ms", reach: onFollowers, unless: lowered, why: "a follower may be slow to fetch over a sound link"},
	{names: "replica.fetch.max.bytes replica.fetch.response.max.bytes fetch.max.bytes", reach: onFollowers, unless: raised, why: "a follower needs more fetches to catch up"},
	{names: "replica.socket.timeout.ms num.replica.fetchers", reach: onFollowers, unless: raised, why: "a follower's fetches may fail over a link that works"},
	{names: "replica.fetch.max.bytes replication.quota.window.* compression.type", reach: onThrottled, why: "it changes how much a throttle lets through"},
	{names: "leader.replication.throttled.rate follower.replication.throttled.rate", reach: onThrottled, unless: positive, why: "the throttle lets nothing through"},

	{names: "controlled.shutdown.enable", reach: onCluster, why: "a broker stops without handing over"},
	{names: "initial.broker.registration.timeout.ms server.max.startup.time.ms", reach: onCluster, why: "it changes when a starting broker gives up"},
	{names: "controller.quorum.append.linger.ms", reach: onCluster, unless: lowered, why: "the controller is slow to commit"},
	{names: "controller.quorum.* metadata.* internal.metadata.*", reach: onCluster, why: "it changes how the controllers elect a leader or keep their log"},
	{names: "request.timeout.ms controller.socket.timeout.ms connections.max.idle.ms socket.connection.setup.* socket.request.max.bytes",
		reach: onCluster, unless: raised, why: "requests between nodes may fail over a link that works"},
	{names: "max.connection.creation.rate max.connections* queued.max.request.bytes", reach: onCluster, why: "a node may turn connections or requests away"},
	{names: "authorizer.class.name principal.builder.class alter.config.policy.* create.topic.policy.class.name client.quota.callback.class config.providers",
		reach: onCluster, why: "a plug-in may refuse requests or change settings"},
	{names: "cordoned.log.dirs", reach: onCluster, why: "a broker may take no new replicas"},
	{names: "eligible.leader.replicas.enable unstable.* remote.log.storage.system.enable zookeeper.metadata.migration.enable",
		reach: onCluster, why: "it turns on a mode of Kafka that the model does not know"},
	{names: "listeners advertised.listeners listener.security.protocol.map inter.broker.listener.name security.inter.broker.protocol controller.listener.names " +
		"control.plane.listener.name early.start.listeners log.dir log.dirs process.roles node.id broker.id zookeeper.connect",
		reach: onCluster, why: "Highwater sets it itself"},

	{names: "flush.* log.flush.* replica.high.watermark.checkpoint.interval.ms log.initial.task.delay.ms",
		why: "the model allows a checkpoint of any age, and a timed sync at any moment"},
	{names: "segment.* log.roll.* index.interval.bytes log.index.* preallocate log.preallocate file.delete.delay.ms log.segment.delete.delay.ms " +
		"compression.* message.timestamp.type log.message.timestamp.type", why: "change how records are stored, not which ones"},
	{names: "log.cleaner.* min.cleanable.dirty.ratio min.compaction.lag.ms max.compaction.lag.ms log.retention.check.interval.ms",
		why: "decide when compaction and retention act, which the model leaves to Kafka"},
	{names: "remote.* log.remote.* local.retention.* log.local.retention.* follower.fetch.last.tiered.offset.enable", why: "matter only under tiered storage, which is a gap"},
	{names: "group.* offsets.* share.* errors.deadletterqueue.* transaction.* transactional.* add.partitions.to.txn.* producer.id.expiration.check.interval.ms",
		why: "concern how members share partitions, and the upkeep of coordinators, which the model does not predict"},
	{names: "ssl.* sasl.* security.providers delegation.token.* password.encoder.* connection.failed.authentication.delay.ms connections.max.reauth.ms",
		why: "every listener is plain text"},
	{names: "background.threads num.io.threads num.network.threads num.recovery.threads.per.data.dir queued.max.requests socket.* replica.socket.receive.buffer.bytes " +
		"max.incremental.fetch.session.cache.slots max.request.partition.size.limit fetch.purgatory.* producer.purgatory.* delete.records.purgatory.*",
		why: "size threads, queues and caches"},
	{names: "metric.reporters metrics.* kafka.metrics.* auto.include.jmx.reporter telemetry.max.bytes controller.performance.*", why: "only measure"},
	{names: "auto.create.topics.enable num.partitions default.replication.factor", why: "a step says in full which topic it creates"},
	{names: "quota.window.* controller.quota.window.* alter.log.dirs.* replica.alter.log.dirs.* num.replica.alter.log.dirs.threads log.dir.failure.timeout.ms",
		why: "the model predicts no client's speed, nor that of a move between disks, and a disk's failure is reported at once"},
	{names: "zookeeper.* broker.id.generation.enable reserved.broker.max.id controlled.shutdown.* leader.imbalance.per.broker.percentage inter.broker.protocol.version " +
		"message.format.version log.message.format.version message.downconversion.enable log.message.downconversion.enable",
		why: "serve ZooKeeper mode or old message formats"},
}

// rowsOf returns the rows that have a name whole, or else the row with its longest prefix.
func rowsOf(name string) []*settingRow {
	var whole, byPrefix []*settingRow
	longest := 0
	for i := range settingRows {
		for pattern := range strings.FieldsSeq(settingRows[i].names) {
			if prefix, isPrefix := strings.CutSuffix(pattern, "*"); pattern == name {
				whole = append(whole, &settingRows[i])
			} else if isPrefix && len(prefix) > longest && strings.HasPrefix(name, prefix) {
				byPrefix, longest = []*settingRow{&settingRows[i]}, len(prefix)
			}
		}
	}
	if whole != nil {
		return whole
	}
	return byPrefix
}
