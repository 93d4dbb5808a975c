package scenario

// Guarantee is a promise that Kafka makes about records.
type Guarantee string

// The guarantees that Highwater checks.
const (
	NoLoss         Guarantee = "no-loss"          // an acknowledged record stays, unless retention, compaction or deletion takes it
	NoDuplicate    Guarantee = "no-duplicate"     // a record is stored once
	InOrder        Guarantee = "in-order"         // acknowledged records are stored in the order in which they were sent
	RefusalIsFinal Guarantee = "refusal-is-final" // a record that was refused is not stored
	ReadStays      Guarantee = "read-stays"       // a record that a consumer has read stays
	NoSkip         Guarantee = "no-skip"          // a group commits no offset beyond records that it never fetched

	CommitStays          Guarantee = "commit-stays"           // an offset commit that was acknowledged stays
	OneOwner             Guarantee = "one-owner"              // a partition has one owner in a group, and a generation that has ended commits nothing
	AtomicTransaction    Guarantee = "atomic-transaction"     // a transaction is committed whole or not at all
	NoAbortedRead        Guarantee = "no-aborted-read"        // a record is readable as committed only if its producer asked for that
	NoHangingTransaction Guarantee = "no-hanging-transaction" // a transaction that is open in a partition is known to its coordinator

	ReplicasAgree Guarantee = "replicas-agree" // any two in-sync replicas would give a reader the same data
)

// Guarantees returns every guarantee, in the order of the manual.
func Guarantees() []Guarantee {
	return []Guarantee{NoLoss, NoDuplicate, InOrder, RefusalIsFinal, ReadStays, NoSkip, CommitStays, OneOwner, AtomicTransaction, NoAbortedRead, NoHangingTransaction, ReplicasAgree}
}
