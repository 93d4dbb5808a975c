package harness

import (
	"context"

	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// spareApps is how many apps a cluster from Start can take beyond those of its scenario. Each needs a listener on every broker.
const spareApps = 4

// checkApps refuses a scenario whose commands may not run, or cannot.
func checkApps(s *scenario.Scenario, allowed bool) error {
	for _, step := range s.AppSteps() {
		if err := runner.CheckApp(s, step, allowed); err != nil {
			return err
		}
	}
	return nil
}

// Credentials are the files with which an outside client connects. They go when the cluster does.
type Credentials struct {
	// CAFile is the certificate to trust, in PEM. It is empty unless the cluster has TLS.
	CAFile string `json:"ca_file,omitempty"`
	// ClientProperties is for Kafka's own tools and the Java client.
	ClientProperties string `json:"client_properties,omitempty"`
}

// Credentials returns what a client needs besides Bootstrap.
func (c *Cluster) Credentials() Credentials { return Credentials(c.runner.Cluster.Credentials) }

// Clients audits every app, and every outside client that has written or read, against the logs as they are now.
// The figures belong to no step.
func (c *Cluster) Clients(ctx context.Context) ([]trace.Client, error) {
	if err := c.runner.Look(ctx); err != nil {
		return nil, err
	}
	c.judge.Hear(c.runner.History())
	return c.judge.Clients(), nil
}

// Activity is a rough count of what one client has done so far. Unlike its figures, it costs no reading of logs.
type Activity struct {
	// Running is set for an app whose command has not ended.
	Running bool
	// Writes counts the batches that it has sent, Fetches its Fetch requests, and Commits its commits.
	Writes, Fetches, Commits int64
	// Acknowledged and Fetched count records, each time that they pass.
	Acknowledged, Fetched int64
	// Wrote and Read are the partitions that it last wrote to and asked for.
	Wrote, Read scenario.Partition
	// Group and TransactionalID are the latest that it has used, or empty. InTransactions is set if it commits offsets in those.
	Group, TransactionalID string
	InTransactions         bool
	// Ended counts its commits and aborts of transactions that had a clear answer.
	Ended int64
	// Complaint is the latest thing that was wrong with its connections.
	Complaint string
	// Armed is set while a `drop` or a `hold`, for any client, still waits for a frame.
	Armed bool
}

// Activity returns what the app of a name, or else the outside client with that id, has done so far.
func (c *Cluster) Activity(client string) Activity {
	done, wrote, read := c.runner.Activity(client)
	activity := Activity{
		Running: c.runner.Running(client), Writes: done.Writes, Fetches: done.Fetches, Commits: done.Commits,
		Acknowledged: done.Acknowledged, Fetched: done.Fetched, Wrote: wrote, Read: read, Complaint: done.Complaint,
		Group: done.Group, TransactionalID: done.TransactionalID, InTransactions: done.InTransactions, Ended: done.Ended,
	}
	for _, trap := range c.runner.Traps() {
		activity.Armed = activity.Armed || trap.Caught < trap.Wanted
	}
	return activity
}

// MarkDrill records that the steps so far were a drill, so that reports show a row for each of its faults.
func (c *Cluster) MarkDrill(drill trace.Drill) { c.drill = &drill }
