package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"highwater/harness/internal/app"
	"highwater/harness/internal/feed"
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
	// signal is how a step is to end this run, and noted is set once the history has its end.
	signal scenario.Signal
	noted  bool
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

// CheckStep refuses a step that would run a command without leave or in a folder that is not there, or feed a file that will not do.
func CheckStep(s *scenario.Scenario, step scenario.Step, allowed bool) error {
	if spec, feeds := step.Action.(scenario.Feed); feeds && spec.Run == "" {
		_, err := feed.Lines(s, spec)
		return err
	}
	command, runs := step.Command()
	if !runs {
		return nil
	}
	if !allowed {
		return &scenario.Error{Position: step.Position, Message: "this step runs a command, which the caller has not allowed: use `highwater run`, or set RunCommands in Go"}
	}
	if info, err := os.Stat(s.Path(command.Dir)); err != nil || !info.IsDir() {
		return &scenario.Error{Position: step.Position,
			Message: fmt.Sprintf("%s is to run in %s, which is not a folder: correct its dir", command.Of, s.Path(command.Dir))}
	}
	return nil
}

// appPossible says why a step on an app cannot be done just now, or returns nil.
func (r *Runner) appPossible(step scenario.Step) error {
	if _, starts := step.Action.(scenario.App); starts {
		if err := CheckStep(r.scenario, step, r.commands.Allowed); err != nil || len(r.apps) < r.slots {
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
		reply, err = r.startApp(ctx, p, nil)
	case scenario.SignalApp:
		p = r.apps[action.Name]
		reply, err = r.signalApp(ctx, c, p, action)
	default:
		return unhandled(action)
	}
	reply.Client, reply.Latency = &p.spec.Name, r.journal.Now()-began
	return r.answer(err, reply)
}

// variables returns what any command is told of the cluster.
func (r *Runner) variables(brokers []string) []string {
	files := r.Cluster.Credentials
	return []string{"BOOTSTRAP=" + strings.Join(brokers, ","), "CLIENT_PROPERTIES=" + files.ClientProperties, "CA_FILE=" + files.CAFile}
}

// environment returns what an app is told of the cluster, and then its own variables, which may refer to that.
func (r *Runner) environment(p *program) []string {
	env := r.variables(r.addresses(func(id NodeID) string { return r.Cluster.AppAddress(id, p.slot) }))
	env = append(env, "INSTANCE="+strconv.Itoa(max(p.spec.Instance, 1)))
	var replacements []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		replacements = append(replacements, "$"+name, value, "${"+name+"}", value)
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

func (r *Runner) launchApp(ctx context.Context, p *program) (*app.Process, error) {
	spec := app.Spec{Run: p.spec.Run, Dir: r.scenario.Path(p.spec.Dir), Env: r.environment(p), Output: &p.output}
	if p.spec.Image == "" {
		return app.Start(spec)
	}
	files := []string{r.Cluster.Credentials.CAFile, r.Cluster.Credentials.ClientProperties}
	return app.StartContainer(ctx, spec, func(args []string) (app.Container, error) {
		return r.launcher.StartApp(ctx, p.spec.Image, args, spec.Env, files, spec.Output)
	})
}

// startApp runs the command, and waits for its first request or its end. Started, which may be nil, gets the process at once.
func (r *Runner) startApp(ctx context.Context, p *program, started chan<- *app.Process) (trace.Reply, error) {
	r.open = true
	before := r.Cluster.Tap.Activity(p.caller())
	r.Cluster.Tap.Starting(p.caller())
	process, err := r.launchApp(ctx, p)
	if started != nil {
		started <- process
	}
	if err != nil {
		return trace.Reply{}, fmt.Errorf("cannot start app %s: %w", p.spec.Name, err)
	}
	p.Process, p.reported, p.noted, p.signal, r.apps[p.spec.Name] = process, false, false, scenario.Kill, p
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
	if !ending.Signalled {
		p.signal = ""
	}
	if !p.noted {
		p.link.Exited(p.signal)
	}
	p.noted = true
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
			p.signal = scenario.Stop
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
