package trace

import (
	"slices"

	"highwater/model/scenario"
)

// Frame is a request from one node to another, or its response, that a `drop` or `hold` step has caught.
type Frame struct {
	Link
	// Step is the one that armed the relay.
	Step int          `json:"step"`
	API  scenario.API `json:"api"`
	Held bool         `json:"held,omitempty"`
}

// Stalls reports whether the relay keeps a frame of the connections that one node has opened to another, or with scenario.NoLeader to any.
func (c *Cluster) Stalls(from, to NodeID, traffic scenario.Traffic) bool {
	return slices.ContainsFunc(c.Held, func(f Frame) bool {
		return f.From == from && (f.To == to || to == scenario.NoLeader) && f.Traffic == traffic
	})
}

// applyFrames follows the frames that are held. A node that starts has new connections, which none of them stalls.
func (c *Cluster) applyFrames(e Event) {
	switch {
	case e.Caught != nil && e.Caught.Held:
		c.Held = append(slices.Clip(c.Held), *e.Caught)
	case e.Delivered != nil:
		if i := slices.Index(c.Held, *e.Delivered); i >= 0 {
			c.Held = slices.Delete(slices.Clone(c.Held), i, i+1)
		}
	case e.Signal != nil && e.Signal.Signal == scenario.Start:
		c.Held = slices.DeleteFunc(slices.Clone(c.Held), func(f Frame) bool { return f.From == e.Signal.Node.ID || f.To == e.Signal.Node.ID })
	}
}
