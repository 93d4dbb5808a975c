package scenario

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// App starts a command of the user's own, whose requests to Kafka are recorded and audited.
type App struct {
	Name string
	// Run is a command for sh.
	Run string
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
	// At puts a kill off until the app next sends this request; empty for at once.
	At API
}

// Verb implements Action.
func (App) Verb() string { return "app" }

// Verb implements Action.
func (SignalApp) Verb() string { return "app" }

const defaultAppName = "app"

var appSignals = spellings([]Signal{Stop, Kill, Start, Pause, Resume})

var appVerb = verb{
	key:  may("app", object(appForm), "Starts a command of your own as a client of the cluster, or signals one."),
	read: stepReader.app, types: []knownAction{App{}, SignalApp{}}, result: appResult,
	is: Waits | Opens, usage: Usage{Key: "name", Beside: []string{"grace"}},
}

var appForm = newForm("app", "{name: pay, run: ./payments}",
	may("name", aScalar, "Names the app. Default: app."),
	may("run", aString, "A command for sh. It finds the brokers in $BOOTSTRAP."),
	may("dir", aString, "Where it runs. Default: the scenario's folder."),
	may("env", mapOf(aScalar), "More environment variables."),
	may("wait", aFlag, "Whether the step waits for the command's end. Default: only for its first request."),
	may("stop", aScalar, "Ends the app of this name with SIGTERM."),
	may("kill", aScalar, "Ends the app of this name with SIGKILL."),
	may("start", aScalar, "Runs the command of this app again."),
	may("pause", aScalar, "Freezes the app of this name."),
	may("resume", aScalar, "Lets the app of this name go on."),
	may("at", aString, "With kill: waits until the app sends this request, such as OffsetCommit."),
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s stepReader) app(value *node) Action {
	f := value.fields(appForm)
	given := f.exactlyOne(append([]string{"run"}, appSignals...)...)
	if at := f.first("at"); at != nil && given != string(Kill) {
		at.fail("at says when to kill an app: write {kill: NAME, at: OffsetCommit}, or remove it")
	}
	if given != "run" {
		for _, name := range []string{"name", "dir", "env", "wait"} {
			f.atMostOne(given, name)
		}
		return SignalApp{Signal(given), known(f.get(given), "app", s.apps), optional(f.get("at"), (*node).api, "")}
	}
	app := App{
		Name: optional(f.get("name"), (*node).name, defaultAppName),
		Run:  f.get("run").withoutNul(),
		Dir:  optional(f.get("dir"), (*node).line, ""),
		Wait: optional(f.get("wait"), (*node).flag, false),
	}
	switch {
	case strings.TrimSpace(app.Run) == "":
		f.get("run").mustBe("a command")
	case s.apps[app.Name]:
		f.orEmpty("name").fail("there is already an app %q: give each its own name, or run it again with {start: %[1]s}", app.Name)
	case len(s.apps) == maxApps:
		f.fail("this makes more than %d apps, which is the limit: start several programs from one command", maxApps)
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

// withoutNul reads text that is passed to a process.
func (n *node) withoutNul() string {
	if strings.ContainsRune(n.scalar(), 0) {
		n.mustBe("text without a NUL character")
	}
	return n.text
}

func appResult(n *node, step Step) Result {
	switch signal, _ := step.Action.(SignalApp); signal.Signal {
	case Stop:
		return choice(n, ResultOK, ResultExited, ResultKilled)
	case Kill, Pause, Resume:
		return choice(n, ResultOK, ResultExited)
	default:
		return startResult(n, step)
	}
}

func (a App) write(writer) *written {
	return mapping().putText("name", a.Name).putText("run", a.Run).putText("dir", a.Dir).
		putAny("env", writeMap(a.Env, quoted)).putIf(a.Wait, "wait", bare(true))
}

func (a App) describe() string {
	return "run " + describeApp(a.Name) + when(a.Wait, " to its end") + ": " + printable(strings.Join(strings.Fields(a.Run), " "), 60)
}

func describeApp(name string) string { return "app" + when(name != defaultAppName, " "+name) }

func (a App) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.apps[a.Name] = true
	return nil
}

func (s SignalApp) write(writer) *written {
	return mapping().putText(string(s.Signal), s.Name).putText("at", string(s.At))
}

func (s SignalApp) describe() string {
	return string(s.Signal) + " " + describeApp(s.Name) + when(s.At != "", " at its next "+string(s.At))
}

func (s SignalApp) traits() traits {
	if s.At != "" {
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

// AppSteps returns the steps that introduce an app, and so a command.
func (s *Scenario) AppSteps() (steps []Step) {
	for _, step := range s.Steps {
		if _, starts := step.Action.(App); starts {
			steps = append(steps, step)
		}
	}
	return steps
}
