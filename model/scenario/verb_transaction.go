package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Producer starts a scripted transactional producer, or starts it again. That fences any earlier one with its id.
type Producer struct {
	Name, TransactionalID string
	// Protocol is 1 or 2; 0 for the newest that the cluster's transaction.version offers.
	Protocol int
	// Timeout is how long a transaction may stay open. If it is zero, DefaultTransactionTimeout applies.
	Timeout Duration
}

// DefaultTransactionTimeout is the most that Kafka allows by default, so that no transaction ends unless a scenario asks for it.
const DefaultTransactionTimeout = 15 * time.Minute

// EndTransaction commits or aborts a scripted producer's transaction.
type EndTransaction struct {
	Producer string
	Commit   bool
}

// Verb implements Action.
func (Producer) Verb() string { return "producer" }

// Verb implements Action.
func (e EndTransaction) Verb() string {
	if e.Commit {
		return "commit"
	}
	return "abort"
}

var (
	producerVerb = verb{
		key:  may("producer", either(aScalar, object(producerForm)), "Starts a transactional producer, which fences any earlier one with its id."),
		read: stepReader.producer, types: []knownAction{Producer{}}, result: requestResult, is: Asks | Waits, usage: Usage{Key: "name"},
	}
	commitVerb = endVerb(true, "Commits this producer's transaction.")
	abortVerb  = endVerb(false, "Aborts this producer's transaction.")
)

func endVerb(commit bool, doc string) verb {
	return verb{
		key: may(EndTransaction{Commit: commit}.Verb(), aScalar, doc), types: []knownAction{EndTransaction{}}, result: requestResult,
		read: func(s stepReader, value *node) Action { return EndTransaction{s.producerName(value), commit} },
		is:   Asks | Waits, usage: Usage{Value: "PRODUCER"},
	}
}

var producerForm = newForm("producer", "{name: pay, protocol: 1}",
	must("name", aScalar, "The name by which later steps refer to it."),
	may("transactional_id", aScalar, "Its transactional.id. Default: its name."),
	may("protocol", integer(1, 2), "1, or 2 for KIP-890. Default: the newest that the cluster offers."),
	may("timeout", aDuration, "How long a transaction may stay open. Default: 15m."),
)

func (s stepReader) producer(value *node) Action {
	name := value
	var p Producer
	if value.kind == mapNode {
		f := value.fields(producerForm)
		name, p.TransactionalID = f.get("name"), optional(f.get("transactional_id"), (*node).name, "")
		p.Protocol = optional(f.get("protocol"), func(n *node) int { return int(n.number(1, 2)) }, 0)
		p.Timeout = optional(f.get("timeout"), (*node).timeout, Duration{})
	}
	p.Name = name.name()
	p.TransactionalID = cmp.Or(p.TransactionalID, p.Name)
	if s.apps[p.Name] {
		name.fail("there is already an app %q: give the producer its own name", p.Name)
	}
	if _, taken := s.loads[p.TransactionalID]; taken {
		name.fail("load %q has that transactional id: choose another", p.TransactionalID)
	}
	s.countCoordinated(value)
	return p
}

// producerName reads the name of a scripted producer, for a step that makes it act.
func (r *reader) producerName(n *node) string {
	if _, ok := r.producers[n.scalar()]; !ok && len(r.producers) == 0 {
		n.fail("there is no producer so far: add a step such as `producer: {name: %s}`", printable(n.text, 30))
	} else if !ok {
		n.fail("there is no producer %s so far: %s", n.describe(), wayOut(n.text, "the scenario has", slices.Sorted(maps.Keys(r.producers))))
	}
	r.countCoordinated(n)
	return n.text
}

func (r *reader) countCoordinated(n *node) {
	if r.coordinated == maxCoordinated {
		n.fail("this makes more than %d steps of producers and consumers, which is the limit: split the scenario, or use a load", maxCoordinated)
	}
}

// TimeoutIn returns the producer's transaction timeout.
func (p Producer) TimeoutIn(timers Timers) time.Duration {
	return cmp.Or(p.Timeout.In(timers), DefaultTransactionTimeout)
}

func (p Producer) write(writer) *written {
	return mapping().put("name", quoted(p.Name)).putIf(p.TransactionalID != p.Name, "transactional_id", quoted(p.TransactionalID)).
		putIf(p.Protocol != 0, "protocol", bare(p.Protocol)).putDuration("timeout", p.Timeout)
}

func (p Producer) describe() string {
	return "start producer " + p.Name + when(p.TransactionalID != p.Name, " with the id "+p.TransactionalID) +
		when(p.Protocol != 0, fmt.Sprintf(", protocol %d", p.Protocol)) + when(!p.Timeout.IsZero(), ", timeout "+p.Timeout.String())
}

func (p Producer) traits() traits {
	return traits{needs: []string{TransactionsTopic}, is: Scripted, newIn4: when(p.Protocol == 2, "protocol 2 of transactions")}
}

func (p Producer) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.producers[p.Name] = p.TransactionalID
	return nil
}

func (e EndTransaction) write(writer) *written { return quoted(e.Producer) }
func (e EndTransaction) describe() string      { return e.Verb() + " the transaction of " + e.Producer }
func (EndTransaction) traits() traits          { return traits{is: Scripted} }
