package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"highwater/harness/internal/runner"
	"highwater/internal/secret"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Cluster is a running Kafka cluster on which a scenario is being played and judged. It is for one goroutine.
type Cluster struct {
	engine  *Engine
	options RunOptions
	// Only the runner has revealed, which is the scenario with its secrets.
	scenario, revealed *scenario.Scenario
	secrets            *secret.Set
	runner             *runner.Runner
	judge              *judge.Follower
	// played counts the steps that have begun, the set-up aside.
	played int
	// growing is set once a step has been added, so that nobody knows which will be the last.
	growing bool
	// ending and cause are set once the run cannot go on.
	ending    trace.EndKind
	cause     error
	objection *trace.Objection
	drill     *trace.Drill
	page      *trace.Page
	blocks    []trace.Block
}

// newCluster has listeners for so many apps beyond the scenario's own.
func (e *Engine) newCluster(job Job, setup trace.Setup, apps int, progress func(string)) *Cluster {
	c := &Cluster{engine: e, revealed: new(scenario.Scenario)}
	c.adopt(job)
	c.runner = runner.New(c.revealed, setup, job.commands(apps), progress)
	return c
}

func (c *Cluster) progress(text string) { c.engine.progressOf(Job{c.scenario, c.options})(text) }

// adopt makes a job the cluster's. A secret that the environment lacks is for checkedSetup to report.
func (c *Cluster) adopt(job Job) {
	c.options, c.secrets = job.RunOptions, secret.FromEnvironment()
	revealed, _ := reveal(job.Scenario, c.secrets)
	*c.revealed, c.scenario = *revealed, job.Scenario.Hide(c.secrets)
}

func (o RunOptions) commands(apps int) runner.Commands {
	if !o.RunCommands {
		return runner.Commands{}
	}
	return runner.Commands{Allowed: true, Spare: apps}
}

// ErrSkipped is wrapped by the error with which Start refuses a scenario that does not apply to the version.
var ErrSkipped = errors.New("skipped")

// Start starts a scenario's cluster and creates its topics. It plays no step. The caller must Close the cluster.
// A setting that Kafka refuses is a *scenario.Error.
func (e *Engine) Start(ctx context.Context, s *scenario.Scenario, options RunOptions) (*Cluster, error) {
	setup, err := e.checkedSetup(ctx, s, options)
	if err != nil {
		return nil, err
	}
	c, _, err := e.start(ctx, Job{s, options}, setup, spareApps)
	if err != nil && c != nil {
		_, closeErr := c.Close(ctx)
		return nil, errors.Join(err, closeErr)
	}
	return c, err
}

// start takes the job's cluster from its spare or starts it.
// A cluster that failed to start is returned with the error, and must be closed.
func (e *Engine) start(ctx context.Context, job Job, setup trace.Setup, apps int) (c *Cluster, step verdict.Step, err error) {
	var setUp trace.Step
	if !job.Skipped() {
		if c, setUp, err = job.Spare.take(job, setup, apps); err != nil {
			return nil, step, err
		}
	}
	if c == nil {
		c = e.newCluster(job, setup, apps, e.progressOf(job))
		if setUp, err = c.boot(ctx); err != nil {
			return c, step, err
		}
	}
	if c.judge, err = judge.Follow(c.scenario, hideSetup(c.runner.Setup(), c.secrets), c.options.Judge...); err != nil {
		c.ending, c.cause = trace.Broken, err
		return c, step, err
	}
	return c, c.judge.Step(hideStep(setUp, c.scenario, c.secrets)), nil
}

// boot starts the nodes and creates the topics.
func (c *Cluster) boot(ctx context.Context) (trace.Step, error) {
	setup := c.runner.Setup()
	if _, skip := c.scenario.Plan(setup.Kafka, setup.ELRFlag); skip != "" {
		c.ending, c.cause = trace.Skipped, errors.New(skip)
		return trace.Step{}, fmt.Errorf("%w: %s", ErrSkipped, skip)
	}
	// Only an interruption fails this, and the runner reports that.
	if c.engine.booting.Acquire(ctx, 1) == nil {
		defer c.engine.booting.Release(1)
	}
	setUp, err := c.runner.Start(ctx, c.engine.launcher)
	if err != nil {
		c.ending, c.cause = trace.Broken, err
	}
	return setUp, hideError(err, c.secrets)
}

// Scenario returns the scenario as it stands, with the steps that Do has added and without its secrets. Do not change it.
func (c *Cluster) Scenario() *scenario.Scenario { return c.scenario }

// Violations returns the guarantees that the steps so far have shown to be broken.
func (c *Cluster) Violations() []verdict.Violation { return c.judge.Violations() }

// Played returns how many of the scenario's steps have been played.
func (c *Cluster) Played() int { return c.played }

// Done reports whether every step of the scenario has been played.
func (c *Cluster) Done() bool { return c.played == len(c.scenario.Steps) }

// Next plays the scenario's next step and returns it judged. A failed expectation is no error.
// After an error, the run is over and only Close is left.
func (c *Cluster) Next(ctx context.Context) (verdict.Step, error) { return c.next(ctx, nil) }

func (c *Cluster) next(ctx context.Context, outside func(context.Context) error) (verdict.Step, error) {
	if c.ending != "" || c.Done() {
		return verdict.Step{}, cmp.Or(c.cause, errors.New("the scenario has no further step"))
	}
	c.played++
	if step := c.scenario.Steps[c.played-1]; c.growing {
		c.progress(fmt.Sprintf("step %d: %s", c.played, step))
	} else {
		c.progress(fmt.Sprintf("step %d of %d: %s", c.played, len(c.scenario.Steps), step))
	}
	recorded, err := c.runner.Step(ctx, outside)
	if err = hideError(err, c.secrets); err != nil {
		c.ending, c.cause = trace.Broken, err
	}
	c.judge.Hear(c.runner.History())
	return c.judge.Step(hideStep(recorded, c.scenario, c.secrets)), err
}

// Do plays one more step, ahead of any that the scenario still has. Scenario.ParseSteps makes and checks steps.
// A step that is impossible just now, such as a start of a running broker, is refused, and the run goes on.
func (c *Cluster) Do(ctx context.Context, step scenario.Step) (verdict.Step, error) {
	if err := c.possible(step); err != nil {
		return verdict.Step{}, err
	}
	c.insert(step)
	return c.Next(ctx)
}

// Outside lets act do what it likes to the cluster, through any client or tool, as an `external` step with some
// expectations. The model follows what the metadata log then shows. An error from act ends the run.
func (c *Cluster) Outside(ctx context.Context, description string, act func(context.Context) error, expect ...scenario.Expectation) (verdict.Step, error) {
	c.insert(scenario.Step{Action: scenario.External{Description: description}, Expect: expect})
	return c.next(ctx, act)
}

func (c *Cluster) possible(step scenario.Step) error {
	_, err := reveal(&scenario.Scenario{File: step.File, Steps: []scenario.Step{step}}, c.secrets)
	return cmp.Or(err, c.runner.Possible(step))
}

// insert takes a step that is possible.
func (c *Cluster) insert(step scenario.Step) {
	c.growing = true
	alone := &scenario.Scenario{Steps: []scenario.Step{step}}
	revealed, _ := reveal(alone, c.secrets)
	c.revealed.Steps = slices.Insert(c.revealed.Steps, c.played, revealed.Steps...)
	c.scenario.Steps, c.scenario.Source = slices.Insert(c.scenario.Steps, c.played, alone.Hide(c.secrets).Steps...), ""
}

// Bootstrap returns each broker's address for outside clients. Faults apply to them, and they outlast restarts.
func (c *Cluster) Bootstrap() []string { return c.runner.Bootstrap() }

// Controllers returns each controller's address, for the tools that take --bootstrap-controller.
func (c *Cluster) Controllers() []string { return c.runner.Controllers() }

// LogPaths returns the file that each node logs to, until Close.
func (c *Cluster) LogPaths() map[scenario.NodeID]string { return c.runner.LogPaths() }

// Object records that a check of the caller's own did not hold. The run cannot pass then, however often it is judged.
func (c *Cluster) Object(objection trace.Objection) { c.objection = &objection }

// Close audits the records, saves the trace and logs, removes the cluster and returns the judged run.
// It removes the cluster even if ctx has ended; the run then counts as interrupted.
func (c *Cluster) Close(ctx context.Context) (*verdict.Run, error) {
	switch {
	case c.ending != "":
	case c.Done():
		c.ending = trace.Completed
	default:
		c.ending, c.cause = trace.Stopped, errors.New("the run was ended before its last step")
	}
	if c.scenario.Source == "" {
		// A step may hold what only a later one has shown to be a secret.
		c.scenario.Source = string(scenario.Marshal(c.scenario.Hide(c.secrets)))
	}
	c.revealed.File, c.revealed.Source = cmp.Or(c.scenario.File, c.scenario.Name+".yaml"), c.scenario.Source
	t := c.runner.Finish(ctx, c.ending, c.cause)
	t.Objection, t.Drill, t.Page, t.Blocks = c.objection, c.drill, c.page, c.blocks
	hideTrace(t, c.scenario, c.secrets)
	saveErr := save(c.options.Dir, t)
	c.saveLogs()
	run, err := judge.Judge(t, c.options.Judge...)
	if err == nil {
		attachLogs(run, c.LogPaths(), c.secrets)
	}
	return run, errors.Join(err, saveErr, c.runner.Close())
}
