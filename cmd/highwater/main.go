// Command highwater plays scenarios on real Kafka, and judges each step against a reference model.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

func main() {
	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go handle(signals, interrupt)
	// A closed pipe, as with `| head`, must not end the process before it has removed its cluster.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// cleanUpGrace is how long further signals are absorbed, so that an impatient second Ctrl-C cannot cut the clean-up short.
const cleanUpGrace = 10 * time.Second

func handle(signals <-chan os.Signal, interrupt func()) {
	<-signals
	interrupt()
	for first := time.Now(); time.Since(first) < cleanUpGrace; {
		<-signals
	}
	fmt.Fprintln(os.Stderr, "highwater: interrupted again; `highwater clean` removes what is left")
	os.Exit(verdict.ExitInterrupted)
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	defer func() {
		if p := recover(); p != nil {
			fmt.Fprintf(stderr, "highwater: %v; please report it with what follows: %v\n%s", harness.ErrBug, p, debug.Stack())
			code = verdict.ExitBug
		}
	}()
	began := false
	root := newRootCommand(func() { began = true })
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root, harness.OwnTestcontainers()
	if err == nil {
		command, err = root.ExecuteContextC(ctx)
	}

	var status exitStatus
	var positioned *scenario.Error
	switch {
	case err == nil:
		return verdict.ExitOK
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "highwater: interrupted")
		return verdict.ExitInterrupted
	case errors.As(err, &positioned):
		fmt.Fprintln(stderr, err)
		return verdict.ExitBadInput
	}
	fmt.Fprintln(stderr, "highwater:", err)
	switch {
	case !began:
		fmt.Fprintf(stderr, "See `%s --help`.\n", command.CommandPath())
		return verdict.ExitBadInput
	case errors.As(err, new(badInput)), errors.Is(err, harness.ErrBadOptions):
		return verdict.ExitBadInput
	case errors.Is(err, harness.ErrBug):
		return verdict.ExitBug
	}
	return verdict.ExitInconclusive
}

// exitStatus ends a command that has already said all there is to say.
// A badInput or a *scenario.Error exits 2, and any other error counts as the environment's and exits 4.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func exitWith(code int) error {
	if code == verdict.ExitOK {
		return nil
	}
	return exitStatus(code)
}

// badInput is an error in the command line or in a file that it names.
type badInput struct{ error }

func badInputf(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }
