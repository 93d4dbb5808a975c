package wiki

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"highwater/harness/runbook/internal/shell"
)

// A frame is what a command takes from those that carry it.
type frame struct {
	line int
	site
	// path tells apart the places at which a command stands.
	path string
	// carrier says where it runs.
	carrier call
	// inner has the sites of a nested script. It is nil for the page's own.
	inner map[syntax.Pos]site
}

type frameKey struct{}

// frame returns that of the command which the interpreter is at.
func (s *Session) frame(ctx context.Context) frame {
	at := interp.HandlerCtx(ctx).Pos
	if outer, nested := ctx.Value(frameKey{}).(frame); nested {
		outer.site, outer.path = outer.inside(outer.inner[at]), outer.path+at.String()+" "
		return outer
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := frame{line: int(at.Line()), site: s.sites[at], path: at.String() + " ", carrier: s.login}
	if from, called := s.page.caller(interp.HandlerCtx(ctx).Env.Get(callerVariable).Str); called && f.wrapped {
		f.line, f.site, f.path = int(from.Line()), s.sites[from], from.String()+" "+f.path
	}
	if !s.listed[listedAt{f.line, Run}] && !s.listed[listedAt{f.line, Verb}] && f.line < s.line {
		// What `eval` runs counts its lines from 1.
		f.line = s.line
	}
	return f
}

// viaHandler sends a command to execute although the interpreter has a builtin of its name.
const viaHandler = "\x00"

// called sees every simple command first, builtins and functions too.
func (s *Session) called(ctx context.Context, words []string) ([]string, error) {
	f, calls, loggedOut, spinning := s.frame(ctx), 0, false, false
	s.locked(func() {
		s.calls++
		calls = s.calls
		if loggedOut = words[0] == "exit" && s.login.host != "" && f.inner == nil; loggedOut {
			s.login, s.abroad = call{}, false
		}
		if spinning = s.spinning && words[0] == "sleep" && f.loop == polling; spinning {
			s.spinning = false
		}
	})
	switch {
	case calls > maxCalls:
		return nil, s.fail(&Failure{Line: f.line, Reason: fmt.Sprintf("the block ran more than %d commands, which is the limit", maxCalls)})
	case loggedOut:
		return []string{"true"}, nil
	case spinning:
		return []string{"break"}, nil
	case words[0] == "cd" || words[0] == "pushd":
		// Another machine's folders are all the working folder here.
		dir := interp.HandlerCtx(ctx).Dir
		inside, ours := s.scratch.locate(dir, words[len(words)-1], true)
		if ours && len(words) > 1 && os.MkdirAll(inside, 0o700) == nil {
			dir = inside
		}
		s.locked(func() { s.abroad = !ours || s.abroad && !filepath.IsAbs(words[len(words)-1]) })
		return []string{"cd", dir}, nil
	case words[0] == "pwd":
		// With -P, the interpreter would follow the links of any path that the page has put in PWD.
		return []string{"echo", interp.HandlerCtx(ctx).Dir}, nil
	case interp.IsBuiltin(words[0]) && !slices.Contains(builtins, words[0]):
		return append([]string{viaHandler}, words...), nil
	}
	return words, nil
}

// execute takes the place of starting a program.
func (s *Session) execute(ctx context.Context, words []string) error {
	if words[0] == viaHandler {
		words = words[1:]
	}
	f := s.frame(ctx)
	return s.do(ctx, f, f.carrier.carrying(words))
}

func (s *Session) do(ctx context.Context, f frame, c call) error {
	terminal, act := interp.HandlerCtx(ctx), Act{f.line, join(c.words)}
	planned := confined(s.page.plan(c), func(file string, write bool) bool {
		_, ours := s.scratch.locate(terminal.Dir, file, write)
		return ours
	})
	action, _ := planned.describe()
	run, isProgram := planned.(program)
	if (action == Verb || isProgram && run.kafka) && !s.listed[listedAt{f.line, action}] {
		planned = leaveOut("the listing could not foresee it")
	} else if isProgram && s.executable(run) == "" {
		planned = leftOut{reason: run.name + " is not installed on this machine", kafka: run.kafka}
	}
	switch p := planned.(type) {
	case builtin:
		return s.interpret(ctx, f, nested{call: c, text: `"$@"`, params: p.words}, terminal.Stdout)
	case nested:
		return s.nest(ctx, f, p)
	case forEach:
		return s.forEach(ctx, f, p)
	case pause:
		return s.sleep(ctx, act, p.length)
	case leftOut:
		return s.skip(ctx, f, act, p)
	case unclear:
		return s.skip(ctx, f, act, leftOut{reason: p.problem})
	case nothing:
		return s.apply(ctx, act, Change{})
	case strategy:
		s.page.onDelete.Store(p.set, p.onDelete)
		return nil
	case fileCommand:
		return s.handleFiles(ctx, f, act, p)
	case nodeLog:
		s.locked(func() { s.result.Ran++ })
		return firstError(s.apply(ctx, act, Change{}), s.printLogs(terminal.Stdout, p))
	case Change:
		s.locked(func() { s.result.Ran++ })
		if f.background && p.Volume == ReleasedInTurn {
			p.Volume = Released
		}
		return s.apply(ctx, act, p)
	case program:
		s.locked(func() { s.result.Ran++ })
		if p.kafka {
			return s.runKafka(ctx, f, act, p)
		}
		_, status := s.start(ctx, f, p, false)
		return status
	}
	return nil
}

func (s *Session) apply(ctx context.Context, act Act, change Change) error {
	if !change.OnlyWaits() {
		s.locked(func() { clear(s.polls) })
	}
	return s.refused(act, s.stage.Apply(ctx, act, change))
}

// refused takes the stage's error, and ends the block if that is one.
func (s *Session) refused(act Act, err error) error {
	if reason, ok := errors.AsType[Unplayable](err); ok {
		s.locked(func() { s.result.Ran-- })
		s.leaveOut(Command{Line: act.Line, Action: NotRehearsed, Text: act.Text, Becomes: string(reason), MayChange: true})
		return nil
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		err = &Failure{Line: act.Line, Reason: string(refusal), Exit: 1}
	}
	if err != nil {
		return s.fail(err)
	}
	return nil
}

func readInput(ctx context.Context) string {
	in := interp.HandlerCtx(ctx).Stdin
	if file, isFile := in.(*os.File); in == nil || isFile && file == nil {
		return ""
	}
	all, _ := io.ReadAll(io.LimitReader(in, shell.MaxOutput)) // What cannot be read is no input.
	return string(all)
}

// maxRounds bounds a `watch` of figures that never stand still, such as a lag under load.
const maxRounds = 5

func (s *Session) nest(ctx context.Context, f frame, n nested) error {
	out := interp.HandlerCtx(ctx).Stdout
	if n.text == "" {
		if n.text = readInput(ctx); n.text == "" {
			if n.host != "" {
				s.locked(func() { s.login = n.carrying(nil) })
			}
			return nil
		}
	}
	if !n.watched {
		return s.interpret(ctx, f, n, out)
	}
	f.stops, f.loop = false, polling
	var last []byte
	for round := 1; ; round++ {
		var now bytes.Buffer
		if err := s.interpret(ctx, f, n, &now); ctx.Err() != nil || round == maxRounds || round > 1 && bytes.Equal(now.Bytes(), last) {
			_, _ = now.WriteTo(out) // A reader that has gone is no failure.
			return err
		}
		last = now.Bytes()
	}
}

func (s *Session) interpret(ctx context.Context, f frame, n nested, out io.Writer) error {
	terminal := interp.HandlerCtx(ctx)
	file, err := s.page.parse(n.text)
	if err != nil {
		s.leaveOut(Command{Line: f.line, Action: NotRehearsed, Text: join(n.words), Becomes: err.Error(), MayChange: true})
		return nil
	}
	// All variables are passed on, since the listing takes them to be.
	var env []string
	terminal.Env.Each(func(name string, value expand.Variable) bool {
		if value.IsSet() && value.Kind == expand.String {
			env = append(env, name+"="+value.Str)
		}
		return true
	})
	runner, err := s.newRunner(terminal.Dir, append(env, n.env...), terminal.Stdin, out, terminal.Stderr)
	if err != nil {
		return err
	}
	if err := interp.Params(append([]string{"--"}, n.params...)...)(runner); err != nil {
		return err
	}
	f.carrier, f.inner = n.call, map[syntax.Pos]site{}
	survey(file, len(file.Stmts) == 1, func(_, _ uint) bool { return false }, f.inner)
	limited := ctx
	if n.limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, n.limit)
		defer cancel()
	}
	if err = runner.Run(context.WithValue(limited, frameKey{}, f), file); limited.Err() != nil && ctx.Err() == nil {
		return timedOut
	}
	return err
}

// timedOut is the status that `timeout` gives.
const timedOut = interp.ExitStatus(124)

func (s *Session) forEach(ctx context.Context, f frame, each forEach) (err error) {
	input := readInput(ctx)
	items := strings.Fields(input)
	if each.replace != "" {
		items, each.batch = strings.FieldsFunc(input, func(c rune) bool { return c == '\n' }), 1
	}
	if each.batch <= 0 {
		each.batch = max(len(items), 1)
	}
	for batch := range slices.Chunk(items, each.batch) {
		if err = s.do(ctx, f, each.with(each.given(batch))); ctx.Err() != nil {
			break
		}
	}
	return err
}

func (s *Session) printLogs(out io.Writer, log nodeLog) error {
	for _, id := range log.nodes {
		all, err := os.ReadFile(s.stage.Cluster().Logs[id])
		if err != nil {
			return err
		}
		lines := bytes.SplitAfter(bytes.TrimSuffix(all, []byte("\n")), []byte("\n"))
		if log.tail > 0 {
			lines = lines[max(len(lines)-log.tail, 0):]
		}
		_, _ = out.Write(append(bytes.Join(lines, nil), '\n')) // A reader that has gone is no failure.
	}
	return nil
}
