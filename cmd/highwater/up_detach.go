package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"highwater/harness/practice"
	"highwater/model/scenario"
)

const (
	daemonFlag = "daemon"
	// readyMark begins the line on which a daemon gives its status. No message can begin with it.
	readyMark = "\x00"
)

// spawn runs `up` again in a session of its own, and passes on what it says until its cluster is up.
// The scenario goes over standard input, since its file may have been a pipe.
func (c *upCommand) spawn(s *scenario.Scenario) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{"up", "--" + daemonFlag}
	c.cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "detach", "json":
		case "kafka":
			args = append(args, "--kafka="+strings.Join(c.kafka, ","))
		default:
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	given, _ := json.Marshal(scenarioText{s.File, s.Source}) // It holds only text.
	daemon := exec.Command(self, args...)
	daemon.Stdin, daemon.SysProcAttr = bytes.NewReader(given), &syscall.SysProcAttr{Setsid: true}
	said, err := daemon.StderrPipe()
	if err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return fmt.Errorf("cannot start the cluster's process: %w", err)
	}
	stopPassingOn := context.AfterFunc(c.cmd.Context(), func() { _ = daemon.Process.Signal(syscall.SIGTERM) })
	defer stopPassingOn()
	for lines := bufio.NewReader(said); ; {
		line, err := lines.ReadString('\n')
		var status practice.Status
		if text, marked := strings.CutPrefix(line, readyMark); !marked {
			_, _ = io.WriteString(c.cmd.ErrOrStderr(), line)
		} else if json.Unmarshal([]byte(text), &status) == nil && stopPassingOn() {
			c.ready(status)
			return said.Close()
		}
		if err != nil {
			break
		}
	}
	if err := daemon.Wait(); daemon.ProcessState.ExitCode() < 0 {
		return fmt.Errorf("the cluster's process ended (%w): `highwater clean` removes what it left", err)
	}
	if err := c.cmd.Context().Err(); err != nil {
		return err
	}
	return exitWith(daemon.ProcessState.ExitCode())
}

func (c *upCommand) signalReady(status practice.Status) {
	text, _ := json.Marshal(status) // It holds nothing that JSON cannot.
	c.say("%s%s", readyMark, text)
}
