package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"highwater/harness/internal/launch/cache"
	"highwater/internal/secret"
	"highwater/model/trace"
	"highwater/model/verdict"
)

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
	// A file system that has no locks is no reason to refuse.
	if errors.Is(cache.TryLock(lock), cache.ErrLocked) {
		lock.Close()
		return nil, fmt.Errorf("another Highwater is writing to %s: wait for it, or choose another folder with --out", dir)
	}
	return &Results{dir, lock}, nil
}

// Close lets another process open the folder.
func (r *Results) Close() { r.lock.Close() }

// Dir returns the folder of one run.
func (r *Results) Dir(id string) string { return filepath.Join(r.dir, "runs", id) }

// Clear removes the runs saved earlier, apart from those to keep, their plan and a rehearsal's reports, and nothing else.
func (r *Results) Clear(keep ...string) error {
	for _, name := range []string{planFile, "rehearsal.json", "rehearsal.txt"} {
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

// finished returns the saved run of a job, judged again, if this version of Highwater played this very scenario to a verdict.
// It says why not, if there is a saved run that will not do.
func (r *Results) finished(job Job) (run *verdict.Run, why string) {
	path := filepath.Join(r.Dir(job.ID()), trace.FileName)
	if _, err := os.Stat(path); err != nil {
		return nil, ""
	}
	switch run, err := JudgeSaved(path, job.Judge...); {
	case err != nil:
		return nil, "the trace cannot be read"
	case job.Scenario.Hide(secret.FromEnvironment()).Source != job.Scenario.Source:
		return nil, "the scenario has secrets, which are not saved and may have changed"
	case run.Trace.Scenario != job.Scenario.Source:
		return nil, "the scenario has changed"
	case run.Outcome == verdict.Interrupted, run.Outcome == verdict.Inconclusive:
		return nil, string(run.Outcome)
	case run.Setup.Highwater != Version():
		return nil, fmt.Sprintf("made by Highwater %s, not by %s", run.Setup.Highwater, Version())
	default:
		return run, ""
	}
}

// FindTraces returns the traces at or under a path.
func FindTraces(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	return findFiles(root, isTrace)
}

func findFiles(root string, wanted func(name string) bool) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && wanted(entry.Name()) {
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
