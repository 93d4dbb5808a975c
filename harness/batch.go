package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Job is one run of a batch.
type Job struct {
	Scenario *scenario.Scenario
	RunOptions
}

// ID returns the name of the job's run.
func (j Job) ID() string { return judge.RunID(j.Scenario.Name, j.Setup()) }

// Skipped reports whether the scenario does not apply to the job's version.
func (j Job) Skipped() bool {
	_, skip := j.Scenario.Plan(j.Setup().Kafka, j.ELR)
	return skip != ""
}

// Matrix returns a job for each repeat, version, ELR flag and scenario, in that order. Template gives the other options.
func Matrix(scenarios []*scenario.Scenario, versions []scenario.Version, elr []string, repeats int, template RunOptions) []Job {
	var jobs []Job
	for repeat := range repeats {
		for _, template.Kafka = range versions {
			for _, template.ELR = range elr {
				for _, s := range scenarios {
					template.Repeat = repeat + 1
					jobs = append(jobs, Job{s, template})
				}
			}
		}
	}
	return jobs
}

// Shard returns the index-th of count shares of the jobs, counted from 1. The shares depend only on which jobs there are,
// not on their order, and their numbers of runs that are not skipped differ by at most one.
func Shard(jobs []Job, index, count int) []Job {
	var played, skipped []string
	for _, job := range jobs {
		if job.Skipped() {
			skipped = append(skipped, job.ID())
		} else {
			played = append(played, job.ID())
		}
	}
	slices.Sort(played)
	slices.Sort(skipped)
	mine := map[string]bool{}
	for i, id := range played {
		mine[id] = i%count == index-1
	}
	// A shard of nothing but skipped runs would fail for showing nothing, so those go with the first.
	for _, id := range skipped {
		mine[id] = index == 1
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return !mine[job.ID()] })
}

// Results is a folder that holds each run of a batch in runs/ID. Only one process has it open at a time.
type Results struct {
	dir  string
	lock *os.File
}

// OpenResults creates the folder if need be, and removes nothing.
func OpenResults(dir string) (*Results, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("results cannot be saved (%w): choose another folder with --out", err)
	}
	if err := syscall.Access(dir, 0o2); err != nil {
		return nil, fmt.Errorf("results cannot be saved in %s (%w): choose another folder with --out", dir, err)
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		lock.Close()
		return nil, fmt.Errorf("another Highwater is writing to %s: wait for it, or choose another folder with --out", dir)
	}
	return &Results{dir, lock}, nil
}

// Close lets another process open the folder.
func (r *Results) Close() { r.lock.Close() }

// Dir returns the folder of one run.
func (r *Results) Dir(id string) string { return filepath.Join(r.dir, "runs", id) }

// Clear removes the runs saved earlier, apart from those to keep, and a rehearsal's reports, and nothing else.
func (r *Results) Clear(keep ...string) error {
	for _, name := range []string{"rehearsal.json", "rehearsal.txt"} {
		if err := os.Remove(filepath.Join(r.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	entries, err := os.ReadDir(r.Dir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if err == nil && entry.IsDir() && !slices.Contains(keep, entry.Name()) {
			err = removeSaved(r.Dir(entry.Name()))
		}
	}
	return err
}

// Finished returns the saved run of a job, judged again, if it played this very scenario to a verdict.
func (r *Results) Finished(job Job) *verdict.Run {
	run, err := JudgeSaved(filepath.Join(r.Dir(job.ID()), trace.FileName), job.Judge...)
	if err != nil || run.Trace.Scenario != job.Scenario.Source || run.Outcome == verdict.Interrupted || run.Outcome == verdict.Inconclusive {
		return nil
	}
	return run
}

// FindTraces returns the traces at or under a path.
func FindTraces(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var paths []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isTrace(entry.Name()) {
			paths = append(paths, filepath.Join(root, path))
		}
		return err
	})
	return paths, err
}

func isTrace(name string) bool {
	packed, _ := filepath.Match("*"+trace.FileName+".gz", name)
	return packed || name == trace.FileName
}

// PlayAll plays jobs on so many clusters at a time, and returns the runs that began, in the jobs' order.
// Calls of done do not overlap. It stops early if ctx ends or a run cannot be saved.
func (e *Engine) PlayAll(ctx context.Context, jobs []Job, parallel int, begin func(Job), done func(*verdict.Run)) ([]*verdict.Run, error) {
	runs := make([]*verdict.Run, len(jobs))
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(max(parallel, 1))
	var reporting sync.Mutex
	for i, job := range jobs {
		group.Go(func() (err error) {
			if going.Err() != nil {
				return nil
			}
			defer recoverBug(&err)
			begin(job)
			if runs[i], err = e.Play(ctx, job.Scenario, job.RunOptions); runs[i] != nil {
				reporting.Lock()
				defer reporting.Unlock()
				done(runs[i])
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(runs, func(run *verdict.Run) bool { return run == nil }), err
}

// ErrBug is wrapped by an error that is Highwater's own fault.
var ErrBug = errors.New("this is a bug in Highwater")

func recoverBug(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%w: %v\n%s", ErrBug, p, debug.Stack())
	}
}
