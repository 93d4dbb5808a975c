package scenario

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"highwater/internal/text"
)

// Acks is a producer's acks setting, as on the wire.
type Acks int16

// The acks levels.
const (
	AcksAll  Acks = -1
	AcksNone Acks = 0
	AcksOne  Acks = 1
)

// String returns "0", "1" or "all".
func (a Acks) String() string {
	if a == AcksAll {
		return "all"
	}
	return strconv.Itoa(int(a))
}

func (n *node) acks() Acks {
	if n.keyword() == "-1" {
		return AcksAll
	}
	return map[string]Acks{"0": AcksNone, "1": AcksOne, "all": AcksAll}[choice(n, "0", "1", "all")]
}

// Produce sends one request, holding one batch, to each selected partition.
type Produce struct {
	Selection
	// Values are the records. If it is nil, there are Count records of Size bytes.
	Values      []string
	Count, Size int
	Acks        Acks
	// Via is the broker to send to; nil for each partition's leader.
	Via Targets
	// Timeout is the request's own. If it is zero, Timers.ProduceTimeout applies.
	Timeout Duration
	// Producer names the scripted producer in whose transaction it writes; empty for none. The partitions are then written one after another.
	Producer string
	// Key is that of every record. If it is empty, each has a key of its own, which compaction never removes.
	Key string
	// Tombstone is set for one record that deletes Key. Values is then TombstoneValue alone.
	Tombstone bool
}

// TombstoneValue stands for a tombstone among values, as in Kafka's console consumer.
const TombstoneValue = "null"

// Verb implements Action.
func (Produce) Verb() string { return "produce" }

const defaultSize = 100

var produceVerb = verb{
	key:  may("produce", object(produceForm), "Sends one request to each partition, once, and waits for the reply."),
	read: stepReader.produce, types: []knownAction{Produce{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | PerPartition | Writes | Waits, usage: Usage{Key: "values"},
}

var produceForm = newForm("produce", "{value: O1, acks: all}",
	may("value", aScalar, "One record."),
	may("values", oneOrList(aScalar), "Several records, in one batch."),
	may("count", integer(1, maxRecords), "This many generated records, in one batch."),
	may("key", aScalar, "The records' key. Default: a key of its own for each."),
	may("tombstone", aFlag, "With true, one record without a value, which deletes the key."),
	sizeKey, acksKey, topicKey, partitionKey,
	may("via", aTarget, "The broker to send to. Default: the leader."),
	timeoutKey,
	may("producer", aScalar, "Writes in this producer's transaction, and opens one if none is open."),
)

func (n *node) recordSize() int { return int(n.bytes(1, maxProduceBytes)) }

var ownKey = regexp.MustCompile(`^[1-9]\d*\.(0|[1-9]\d*)$`)

func (n *node) recordKey() string {
	switch key := n.scalar(); {
	case key == "" || len(key) > maxKeyBytes:
		n.fail("a key has 1 to %d bytes: change it, or leave it out", maxKeyBytes)
	case ownKey.MatchString(key):
		n.fail("keys such as %s are those that Highwater gives to records without one: add a letter", key)
	}
	return n.text
}

func (s stepReader) produce(value *node) Action {
	f := value.fields(produceForm)
	p := Produce{
		Selection: s.selection(f, []int32{0}),
		Acks:      optional(f.get("acks"), (*node).acks, AcksAll),
		Timeout:   optional(f.get("timeout"), (*node).timeout, Duration{}),
	}
	refuseInternal(f.Position, p.Topic)
	if p.Producer = optional(f.get("producer"), s.producerName, ""); p.Producer != "" && p.Acks != AcksAll {
		f.get("acks").fail("a transactional producer needs acks all: change acks, or remove producer")
	}
	f.atMostOne("producer", "via")
	p.Key = optional(f.get("key"), (*node).recordKey, "")
	records := f.exactlyOne("value", "values", "count", "tombstone")
	switch n := f.get(records); records {
	case "value":
		p.Values = []string{n.scalar()}
	case "tombstone":
		if p.Tombstone, p.Values = n.mustBeTrue(), []string{TombstoneValue}; p.Key == "" {
			n.fail("a tombstone deletes a key: add `key: NAME`")
		}
	case "values":
		if len(n.atLeastOne()) > maxRecords {
			n.fail("a produce holds at most %d records: use several steps, or a load", maxRecords)
		}
		p.Values = n.values()
	default:
		p.Count, p.Size = int(n.number(1, maxRecords)), optional(f.get("size"), (*node).recordSize, defaultSize)
		if int64(p.Count)*int64(p.Size) > maxProduceBytes {
			n.fail("a produce holds at most %d MiB: use several steps, or a load", maxProduceBytes>>20)
		}
	}
	if size := f.first("size"); size != nil && records != "count" {
		size.fail("size goes with count, not with %s: remove one", records)
	}
	if via := f.get("via"); via != nil {
		if p.Via = s.brokerTargets(via, p.Selection); len(p.Via) > 1 || len(s.certainNodes(p.Via[0])) > 1 {
			via.fail("via is the one broker that gets the request: name one")
		}
	}
	return p
}

func (p Produce) write(r writer) *written {
	w := mapping()
	switch w.putText("key", p.Key); {
	case p.Tombstone:
		w.put("tombstone", bare(true))
	case len(p.Values) == 0:
		w.put("count", bare(p.Count)).putIf(p.Size != defaultSize, "size", writeSize(p.Size))
	case len(p.Values) == 1:
		w.put("value", quoted(p.Values[0]))
	default:
		w.put("values", sequence(p.Values, quoted))
	}
	return r.putSelection(w, p.Selection, []int32{0}).putIf(p.Acks != AcksAll, "acks", bare(p.Acks)).
		putIf(p.Via != nil, "via", writeTargets(p.Via)).putDuration("timeout", p.Timeout).putText("producer", p.Producer)
}

func (p Produce) describe() string {
	records := text.Count(p.Records(), "record")
	if p.Values != nil && len(p.Values) <= 4 {
		records = few(each(p.Values, func(value string) string { return printable(value, 20) }))
	}
	if p.Tombstone {
		records = "a tombstone"
	}
	if records += when(p.Key != "", " for key "+printable(p.Key, 20)); p.Producer != "" {
		return fmt.Sprintf("produce %s to %s in the transaction of %s", records, p.Selection, p.Producer)
	}
	return fmt.Sprintf("produce %s to %s%s, acks=%s", records, p.Selection, when(p.Via != nil, " via "+p.Via.String()), p.Acks)
}

func (p Produce) traits() traits {
	t := traits{targets: p.Via, covers: &p.Selection}
	if p.Producer != "" {
		t.is = Scripted
	}
	return t
}

// Records returns how many records the step sends to each partition.
func (p Produce) Records() int {
	if p.Values != nil {
		return len(p.Values)
	}
	return p.Count
}

// Value returns record i, counted from 0. A generated record is its number, from 1,
// filled with dots to exactly Size bytes; one too short for the number has its last digits.
func (p Produce) Value(i int) string {
	if p.Values != nil {
		return p.Values[i]
	}
	number := strconv.Itoa(i + 1)
	if len(number) >= p.Size {
		return number[len(number)-p.Size:]
	}
	return number + strings.Repeat(".", p.Size-len(number))
}
