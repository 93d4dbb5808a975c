package scenario

import (
	"maps"
	"regexp"
	"slices"
)

// App starts a command of the user's own, whose requests to Kafka are recorded and audited.
type App struct {
	Name string
	// Run is a command for sh. With an Image, the app is a container, and Run has its arguments.
	Run, Image string
	// Instance is its $INSTANCE; 0 for the first.
	Instance int
	// Dir is where it runs, relative to the scenario's folder.
	Dir string
	Env map[string]string
	// Wait makes the step last until the command has ended, not only until its first request.
	Wait bool
}

// SignalApp stops, kills, starts, pauses or resumes an app.
type SignalApp struct {
	Signal Signal
	Name   string
	// At has the app killed in place of its next request of this kind, and After in place of getting the answer to it.
	// They go with a kill or a start.
	At, After API
	// Holding is how long before a kill the relay begins to keep the app's writes from the brokers.
	Holding Duration
}

// Evict removes the members of an app that is dead or frozen from their groups, as the end of their sessions would.
const Evict Signal = "evict"

// Verb implements Action.
func (App) Verb() string { return "app" }

// Verb implements Action.
func (SignalApp) Verb() string { return "app" }

const defaultAppName = "app"

var appSignals = spellings([]Signal{Stop, Kill, Start, Pause, Resume, Evict})

var appVerb = verb{
	key:  may("app", object(appForm), "Starts a command of your own as a client of the cluster, or signals one."),
	read: stepReader.app, types: []knownAction{App{}, SignalApp{}}, result: appResult,
	is: Waits | Opens | OfApps, usage: Usage{Key: "name", Beside: []string{"grace"}},
}

var appForm = newForm("app", "{name: pay, run: ./payments}",
	may("name", aScalar, "Names the app. Default: app."),
	may("run", aString, "A command for sh. It finds the brokers in $BOOTSTRAP."),
	may("image", aString, "Makes the app a container of this image, on the host's network. Then run has its arguments."),
	may("instance", integer(1, MaxApps), "Its $INSTANCE. Default: 1."),
	may("dir", aString, "Where it runs. Default: the scenario's folder."),
	may("env", mapOf(aScalar), "More environment variables."),
	may("wait", aFlag, "Whether the step waits for the command's end. Default: only for its first request."),
	may("stop", aScalar, "Ends the app of this name with SIGTERM."),
	may("kill", aScalar, "Ends the app of this name with SIGKILL."),
	may("start", aScalar, "Runs the command of this app again."),
	may("pause", aScalar, "Freezes the app of this name."),
	may("resume", aScalar, "Lets the app of this name go on."),
	may("evict", aScalar, "Removes the app of this name from its groups, as the end of its session would."),
	may("at", aString, "With kill or start: kills the app in place of this request, such as OffsetCommit."),
	may("after", aString, "With kill or start: kills the app once a broker has answered this request."),
	may("holding", aDuration, "With kill: first keeps the app's writes from the brokers for this long."),
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s stepReader) app(value *node) Action {
	f := value.fields(appForm)
	given := f.atMostOne(append([]string{"run"}, appSignals...)...)
	if given == "" && f.get("image") == nil {
		f.exactlyOne(append([]string{"run", "image"}, appSignals...)...)
	}
	if moment := f.atMostOne("at", "after", "holding"); moment != "" && given != string(Kill) && (given != string(Start) || moment == "holding") {
		f.first(moment).fail("%s says when to kill an app: write {kill: NAME, at: OffsetCommit}, or remove it", moment)
	}
	if slices.Contains(appSignals, given) {
		for _, name := range []string{"name", "image", "instance", "dir", "env", "wait"} {
			f.atMostOne(given, name)
		}
		return SignalApp{
			Signal: Signal(given), Name: known(f.get(given), "app", s.apps),
			At: optional(f.get("at"), (*node).api, ""), After: optional(f.get("after"), (*node).api, ""),
			Holding: optional(f.get("holding"), (*node).timeout, Duration{}),
		}
	}
	app := App{
		Name:     optional(f.get("name"), (*node).name, defaultAppName),
		Run:      optional(f.get("run"), (*node).command, ""),
		Image:    optional(f.get("image"), (*node).line, ""),
		Instance: optional(f.get("instance"), func(n *node) int { return int(n.number(1, MaxApps)) }, 0),
		Dir:      optional(f.get("dir"), (*node).line, ""),
		Wait:     optional(f.get("wait"), (*node).flag, false),
	}
	switch {
	case s.apps[app.Name]:
		f.orEmpty("name").fail("there is already an app %q: give each its own name, or run it again with {start: %[1]s}", app.Name)
	case len(s.apps) == MaxApps:
		f.fail("this makes more than %d apps, which is the limit: start several programs from one command", MaxApps)
	}
	for _, e := range f.orEmpty("env").pairs("{LOG_LEVEL: debug}", (*node).scalar) {
		if !variableName.MatchString(e.key.text) {
			e.key.fail("%s is not the name of an environment variable: use letters, digits and underscores", e.key.describe())
		}
		if app.Env == nil {
			app.Env = map[string]string{}
		}
		app.Env[e.key.text] = e.value.withoutNul()
	}
	return app
}

func appResult(n *node, step Step) Result {
	switch signal, _ := step.Action.(SignalApp); signal.Signal {
	case Stop:
		return choice(n, ResultOK, ResultExited, ResultKilled)
	case Kill, Pause, Resume, Evict:
		return choice(n, ResultOK, ResultExited)
	default:
		return startResult(n, step)
	}
}

func (a App) write(writer) *written {
	return mapping().putText("name", a.Name).putText("image", a.Image).putText("run", a.Run).
		putIf(a.Instance != 0, "instance", bare(a.Instance)).putText("dir", a.Dir).
		putAny("env", writeMap(a.Env, quoted)).putIf(a.Wait, "wait", bare(true))
}

func (a App) describe() string {
	return "run " + describeApp(a.Name) + when(a.Wait, " to its end") + ": " + describeCommand(a.Image+" "+a.Run)
}

func describeApp(name string) string { return "app" + when(name != defaultAppName, " "+name) }

func (a App) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.apps[a.Name] = true
	return nil
}

func (s SignalApp) write(writer) *written {
	return mapping().putText(string(s.Signal), s.Name).putText("at", string(s.At)).putText("after", string(s.After)).putDuration("holding", s.Holding)
}

func (s SignalApp) describe() string {
	return string(s.Signal) + " " + describeApp(s.Name) + when(s.Signal == Start && s.At+s.After != "", ", and kill it") +
		when(s.At != "", " at its next "+string(s.At)) + when(s.After != "", " after its next "+string(s.After)) +
		when(!s.Holding.IsZero(), " with its writes held for "+s.Holding.String())
}

func (s SignalApp) traits() traits {
	if s.At != "" || s.After != "" {
		return traits{is: Arms}
	}
	return traits{}
}

// clientName reads an app's name, or the client id of an outside client, which may be any text.
func (r *reader) clientName(n *node) string {
	if name := n.scalar(); !r.apps[name] && !r.outsiders && len(r.producers) > 0 && len(r.apps) == 0 && r.producers[name] == "" {
		n.fail("there is no producer %s: %s", n.describe(), wayOut(name, "the scenario has", slices.Sorted(maps.Keys(r.producers))))
	} else if !r.apps[name] && !r.outsiders && len(r.apps) > 0 && r.producers[name] == "" {
		n.fail("there is no app %s so far: %s", n.describe(), wayOut(name, "the scenario has", slices.Sorted(maps.Keys(r.apps))))
	}
	return n.text
}
