package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"highwater/harness"
	"highwater/harness/practice"
	"highwater/model/scenario"
)

// pauseStep returns the number of the step that --pause-at names, or -1 without the flag.
func pauseStep(s *scenario.Scenario, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	if i := slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.ID == name }); i >= 0 {
		return i + 1, nil
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(s.Steps) {
		return number, nil
	}
	return 0, badInputf("--pause-at %s: %s has no such step; write a step's id, or a number from 1 to %d", name, s.Name, len(s.Steps))
}

// pausing is what the pauses of one command share.
type pausing struct {
	// interrupt ends the command as Ctrl-C does.
	interrupt context.CancelFunc
	// lines gets a value for each line of standard input.
	lines <-chan struct{}
	// ended is the host whose client has asked for the end. It is answered once the cluster is gone.
	ended *practice.Host
}

// allowPauses lets a client interrupt the command. The function that it returns must be called last of all.
func (p *pausing) allowPauses(ctx context.Context) (context.Context, func()) {
	ctx, p.interrupt = context.WithCancel(ctx)
	return ctx, func() {
		if p.interrupt(); p.ended != nil {
			_ = p.ended.Close(practice.Saved{}, nil) // The next sweep removes what is left.
		}
	}
}

// pause keeps the cluster open to `do` and `status`, until a line is entered or a client says how to go on.
func (c *runCommand) pause(ctx context.Context, cluster *harness.Cluster) error {
	host, err := practice.Listen(ctx, "paused", c.interrupt)
	if errors.Is(err, harness.ErrRefused) {
		host, err = practice.Listen(ctx, fmt.Sprint("paused-", os.Getpid()), c.interrupt)
	}
	if err != nil {
		c.say("The run cannot pause: %v", err)
		return err
	}
	how := "`highwater do continue` goes on, and `highwater down` ends the run."
	if typed, readable := inputOf(c.cmd.InOrStdin()); readable && c.lines == nil {
		c.lines = linesOf(c.cmd.InOrStdin())
		if typed {
			how = "Enter or " + how
		}
	}
	down, err := host.Serve(ctx, cluster, practice.Session{
		Paused: true, Release: c.lines, AfterStep: c.progress.Step,
		Ready: func(status practice.Status) {
			c.say("Paused, as cluster %s. Bootstrap servers: %s\n`highwater status` and `highwater do` work on it.\n%s", status.Name, status.Bootstrap, how)
		},
		Leave: func(farewell practice.Farewell) error {
			if farewell.Dir != "" {
				return errors.New("a paused run writes its report where `run` was told to: leave out --out")
			}
			return nil
		},
	})
	if down || ctx.Err() != nil {
		c.ended = host
		c.interrupt()
		return context.Canceled
	}
	// A step that could not be finished has ended the run already, with its own cause.
	if err != nil {
		c.say("The run cannot go on: %v", err)
	}
	return host.Close(practice.Saved{}, nil)
}

// inputOf reports whether input is a terminal, and whether it may be read.
// A job in the background that reads its terminal is stopped, and the relay would stop with it.
func inputOf(input io.Reader) (typed, readable bool) {
	file, ok := input.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return false, true
	}
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return true, err == nil && group == syscall.Getpgrp()
}

// linesOf sends a value for each line. The end of the input is none, so a script that has no input keeps its pause.
func linesOf(input io.Reader) <-chan struct{} {
	lines := make(chan struct{})
	go func() {
		for reader := bufio.NewReader(input); ; lines <- struct{}{} {
			if _, err := reader.ReadString('\n'); err != nil {
				return
			}
		}
	}()
	return lines
}
