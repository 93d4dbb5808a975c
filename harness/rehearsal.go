package harness

import "highwater/model/trace"

// Facts returns what the metadata log and the faults so far add up to. It may be called during a step.
func (c *Cluster) Facts() *trace.Cluster { return c.runner.Facts() }

// Hold says which replicas may not catch up from now on. No step waits for those.
func (c *Cluster) Hold(hold trace.Hold) { c.runner.Hold(hold) }

// RestLoads has the running loads write nothing, until wake is called from any goroutine.
func (c *Cluster) RestLoads() (wake func()) { return c.runner.RestLoads() }

// MarkRehearsal records the blocks of a runbook. For one that has a setup, page says what was left out and which steps are its doing.
func (c *Cluster) MarkRehearsal(blocks []trace.Block, page *trace.Page) {
	c.blocks, c.page = blocks, page
}
