package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"highwater/harness/internal/app"
	"highwater/harness/internal/relay"
	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

const (
	// connectLimit is how long a command may take to its first request. One that takes longer may be talking to another cluster.
	connectLimit = 30 * time.Second
	// defaultGrace is how long a command has to end after SIGTERM.
	defaultGrace = 10 * time.Second
	// drainLimit is how long brokers are given to read what a client that has gone had sent. A paused one never does.
	drainLimit = 3 * time.Second
)

// program is an app, with its latest run.
type program struct {
	spec scenario.App
	// slot says which of the brokers' listeners is its own.
	slot   int
	output app.Output
	// link makes it known in the history, even if it never connects.
	link *wiretap.Conversation
	*app.Process
	// reported is set once the trace has this run's end, and doom is the trap that is to kill it, or nil.
	reported bool
	doom     *relay.Trap
}

func (p *program) caller() history.Caller {
	return history.Caller{Role: history.App, Name: p.spec.Name}
}

// Commands says which commands a run may start.
type Commands struct {
	Allowed bool
	// Spare is how many apps may come beyond those that the scenario has.
	Spare int
}

// CheckApp refuses a step that would run a command without leave, or in a folder that is not there.
func CheckApp(s *scenario.Scenario, step scenario.Step, allowed bool) error {
	spec, _ := step.Action.(scenario.App)
	if !allowed {
		return &scenario.Error{Position: step.Position, Message: "this step runs a command, which the caller has not allowed: use `highwater run`, or set RunCommands in Go"}
	}
	if info, err := os.Stat(appDir(s, spec)); err != nil || !info.IsDir() {
		return &scenario.Error{Position: step.Position, Message: fmt.Sprintf("app %s is to run in %s, which is not a folder: correct its dir", spec.Name, appDir(s, spec))}
	}
	return nil
}

func appDir(s *scenario.Scenario, spec scenario.App) string {
	if filepath.IsAbs(spec.Dir) {
		return spec.Dir
	}
	return filepath.Join(filepath.Dir(s.File), spec.Dir)
}

// appPossible says why a step on an app cannot be done just now, or returns nil.
func (r *Runner) appPossible(step scenario.Step) error {
	if _, starts := step.Action.(scenario.App); starts {
		if err := CheckApp(r.scenario, step, r.commands.Allowed); err != nil || len(r.apps) < r.slots {
			return err
		}
		return fmt.Errorf("this cluster has listeners for %d apps, and all are taken: name every app in the scenario, or use `highwater up`", r.slots)
	}
	signal, _ := step.Action.(scenario.SignalApp)
	switch p := r.apps[signal.Name]; {
	case signal.Name == "":
	case p == nil:
		return fmt.Errorf("app %s has never started", signal.Name)
	case signal.Signal == scenario.Start && p.Running() && p.doom == nil:
		return fmt.Errorf("cannot start app %s, which is running: stop or kill it first", signal.Name)
	}
	return nil
}

func (r *Runner) switchApp(ctx context.Context, c call) error {
	if err := r.appPossible(c.step); err != nil {
		return ImpossibleError{err}
	}
	var p *program
	var reply trace.Reply
	var err error
	began := r.journal.Now()
	switch action := c.step.Action.(type) {
	case scenario.App:
		p = &program{spec: action, slot: len(r.apps) + 1}
		r.Cluster.Relay.NameApp(p.slot, action.Name)
		p.link = r.Cluster.Tap.Converse(p.caller(), scenario.NoLeader)
		reply, err = r.startApp(ctx, p)
	case scenario.SignalApp:
		p = r.apps[action.Name]
		reply, err = r.signalApp(ctx, c, p, action)
	default:
		return unhandled(action)
	}
	reply.Client, reply.Latency = &p.spec.Name, r.journal.Now()-began
	return r.answer(err, reply)
}

// environment returns what an app is told of the cluster, and then its own variables, which may refer to that.
func (r *Runner) environment(p *program) []string {
	given := [][2]string{
		{"BOOTSTRAP", strings.Join(r.addresses(func(id NodeID) string { return r.Cluster.AppAddress(id, p.slot) }), ",")},
		{"CLIENT_PROPERTIES", r.Cluster.Credentials.ClientProperties}, {"CA_FILE", r.Cluster.Credentials.CAFile},
	}
	var env, replacements []string
	for _, variable := range given {
		env = append(env, variable[0]+"="+variable[1])
		replacements = append(replacements, "$"+variable[0], variable[1], "${"+variable[0]+"}", variable[1])
	}
	for _, name := range slices.Sorted(maps.Keys(p.spec.Env)) {
		env = append(env, name+"="+strings.NewReplacer(replacements...).Replace(p.spec.Env[name]))
	}
	return env
}

func (p *program) logName() string { return "app-" + p.spec.Name + ".log" }

// AppLogs returns what is kept of each app's output, by the name of its file.
func (r *Runner) AppLogs() map[string]string {
	logs := map[string]string{}
	for _, p := range r.apps {
		logs[p.logName()] = p.output.String()
	}
	return logs
}

// startApp runs the command, and waits for its first request or its end.
func (r *Runner) startApp(ctx context.Context, p *program) (trace.Reply, error) {
	r.open = true
	before := r.Cluster.Tap.Activity(p.caller())
	process, err := app.Start(app.Spec{Run: p.spec.Run, Dir: appDir(r.scenario, p.spec), Env: r.environment(p), Output: &p.output})
	if err != nil {
		return trace.Reply{}, fmt.Errorf("cannot start app %s: %w", p.spec.Name, err)
	}
	p.Process, p.reported, r.apps[p.spec.Name] = process, false, p
	connected := func() bool { return r.Cluster.Tap.Activity(p.caller()).Requests > before.Requests }
	for deadline := time.Now().Add(connectLimit); p.Running(); {
		switch {
		case !p.spec.Wait && connected():
			return trace.Reply{Result: scenario.ResultOK}, nil
		case !p.spec.Wait && time.Now().After(deadline):
			p.Stop(ctx, time.Second)
			why := fmt.Sprintf("it sent no request to $BOOTSTRAP within %s, and was stopped in case it is talking to another cluster", connectLimit)
			return trace.Reply{Result: scenario.ResultNotJoined, Message: r.explainApp(p, why)}, nil
		}
		if err := sleep(ctx, quickPoll); err != nil {
			return trace.Reply{}, err
		}
	}
	reply := r.endOf(ctx, p)
	if reply.Result == scenario.ResultOK && !p.spec.Wait && !connected() {
		reply = trace.Reply{Result: scenario.ResultExited, Message: r.explainApp(p, p.HowItEnded()+", and had sent no request to $BOOTSTRAP")}
	}
	return reply, nil
}

// endOf returns the outcome of a command that has ended, once the brokers have all that it sent.
func (r *Runner) endOf(ctx context.Context, p *program) trace.Reply {
	ending := p.Wait()
	r.awaitSilence(ctx, func(caller history.Caller) bool { return caller == p.caller() })
	p.link.Exited()
	if ending.Signalled || ending.Status == 0 {
		return trace.Reply{Result: scenario.ResultOK}
	}
	return trace.Reply{Result: scenario.ResultExited, Message: r.explainApp(p, p.HowItEnded())}
}

func (r *Runner) awaitSilence(ctx context.Context, of func(history.Caller) bool) {
	for deadline := time.Now().Add(drainLimit); r.Cluster.Relay.Talking(of) && time.Now().Before(deadline) && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
}

// explainApp adds to what happened whatever may say why. Once an app has handled records its output may hold them, so it stays out of the trace.
func (r *Runner) explainApp(p *program, what string) string {
	done := r.Cluster.Tap.Activity(p.caller())
	if done.Complaint != "" {
		what += "; " + done.Complaint
	}
	switch words := p.LastWords(); {
	case words == "":
		return what + "; it printed nothing"
	case done.Writes+done.Fetched > 0:
		return what + "; its output is in " + p.logName()
	default:
		return what + "; its output ends:\n" + words
	}
}

func (r *Runner) signalApp(ctx context.Context, c call, p *program, action scenario.SignalApp) (trace.Reply, error) {
	ok := trace.Reply{Result: scenario.ResultOK}
	switch {
	case action.At != "":
		return r.doom(ctx, p, action.At)
	case action.Signal == scenario.Start:
		return r.restartApp(ctx, p)
	case !p.Running():
	case action.Signal == scenario.Pause:
		p.Signal(syscall.SIGSTOP)
		return ok, nil
	case action.Signal == scenario.Resume:
		p.Signal(syscall.SIGCONT)
		return ok, nil
	case action.Signal == scenario.Kill:
		p.Kill()
	default:
		grace := defaultGrace
		if !c.step.Grace.IsZero() {
			grace = c.step.Grace.In(c.view.Timers())
		}
		if p.Stop(ctx, grace) {
			r.endOf(ctx, p)
			return trace.Reply{Result: scenario.ResultKilled, Message: fmt.Sprintf("it was still running %s after SIGTERM", grace)}, context.Cause(ctx)
		}
	}
	r.reprieve(p)
	return r.endOf(ctx, p), nil
}

// doom has an app killed at its next request of one kind. It gives that a while, and leaves the trap armed for the steps to come.
func (r *Runner) doom(ctx context.Context, p *program, at scenario.API) (trace.Reply, error) {
	r.reprieve(p)
	p.doom = r.arm(relay.Trap{Key: keyOf(at), Client: &p.spec.Name, Count: 1, Then: p.Kill})
	if !awaitEnd(ctx, p, patience) {
		return trace.Reply{Result: scenario.ResultOK}, context.Cause(ctx)
	}
	return r.endOf(ctx, p), nil
}

// reprieve takes away the trap that was to kill an app's latest run.
func (r *Runner) reprieve(p *program) {
	r.Cluster.Relay.Disarm(p.doom)
	p.doom = nil
}

func awaitEnd(ctx context.Context, p *program, limit time.Duration) bool {
	select {
	case <-p.Ended():
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return !p.Running()
}

func (r *Runner) restartApp(ctx context.Context, p *program) (trace.Reply, error) {
	if !awaitEnd(ctx, p, connectLimit) {
		return trace.Reply{}, ImpossibleError{fmt.Errorf("cannot start app %s, which is running: it has not sent the request at which it is to be killed", p.spec.Name)}
	}
	r.reprieve(p)
	r.appEnds = r.takeAppEnds()
	return r.startApp(ctx, p)
}

// takeAppEnds returns the apps that have ended by themselves since the last call.
func (r *Runner) takeAppEnds() []trace.AppEnd {
	ends := r.appEnds
	r.appEnds = nil
	for _, name := range slices.Sorted(maps.Keys(r.apps)) {
		p := r.apps[name]
		if p.reported || p.Running() {
			continue
		}
		if p.reported = true; !p.Wait().Signalled {
			ends = append(ends, trace.AppEnd{At: r.journal.Now(), Name: name, Status: p.Wait().Status, Message: r.explainApp(p, p.HowItEnded())})
		}
	}
	return ends
}

// stopApps ends those that still run, and gives them time to flush.
func (r *Runner) stopApps(ctx context.Context) {
	_ = together(slices.Collect(maps.Values(r.apps)), func(p *program) error {
		if p.Running() {
			p.Stop(ctx, defaultGrace)
		}
		return nil
	})
}

func (r *Runner) killApps() {
	for _, p := range r.apps {
		p.Kill()
	}
}
