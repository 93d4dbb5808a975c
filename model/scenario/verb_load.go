package scenario

import (
	"fmt"
	"math"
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
	read: stepReader.load, types: []knownAction{Load{}, StopLoad{}}, result: loadResult, beside: belongsToVerb,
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
		putDuration("timeout", l.Timeout)
}

func (l Load) describe() string {
	return "start load" + when(l.Name != defaultLoadName, " "+l.Name) + fmt.Sprintf(" on %s, acks=%s", l.Selection, l.Acks) +
		when(l.Rate > 0, fmt.Sprintf(", %d/s", l.Rate)) + when(l.Count > 0, ", "+text.Count(l.Count, "record"))
}

func (l Load) traits() traits { return traits{covers: &l.Selection} }

func (l Load) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.loads[l.Name] = true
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
func (StopLoad) traits() traits          { return traits{} }

func (s StopLoad) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.loads[s.Name] = false
	return nil
}
