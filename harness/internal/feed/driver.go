package feed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"highwater/harness/internal/app"
	"highwater/harness/internal/proctree"
	"highwater/model/trace/history"
)

// callLimit is how long one run of the command may take. It is then ended, and its input counts as refused.
const callLimit = 10 * time.Second

// loop runs the command for each id that it reads, and prints its status. One keeper thus serves all calls.
const loop = `while read -r ID; do ID=$ID /bin/sh -c "$1" </dev/null >&2; echo $?; done`

// driver hands inputs over by running a command, one call at a time.
type driver struct {
	feed   *Feed
	output app.Output
	// shell is nil until it is needed, and after a call that was ended. It reads ids, and writes statuses.
	shell         *proctree.Tree
	ids, statuses *os.File
	failure       atomic.Pointer[error]
}

func (d *driver) open() error {
	read, ids, err := os.Pipe()
	if err != nil {
		return err
	}
	defer read.Close()
	statuses, written, err := os.Pipe()
	if err != nil {
		return errors.Join(err, ids.Close())
	}
	defer written.Close()
	cmd := exec.Command("/bin/sh", "-c", loop, "sh", d.feed.Spec.Run)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = d.feed.env.Dir, read, written, &d.output
	cmd.Env = append(cmd.Environ(), d.feed.env.Variables...)
	if d.shell, err = proctree.Start(cmd); err != nil {
		return errors.Join(err, ids.Close(), statuses.Close())
	}
	d.ids, d.statuses = ids, statuses
	return nil
}

func (d *driver) hand(ctx context.Context, number int64) {
	f := d.feed
	if err := d.call(ctx, f.env.IDs.Format(number)); err != nil {
		d.failure.Store(&err)
		return
	}
	f.env.Recorder.Record(&history.Driven{Stamp: f.env.Recorder.Stamp(f.link, 0), Input: number})
	f.accept(number)
}

func (d *driver) call(ctx context.Context, id string) error {
	if d.shell == nil {
		if err := d.open(); err != nil {
			return fmt.Errorf("could not be started: %w", err)
		}
	}
	// A stop lets a call that is nearly done finish, so that its input has a known fate.
	statuses := d.statuses
	_ = statuses.SetReadDeadline(time.Now().Add(callLimit)) // A pipe takes one.
	defer context.AfterFunc(ctx, func() { _ = statuses.SetReadDeadline(time.Now().Add(2 * time.Second)) })()
	status := 0
	_, err := fmt.Fprintln(d.ids, id)
	if err == nil {
		_, err = fmt.Fscanln(statuses, &status)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		d.close()
		return fmt.Errorf("had not ended after %s", callLimit)
	case err != nil:
		d.close()
		return errors.New("ended the shell that runs it")
	case status != 0:
		return fmt.Errorf("ended with status %d", status)
	}
	return nil
}

func (*driver) flush(context.Context) error { return nil }

func (d *driver) trouble() string {
	why := "the command that hands the inputs over has too seldom succeeded"
	if d.feed.Accepted() == 0 {
		why = "the command that hands the inputs over has never succeeded"
	}
	if failure := d.failure.Load(); failure != nil {
		why += fmt.Sprintf(": its last call %v", *failure)
	}
	return why + d.output.Ending()
}

func (d *driver) close() {
	if d.shell != nil {
		d.shell.Kill()
		d.shell = nil
		d.ids.Close()
		d.statuses.Close()
	}
}
