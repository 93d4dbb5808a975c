package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"highwater/harness/practice"
	"highwater/model/verdict"
)

const watchInterval = 500 * time.Millisecond

func newStatusCommand() *cobra.Command {
	var on onFlag
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the brokers, ISRs and high watermarks of the cluster that is up",
		Args:  atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := on.find(cmd)
			if err != nil {
				return err
			}
			if watch {
				return watchStatus(cmd, client, asJSON)
			}
			status, err := client.Status(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), status)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), statusText(status))
			return err
		},
	}
	on.add(cmd)
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show each change until the cluster ends; with --json, one line for each")
	return cmd
}

// watchStatus redraws a terminal, and adds to anything else.
func watchStatus(cmd *cobra.Command, client *practice.Client, asJSON bool) error {
	for shown := ""; ; {
		status, err := client.Status(cmd.Context())
		if errors.Is(err, practice.ErrGone) {
			cmd.PrintErrln("The cluster has ended.")
			return nil
		} else if err != nil {
			return err
		}
		line, err := json.Marshal(status)
		if err != nil {
			return err
		}
		if string(line) != shown {
			shown = string(line)
			frame := shown + "\n"
			if !asJSON {
				frame = watchFrame(cmd.OutOrStdout(), time.Now().Format(time.TimeOnly)+"  "+statusText(status))
			}
			if _, err := io.WriteString(cmd.OutOrStdout(), frame); err != nil {
				return err
			}
		}
		select {
		case <-time.After(watchInterval):
		case <-cmd.Context().Done():
			return exitWith(verdict.ExitInterrupted)
		}
	}
}

func watchFrame(out io.Writer, text string) string {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return text + "\n"
	}
	lines := strings.SplitAfter(text, "\n")
	if _, rows, err := term.GetSize(int(file.Fd())); err == nil && rows > 2 && len(lines) > rows {
		lines = append(lines[:rows-2], fmt.Sprintf("and %d more lines\n", len(lines)-rows+1))
	}
	const clearScreen = "\x1b[H\x1b[2J"
	return clearScreen + strings.Join(lines, "")
}
