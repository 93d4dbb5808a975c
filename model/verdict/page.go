package verdict

import (
	"slices"

	"highwater/model/scenario"
)

// Page is what a rehearsed page did to the cluster.
type Page struct {
	Harm []PageHarm `json:"harm"`
	// Changed lists what the page changed and did not put back, harmful or not.
	Changed []string `json:"changed"`
	// Unproven says why a pass would not cover the page: a command that may change the cluster was left out, or a wait was assumed.
	Unproven []string `json:"unproven,omitempty"`
}

// PageHarm is one kind of harm that one line of a page did.
type PageHarm struct {
	Kind    scenario.HarmKind `json:"kind"`
	Line    int               `json:"line"`
	Command string            `json:"command"`
	// Step is the first in which it showed.
	Step int `json:"step"`
	// What goes on from the command, as in "took the quorum".
	What     string   `json:"what"`
	Evidence []string `json:"evidence"`
	// Advice says in a sentence where Guard, a command, belongs.
	Advice string `json:"advice"`
	Guard  string `json:"guard"`
	// Allowed is set if the setup or the command line waives it.
	Allowed bool `json:"allowed,omitempty"`
}

// Failure returns the first harm that is not waived, or nil. The page may be nil.
func (p *Page) Failure() *PageHarm {
	if p == nil {
		return nil
	}
	if i := slices.IndexFunc(p.Harm, func(h PageHarm) bool { return !h.Allowed }); i >= 0 {
		return &p.Harm[i]
	}
	return nil
}

// Unproven reports whether a rehearsal passed, but not on all that its page does to the cluster, or a drill without checking any work.
func (r *Run) Unproven() bool {
	return r.Outcome == Passed && (r.Unchecked != "" || r.Page != nil && len(r.Page.Unproven) > 0)
}
