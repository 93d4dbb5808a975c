package wiki

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"highwater/harness/runbook/internal/shell"
)

// A frame is what a command takes from the one that carries it.
type frame struct {
	line int
	host string
	// tested is set if the page looks at the command's status, so that a failure is the page's own to handle.
	tested bool
	// inner has the tested commands of a nested script. It is nil for the page's own.
	inner map[syntax.Pos]bool
}

type frameKey struct{}

// frame returns that of the command which the interpreter is at.
func (s *Session) frame(ctx context.Context) frame {
	at := interp.HandlerCtx(ctx).Pos
	if outer, nested := ctx.Value(frameKey{}).(frame); nested {
		outer.tested = outer.tested || outer.inner[at]
		return outer
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := frame{line: int(at.Line()), host: s.login, tested: s.tested[at]}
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
	f, calls, loggedOut := s.frame(ctx), 0, false
	s.locked(func() {
		s.calls++
		calls = s.calls
		if loggedOut = words[0] == "exit" && s.login != "" && f.inner == nil; loggedOut {
			s.login = ""
		}
	})
	switch {
	case calls > maxCalls:
		return nil, s.fail(&Failure{Line: f.line, Reason: fmt.Sprintf("the block ran more than %d commands, which is the limit", maxCalls)})
	case loggedOut:
		return []string{"true"}, nil
	case words[0] == "cd" || words[0] == "pushd":
		// Another machine's folders are all the working folder here.
		dir := interp.HandlerCtx(ctx).Dir
		if inside, ours := s.scratch.locate(dir, words[len(words)-1], true); ours && len(words) > 1 && os.MkdirAll(inside, 0o700) == nil {
			dir = inside
		}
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
	return s.do(ctx, f, call{words: words, host: f.host})
}

func (s *Session) do(ctx context.Context, f frame, c call) error {
	terminal, planned := interp.HandlerCtx(ctx), s.page.plan(c)
	if run, ok := planned.(program); ok {
		planned = run.within(func(file string, write bool) bool {
			_, ours := s.scratch.locate(terminal.Dir, file, write)
			return ours
		})
	}
	action, becomes := planned.describe()
	run, isProgram := planned.(program)
	if (action == Verb || isProgram && run.kafka) && !s.listed[listedAt{f.line, action}] {
		action, becomes = NotRehearsed, "the listing could not foresee it"
	} else if isProgram && s.executable(run) == "" {
		action, becomes = NotRehearsed, run.name+" is not installed on this machine"
	}
	if action == NotRehearsed {
		s.leaveOut(Command{Line: f.line, Action: action, Text: join(c.words), Becomes: becomes})
		return nil
	}
	switch p := planned.(type) {
	case builtin:
		return s.interpret(ctx, f, nested{call: c, text: `"$@"`, params: p.words}, terminal.Stdout)
	case nested:
		return s.nest(ctx, f, p)
	case forEach:
		return s.forEach(ctx, f, p)
	case pause:
		return sleep(ctx, p.length)
	case nodeLog:
		s.locked(func() { s.result.Ran++ })
		return s.printLogs(terminal.Stdout, p)
	case Change:
		s.locked(func() { s.result.Ran++ })
		return s.apply(ctx, f, p)
	case program:
		s.locked(func() { s.result.Ran++ })
		return s.start(ctx, f, p)
	case leftOut, unclear:
	}
	return nil
}

// Refusal is the error with which a Stage says that a change could not be made, or that Kafka declined it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func (s *Session) apply(ctx context.Context, f frame, change Change) error {
	err := s.stage.Apply(ctx, change)
	if refusal, ok := errors.AsType[Refusal](err); ok {
		err = &Failure{Line: f.line, Reason: string(refusal), Exit: 1}
	}
	if err != nil {
		return s.fail(err)
	}
	return nil
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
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
			s.locked(func() { s.login = cmp.Or(n.host, s.login) })
			return nil
		}
	}
	if !n.watched {
		return s.interpret(ctx, f, n, out)
	}
	var last []byte
	for round := 1; ; round++ {
		var now bytes.Buffer
		if err := s.interpret(ctx, f, n, &now); ctx.Err() != nil || round == maxRounds || round > 1 && bytes.Equal(now.Bytes(), last) {
			_, _ = now.WriteTo(out) // A reader that has gone is no failure.
			return err
		}
		if err := s.apply(ctx, f, Change{}); err != nil {
			return err
		}
		last = now.Bytes()
	}
}

func (s *Session) interpret(ctx context.Context, f frame, n nested, out io.Writer) error {
	terminal := interp.HandlerCtx(ctx)
	file, err := s.page.parse(n.text)
	if err != nil {
		s.leaveOut(Command{Line: f.line, Action: NotRehearsed, Text: join(n.words), Becomes: err.Error()})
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
	f.host, f.inner = n.host, map[syntax.Pos]bool{}
	noteTested(file, f.inner)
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
