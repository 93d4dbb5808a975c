package wiki

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"

	"highwater/harness/runbook/internal/shell"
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

func (s *Session) arguments(run program, dir string) (words []string) {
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
			if cluster.ClientProperties != "" {
				words = append(words, arg.text, cluster.ClientProperties)
			}
		case fileToRead, fileToWrite:
			file, _ := s.scratch.locate(dir, arg.file, arg.kind == fileToWrite)
			words = append(words, file)
		}
	}
	return words
}

// toolError matches how kafka-consumer-groups reports a failure, after which it exits with 0.
var toolError = regexp.MustCompile(`(?m)^Error: .*`)

// start runs a program, which sees none of the page's variables.
func (s *Session) start(ctx context.Context, f frame, run program) error {
	began := false
	s.locked(func() {
		if began = s.end != nil; began {
			s.programs.Add(1)
		}
	})
	if !began {
		return context.Canceled
	}
	defer s.programs.Done()
	terminal, limited := interp.HandlerCtx(ctx), ctx
	if run.kafka || run.limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, cmp.Or(run.limit, programLimit))
		defer cancel()
	}
	cmd := exec.Command(s.executable(run), s.arguments(run, terminal.Dir)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = terminal.Dir, terminal.Stdout, terminal.Stderr
	cmd.Env = []string{"LC_ALL=C", "HOME=" + os.DevNull, "PATH=/usr/bin:/bin", "TMPDIR=" + s.scratch.tmp(), "KAFKA_JVM_PERFORMANCE_OPTS=" + shell.QuickJVM}
	if file, ok := terminal.Stdin.(*os.File); ok && file != nil {
		cmd.Stdin = file
	}
	var printed bytes.Buffer
	if run.name == "kafka-consumer-groups" {
		cmd.Stdout = &printed
	}
	tree, err := s.scratch.Start(cmd)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	status := tree.WaitOrStop(limited, stopGrace).Status
	complaint := string(toolError.Find(printed.Bytes()))
	_, _ = printed.WriteTo(terminal.Stdout) // A reader that has gone is no failure.

	command := "`" + join(run.words()) + "`"
	failure := &Failure{Line: f.line, Exit: status, Reason: fmt.Sprintf("%s exited with %d", command, status)}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil && run.limit > 0, status == 128+int(syscall.SIGPIPE):
		return nil
	case limited.Err() != nil:
		failure.Reason = fmt.Sprintf("%s had not ended after %s", command, programLimit)
	case complaint != "" && status == 0:
		failure.Reason = fmt.Sprintf("%s printed `%s`", command, complaint)
	case status == 0:
		return nil
	}
	if run.kafka && !f.tested {
		return s.fail(failure)
	}
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}
