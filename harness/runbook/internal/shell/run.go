package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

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
	// With these empty lines, bash's messages give the runbook's own line numbers.
	// A block may replace the trap that saves its variables, so they are saved at its end too.
	program := ". " + text.ShellQuote(s.path("private/prelude")) + strings.Repeat("\n", max(script.Line-1, 1)) + script.Text +
		"\n\nhighwater_status=$?; (highwater_save) || :; exit $highwater_status"
	cmd := exec.Command(s.bash, "--norc", "-c", program, script.File)
	limited, end := context.WithTimeout(ctx, limit)
	defer end()
	output := &sink{flooded: end}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.path("home"), env, output, output
	tree, err := s.folder.Start(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("bash cannot be started: %w", err)
	}
	defer context.AfterFunc(limited, tree.Kill)()
	ending := tree.Wait()

	result := Result{Output: output.printed.String(), Exit: ending.Status, Flooded: output.printed.Len() > MaxOutput}
	result.TimedOut = ending.Signalled && errors.Is(limited.Err(), context.DeadlineExceeded) && ctx.Err() == nil
	result.Refused, _, _ = strings.Cut(s.take("refused"), "\n")
	line, command, _ := strings.Cut(s.take("failed"), "\n")
	result.Line, _ = strconv.Atoi(line)
	result.Command = command
	script.failInPipe(&result, s.take("piped"))
	return result, ctx.Err()
}

// take returns a note that the shell left, if it left one, and removes it.
func (s *Session) take(name string) string {
	note, _ := os.ReadFile(s.path("private/" + name))
	_ = os.Remove(s.path("private/" + name))
	return string(note)
}

// sink takes what a block prints, up to the write that passes MaxOutput.
type sink struct {
	printed strings.Builder
	flooded func()
}

func (s *sink) Write(data []byte) (int, error) {
	if s.printed.Len() <= MaxOutput {
		s.printed.Write(data)
	}
	if s.printed.Len() > MaxOutput {
		s.flooded()
	}
	return len(data), nil
}
