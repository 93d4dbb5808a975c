package wiki

import (
	"slices"
	"time"

	"highwater/harness/internal/launch/distribution"
)

// A program is a call that starts a process. Its arguments have been checked, and are filled in as it starts.
type program struct {
	name string
	args []argument
	// tool is set for Kafka's own commands, and kafka also for kcat.
	tool, kafka bool
	use         Use
	// limit is that of a `timeout`. An endless program runs until it is interrupted, which is no failure.
	limit   time.Duration
	endless bool
}

// An argument is its text, followed by what its kind adds.
type argument struct {
	text string
	kind argumentKind
	// file is the name of a file to read or write.
	file string
}

type argumentKind int

const (
	plain argumentKind = iota
	brokerAddresses
	controllerAddresses
	// credentials is an option and the cluster's client properties, or nothing if it has none.
	credentials
	fileToRead
	fileToWrite
)

// untilInterrupted is how long an operator is taken to look at output that has no end.
const untilInterrupted = 10 * time.Second

func (p *program) add(words ...string) {
	for _, word := range words {
		p.args = append(p.args, argument{text: word})
	}
}

// words returns the arguments as a listing shows them.
func (p program) words() []string {
	words := []string{p.name}
	for _, arg := range p.args {
		if arg.kind != credentials {
			words = append(words, arg.text+arg.file+map[argumentKind]string{brokerAddresses: shown("$BOOTSTRAP"), controllerAddresses: shown("$CONTROLLERS")}[arg.kind])
		}
	}
	return words
}

// toolName is the same for a tool's script and for its class.
func (p program) toolName() string {
	if p.name == distribution.RunClass {
		return distribution.ToolOfClass(p.args[0].text)
	}
	return p.name
}

func (p program) describe() (Action, string) { return Run, join(p.words()) }

// within returns the program, unless it names a file for which ours is false.
func (p program) within(ours func(file string, write bool) bool) plan {
	i := slices.IndexFunc(p.args, func(arg argument) bool {
		return (arg.kind == fileToRead || arg.kind == fileToWrite) && !ours(arg.file, arg.kind == fileToWrite)
	})
	if i < 0 {
		return p
	}
	reads := !p.use.Changes && !slices.ContainsFunc(p.args, func(arg argument) bool { return arg.kind == fileToWrite })
	return leftOut{reason: outside(p.args[i].file), kafka: p.kafka, reads: reads}
}

func outside(file string) string {
	if nodeSettings.MatchString(file) {
		return show(file) + " is a node's own file"
	}
	return show(file) + " is outside the scratch folder and /tmp"
}
