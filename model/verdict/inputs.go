package verdict

// Delivery is the guarantee that a run has shown the apps to keep.
type Delivery string

// What can be seen.
const (
	ExactlyOnce  Delivery = "exactly once"
	AtLeastOnce  Delivery = "at least once"
	LosesRecords Delivery = "loses records"
)

// DeliveryOf returns what some counts of harm show.
func DeliveryOf(tooFew, tooMany int64) Delivery {
	switch {
	case tooFew > 0:
		return LosesRecords
	case tooMany > 0:
		return AtLeastOnce
	}
	return ExactlyOnce
}

// Inputs is what became of the inputs that feeds handed over, up to the latest drain.
type Inputs struct {
	// Fed counts those that Kafka stored, or that a command accepted. Missing gave fewer outputs than in the calm start, and Repeated more.
	Fed      int64 `json:"fed"`
	Missing  int64 `json:"missing"`
	Repeated int64 `json:"repeated"`
	// Seen is empty if the work was not checked, and Unchecked then says why.
	Seen      Delivery `json:"seen,omitempty"`
	Unchecked string   `json:"unchecked,omitempty"`
	// Unsure counts the inputs for which the calm start gave no single answer, and Doubts says why.
	Unsure int64    `json:"unsure,omitempty"`
	Doubts []string `json:"doubts,omitempty"`
	// Learned says in sentences what the calm start showed.
	Learned  []string  `json:"learned,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// Waypoint is one thing that happened to an input.
type Waypoint struct {
	Step int    `json:"step"`
	What string `json:"what"`
}
