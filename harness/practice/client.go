package practice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/harness"
	"highwater/model/verdict"
)

// ErrGone is wrapped by the error for a cluster that has ended since it was found.
var ErrGone = errors.New("the cluster has ended")

// Client controls a cluster that another process owns. An error that wraps harness.ErrRefused has changed nothing.
type Client struct{ path string }

// Find returns the cluster of a name, or with no name the only one that is up.
// It removes what killed hosts have left behind, and tells progress so.
func Find(ctx context.Context, name string, progress func(string)) (*Client, error) {
	live, dead, err := sockets()
	if err != nil {
		return nil, err
	}
	if dead != nil {
		removed, err := harness.Clean(ctx, harness.Options{})
		if err != nil {
			progress(fmt.Sprintf("What a killed cluster left behind could not be removed: %v", err))
		} else if removed != nil {
			progress(fmt.Sprintf("The process of cluster %s was killed. What it left behind has been removed.", strings.Join(dead, ", ")))
		}
	}
	names := slices.Sorted(maps.Keys(live))
	switch name = strings.ToLower(name); {
	case len(names) == 0:
		return nil, refusef("no cluster is up: start one with `highwater up -d`")
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "":
		return nil, refusef("several clusters are up (%s): choose one with --on", strings.Join(names, ", "))
	case live[name] == "":
		return nil, refusef("no cluster named %q is up: choose %s", name, strings.Join(names, " or "))
	}
	return &Client{live[name]}, nil
}

// Status returns the cluster as it is now, also while a step is being played.
func (c *Client) Status(ctx context.Context) (Status, error) {
	answer, err := c.ask(ctx, request{})
	return answer.Status, err
}

// Do plays one step, written as in a scenario file, after those that were sent before it.
// Once the step has begun, it goes on even if ctx ends.
func (c *Client) Do(ctx context.Context, step string) (verdict.Step, error) {
	answer, err := c.ask(ctx, request{Step: &step})
	return answer.Step, err
}

// Continue lets a paused run go on.
func (c *Client) Continue(ctx context.Context) error {
	_, err := c.ask(ctx, request{Continue: true})
	return err
}

// Down ends the cluster, and returns once it is gone.
func (c *Client) Down(ctx context.Context, farewell Farewell) (Saved, error) {
	answer, err := c.ask(ctx, request{Down: &farewell})
	return answer.Saved, err
}

func (c *Client) ask(ctx context.Context, question request) (answer reply, err error) {
	conn, err := dial(c.path)
	if err != nil {
		return answer, ErrGone
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = json.NewEncoder(conn).Encode(question); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	switch {
	case ctx.Err() != nil:
		return answer, ctx.Err()
	case err != nil:
		return answer, fmt.Errorf("%w, and gave no answer", ErrGone)
	}
	return answer, answer.err()
}
