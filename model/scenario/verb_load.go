package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"highwater/internal/text"
)

// Load starts background writes to the selected partitions of one topic.
type Load struct {
	Name string
	Selection
	// Group is a consumer group that reads along; empty for none.
	Group string
	// Rate is in records a second; 0 for as fast as Kafka takes them.
	Rate int
	// Count ends the load by itself after this many records; 0 for never. The step waits for them.
	Count      int64
	Size       int
	Acks       Acks
	Retries    int
	Idempotent bool
	Linger     time.Duration
	// BatchSize is in bytes; 0 sends each record in a request of its own.
	BatchSize int
	// Timeout is each request's own. If it is zero, Timers.ProduceTimeout applies.
	Timeout Duration
	// Transactional has it write in transactions, under its name as the transactional id.
	Transactional bool
	// Members is the size of the group; 0 for one member.
	Members int
	Membership
	// CopyTo is a topic to which the group copies what it reads, in transactions that commit its offsets too; empty for none.
	CopyTo string
}

// StopLoad ends a load: `load: {stop: NAME}`.
type StopLoad struct{ Name string }

// Verb implements Action.
func (Load) Verb() string { return "load" }

// Verb implements Action.
func (StopLoad) Verb() string { return "load" }

const (
	defaultLoadName  = "load"
	defaultRate      = 200
	defaultBatchSize = 16384
	unlimitedRetries = math.MaxInt32
)

var loadVerb = verb{
	key:  may("load", either(aNull, object(loadForm)), "Starts or stops background writes."),
	read: stepReader.load, types: []knownAction{Load{}, StopLoad{}}, result: loadResult, beside: belongsToVerb, is: Waits, usage: Usage{Key: "name"},
}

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
	may("transactional", aFlag, "Whether it writes in transactions. Default: false."),
	may("members", integer(1, maxMembers), "How many members its group has. Default: 1."),
	groupProtocolKey, isolationKey,
	may("copy_to", aScalar, "The group copies what it reads to this topic, exactly once."),
	may("stop", aScalar, "Ends the load of this name."),
)

func (s stepReader) load(value *node) Action {
	f := value.fields(loadForm)
	if f.get("stop") != nil {
		return s.stopLoad(f)
	}
	load := Load{
		Name:       optional(f.get("name"), (*node).name, defaultLoadName),
		Selection:  s.selection(f, nil),
		Group:      optional(f.get("group"), (*node).line, ""),
		Rate:       optional(f.get("rate"), func(n *node) int { return n.perSecond().countOrMax(0) }, defaultRate),
		Count:      optional(f.get("count"), func(n *node) int64 { return n.number(1, math.MaxInt64) }, 0),
		Size:       optional(f.get("size"), (*node).recordSize, defaultSize),
		Acks:       optional(f.get("acks"), (*node).acks, AcksAll),
		Idempotent: optional(f.get("idempotent"), (*node).flag, false),
		BatchSize:  optional(f.get("batch_size"), func(n *node) int { return int(n.bytes(0, maxProduceBytes)) }, defaultBatchSize),
		Timeout:    optional(f.get("timeout"), (*node).timeout, Duration{}),
	}
	s.coordinatedLoad(f, &load)
	if _, taken := s.loads[load.Name]; taken {
		f.orEmpty("name").fail("there is already a load %q: give each its own name", load.Name)
	}
	if load.Idempotent && load.Acks != AcksAll {
		f.get("acks").fail("an idempotent producer needs acks all: change acks, or remove idempotent")
	}
	load.Retries = optional(f.get("retries"), func(n *node) int { return n.countOrMax(unlimitedRetries) }, defaultRetries(load))
	if n := f.get("linger"); n != nil {
		linger := n.duration()
		if load.Linger = linger.Fixed; linger != (Duration{Fixed: linger.Fixed}) {
			n.mustBe("a fixed time, such as 5ms")
		}
	}
	return load
}

// coordinatedLoad reads what a load does with transactions and with its group.
func (s stepReader) coordinatedLoad(f fields, load *Load) {
	refuseInternal(f.Position, load.Topic)
	load.Transactional = optional(f.get("transactional"), (*node).flag, false)
	load.Members = optional(f.get("members"), func(n *node) int { return int(n.number(1, maxMembers)) }, 0)
	load.Membership, load.CopyTo = f.membership(), optional(f.get("copy_to"), s.topicName, "")
	if key := f.first("members", "protocol", "isolation", "copy_to"); key != nil && load.Group == "" {
		key.fail("%s goes with a consumer group: add `group: NAME`", key.keyword())
	}
	if load.CopyTo != "" {
		if refuseInternal(f.get("copy_to").Position, load.CopyTo); load.CopyTo == load.Topic {
			f.get("copy_to").fail("a load cannot copy to its own topic: name another")
		}
		load.ReadCommitted = load.ReadCommitted || f.get("isolation") == nil
	}
	if !load.Transactional {
		return
	}
	if f.get("idempotent") != nil && !load.Idempotent || load.Acks != AcksAll {
		f.first("idempotent", "acks").fail("a transactional producer is idempotent and needs acks all: remove this key, or transactional")
	}
	if slices.Contains(slices.Collect(maps.Values(s.producers)), load.Name) {
		f.orEmpty("name").fail("a producer has %q as its transactional id: give the load another name", load.Name)
	}
	load.Idempotent = true
}

// Transacts reports whether the load's transactions may write to a partition. Their markers may come after the load has stopped.
func (l Load) Transacts(p Partition) bool {
	return l.Transactional && l.Covers(p) || l.CopyTo == p.Topic
}

// countOrMax reads a count, for which `max` stands for unlimited.
func (n *node) countOrMax(unlimited int) int {
	if word := n.keyword(); word == "max" || word == "unlimited" {
		return unlimited
	}
	if !n.isNumber() {
		n.mustBe("a whole number or max")
	}
	return int(n.number(0, math.MaxInt32))
}

func defaultRetries(load Load) int {
	if load.Idempotent {
		return unlimitedRetries
	}
	return 0
}

func loadResult(n *node, _ Step) Result {
	n.fail("a load has many outcomes: write {load: NAME, results: {ok: {min: 1}}}")
	return ""
}

func (l Load) write(r writer) *written {
	return r.putSelection(mapping().putText("name", l.Name), l.Selection, nil).
		putText("group", l.Group).
		putIf(l.Rate == 0, "rate", bare("max")).
		putIf(l.Rate != 0 && l.Rate != defaultRate, "rate", bare(l.Rate)).
		putIf(l.Count != 0, "count", bare(l.Count)).
		putIf(l.Size != defaultSize, "size", writeSize(l.Size)).
		putIf(l.Acks != AcksAll, "acks", bare(l.Acks)).
		putIf(l.Idempotent, "idempotent", bare(true)).
		putIf(l.Retries != defaultRetries(l), "retries", bare(l.Retries)).
		putDuration("linger", Duration{Fixed: l.Linger}).
		putIf(l.BatchSize != defaultBatchSize, "batch_size", writeSize(l.BatchSize)).
		putDuration("timeout", l.Timeout).
		putIf(l.Transactional, "transactional", bare(true)).
		putIf(l.Members != 0, "members", bare(l.Members)).
		putMembership(l.Membership).
		putIf(l.CopyTo != "" && !l.ReadCommitted, "isolation", bare("uncommitted")).
		putText("copy_to", l.CopyTo)
}

func (l Load) describe() string {
	return "start load" + when(l.Name != defaultLoadName, " "+l.Name) + fmt.Sprintf(" on %s, acks=%s", l.Selection, l.Acks) +
		when(l.Rate > 0, fmt.Sprintf(", %d/s", l.Rate)) + when(l.Count > 0, ", "+text.Count(l.Count, "record")) +
		when(l.Transactional, ", in transactions") + when(l.CopyTo != "", ", copied to "+l.CopyTo)
}

func (l Load) traits() traits {
	t := traits{covers: &l.Selection, newIn4: when(l.ConsumerProtocol, consumerProtocol)}
	if l.CopyTo != "" {
		t.needs = []string{OffsetsTopic, TransactionsTopic}
	} else if l.Transactional {
		t.needs = []string{TransactionsTopic}
	}
	return t
}

func (l Load) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	if r.loads[l.Name], r.loadGroups[l.Name] = true, l.Group; l.Group != "" {
		r.groups[l.Group] = true
	}
	return nil
}

func (s stepReader) stopLoad(f fields) StopLoad {
	for _, name := range f.names {
		if name != "stop" {
			f.atMostOne("stop", name)
		}
	}
	if key := s.step.first("topic", "partition"); key != nil {
		key.fail("stopping a load takes no %s: move it into expect", key.keyword())
	}
	name := known(f.get("stop"), "load", s.loads)
	if !s.loads[name] {
		f.get("stop").fail("load %s is stopped already: remove this step", name)
	}
	return StopLoad{name}
}

func (s StopLoad) write(writer) *written { return mapping().putText("stop", s.Name) }
func (s StopLoad) describe() string      { return "stop load" + when(s.Name != defaultLoadName, " "+s.Name) }

func (s StopLoad) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.loads[s.Name] = false
	return nil
}
