package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"highwater/harness"
	"highwater/harness/practice"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// replayHeader marks a scenario as ours to replace.
const replayHeader = "# Written by `highwater down`, which replaces this file: copy it elsewhere to keep it.\n"

// recordedName is the session as it was judged, outsiders' steps included. The reports' line numbers refer to it.
const recordedName = "recorded.yaml"

// practiceFolder is where a practice cluster's results will go. It is held from the start, so that they can be saved at the end.
type practiceFolder struct {
	*harness.Results
	dir string
	// made is set if the folder was not there before.
	made bool
	// strictFlag is that of `down`.
	strictFlag
}

func openPracticeFolder(dir string) (*practiceFolder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	_, err = os.Stat(dir)
	f := &practiceFolder{dir: dir, made: errors.Is(err, fs.ErrNotExist)}
	if err := f.checkReplay(); err != nil {
		return nil, err
	}
	if f.Results, err = harness.OpenResults(dir); err != nil {
		return nil, badInput{err}
	}
	return f, nil
}

func (f *practiceFolder) replay() string { return filepath.Join(f.dir, practiceName+".yaml") }

func (f *practiceFolder) checkReplay() error {
	if text, err := os.ReadFile(f.replay()); err == nil && !bytes.HasPrefix(text, []byte(replayHeader)) {
		return badInputf("%s is not Highwater's to replace: move it, or choose another folder with --out", f.replay())
	}
	return nil
}

func (f *practiceFolder) close() {
	if f.made {
		// This fails, as it should, if anything was saved.
		_ = os.Remove(f.dir)
	}
	f.Close()
}

// moveTo changes the folder, unless dir is empty or the same.
func (f *practiceFolder) moveTo(dir string) error {
	here, _ := os.Stat(f.dir)
	if there, _ := os.Stat(dir); dir == "" || os.SameFile(here, there) {
		return f.checkReplay()
	}
	other, err := openPracticeFolder(dir)
	if err == nil {
		f.close()
		*f = *other
	}
	return err
}

// save ends the cluster, and writes its trace, logs, reports and replay. The run is nil if it could not be judged.
func (f *practiceFolder) save(ctx context.Context, cluster *harness.Cluster, options harness.RunOptions) (practice.Saved, *verdict.Run, error) {
	runDir := f.Dir(harness.Job{Scenario: cluster.Scenario(), RunOptions: options}.ID())
	saved := practice.Saved{Dir: f.dir, Trace: filepath.Join(runDir, trace.FileName), Scenario: f.replay()}
	if f.checkReplay() != nil {
		saved.Scenario = filepath.Join(runDir, practiceName+".yaml")
	}
	earlier, _ := fs.Glob(os.DirFS(f.Dir("")), practiceName+"-*/"+recordedName) // The pattern is well formed.
	var clearErr error
	for _, path := range earlier {
		clearErr = errors.Join(clearErr, os.Remove(f.Dir(path)))
	}
	clearErr = errors.Join(clearErr, f.Clear())
	recorded := filepath.Join(runDir, recordedName)
	cluster.SaveAs(runDir, recorded)
	run, err := cluster.Close(ctx)
	if run == nil {
		return saved, nil, errors.Join(clearErr, err)
	}
	return saved, run, errors.Join(clearErr, err,
		reports.Report{Highwater: harness.Version(), Runs: []*verdict.Run{run}, Strict: f.onRequest}.WriteDir(f.dir),
		os.WriteFile(recorded, []byte(run.Trace.Scenario), 0o644),
		os.WriteFile(saved.Scenario, append([]byte(replayHeader), practice.Replay(run)...), 0o644))
}
