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
)

// Guarantees returns every guarantee, in the order of the manual.
func Guarantees() []Guarantee {
	return []Guarantee{NoLoss, NoDuplicate, InOrder, RefusalIsFinal, ReadStays, NoSkip}
}
