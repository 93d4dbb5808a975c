package scenario

import (
	"path/filepath"
	"strings"
)

// Command is something of the user's own that a step runs.
type Command struct {
	Position
	// Of says whose it is, as in "app pay".
	Of string
	// Run is for sh, or with an Image the arguments of a container.
	Run, Dir, Image string
	Env             map[string]string
}

// Command returns what the step is the first to run, if anything.
func (s Step) Command() (Command, bool) {
	switch a := s.Action.(type) {
	case App:
		return Command{s.Position, "app " + a.Name, a.Run, a.Dir, a.Image, a.Env}, true
	case Feed:
		return Command{Position: s.Position, Of: "the feed", Run: a.Run, Dir: a.Dir}, a.Run != ""
	case Drain:
		return Command{Position: s.Position, Of: "the drain", Run: a.Results, Dir: a.Dir}, a.Results != ""
	}
	return Command{}, false
}

// Commands returns all that the steps run.
func (s *Scenario) Commands() (commands []Command) {
	for _, step := range s.Steps {
		if command, runs := step.Command(); runs {
			commands = append(commands, command)
		}
	}
	return commands
}

// Path returns where a file or a folder is that a step names.
func (s *Scenario) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.File), name)
}

// WithPaths returns the step with each file and folder that it rests on replaced.
func (s Step) WithPaths(replace func(string) string) Step {
	switch a := s.Action.(type) {
	case App:
		a.Dir = replace(a.Dir)
		s.Action = a
	case Feed:
		if a.Run != "" {
			a.Dir = replace(a.Dir)
		} else if a.File != "" {
			a.File = replace(a.File)
		}
		s.Action = a
	case Drain:
		a.Dir = replace(a.Dir)
		s.Action = a
	}
	return s
}

func (n *node) command() string {
	if strings.TrimSpace(n.withoutNul()) == "" {
		n.mustBe("a command")
	}
	return n.text
}

// withoutNul reads text that is passed to a process.
func (n *node) withoutNul() string {
	if strings.ContainsRune(n.scalar(), 0) {
		n.mustBe("text without a NUL character")
	}
	return n.text
}

func describeCommand(run string) string { return printable(strings.Join(strings.Fields(run), " "), 60) }
