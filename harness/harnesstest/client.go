package harnesstest

import (
	"context"
	"fmt"

	"highwater/model/trace"
)

// Client stands for the test's own Kafka clients that have one client id, or for an app. It holds no state, so matchers see each change.
type Client struct {
	cluster *Cluster
	name    string
}

// Client returns the app of a name, or else the clients with that client id. They need not have connected yet.
// What is found about them fails the test only through a matcher, or an expectation given to Do.
func (c *Cluster) Client(name string) *Client { return &Client{c, name} }

func (c *Client) String() string { return fmt.Sprintf("client %q", c.name) }

// GomegaString keeps Gomega from printing the whole cluster.
func (c *Client) GomegaString() string { return c.String() }

// Figures holds what the client has asked and been told so far against the brokers' logs.
// It fails for a client that has neither written nor read. It waits for a verb that is being played.
func (c *Client) Figures() (trace.Client, error) {
	c.cluster.steps.Lock()
	defer c.cluster.steps.Unlock()
	all, err := c.cluster.cluster.Clients(context.Background())
	if err != nil {
		return trace.Client{}, err
	}
	if found := trace.FindClient(all, c.name); found != nil {
		return *found, nil
	}
	names := []string{}
	for _, other := range all {
		names = append(names, other.Name)
	}
	return trace.Client{}, fmt.Errorf("%s has not written or read; those that have are %q", c, names)
}
