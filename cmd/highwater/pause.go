package main

import (
	"bufio"
	"context"
	"slices"
	"strconv"
	"strings"

	"highwater/harness"
	"highwater/model/scenario"
)

// pauseStep returns the number of the step that --pause-at names, or -1 without the flag.
func pauseStep(s *scenario.Scenario, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	if i := slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.ID == name }); i >= 0 {
		return i + 1, nil
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(s.Steps) {
		return number, nil
	}
	return 0, badInputf("--pause-at %s: %s has no such step; write a step's id, or a number from 1 to %d", name, s.Name, len(s.Steps))
}

// pause keeps the cluster open until a line is entered.
func (c *runCommand) pause(ctx context.Context, cluster *harness.Cluster) error {
	_, err := cluster.Outside(ctx, "paused", func(ctx context.Context) error {
		c.say("Paused. Bootstrap servers: %s\nPress Enter to go on, or Ctrl-C to end the run.", strings.Join(cluster.Bootstrap(), ","))
		entered := make(chan struct{})
		go func() {
			if _, err := bufio.NewReader(c.cmd.InOrStdin()).ReadString('\n'); err == nil {
				close(entered)
			}
		}()
		select {
		case <-entered:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return err
}
