package status

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"highwater/harness/practice"
)

const watchInterval = 500 * time.Millisecond

// Watch redraws a terminal, and adds to anything else, until the cluster or ctx ends. It returns the reason.
func Watch(ctx context.Context, out io.Writer, client *practice.Client, asJSON bool) error {
	for shown := ""; ; {
		status, err := client.Status(ctx)
		if err != nil {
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
				frame = watchFrame(out, time.Now().Format(time.TimeOnly)+"  "+Text(status))
			}
			if _, err := io.WriteString(out, frame); err != nil {
				return err
			}
		}
		select {
		case <-time.After(watchInterval):
		case <-ctx.Done():
			return ctx.Err()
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
