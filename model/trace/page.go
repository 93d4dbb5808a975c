package trace

import (
	"slices"

	"highwater/model/scenario"
)

// Page says what a rehearsal has played of a page.
type Page struct {
	// Ran counts the commands that ran or became verbs.
	Ran     int        `json:"ran"`
	LeftOut []Omission `json:"left_out,omitempty"`
	// Doubts are the faults before which the rehearsal waited, although the page has no command for that.
	Doubts []Omission `json:"doubts,omitempty"`
	// Unchecked is set if no expectation looked at what the page achieved.
	Unchecked bool `json:"unchecked,omitempty"`
	// Acts has each step that is the page's doing. It is empty in a trace from before harm was judged.
	Acts []Act `json:"acts,omitempty"`
	// Ended is set if the page was played to its end.
	Ended bool                `json:"ended,omitempty"`
	Allow []scenario.HarmKind `json:"allow,omitempty"`
	// Flags are the words of a command line that rehearse the page in the same way again.
	Flags []string `json:"flags,omitempty"`
}

// Omission is something of the page that a step lacks.
type Omission struct {
	Step   int    `json:"step"`
	Reason string `json:"reason"`
	// MayChange is set unless it is known only to read.
	MayChange bool `json:"may_change,omitempty"`
}

// Act ties a step to the latest command of the page that may have changed something by the step's end.
type Act struct {
	Step    int    `json:"step"`
	Line    int    `json:"line"`
	Command string `json:"command"`
}

// Block is a block of a runbook, or some steps of its setup, as it was played.
type Block struct {
	// Line is 0 for steps of the setup, and Heading is that of the block's section.
	Line    int    `json:"line,omitempty"`
	Heading string `json:"heading,omitempty"`
	Text    string `json:"text"`
	Output  string `json:"output,omitempty"`
	// First and Last are the numbers of its steps. Both are 0 if it has had none.
	First int `json:"first,omitempty"`
	Last  int `json:"last,omitempty"`
	// Failure says why it did not pass, and Notes what of it was not rehearsed or had to be assumed.
	Failure string   `json:"failure,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Reached bool     `json:"reached"`
}

// Hold keeps the replicas that are outside the ISR from fetching, so that catching up lasts. The zero value holds none.
type Hold struct {
	On bool `json:"on"`
	// Except lists the partitions that may catch up. It is never changed in place.
	Except []scenario.Partition `json:"except,omitempty"`
}

// Holds reports whether a replica may not fetch, given its partition's ISR.
func (h Hold) Holds(p scenario.Partition, isr []NodeID, replica NodeID) bool {
	return h.On && !slices.Contains(isr, replica) && !slices.Contains(h.Except, p)
}

// Behind returns the replicas of a partition that are outside its ISR, and have a broker and a leader with which to catch up.
func (c *Cluster) Behind(p scenario.Partition) (replicas []NodeID) {
	state := c.Partitions[p]
	leader := c.Nodes[state.Leader]
	for _, id := range state.Replicas {
		node := c.Nodes[id]
		able := node != nil && node.Serving() && !node.Offline(p) && leader != nil && leader.Serving()
		if able && !slices.Contains(state.ISR, id) && !c.Faults.On(id, state.Leader, scenario.ReplicationTraffic).Cut() {
			replicas = append(replicas, id)
		}
	}
	return replicas
}

// BlockAt returns the index of the runbook's own block that a step belongs to. The steps in which its work is let finish do too.
func (t *Trace) BlockAt(step int) (index int) {
	for i, block := range t.Blocks {
		if block.Line > 0 && block.First > 0 && block.First <= step {
			index = i
		}
	}
	return index
}
