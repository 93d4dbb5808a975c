package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"highwater/internal/text"
)

// MaxOutput is the most that one block may print.
const MaxOutput = 8 << 20

// Result is what a block did.
type Result struct {
	// Output is standard output and standard error together.
	Output string
	// Exit is 128 and the signal's number if a signal ended the shell.
	Exit int
	// Command and Line are those that failed last, if the shell could tell.
	Command string
	Line    int
	// Refused says why a wrapper first refused a command, whatever the block made of that.
	Refused string
	// TimedOut and Flooded are set if the block was ended for passing its time limit or MaxOutput.
	TimedOut, Flooded bool
}

// Run runs a script, and then ends every process that it started. The error is for a block that could not be run or was interrupted.
func (s *Session) Run(ctx context.Context, script Script, cluster Cluster, limit time.Duration) (Result, error) {
	env, err := s.environment(cluster)
	if err != nil {
		return Result{}, err
	}
	output, printing, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer output.Close()
	defer printing.Close()
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer watched.Close()
	defer lifeline.Close()
	earlier, err := process.PidsWithContext(ctx)
	if err != nil {
		return Result{}, err
	}

	// With these empty lines, bash's messages give the runbook's own line numbers.
	// A block may replace the trap that saves its variables, so they are saved at its end too.
	program := ". " + text.ShellQuote(s.path("private/prelude")) + strings.Repeat("\n", max(script.Line-1, 1)) + script.Text +
		"\n\nhighwater_status=$?; (highwater_save) || :; exit $highwater_status"
	mark := "HIGHWATER_BLOCK=" + rand.Text()
	env = append(env, mark)
	cmd := exec.Command(s.bash, "--norc", "-c", program, script.File)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.path("home"), env, printing, printing
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{watched}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return Result{}, fmt.Errorf("bash cannot be started: %w", err)
	}
	printing.Close()

	var printed []byte
	exited, read, flooded := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(read)
		if printed, _ = io.ReadAll(io.LimitReader(output, MaxOutput+1)); len(printed) > MaxOutput {
			close(flooded)
		}
	}()
	go func() {
		defer close(exited)
		_ = cmd.Wait() // The status is read below.
	}()
	var result Result
	select {
	case <-exited:
	case <-flooded:
	case <-ctx.Done():
	case <-time.After(limit):
		result.TimedOut = true
	}
	err = sweep(cmd.Process.Pid, mark, earlier)
	<-exited
	// Only a process that has escaped the sweep can still hold the pipe open.
	_ = output.SetReadDeadline(time.Now().Add(2 * time.Second))
	<-read

	result.Output, result.Flooded, result.Exit = string(printed), len(printed) > MaxOutput, cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Exit = 128 + int(status.Signal())
	}
	result.Refused, _, _ = strings.Cut(s.take("refused"), "\n")
	line, command, _ := strings.Cut(s.take("failed"), "\n")
	result.Line, _ = strconv.Atoi(line)
	result.Command = command
	script.failInPipe(&result, s.take("piped"))
	return result, errors.Join(err, ctx.Err())
}

// take returns a note that the shell left, if it left one, and removes it.
func (s *Session) take(name string) string {
	note, _ := os.ReadFile(s.path("private/" + name))
	_ = os.Remove(s.path("private/" + name))
	return string(note)
}

// sweep kills what a block started. `timeout` leaves the shell's process group but not its session,
// and a daemon leaves the session but keeps the mark in its environment.
func sweep(shell int, mark string, earlier []int32) error {
	_ = syscall.Kill(-shell, syscall.SIGKILL) // The group may be empty by now.
	seen := map[int32]bool{}
	for _, pid := range earlier {
		seen[pid] = true
	}
	for again := true; again; {
		pids, err := process.Pids()
		if err != nil {
			return fmt.Errorf("the block's processes cannot be listed: %w", err)
		}
		again = false
		for _, pid := range pids {
			if !seen[pid] && belongs(pid, shell, mark) {
				seen[pid], again = true, true
				_ = syscall.Kill(int(pid), syscall.SIGKILL)
			}
		}
	}
	return nil
}

func belongs(pid int32, shell int, mark string) bool {
	if session, err := unix.Getsid(int(pid)); err == nil && session == shell {
		return true
	}
	env, _ := (&process.Process{Pid: pid}).Environ()
	return slices.Contains(env, mark)
}
