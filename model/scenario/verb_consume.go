package scenario

import (
	"math"

	"highwater/internal/text"
)

// Reset is where a consumer starts that has no committed offset, or one that the log does not have.
type Reset string

// The values of auto.offset.reset.
const (
	ResetEarliest Reset = "earliest"
	ResetLatest   Reset = "latest"
	ResetNone     Reset = "none"
)

// Membership is how a group's members join and read. The zero value is Kafka's default.
type Membership struct {
	// ConsumerProtocol is set for KIP-848, and unset for the classic protocol.
	ConsumerProtocol bool
	ReadCommitted    bool
}

// Consume has one member join a group, read a topic's partitions in their order, commit and leave.
type Consume struct {
	Group, Topic string
	// Count is the most records to read; 0 for all that there are.
	Count    int
	NoCommit bool
	Reset    Reset
	// Member names one that stays in the group, and reads only the partitions that it owns. Session is its timeout, or zero.
	Member  string
	Session Duration
	// Producer names the one in whose transaction the offsets are committed.
	Producer string
	// Metadata has the bytes that go with each partition's offset. Its last is for all that follow.
	Metadata []int64
	Membership
}

// MetadataOf returns the bytes of metadata that are committed with a partition's offset.
func (c Consume) MetadataOf(index int32) int64 {
	if len(c.Metadata) == 0 {
		return 0
	}
	return c.Metadata[min(int(index), len(c.Metadata)-1)]
}

// Verb implements Action.
func (Consume) Verb() string { return "consume" }

var consumeVerb = verb{
	key:  may("consume", object(consumeForm), "One member joins a group, reads a topic, commits and leaves."),
	read: stepReader.consume, types: []knownAction{Consume{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | Waits, usage: Usage{Key: "group"},
}

var (
	groupProtocolKey = may("protocol", words("classic", "consumer"), "The group's protocol; consumer is KIP-848. Default: classic.")
	isolationKey     = may("isolation", words("committed", "uncommitted", "read_committed", "read_uncommitted"), "Whether only committed transactions are read. Default: uncommitted.")
)

var consumeForm = newForm("consume", "{group: billing}",
	must("group", aScalar, "The consumer group."),
	topicKey,
	may("count", integer(1, math.MaxInt32), "The most records to read. Default: all that there are."),
	may("commit", aFlag, "Whether it commits its position. Default: true."),
	may("reset", words("earliest", "latest", "none"), "Where it starts without a usable offset. Default: earliest."),
	may("member", aScalar, "Names a member that stays in the group until it leaves, and reads only its own partitions."),
	may("session", aDuration, "The session timeout of a named member of the classic protocol. Default: 30s."),
	may("producer", aScalar, "Commits in this producer's transaction."),
	may("metadata", oneOrList(aSize), "The bytes of metadata in the commit: one size, or one for each partition."),
	isolationKey, groupProtocolKey,
)

func (s stepReader) consume(value *node) Action {
	f := value.fields(consumeForm)
	if key := s.step.first("partition"); key != nil {
		key.fail("a group's member reads every partition of its topic: move partition into expect")
	}
	c := Consume{
		Group:      f.get("group").name(),
		Topic:      s.topicOr(s.own(f, "topic"), f.Position),
		Count:      optional(f.get("count"), func(n *node) int { return int(n.number(1, math.MaxInt32)) }, 0),
		NoCommit:   !optional(f.get("commit"), (*node).flag, true),
		Reset:      optional(f.get("reset"), func(n *node) Reset { return choice(n, ResetEarliest, ResetLatest, ResetNone) }, ResetEarliest),
		Member:     optional(f.get("member"), (*node).name, ""),
		Session:    optional(f.get("session"), (*node).timeout, Duration{}),
		Producer:   optional(f.get("producer"), s.producerName, ""),
		Membership: f.membership(),
	}
	for _, size := range optional(f.get("metadata"), (*node).atLeastOne, nil) {
		c.Metadata = append(c.Metadata, size.bytes(0, math.MaxInt16))
	}
	if key := f.first("producer", "metadata"); key != nil && c.NoCommit {
		key.fail("%s goes with a commit, and this step makes none: remove one of the two", key.keyword())
	}
	s.checkSeat(f, c)
	refuseInternal(f.Position, c.Topic)
	for name, running := range s.loads {
		if running && s.loadGroups[name] == c.Group {
			f.get("group").fail("the members of load %s are in this group: stop the load first, or choose another group", name)
		}
	}
	s.countCoordinated(value)
	return c
}

func (f fields) membership() Membership {
	return Membership{
		ConsumerProtocol: optional(f.get("protocol"), func(n *node) bool { return choice(n, "classic", "consumer") == "consumer" }, false),
		ReadCommitted: optional(f.get("isolation"), func(n *node) bool {
			word := n.keyword()
			return word == "read_committed" || word != "read_uncommitted" && choice(n, "committed", "uncommitted") == "committed"
		}, false),
	}
}

func (w *written) putMembership(m Membership) *written {
	return w.putIf(m.ReadCommitted, "isolation", bare("committed")).putIf(m.ConsumerProtocol, "protocol", bare("consumer"))
}

func (c Consume) write(r writer) *written {
	return r.putSelection(mapping().put("group", quoted(c.Group)), Selection{Topic: c.Topic}, nil).
		putIf(c.Count != 0, "count", bare(c.Count)).putIf(c.NoCommit, "commit", bare(false)).
		putIf(c.Reset != ResetEarliest, "reset", bare(c.Reset)).putText("member", c.Member).putDuration("session", c.Session).
		putText("producer", c.Producer).putAny("metadata", sequence(c.Metadata, bare)).putMembership(c.Membership)
}

func (c Consume) describe() string {
	return "consume " + when(c.Count > 0, text.Count(c.Count, "record")+" of ") + c.Topic + " in group " + c.Group +
		when(c.Member != "", " as "+c.Member) + when(c.Producer != "", ", in the transaction of "+c.Producer) +

		when(c.ReadCommitted, ", committed only") + when(c.Reset != ResetEarliest, ", reset "+string(c.Reset)) + when(c.NoCommit, ", without a commit")
}

const consumerProtocol = "the consumer protocol of groups"

func (c Consume) traits() traits {
	return traits{covers: &Selection{Topic: c.Topic}, needs: []string{OffsetsTopic}, is: Scripted, newIn4: when(c.ConsumerProtocol, consumerProtocol)}
}

func (c Consume) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	if r.groups[c.Group] = true; c.Member != "" {
		r.seated[c.Member] = c
	}
	return nil
}
