package wiki

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"

	"highwater/harness/runbook/internal/shell"
	"highwater/model/scenario"
)

// programLimit ends a Kafka command that hangs. Kafka's tools give up on a request after one minute.
const programLimit = 90 * time.Second

// stopGrace is how long a program that is interrupted has to end.
const stopGrace = 3 * time.Second

// executable returns the file to start, or nothing. The page's PATH plays no part.
func (s *Session) executable(run program) string {
	if run.tool {
		return filepath.Join(s.stage.Cluster().Tools, run.name)
	}
	file, _ := exec.LookPath(run.name)
	return file
}

func (s *Session) arguments(run program, dir string, line int) (words []string) {
	cluster := s.stage.Cluster()
	for _, arg := range run.args {
		switch arg.kind {
		case plain:
			words = append(words, arg.text)
		case brokerAddresses:
			words = append(words, arg.text+strings.Join(cluster.Bootstrap, ","))
		case controllerAddresses:
			words = append(words, arg.text+strings.Join(cluster.Controllers, ","))
		case credentials:
			if protocol := s.page.setup.Cluster.Security.Protocol; protocol.TLS() || protocol.SASL() {
				words = append(words, arg.text, cluster.ClientProperties)
			}
		case fileToRead:
			words = append(words, s.provide(dir, arg.file, line))
		case fileToWrite:
			file, _ := s.scratch.locate(dir, arg.file, true)
			words = append(words, file)
		}
	}
	return words
}

// toolError matches how kafka-consumer-groups reports a failure, after which it exits with 0.
var toolError = regexp.MustCompile(`(?m)^Error: .*`)

// kept is the start of what a Kafka command has printed, on either stream.
type kept struct {
	mu   sync.Mutex
	data []byte
}

func (k *kept) Write(data []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.data) < shell.MaxOutput {
		k.data = append(k.data, data...)
	}
	return len(data), nil
}

func (*Session) output(ctx context.Context) io.Writer { return interp.HandlerCtx(ctx).Stdout }

// enter counts a program as running, unless its block has ended.
func (s *Session) enter() (leave func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end == nil {
		return nil, false
	}
	s.programs.Add(1)
	s.running++
	return func() {
		s.locked(func() { s.running-- })
		s.programs.Done()
	}, true
}

// patience returns how long the program may run, or 0 for as long as its block.
func (p program) patience() time.Duration {
	switch {
	case p.endless:
		return min(cmp.Or(p.limit, untilInterrupted), untilInterrupted)
	case p.kafka:
		return min(cmp.Or(p.limit, programLimit), programLimit)
	}
	return p.limit
}

// ownGroup matches the lines about the group of Highwater's load, which a page is not to find.
var ownGroup = regexp.MustCompile(`(?m)^.*\b` + scenario.BackgroundGroup + `\b.*\n`)

// start runs a program, which sees none of the page's variables. It returns the output of a Kafka command that administers.
// With withhold, the page gets none of its standard output.
func (s *Session) start(ctx context.Context, f frame, run program, withhold bool) ([]byte, error) {
	if slices.Contains(retiredTools, run.name) {
		return nil, s.failed(f, &Failure{Line: f.line, Exit: 127, Reason: "no version of Kafka that Highwater runs has " + run.name})
	}
	leave, began := s.enter()
	if !began {
		return nil, context.Canceled
	}
	defer leave()
	terminal, limited := interp.HandlerCtx(ctx), ctx
	if run.patience() > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, run.patience())
		defer cancel()
	}
	if file, ok := terminal.Stdout.(*replaced); ok {
		file.empty()
	}
	cmd := exec.Command(s.executable(run), s.arguments(run, terminal.Dir, f.line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = terminal.Dir, terminal.Stdout, terminal.Stderr
	cmd.Env = []string{"LC_ALL=C", "HOME=" + os.DevNull, "PATH=/usr/bin:/bin", "TMPDIR=" + s.scratch.tmp(), "KAFKA_JVM_PERFORMANCE_OPTS=" + shell.QuickJVM}
	if file, ok := terminal.Stdin.(*os.File); ok && file != nil {
		cmd.Stdin = file
	}
	var printed kept
	tool := run.toolName()
	listsGroups := tool == "kafka-consumer-groups" || tool == "kafka-groups"
	switch {
	case withhold || listsGroups:
		cmd.Stdout = &printed
	case run.use.Needs == NeedsPreferred:
		cmd.Stderr = io.MultiWriter(&printed, terminal.Stderr)
	case run.use.Shows || tool == "kafka-reassign-partitions":
		cmd.Stdout = io.MultiWriter(&printed, unheeded{terminal.Stdout})
	}
	tree, err := s.scratch.Start(cmd)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	status, complaint := tree.WaitOrStop(limited, stopGrace).Status, ""
	if listsGroups {
		printed.data = ownGroup.ReplaceAll(printed.data, nil)
		complaint = string(toolError.Find(printed.data))
		_, _ = terminal.Stdout.Write(printed.data) // A reader that has gone is no failure.
	}
	if _, plan, proposes := bytes.Cut(printed.data, []byte("Proposed partition reassignment configuration\n")); proposes {
		s.locked(func() { s.proposal = plan })
	}

	command := "`" + join(run.words()) + "`"
	failure := &Failure{Line: f.line, Exit: status, Reason: fmt.Sprintf("%s exited with %d", command, status)}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil && run.limit > 0:
		return printed.data, timedOut
	case limited.Err() != nil && run.endless, status == 128+int(syscall.SIGPIPE):
		return printed.data, nil
	case limited.Err() != nil:
		failure.Reason = fmt.Sprintf("%s had not ended after %s", command, programLimit)
	case complaint != "" && status == 0:
		failure.Reason = fmt.Sprintf("%s printed `%s`", command, complaint)
	case status == 0:
		return printed.data, nil
	case status == 1 && run.answersByStatus():
		return printed.data, interp.ExitStatus(status)
	}
	return printed.data, s.failed(f, failure)
}

// unheeded goes on taking output when its reader has gone, as after `grep -q`, so that all of it is kept.
type unheeded struct{ io.Writer }

func (u unheeded) Write(data []byte) (int, error) {
	_, _ = u.Writer.Write(data)
	return len(data), nil
}

// answersByStatus reports whether the status 1 is a filter's answer, and no failure.
func (p program) answersByStatus() bool {
	return strings.HasSuffix(p.name, "grep") || p.name == "diff" || p.name == "awk" || p.name == "jq"
}

// failed ends the block, unless the page tests the command.
func (s *Session) failed(f frame, failure *Failure) error {
	switch {
	case !f.tested:
		return s.fail(failure)
	case failure.Exit == 0:
		return nil
	}
	return interp.ExitStatus(failure.Exit)
}
