package harnesstest

import (
	"context"
	"errors"

	"highwater/model/verdict"
)

// Inputs stands for all that a cluster's feeds have handed over. It holds no state, so matchers see each change.
type Inputs struct{ cluster *Cluster }

// Feed writes lines to a topic in turn, 50 a second, with a new id for each {{id}}. With no line, it writes JSON with an id.
// It returns once the calm start has shown what each line gives, so the test's service must be running. For several feeds, use Do.
func (c *Cluster) Feed(topic string, lines ...string) *Inputs {
	c.t.Helper()
	c.Do(entry("feed", feedKeys{topic, lines}))
	c.Drain()
	return c.Inputs()
}

// Drain holds the feeds until the test's service has done its work. Matchers count the inputs up to the latest drain.
func (c *Cluster) Drain() { c.t.Helper(); c.Do("drain: {}") }

// Inputs returns those of all feeds.
func (c *Cluster) Inputs() *Inputs { return &Inputs{c} }

func (*Inputs) String() string { return "the inputs" }

// GomegaString keeps Gomega from printing the whole cluster.
func (in *Inputs) GomegaString() string { return in.String() }

// Figures holds each input against the calm start. It fails if the work cannot be checked.
func (in *Inputs) Figures() (verdict.Inputs, error) {
	in.cluster.steps.Lock()
	defer in.cluster.steps.Unlock()
	found, err := in.cluster.cluster.Inputs(context.Background())
	switch {
	case err != nil:
		return verdict.Inputs{}, err
	case found == nil:
		return verdict.Inputs{}, errors.New("no feed has been drained")
	case found.Unchecked != "":
		return *found, errors.New(found.Unchecked)
	}
	return *found, nil
}
