package harness

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"highwater/harness/internal/runner"
	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// spareApps is how many apps a cluster from Start can take beyond those of its scenario. Each needs a listener on every broker.
const spareApps = 4

// CheckApps refuses a scenario whose commands have no folder to run in, or whose feeds have no good file.
func CheckApps(s *scenario.Scenario) error { return checkApps(s, true) }

func checkApps(s *scenario.Scenario, allowed bool) error {
	for _, step := range s.Steps {
		if err := runner.CheckStep(s, step, allowed); err != nil {
			return err
		}
	}
	return nil
}

// checkImages refuses a scenario with an app whose container cannot be started.
func (e *Engine) checkImages(ctx context.Context, s *scenario.Scenario) error {
	for _, command := range s.Commands() {
		if command.Image == "" {
			continue
		}
		if err := e.launcher.CheckAppImage(ctx, command.Image); err != nil {
			return &scenario.Error{Position: command.Position, Message: err.Error()}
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

// Inputs says what had become of the inputs at the latest drain, by the logs as they are now. It is nil if there has been no drain.
func (c *Cluster) Inputs(ctx context.Context) (*verdict.Inputs, error) {
	if err := c.runner.Look(ctx); err != nil {
		return nil, err
	}
	c.judge.Hear(c.runner.History())
	return c.judge.Inputs(), nil
}

// Activity is a rough count of what one client has done so far. Unlike its figures, it costs no reading of logs.
type Activity struct {
	// Running is set for an app whose command has not ended.
	Running bool
	// Writes counts the batches that it has sent, Fetches its Fetch requests, and Commits its commits.
	Writes, Fetches, Commits int64
	// Acknowledged and Fetched count records, each time that they pass.
	Acknowledged, Fetched int64
	// Wrote and Read are the partitions that it has written to and asked for, the latest first. A framework's own are left out.
	Wrote, Read []scenario.Partition
	// Requests counts those of each kind that a step can name, and CommitGap is how long it may well go without a commit.
	Requests  map[scenario.API]int64
	CommitGap time.Duration
	// Group and TransactionalID are the latest that it has used, or empty. InTransactions is set if it commits offsets in those.
	Group, TransactionalID string
	InTransactions         bool
	// Ended counts its commits and aborts of transactions that had a clear answer.
	Ended int64
	// Complaint is the latest thing that was wrong with its connections.
	Complaint string
	// Armed is set while the latest `drop`, `hold` or kill at a request, for any client, still waits for a frame.
	Armed bool
}

// Activity returns what the app of a name, or else the outside client with that id, has done so far.
func (c *Cluster) Activity(client string) Activity {
	done, partitions := c.runner.Activity(client)
	latestFirst := func(when func(wiretap.Traffic) trace.Time) []scenario.Partition {
		used := slices.DeleteFunc(slices.Collect(maps.Keys(partitions)), func(p scenario.Partition) bool { return when(partitions[p]) == 0 })
		slices.SortFunc(used, func(a, b scenario.Partition) int {
			return cmp.Or(cmp.Compare(when(partitions[b]), when(partitions[a])), trace.ComparePartitions(a, b))
		})
		return used
	}
	return Activity{
		Running: c.runner.Running(client), Writes: done.Writes, Fetches: done.Fetches, Commits: done.Commits,
		Acknowledged: done.Acknowledged, Fetched: done.Fetched, Complaint: done.Complaint, Armed: c.runner.Armed(),
		Wrote: latestFirst(func(t wiretap.Traffic) trace.Time { return t.Wrote }), Read: latestFirst(func(t wiretap.Traffic) trace.Time { return t.Asked }),
		Requests: runner.ByName(done.Kinds), CommitGap: done.CommitGap,
		Group: done.Group, TransactionalID: done.TransactionalID, InTransactions: done.InTransactions, Ended: done.Ended,
	}
}

// MarkDrill records that the steps so far were a drill, so that reports show a row for each of its faults.
func (c *Cluster) MarkDrill(drill trace.Drill) { c.drill = &drill }
