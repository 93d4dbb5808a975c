// Package harness starts real Kafka clusters, plays scenarios on them and has the runs judged.
// The command and the Ginkgo suites are both thin callers of it.
//
// Open an Engine once, then either Play a whole scenario or Start a Cluster and step through it.
package harness

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"highwater/harness/internal/launch"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Options say where Kafka comes from and how it runs. The zero value chooses for itself.
type Options struct {
	// Runtime is "auto", "docker" or "process".
	Runtime string
	// Network is "auto", "host" or "bridge".
	Network string
	// Image is a mirror of apache/kafka. Without a tag, the version is its tag.
	Image string
	// KafkaHome is an unpacked release or a built source tree.
	KafkaHome string
	// CacheDir defaults to highwater in the user's cache folder.
	CacheDir string
	// Warm has each node's JVM go on to a later cluster of the engine, which then starts sooner.
	Warm bool
	// Progress is told what is being waited for. Calls do not overlap within one run.
	Progress func(string)
}

// NamesVersion reports whether the options themselves say which Kafka to run. Prepare then tells the version.
func (o Options) NamesVersion() bool {
	return o.KafkaHome != "" || strings.Contains(o.Image[strings.LastIndex(o.Image, "/")+1:], ":")
}

// ErrBadOptions marks an error in Options, as opposed to something that the machine lacks.
var ErrBadOptions = launch.ErrBadInput

func (o Options) launch() launch.Options {
	return launch.Options{
		Runtime: launch.Runtime(o.Runtime), Network: launch.Network(o.Network),
		Image: o.Image, KafkaHome: o.KafkaHome, CacheDir: o.CacheDir, Warm: o.Warm, Progress: o.Progress,
	}
}

// Engine starts clusters on one runtime. It is safe for concurrent use.
type Engine struct {
	launcher *launch.Launcher
	progress func(string)
	// booting keeps clusters that start together from starving each other.
	booting *semaphore.Weighted
}

// Open chooses the runtime, and removes what dead runs have left behind.
func Open(ctx context.Context, options Options) (*Engine, error) {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	launcher, err := launch.Open(ctx, options.launch())
	if err != nil {
		return nil, err
	}
	return &Engine{launcher, options.Progress, semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1)))}, nil
}

// Runtime returns "docker" or "process", and why that was chosen.
func (e *Engine) Runtime() (name, reason string) {
	return string(e.launcher.Runtime()), e.launcher.Reason()
}

// Prepare gets a version ready to start, which may mean a download. The zero version stands for
// that of Options.KafkaHome or of a tagged Options.Image, and the version is returned.
func (e *Engine) Prepare(ctx context.Context, version scenario.Version) (scenario.Version, error) {
	name := ""
	if !version.IsZero() {
		name = version.String()
	}
	kafka, err := e.launcher.Prepare(ctx, name)
	if err != nil {
		return version, err
	}
	return scenario.ParseVersion(kafka.Version)
}

// Tools returns a folder for PATH that holds Kafka's own commands of a version.
func (e *Engine) Tools(ctx context.Context, version scenario.Version) (string, error) {
	return e.launcher.Tools(ctx, version.String())
}

// Close removes every cluster that is still running.
func (e *Engine) Close() error { return e.launcher.Close() }

// RunOptions say how one scenario is played. The zero value plays it on the newest Kafka and saves nothing.
type RunOptions struct {
	Kafka scenario.Version
	// ELR is "on", "off", or empty for the version's default.
	ELR string
	// Repeat tells apart runs that are otherwise alike. It counts from 1.
	Repeat int
	// Dir receives the trace, the nodes' logs and the apps' output.
	Dir string
	// AfterStep is called when each step has been judged, the set-up included, while the cluster is open.
	// Only Play calls it. An error ends the run as interrupted.
	AfterStep func(context.Context, *Cluster, verdict.Step) error
	// RunCommands lets `app` steps run their commands, with this process's rights. Without it, such a step is a *scenario.Error.
	RunCommands bool
	// Judge is passed to the judge.
	Judge []judge.Option
	// Spare saves the start of a cluster, if it holds one that begins just as this run's would. Any other is removed first.
	Spare *Spare
	// Seat is nil for a run that is in no Room.
	Seat *Seat
}

// Setup returns what a run with these options records as having been asked for.
func (o RunOptions) Setup() trace.Setup {
	return trace.Setup{Highwater: Version(), Kafka: cmp.Or(o.Kafka, scenario.NewestVersion()), ELRFlag: o.ELR, Repeat: max(o.Repeat, 1), Attempt: 1}
}

// Play plays a whole scenario on a new cluster and removes the cluster. If the machine stalls, it tries once more, with longer timers.
// What goes wrong with Kafka or the machine is in the run's outcome; the error is for results that could not be saved
// or a cluster that could not be removed, and comes with the run. A setting that Kafka refuses is a *scenario.Error, with no run.
func (e *Engine) Play(ctx context.Context, s *scenario.Scenario, options RunOptions) (*verdict.Run, error) {
	setup, err := e.checkedSetup(ctx, s, options)
	if err != nil {
		return nil, err
	}
	run, err := e.attempt(ctx, s, options, setup)
	if err != nil || run.Outcome != verdict.Inconclusive || run.Trace.Ending.Kind == trace.Broken || ctx.Err() != nil {
		return run, err
	}
	progress := e.progressOf(Job{s, options})
	progress("trying once more. " + run.Summary)
	// The second attempt has the machine to itself. Only an interruption fails this, and the first attempt's verdict then stands.
	if options.Seat.alone(ctx) != nil {
		return run, nil //nolint:nilerr // The caller has the context.
	}
	if err := keepFirstAttempt(options.Dir); err != nil {
		return run, err
	}
	setup.Attempt, setup.Earlier = 2, run.Summary
	var notice string
	setup.Settings, notice = secondTimers(s, setup)
	setup.Warnings = append(slices.Clip(setup.Warnings), notice)
	progress(notice)
	return e.attempt(ctx, s, options, setup)
}

// progressOf names the run in each line, if others may be played beside it.
func (e *Engine) progressOf(job Job) func(string) {
	if !job.Seat.shared() {
		return e.progress
	}
	return func(text string) { e.progress(job.ID() + ": " + text) }
}

func (e *Engine) attempt(ctx context.Context, s *scenario.Scenario, options RunOptions, setup trace.Setup) (*verdict.Run, error) {
	c, step, err := e.start(ctx, Job{s, options}, setup, 0)
	if c == nil {
		return nil, err
	}
	// A panic in a caller's AfterStep, as Ginkgo's failures are, must not leave the cluster behind.
	defer c.runner.Close()
	for err == nil {
		if options.AfterStep != nil && options.AfterStep(ctx, c, step) != nil {
			c.ending = trace.Interrupted
			break
		}
		if c.Done() || c.judge.Hopeless() {
			break
		}
		step, err = c.Next(ctx)
	}
	return c.Close(ctx)
}
