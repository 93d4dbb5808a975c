// Package app runs a user's command, and keeps its output.
package app

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"highwater/harness/internal/proctree"
)

// Spec is a command for sh.
type Spec struct {
	Run, Dir string
	// Env is added to Highwater's own environment.
	Env []string
	// Log is the file to which its output is appended.
	Log string
}

// Process is one run of a command. It is safe for concurrent use.
type Process struct {
	*proctree.Tree
	log string
	// logStart is where its own output begins.
	logStart int64
}

// Start starts a command.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{log: spec.Log}
	if p.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", "-c", spec.Run)
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, log, log
	cmd.Env = append(cmd.Environ(), spec.Env...)
	p.Tree, err = proctree.Start(cmd)
	return p, err
}

// LastWords returns the last few lines of its output.
func (p *Process) LastWords() string {
	const bytes, lines = 2000, 8
	file, err := os.Open(p.log)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // Without a size there is nothing to quote.
	from := max(p.logStart, size-bytes)
	tail, _ := io.ReadAll(io.NewSectionReader(file, from, size-from))
	last := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(tail), "?")), "\n")
	return strings.Join(last[max(len(last)-lines, 0):], "\n")
}

// HowItEnded waits for the command, and says how it ended.
func (p *Process) HowItEnded() string {
	e := p.Wait()
	words := fmt.Sprintf("it ended with status %d", e.Status)
	if e.Orphans > 0 {
		words += ", and the processes that it left in the background were killed: end the command with `wait` to keep them"
	}
	return words
}
