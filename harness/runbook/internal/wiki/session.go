package wiki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"highwater/harness/runbook/internal/shell"
	"highwater/model/scenario"
)

// Stage is the cluster on which a block plays. Its methods are called from any goroutine.
type Stage interface {
	// Cluster returns it as it is now.
	Cluster() shell.Cluster
	// Apply makes a change, and returns once the cluster has settled.
	Apply(ctx context.Context, act Act, change Change) error
	// Run has a Kafka command run, and tells it in which partitions replicas are kept from catching up.
	Run(ctx context.Context, act Act, use Use, command func(held []scenario.Partition)) error
	// CatchUp lets some partitions finish that, or with nil all.
	CatchUp(ctx context.Context, act Act, partitions []scenario.Partition) error
}

// Act is a command as it runs.
type Act struct {
	Line int
	Text string
}

// Refusal is the error with which a Stage says that a change could not be made, or that Kafka declined it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Unplayable is the error with which a Stage says that it has no verb for a change just now.
type Unplayable string

func (u Unplayable) Error() string { return string(u) }

// Result is what a block did.
type Result struct {
	Output string
	// Ran counts its commands that ran or became verbs, the shell's builtins aside, and LeftOut has the others.
	Ran     int
	LeftOut []Command
	// Failure is nil unless a Kafka command or a verb failed where the page does not test for that, or a limit was passed.
	Failure *Failure
	// MissingOutput is the line of the latest command so far that was left out although the page keeps its output, or 0.
	MissingOutput int
}

// Failure says where and why a block ended early.
type Failure struct {
	Line   int
	Reason string
	Exit   int
}

func (f *Failure) Error() string { return f.Reason }

// Session is one terminal, in which a page's blocks are typed in turn.
type Session struct {
	page    *Page
	stage   Stage
	scratch scratch
	runner  *interp.Runner
	// listed has the lines on which the listing shows a verb or a Kafka command. No other line may have one.
	listed map[listedAt]bool
	sites  map[syntax.Pos]site

	// programs counts those that are running.
	programs sync.WaitGroup

	mu      sync.Mutex
	result  Result
	printed strings.Builder
	calls   int
	// running counts the programs again, for a sleep to see. Spinning is set once a loop has shown that it cannot end.
	running  int
	spinning bool
	polls    map[string]*poll
	// provided has the files that were made as the page shows them, proposal the last plan of --generate, and played the last line of the blocks so far.
	provided map[string][]byte
	proposal []byte
	played   int
	// abroad is set while the page believes itself in a folder outside the scratch folder.
	abroad bool
	// line is that of the block's statement that is running.
	line          int
	missingOutput int
	login         call
	// end stops the block, and is nil between blocks.
	end context.CancelCauseFunc
}

type listedAt struct {
	line   int
	action Action
}

// Open makes the scratch folder. The page must have been listed, and the caller must Close the session.
func (p *Page) Open(stage Stage) (*Session, error) {
	folder, err := newScratch()
	if err != nil {
		return nil, err
	}
	s := &Session{
		page: p, stage: stage, scratch: folder, listed: map[listedAt]bool{}, sites: map[syntax.Pos]site{}, polls: map[string]*poll{}, provided: map[string][]byte{},
	}
	p.onDelete.Clear()
	for _, block := range p.blocks {
		for _, command := range block.Commands {
			if command.Kafka || command.Action == Verb {
				s.listed[listedAt{command.Line, command.Action}] = true
			}
		}
		if block.file != nil {
			survey(block.file, block.typed, block.hasVerb, s.sites)
		}
	}
	cluster := stage.Cluster()
	env := []string{"HOME=" + folder.home(), "KAFKA_HOME=/opt/kafka", "USER=operator", "HOSTNAME=rehearsal", "PATH=",
		"BOOTSTRAP=" + strings.Join(cluster.Bootstrap, ","), "CONTROLLERS=" + strings.Join(cluster.Controllers, ","),
		"CLIENT_PROPERTIES=" + cluster.ClientProperties, "CA_FILE=" + cluster.CAFile}
	for id, log := range cluster.Logs {
		env, s.scratch.readable = append(env, shell.LogVariable(id)+"="+log), append(s.scratch.readable, log)
	}
	for name, value := range p.environment() {
		env = append(env, name+"="+value)
	}
	if s.runner, err = s.newRunner(folder.home(), env, nil, (*sink)(s), (*sink)(s)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the scratch folder.
func (s *Session) Close() error { return s.scratch.Close() }

// newRunner returns an interpreter that has no way to a file or a program but through the session.
func (s *Session) newRunner(dir string, env []string, stdin io.Reader, stdout, stderr io.Writer) (*interp.Runner, error) {
	// The interpreter itself makes named pipes in TMPDIR.
	return interp.New(interp.Dir(dir), interp.Env(expand.ListEnviron(append(env, "TMPDIR="+s.scratch.tmp())...)), interp.StdIO(stdin, stdout, stderr),
		interp.CallHandler(s.called), interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.execute }),
		interp.OpenHandler(s.open),
		interp.StatHandler(func(ctx context.Context, name string, _ bool) (fs.FileInfo, error) { return os.Stat(s.find(ctx, name)) }),
		interp.AccessHandler(s.access),
		interp.ReadDirHandler2(func(ctx context.Context, name string) ([]fs.DirEntry, error) { return os.ReadDir(s.find(ctx, name)) }))
}

// find returns a file's place, or a name that no file has.
func (s *Session) find(ctx context.Context, name string) string {
	return s.provide(interp.HandlerCtx(ctx).Dir, name, s.currentLine())
}

func (s *Session) currentLine() (line int) {
	s.locked(func() { line = s.line })
	return line
}

// access answers the tests -r, -w and -x.
func (s *Session) access(ctx context.Context, name string, mode interp.AccessMode) error {
	s.find(ctx, name)
	file, _ := s.scratch.locate(interp.HandlerCtx(ctx).Dir, name, mode == interp.AccessWrite)
	return interp.DefaultAccessHandler()(ctx, file, mode)
}

func (s *Session) open(ctx context.Context, name string, flag int, perm os.FileMode) (io.ReadWriteCloser, error) {
	shell, writes := interp.HandlerCtx(ctx), flag&(os.O_WRONLY|os.O_RDWR) != 0
	file, ours := s.scratch.locate(shell.Dir, name, writes)
	switch {
	case !ours:
		if text := redirection(name, writes); !s.page.Ignores(text) {
			s.leaveOut(Command{Line: s.frame(ctx).line, Action: NotRehearsed, Text: text, Becomes: outside(name), MayChange: writes})
		}
		file = os.DevNull
	case file == "/dev/stdout":
		return stream{shell.Stdout}, nil
	case file == "/dev/stderr":
		return stream{shell.Stderr}, nil
	case slices.Contains(devices, file):
		file = os.DevNull
	case writes:
		// The page's own mkdir has not run.
		_ = os.MkdirAll(filepath.Dir(file), 0o700) // Opening the file reports the cause.
		if flag&os.O_TRUNC != 0 {
			// The command's own words may still read the file that the page shows.
			s.find(ctx, name)
		}
	default:
		s.find(ctx, name)
	}
	opened, err := os.OpenFile(file, flag&^os.O_TRUNC, perm)
	if err != nil {
		return nil, err
	} else if info, err := opened.Stat(); err == nil && info.Mode().IsRegular() && flag&os.O_TRUNC != 0 {
		return &replaced{file: opened}, nil
	}
	return opened, nil
}

func redirection(file string, writes bool) string {
	if writes {
		return "> " + show(file)
	}
	return "< " + show(file)
}

// replaced is a file that is emptied only when its command starts. A shell expands the command's words before that,
// as in `echo "$(cat f)" >f`, and the interpreter afterwards.
type replaced struct {
	file *os.File
	once sync.Once
}

func (r *replaced) empty() { r.once.Do(func() { _ = r.file.Truncate(0) }) } // Writing reports the cause.

func (r *replaced) Write(data []byte) (int, error) {
	r.empty()
	return r.file.Write(data)
}

func (*replaced) Read([]byte) (int, error) { return 0, io.EOF }

func (r *replaced) Close() error {
	r.empty()
	return r.file.Close()
}

// stream is one of the shell's own, opened by name.
type stream struct{ io.Writer }

func (stream) Read([]byte) (int, error) { return 0, io.EOF }
func (stream) Close() error             { return nil }

// sink takes what a block prints.
type sink Session

func (s *sink) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.printed.Len() <= shell.MaxOutput {
		s.printed.Write(data)
	} else if s.end != nil {
		s.end(&Failure{Line: s.line, Reason: fmt.Sprintf("the block printed more than %d MiB, which is the limit", shell.MaxOutput>>20)})
	}
	return len(data), nil
}

func (s *Session) leaveOut(command Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.result.LeftOut, command) {
		s.result.LeftOut = append(s.result.LeftOut, command)
	}
}

// fail ends the block, also from inside a pipe or a command substitution.
func (s *Session) fail(failure error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end != nil {
		s.end(failure)
	}
	return failure
}

// Run plays a block, and then ends what it has left running. The error is the stage's, or the context's.
func (s *Session) Run(ctx context.Context, block *Block, limit time.Duration) (Result, error) {
	if block.file == nil {
		return Result{LeftOut: block.Commands}, nil
	}
	s.forgetOutdated(s.played, block.last)
	s.played = block.last
	running, end := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() {
		end(&Failure{Line: block.line, Reason: fmt.Sprintf("the block had not ended after %s", limit)})
	})
	defer timer.Stop()
	s.locked(func() { s.result, s.printed, s.calls, s.end = Result{}, strings.Builder{}, 0, end })
	for _, statement := range block.file.Stmts {
		line := int(statement.Pos().Line())
		s.locked(func() { s.line, s.spinning = line, false })
		err := s.runner.Run(running, statement)
		status, exited := errors.AsType[interp.ExitStatus](err)
		if err != nil && (!exited || s.runner.Exited()) {
			end(&Failure{Line: line, Reason: "the shell ended: " + show(err.Error()), Exit: int(status)})
		}
		if running.Err() != nil || s.runner.Exited() {
			break
		}
	}
	cause := context.Cause(running)
	s.locked(func() { s.end = nil })
	end(nil)
	s.programs.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Output, s.result.MissingOutput = s.scratch.tidy(s.printed.String()), s.missingOutput
	if failure, ok := errors.AsType[*Failure](cause); ok {
		s.result.Failure, cause = failure, nil
	}
	return s.result, cmp.Or(ctx.Err(), cause)
}

func (s *Session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}
