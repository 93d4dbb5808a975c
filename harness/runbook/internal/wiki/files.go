package wiki

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"highwater/harness/runbook/internal/getopt"
)

// A fileCommand is one that copies, moves, makes or removes files of the page. No program is started for it.
type fileCommand struct {
	name string
	// sources are read, and by mv also removed. Targets are written or removed.
	sources, targets []string
	remote           bool
}

func (c fileCommand) describe() (Action, string) {
	return Run, join(slices.Concat([]string{c.name}, c.sources, c.targets))
}

// within returns the command, unless it names a file for which ours is false.
func (c fileCommand) within(ours func(file string, write bool) bool) plan {
	for _, name := range c.targets {
		if !ours(name, true) || slices.Contains(devices, name) {
			return leftOut{reason: outside(name), reads: c.name == "mkdir"}
		}
	}
	for _, name := range c.sources {
		if !ours(name, c.name == "mv") || slices.Contains(devices, name) {
			return leftOut{reason: outside(name), reads: c.name == "cp"}
		}
	}
	return c
}

func (p *Page) planFile(c call) plan {
	name := path.Base(c.words[0])
	args := getopt.Grammar{Valued: "m mode"}.Parse(c.words[1:])
	names := slices.Concat(args.Operands, args.Rest)
	switch name {
	case "rm":
		if erasure := p.planErasure(c, names); erasure != nil {
			return erasure
		}
	case "chmod":
		names = names[min(1, len(names)):]
	case "cp", "mv":
		if len(names) < 2 || args.Has("r", "R", "a", "t", "recursive") {
			return leaveOut("of %s, only files that it names one by one are rehearsed", name)
		}
		return copying(name, names)
	}
	return fileCommand{name: name, targets: names, remote: c.host != ""}
}

// planEditor takes the file that a page shows for what its reader types.
func (p *Page) planEditor(c call) plan {
	if len(c.words) == 2 && p.has(c.words[1]) {
		return nothing{"the page shows the file"}
	}
	return leaveOut("what is typed into the editor is not known")
}

func (*Page) planSCP(c call) plan {
	return planRemoteCopy(getopt.Grammar{Valued: "i P o F J l"}.Parse(c.words[1:]).Operands)
}

// planRemoteCopy drops the names of machines, which all share the scratch folder.
func planRemoteCopy(names []string) plan {
	if len(names) < 2 {
		return leaveOut("it names nothing to copy")
	}
	names = slices.Clone(names)
	for i, name := range names {
		if _, file, remote := strings.Cut(name, ":"); remote {
			names[i] = "./" + strings.TrimPrefix(file, "~")
			if path.IsAbs(file) {
				names[i] = file
			}
		}
	}
	return copying("cp", names)
}

func copying(name string, names []string) fileCommand {
	c, target := fileCommand{name: name, sources: names[:len(names)-1]}, names[len(names)-1]
	intoFolder := len(c.sources) > 1 || strings.HasSuffix(target, "/") || path.Clean(target) == "." || target == "/tmp" ||
		path.IsAbs(target) && inTmp(target) == "" && path.Ext(target) == ""
	for _, source := range c.sources {
		if intoFolder {
			c.targets = append(c.targets, path.Join(target, path.Base(source)))
		} else {
			c.targets = append(c.targets, target)
		}
	}
	return c
}

// handleFiles is for a command that is within the scratch folder.
func (s *Session) handleFiles(ctx context.Context, f frame, act Act, c fileCommand) error {
	dir := interp.HandlerCtx(ctx).Dir
	for i, name := range c.targets {
		target, _ := s.scratch.locate(dir, name, true)
		var err error
		switch c.name {
		case "cp", "mv":
			source := s.provide(dir, c.sources[i], f.line)
			if c.name == "mv" {
				// A file that the page may only read is not its to move.
				source, _ = s.scratch.locate(dir, c.sources[i], true)
			}
			err = transfer(source, target, c.name == "mv")
		case "mkdir":
			err = os.MkdirAll(target, 0o700)
		case "touch":
			err = touch(target)
		case "rm":
			// What the page has not made itself is a file of that machine's.
			abroad := c.remote
			s.locked(func() { abroad = abroad || s.abroad })
			if _, absent := os.Lstat(target); absent != nil && (abroad && !documentName.MatchString(name) || strings.Contains(name, "-logs")) {
				return s.skip(ctx, f, act, leftOut{reason: show(name) + " is no file of the page's own"})
			}
			err = os.RemoveAll(target)
		}
		if err != nil && !f.tested {
			return s.fail(&Failure{Line: f.line, Exit: 1, Reason: fmt.Sprintf("`%s` failed: %s", act.Text, s.scratch.tidy(err.Error()))})
		} else if err != nil {
			return interp.ExitStatus(1)
		}
	}
	return nil
}

func transfer(source, target string, move bool) error {
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, filepath.Base(source))
	}
	content, err := os.ReadFile(source)
	if err != nil || source == target {
		return err
	}
	if err := write(target, content); err != nil || !move {
		return err
	}
	return os.Remove(source)
}

func touch(file string) error {
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	return write(file, nil)
}

func write(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}
