package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
)

const watchEvery = 50 * time.Millisecond

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// playAtEachSave ends only when it is interrupted, or when the machine fails.
func (c *runCommand) playAtEachSave(ctx context.Context, engine *harness.Engine, results *harness.Results, job harness.Job) error {
	file := watched{path: job.Scenario.File}
	file.changed()
	for {
		job.Spare = &c.spare
		err := c.play(ctx, engine, results, []harness.Job{job})
		if _, refused := errors.AsType[*scenario.Error](err); refused {
			c.say("%v", err)
		} else if _, judged := errors.AsType[exitStatus](err); err != nil && !judged || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if err := engine.Fill(ctx, job); err != nil {
			return err
		}
		c.say("Watching %s. Save it to play it again, or press Ctrl-C.", file.path)
		if job, err = c.awaitSave(ctx, &file, job); err != nil {
			return err
		}
	}
}

// awaitSave returns the job for the first save that can be played.
func (c *runCommand) awaitSave(ctx context.Context, file *watched, last harness.Job) (harness.Job, error) {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return last, ctx.Err()
		case <-tick:
		}
		if !file.changed() {
			continue
		}
		var jobs []harness.Job
		s, err := scenario.ReadFile(file.path)
		if err == nil {
			jobs, err = c.plan([]*scenario.Scenario{s}, []scenario.Version{last.Kafka})
		}
		if err == nil && !slices.EqualFunc(s.Commands(), last.Scenario.Commands(), sameCommand) {
			err = c.confirmApps(c.cmd, s)
		}
		if err == nil {
			return jobs[0], nil
		}
		c.say("%v", err)
	}
}

func sameCommand(a, b scenario.Command) bool {
	a.Position = b.Position
	return reflect.DeepEqual(a, b)
}

// watched is a file as it was last seen. An editor may replace it, so it is found by its name each time.
type watched struct {
	path    string
	saved   time.Time
	content []byte
}

// changed passes over a file that is missing or empty, as it is in the middle of a save.
func (w *watched) changed() bool {
	info, statErr := os.Stat(w.path)
	content, err := os.ReadFile(w.path)
	if statErr != nil || err != nil || len(content) == 0 || info.ModTime().Equal(w.saved) && bytes.Equal(content, w.content) {
		return false
	}
	w.saved, w.content = info.ModTime(), content
	return true
}
