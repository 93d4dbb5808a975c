// Package kafka is the reference model: Kafka's replication, transactions and committed offsets as a state machine.
// It has no clock of its own. A caller applies actions to a State, asks which Moves
// Kafka may make next and when, and applies one.
package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Rule is one sentence of Kafka's behaviour.
type Rule uint16

// The rules. The table below says what each means.
const (
	RackPlacement Rule = iota
	BornWithActiveISR
	OnlyLeaderAppends
	RefuseBelowMinISR
	MinISRCap
	AcksAllWaits
	AcksOneIgnoresISR
	AcksZeroIsSilent
	ErrorAfterAppend
	ProduceTimeout
	DeposedWhileWaiting
	LostReply
	ShortestLogHW
	StrictHW
	HWWaitsForEvent
	HWCheckpoint
	FollowersFetch
	SlowFetch
	Throttle
	Truncation
	TruncationDropsHW
	LagEviction
	IdleFollowerStays
	Rejoin
	SessionFencing
	ControlledShutdown
	Unfencing
	LeaveISR
	LastMemberStays
	StaleView
	QuorumNeeded
	EmptyAfterWipe
	CleanElection
	PreferredElection
	UncleanOnRequest
	UncleanSetting
	ELRMembership
	ELRElection
	UncleanRestart
	LastKnownLeader
	FencedLastKnownLeader
	MinISRClearsELR
	ELRGuardsMinISR
	StaticSetting
	ReassignStart
	ReassignNeedsAdded
	ReassignNeedsAll
	ShrinkNeedsAll
	ReassignBumpsEpoch
	ReassignCancel
	RemovedStaysEligible
	StaleProducerEpoch
	SequenceGap
	ProducerFencing
	PartitionVerification
	PrepareThenMarkers
	EndsWhatIsOpen
	EpochPerTransaction
	TransactionTimeout
	MarkersResent
	CoordinatorReloads
	MarkerSkipped
	CoordinatorNeedsMinISR
	LastStableOffset
	AbortedRecordsHidden
	CommittedOffset
	OffsetReset
	UnsyncedTail
	TornBatch
	StopSyncs
	FlushSyncs
	RollSyncs
	FailedDisk
	DirectoryNeeded
	BlankVolume
	DeleteRecords
	DeleteWaits
	FollowerTakesStart
	StartCheckpoint
	Retention
	Compaction
	TombstoneExpiry
	Unregistration
	FeatureNeedsAll
	NoWayBack
	VoterIdentity
	LeaderResigns
	FencingNeedsHeartbeat
	StrayBlocks
	ruleCount
)

// RuleInfo describes a rule.
type RuleInfo struct {
	Name string
	// From is the first line that has the rule, and Until the first that no longer has it. Zero is open.
	From, Until scenario.Version
	Source      string
	Statement   string
}

var always scenario.Version

func line(major, minor int) scenario.Version { return scenario.Version{Major: major, Minor: minor} }

// table is the only place in the model that knows version numbers.
var table = [ruleCount]RuleInfo{
	RackPlacement:         {"rack-placement", always, always, "StripedReplicaPlacer", "Kafka spreads a partition's replicas over as many racks as it can, with an unfenced broker first."},
	BornWithActiveISR:     {"born-with-active-isr", always, always, "ReplicationControlManager.createTopic", "A new partition's ISR is its active replicas, and the first of them leads. Min ISR is not checked."},
	OnlyLeaderAppends:     {"only-leader-appends", always, always, "Partition.appendRecordsToLeader", "A broker that does not believe that it leads answers NOT_LEADER_OR_FOLLOWER."},
	RefuseBelowMinISR:     {"refuse-below-min-isr", always, always, "Partition.appendRecordsToLeader", "With fewer in the ISR than min ISR, acks=all gets NOT_ENOUGH_REPLICAS and nothing is appended."},
	MinISRCap:             {"min-isr-cap", line(3, 7), always, "Partition.effectiveMinIsr", "Min ISR is capped at the number of assigned replicas."},
	AcksAllWaits:          {"acks-all-waits", always, always, "DelayedProduce", "acks=all is answered when the high watermark passes the batch, so it waits for the whole ISR."},
	AcksOneIgnoresISR:     {"acks-one-ignores-isr", always, always, "Partition.appendRecordsToLeader", "acks=1 and acks=0 are appended whatever the size of the ISR."},
	AcksZeroIsSilent:      {"acks-zero-is-silent", always, always, "KafkaApis.handleProduceRequest", "acks=0 gets no answer, not even an error."},
	ErrorAfterAppend:      {"error-after-append", always, always, "Partition.checkEnoughReplicasReachOffset", "A write that commits after the ISR fell below min ISR gets NOT_ENOUGH_REPLICAS_AFTER_APPEND."},
	ProduceTimeout:        {"produce-timeout", always, always, "DelayedProduce", "A write that has not committed by its timeout gets REQUEST_TIMED_OUT, and stays in the leader's log."},
	DeposedWhileWaiting:   {"deposed-while-waiting", always, always, "Partition.checkEnoughReplicasReachOffset", "A write that waits while its leader is deposed gets NOT_LEADER_OR_FOLLOWER."},
	LostReply:             {"lost-reply", always, always, "SocketServer", "A broker appends a request that reaches it, whether or not its answer gets back."},
	ShortestLogHW:         {"high-watermark", always, always, "Partition.maybeIncrementLeaderHW", "The leader raises the high watermark to the shortest log that it knows of in the ISR."},
	StrictHW:              {"strict-high-watermark", line(3, 7), always, "Partition.maybeIncrementLeaderHW, KAFKA-15583", "Below min ISR the high watermark stands still, which hides acks=1 records."},
	HWWaitsForEvent:       {"high-watermark-waits-for-event", always, always, "TopicConfigHandler", "Lowering min ISR does not move the high watermark; an append, a fetch at a new offset or a partition change does."},
	HWCheckpoint:          {"high-watermark-checkpoint", always, always, "ReplicaManager.checkpointHighWatermarks", "A killed broker comes back with the high watermark of its last checkpoint, which may be lower. If it still leads alone, it may raise it before it applies a dynamic default of min ISR."},
	FollowersFetch:        {"followers-fetch", always, always, "ReplicaFetcherThread", "A follower copies the log of the leader that it knows, if both agree on the leader epoch."},
	SlowFetch:             {"slow-fetch", always, always, "Replica.updateFetchStateOrThrow", "The leader learns a follower's log end only from its next fetch, so a slow link holds the high watermark back."},
	Throttle:              {"throttle", always, always, "ReplicaManager.shouldLeaderThrottle", "A throttle slows only replicas outside the ISR."},
	Truncation:            {"truncation", always, always, "Partition.readRecords, KIP-101", "A follower cuts its log back to what it shares with the leader, by leader epoch."},
	TruncationDropsHW:     {"truncation-drops-high-watermark", always, always, "AbstractFetcherThread.processFetchRequest, CachedPartition", "A follower ignores the high watermark in the answer that makes it truncate, and may not hear it again until records come."},
	LagEviction:           {"lag-eviction", always, always, "Partition.maybeShrinkIsr", "The leader evicts a follower that is behind, 1 to 1.5 lag limits after it last caught up."},
	IdleFollowerStays:     {"idle-follower-stays", always, always, "ReplicaState.isCaughtUp", "A follower whose log end equals the leader's is never evicted, even if it has stopped fetching."},
	Rejoin:                {"rejoin", always, always, "Partition.maybeExpandIsr", "An active follower joins the ISR when it fetches at the high watermark and in the current epoch. One that restarts within its session may fetch, and join, before it registers."},
	SessionFencing:        {"session-fencing", always, always, "ReplicationControlManager.maybeFenceOneStaleBroker", "The controller fences a broker whose heartbeats have stopped for a session, one broker at a time."},
	ControlledShutdown:    {"controlled-shutdown", always, always, "BrokerHeartbeatManager.calculateNextBrokerState", "A broker that is stopped hands over and is fenced at once, whatever min ISR is. If it cannot reach a controller, it keeps running for up to five minutes."},
	Unfencing:             {"unfencing", always, always, "ReplicationControlManager.handleBrokerUnfenced", "When a broker is unfenced, leaderless partitions hold an election."},
	LeaveISR:              {"leave-isr", always, always, "ReplicationControlManager.handleBrokerFenced", "A broker that is fenced or shutting down leaves every ISR, idle or not."},
	LastMemberStays:       {"last-member-stays", always, always, "PartitionChangeBuilder.build", "Without ELR the ISR is never empty: its last member stays listed, and there is no leader."},
	StaleView:             {"stale-view", always, always, "BrokerLifecycleManager", "A broker that cannot reach the controller goes on with what it last knew, as a leader too. When it is back, it may fetch once more before it hears the news."},
	QuorumNeeded:          {"quorum-needed", always, always, "KafkaRaftClient", "Without a majority of controllers nothing is fenced, evicted or elected."},
	EmptyAfterWipe:        {"empty-after-wipe", always, always, "LogManager.loadLogs", "A broker whose logs were deleted comes back with empty ones. Its directory keeps its id, so without ELR it may still be elected."},
	CleanElection:         {"clean-election", always, always, "PartitionChangeBuilder.electAnyLeader", "The first active ISR member in assignment order is elected. Log length plays no part."},
	PreferredElection:     {"preferred-election", always, always, "PartitionChangeBuilder.electPreferredLeader", "A preferred election gives the lead to the first replica, if it is active and in the ISR."},
	UncleanOnRequest:      {"unclean-on-request", always, always, "ReplicationControlManager.electLeader", "An unclean election that is asked for takes the first active replica, whatever the setting says."},
	UncleanSetting:        {"unclean-setting", line(3, 9), always, "ConfigurationControlManager, KAFKA-12670", "unclean.leader.election.enable is honoured. Older KRaft controllers accept it and ignore it."},
	ELRMembership:         {"elr-membership", line(4, 0), always, "PartitionChangeBuilder.maybePopulateTargetElr, KIP-966", "Replicas that leave an ISR which is then below min ISR become eligible leader replicas."},
	ELRElection:           {"elr-election", line(4, 0), always, "PartitionChangeBuilder.isValidNewLeader", "With an empty ISR, the first active ELR member is elected."},
	UncleanRestart:        {"unclean-restart", line(4, 0), always, "ClusterControlManager.registerBroker", "A broker that registers after a kill or a wipe leaves the ELR."},
	LastKnownLeader:       {"last-known-leader", line(4, 0), always, "PartitionChangeBuilder.canElectLastKnownLeader", "With the ISR and the ELR empty, the last known leader is elected, uncleanly, whatever the setting says."},
	FencedLastKnownLeader: {"fenced-last-known-leader", line(4, 0), line(4, 1), "KAFKA-19522", "The last known leader is elected even while it is fenced."},
	MinISRClearsELR:       {"min-isr-clears-elr", line(4, 0), always, "ConfigurationControlManager.createClearElrRecordsAsNeeded", "A change of a topic's min ISR, or any write of the cluster's, clears the ELR and the last known leader. An unclean restart of a former member still finishes a move that is ready."},
	ELRGuardsMinISR:       {"elr-guards-min-isr", line(4, 0), always, "ConfigurationControlManager.validateAlterConfig", "Under ELR, min ISR cannot be altered for one broker or removed from the cluster."},
	StaticSetting:         {"static-setting", always, always, "DynamicBrokerConfig.validateConfigs", "The lag limit and the other timers cannot be altered on a running broker."},
	ReassignStart:         {"reassign-start", always, always, "PartitionReassignmentReplicas", "A reassignment first assigns the old and the new replicas together; the new ones start outside the ISR."},
	ReassignNeedsAdded:    {"reassign-needs-added", always, always, "PartitionReassignmentReplicas.maybeCompleteReassignment", "A reassignment finishes once the added replicas are in the ISR, with one member that stays."},
	ReassignNeedsAll:      {"reassign-needs-all", line(3, 8), line(4, 3), "KAFKA-15665", "A reassignment also waits for every target replica, even one that it does not touch."},
	ShrinkNeedsAll:        {"shrink-needs-all", line(4, 3), always, "KAFKA-19975", "A reassignment waits for every target replica only if it lowers the replication factor."},
	ReassignBumpsEpoch:    {"reassign-bumps-epoch", always, always, "PartitionChangeBuilder.triggerLeaderEpochBumpForReplicaReassignmentIfNeeded", "Dropping a replica raises the leader epoch, and the dropped replica deletes its log."},
	ReassignCancel:        {"reassign-cancel", always, always, "PartitionReassignmentRevert", "Cancelling drops the added replicas, unless no ISR member would be left."},
	RemovedStaysEligible:  {"removed-stays-eligible", line(4, 0), always, "PartitionChangeBuilder.maybePopulateTargetElr, LeaderAcceptor", "A replica that a move drops may stay in the ELR. A move that would add it back and elect it fails with UNKNOWN_SERVER_ERROR."},

	StaleProducerEpoch:     {"stale-producer-epoch", always, always, "ProducerAppendInfo.checkProducerEpoch", "A leader refuses a batch whose producer epoch is below the last that its log has for that producer."},
	SequenceGap:            {"sequence-gap", always, always, "ProducerAppendInfo.checkSequence", "A batch must go on where the producer's last one in the log ended, or start a new epoch at 0. With nothing of the producer in the log, any number passes."},
	ProducerFencing:        {"producer-fencing", always, always, "TransactionCoordinator.handleInitProducerId", "Starting a producer aborts what its transactional id has open, and raises the epoch. The coordinator refuses any other epoch."},
	PartitionVerification:  {"partition-verification", always, always, "ReplicaManager.maybeSendPartitionsToTransactionCoordinator, KIP-890", "Before a transaction's first write the leader asks the coordinator, which under protocol 2 adds the partition. If the coordinator cannot say, the write gets NOT_ENOUGH_REPLICAS."},
	PrepareThenMarkers:     {"prepare-then-markers", always, always, "TransactionCoordinator.endTransaction", "A commit or an abort is answered once the coordinator's log has it. Markers follow where acks=all can be met, and until the last one the id gets CONCURRENT_TRANSACTIONS."},
	EndsWhatIsOpen:         {"ends-what-is-open", always, always, "TransactionCoordinator.endTransactionWithTV1, KAFKA-17754", "Under protocol 1 successive transactions share an epoch, so an EndTxn that comes late ends whichever is open."},
	EpochPerTransaction:    {"epoch-per-transaction", line(4, 0), always, "TransactionMetadata.prepareAbortOrCommit, KIP-890", "Under protocol 2 every commit and abort raises the epoch, so an EndTxn that comes late is fenced or taken as a repeat."},
	TransactionTimeout:     {"transaction-timeout", always, always, "TransactionCoordinator.abortTimedOutTransactions", "The coordinator aborts a transaction at its first check after the timeout, and raises the epoch."},
	MarkersResent:          {"markers-resent", always, always, "TransactionStateManager.loadTransactionsForTxnTopicPartition", "A new coordinator reads its state from its log, and writes every marker of a decided transaction, also those that are there already."},
	CoordinatorReloads:     {"coordinator-reloads", always, line(3, 8), "BrokerMetadataPublisher.updateCoordinator", "A coordinator starts over as a new one does at any change to its partition, even of the ISR alone."},
	MarkerSkipped:          {"marker-skipped", line(4, 3), always, "KRaftMetadataCache.getPartitionLeaderEndpoint, TransactionMarkerChannelManager", "A coordinator takes a partition with no leader for deleted, and completes the transaction without its marker. Earlier versions wait for a leader."},
	CoordinatorNeedsMinISR: {"coordinator-needs-min-isr", always, always, "TransactionStateManager.appendTransactionToLog, CoordinatorOperationExceptionHelper", "A coordinator writes to its log with acks=all. Below min ISR it answers COORDINATOR_NOT_AVAILABLE and changes nothing."},
	LastStableOffset:       {"last-stable-offset", always, always, "UnifiedLog.lastStableOffset", "A read_committed consumer stops at the first record of the oldest open transaction, whoever wrote those after it."},
	AbortedRecordsHidden:   {"aborted-records-hidden", always, always, "UnifiedLog.collectAbortedTransactions, KIP-98", "A producer's next marker decides its records in that partition. A read_committed consumer gets none that were aborted."},
	CommittedOffset:        {"committed-offset", always, always, "OffsetMetadataManager, GroupMetadataManager", "A group goes on from the last commit in its coordinator's log. Nothing checks that against the topic."},
	OffsetReset:            {"offset-reset", always, always, "LocalLog.read, auto.offset.reset", "With no commit, or one beyond the leader's log, a consumer starts where its reset policy says."},

	UnsyncedTail:    {"unsynced-tail", always, always, "UnifiedLog.append", "By default nothing syncs a log's last segment, not even acks=all or a restart after a kill, so a power cut may take all of it."},
	TornBatch:       {"torn-batch", always, always, "LogSegment.recover", "A broker that starts after a crash cuts its log at the first batch that is not whole."},
	StopSyncs:       {"stop-syncs", always, always, "LogManager.shutdown", "A clean stop syncs every log."},
	FlushSyncs:      {"flush-syncs", always, always, "UnifiedLog.append", "With flush.messages=1, a leader or follower syncs its log within each append."},
	RollSyncs:       {"roll-syncs", always, always, "UnifiedLog.roll, LogManager.flushDirtyLogs", "A segment's roll, a larger flush.messages and the flush timer sync some of a log. The model allows any part of it to survive then."},
	FailedDisk:      {"failed-disk", always, always, "ReplicaManager.handleLogDirFailure, KIP-858", "The replicas on a disk that fails go offline and leave their ISRs, while the broker stays unfenced. A broker whose last disk fails halts."},
	DirectoryNeeded: {"directory-needed", line(3, 7), always, "ReplicationControlManager.LeaderAcceptor", "A replica is not elected, even uncleanly, while the directory that the controller knows for it is not online."},
	BlankVolume:     {"blank-volume", always, always, "ReplicaManager.maybeUpdateTopicAssignment", "A broker makes its replicas anew on a blank volume, and tells the controller where. From then on it can be elected, though that report starts no election."},

	DeleteRecords:      {"delete-records", always, always, "Partition.deleteRecordsOnLeader", "The leader moves its log's start to any offset up to the high watermark, unless the topic is only compacted."},
	DeleteWaits:        {"delete-waits", always, always, "Partition.lowWatermarkIfLeader", "A deletion is answered once every replica on an unfenced broker has it, in the ISR or not. A timeout undoes nothing."},
	FollowerTakesStart: {"follower-takes-start", always, always, "ReplicaFetcherThread.processPartitionData, AbstractFetcherThread.fetchOffsetAndTruncate", "A follower moves its log's start to the leader's. One whose log ends before that discards it."},
	StartCheckpoint:    {"log-start-checkpoint", always, always, "LogManager.checkpointLogStartOffsets", "A killed broker comes back with the log start of its last checkpoint, so deleted records may return."},
	Retention:          {"retention", always, always, "UnifiedLog.deletableSegments", "Under short retention each replica may move its log's start at any time, up to its high watermark."},
	Compaction:         {"compaction", always, always, "Cleaner.cleanInto", "In a compacted topic each replica may at any time remove a record whose key has been written since."},
	TombstoneExpiry:    {"tombstone-expiry", always, always, "Cleaner.shouldRetainRecord", "After delete.retention.ms a tombstone may go too. A replica that was away until then keeps the key's old value."},

	Unregistration:        {"unregistration", always, always, "ReplicationControlManager.unregisterBroker", "Any registered broker can be unregistered. It leaves the ISRs but stays in assignments, and no new one may name it."},
	FeatureNeedsAll:       {"feature-needs-every-node", always, always, "FeatureControlManager.reasonNotSupported", "A feature level is refused unless every registered node supports it, even a broker that is long gone."},
	NoWayBack:             {"no-way-back", always, always, "FeatureControlManager.updateMetadataVersion", "The metadata version cannot be lowered past a level that changed the metadata's format."},
	VoterIdentity:         {"voter-identity", line(3, 9), always, "AddVoterHandler, KIP-853", "A voter of a dynamic quorum is an id and a directory. A controller on a new volume has no vote, and cannot be added until the old voter is removed."},
	LeaderResigns:         {"leader-resigns", line(3, 7), always, "LeaderState.timeUntilCheckQuorumExpires, KAFKA-15489", "A controller that has lost its majority steps down. Earlier it went on as a second leader, and its brokers stayed with it."},
	FencingNeedsHeartbeat: {"fencing-needs-a-heartbeat", always, line(4, 0), "QuorumController.rescheduleMaybeFenceStaleBrokers", "A newly active controller fences no broker until some broker has reached it."},
	StrayBlocks:           {"stray-blocks-replica", always, line(3, 7), "BrokerMetadataPublisher, KAFKA-14616", "A broker that starts with the files of a deleted topic does not take up its replica of the new topic of that name, until that partition next changes."},
}

// formatChanges are the levels of the metadata version that changed the metadata's format (MetadataVersion.didMetadataChange).
var formatChanges = []string{"3.3-IV3", "3.4-IV0", "3.5-IV2", "3.6-IV1", "3.6-IV2", "3.7-IV0", "3.7-IV2", "4.0-IV1", "4.3-IV0", "4.4-IV1", "4.4-IV2"}

// ChangesFormat reports whether the metadata version cannot be lowered again once it has reached the level with this name.
func ChangesFormat(level string) bool { return slices.Contains(formatChanges, level) }

// The metadata versions from which controllers register, replicas have directories, and ELR can be on.
var (
	registersControllers = scenario.MetadataLevel("3.7-IV0")
	knowsDirectories     = scenario.MetadataLevel("3.7-IV2")
	allowsELR            = scenario.MetadataLevel("4.0-IV1")
)

// previews are the features that a line supports at level 1 before it gives them to new storage.
var previews = map[string]scenario.Version{trace.ELRFeature: line(4, 0), "share.version": line(4, 1)}

// preVote is the line from which a controller that is cut from the leader alone cannot depose it (KIP-996).
var preVote = line(4, 0)

// Info describes the rule.
func (r Rule) Info() RuleInfo { return table[r] }

func (r Rule) String() string { return table[r].Name }

// AllRules returns every rule, in the order of the manual.
func AllRules() []Rule {
	rules := make([]Rule, ruleCount)
	for i := range rules {
		rules[i] = Rule(i)
	}
	return rules
}

// Rules is a set of rules: the behaviour of one node.
type Rules [(ruleCount + 63) / 64]uint64

// RulesFor returns the behaviour of a version. One newer than the table behaves as the newest.
func RulesFor(v scenario.Version) Rules {
	var rules Rules
	for rule, info := range table {
		if v.Compare(info.From) >= 0 && (info.Until.IsZero() || v.Compare(info.Until) < 0) {
			rules = rules.With(Rule(rule))
		}
	}
	return rules
}

// Has reports whether the rule is in the set.
func (r Rules) Has(rule Rule) bool { return r[rule/64]&(1<<(rule%64)) != 0 }

// With returns the set with the rule added.
func (r Rules) With(rule Rule) Rules {
	r[rule/64] |= 1 << (rule % 64)
	return r
}

// Flip returns the set with each of some rules turned round.
func (r Rules) Flip(flipped Rules) Rules {
	for i := range r {
		r[i] ^= flipped[i]
	}
	return r
}

// MinISR returns the floor that a leader applies to a partition with so many assigned replicas.
func (r Rules) MinISR(configured, replicas int) int {
	if r.Has(MinISRCap) {
		return min(configured, replicas)
	}
	return configured
}
