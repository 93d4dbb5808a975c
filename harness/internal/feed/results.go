package feed

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"highwater/harness/internal/app"
	"highwater/harness/internal/proctree"
	"highwater/harness/internal/segment"
	"highwater/internal/text"
	"highwater/model/trace/history"
)

// Results runs a command, and returns the inputs whose ids it prints, each as often as it does. Nothing else of its output is kept.
func Results(ctx context.Context, run string, env Env, limit time.Duration) ([]history.Range, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var complaints app.Output
	printed := &idFinder{ids: env.IDs}
	cmd := exec.Command("/bin/sh", "-c", run)
	cmd.Dir, cmd.Stdout, cmd.Stderr = env.Dir, printed, &complaints
	cmd.Env = append(cmd.Environ(), env.Variables...)
	tree, err := proctree.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("the command for the results could not be started: %w", err)
	}
	switch ending := tree.WaitOrStop(ctx, time.Second); {
	case ending.Signalled:
		return nil, fmt.Errorf("the command for the results had not ended after %s: have it print what is stored, and exit%s", limit, complaints.Ending())
	case ending.Status != 0:
		return nil, fmt.Errorf("the command for the results ended with status %d%s", ending.Status, complaints.Ending())
	}
	if printed.scan(len(printed.rest)); printed.count > history.MaxHashes {
		return nil, fmt.Errorf("the command for the results printed more than %s ids, which is the limit", text.Number(history.MaxHashes))
	}
	return printed.found, nil
}

// idFinder keeps the ids in what is written to it.
type idFinder struct {
	ids *segment.IDs
	// rest is the digits at the end so far, which may be part of an id.
	rest  []byte
	found []history.Range
	count int
}

func (f *idFinder) Write(data []byte) (int, error) {
	const longestRun = 1 << 20
	f.rest = append(f.rest, data...)
	whole := len(bytes.TrimRight(f.rest, "0123456789"))
	if len(f.rest) > longestRun {
		whole = len(f.rest)
	}
	f.scan(whole)
	return len(data), nil
}

func (f *idFinder) scan(length int) {
	for _, number := range f.ids.Append(nil, f.rest[:length]) {
		if f.count++; f.count > history.MaxHashes {
			break
		}
		if n := len(f.found); n > 0 && f.found[n-1].To == number {
			f.found[n-1].To++
		} else {
			f.found = append(f.found, history.Range{From: number, To: number + 1})
		}
	}
	f.rest = f.rest[:copy(f.rest, f.rest[length:])]
}
