package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"highwater/internal/secret"
	"highwater/internal/text"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// firstAttempt is the folder, within a run's, that keeps an inconclusive attempt. Its trace has another name, so no search finds it.
const firstAttempt, firstTrace = "attempt-1", "first-" + trace.FileName

func logName(id scenario.NodeID) string { return "node-" + scenario.NodeName(id) + ".log" }

func save(dir string, t *trace.Trace) error {
	if dir == "" {
		return nil
	}
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = t.WriteFile(filepath.Join(dir, trace.FileName))
	}
	if err != nil {
		return fmt.Errorf("the run could not be saved: %w", err)
	}
	return nil
}

func savedLogs(dir string) []string {
	// The patterns are well formed.
	nodes, _ := fs.Glob(os.DirFS(dir), "node-*.log")
	apps, _ := fs.Glob(os.DirFS(dir), "app-*.log")
	return append(nodes, apps...)
}

func keepFirstAttempt(dir string) error {
	if dir == "" {
		return nil
	}
	logs := savedLogs(dir)
	err := os.MkdirAll(filepath.Join(dir, firstAttempt), 0o755)
	for _, name := range logs {
		err = errors.Join(err, os.Rename(filepath.Join(dir, name), filepath.Join(dir, firstAttempt, name)))
	}
	from, to := filepath.Join(dir, trace.FileName), filepath.Join(dir, firstAttempt, firstTrace)
	if moved := os.Rename(trace.HistoryPath(from), trace.HistoryPath(to)); !errors.Is(moved, fs.ErrNotExist) {
		err = errors.Join(err, moved)
	}
	return errors.Join(err, os.Rename(from, to))
}

// removeSaved removes what a run saved in a folder, and nothing else. The folder goes too if that leaves it empty.
func removeSaved(dir string) error {
	for _, folder := range []string{filepath.Join(dir, firstAttempt), dir} {
		names := savedLogs(folder)
		for _, name := range []string{trace.FileName, firstTrace} {
			names = append(names, name, name+".partial", trace.HistoryPath(name), trace.HistoryPath(name)+".partial")
		}
		for _, name := range names {
			if err := os.Remove(filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		// This fails, as it should, if the folder holds anything else.
		_ = os.Remove(folder)
	}
	return nil
}

// JudgeSaved judges a saved trace again. If it diverges, the node logs beside it add their lines.
func JudgeSaved(path string, options ...judge.Option) (run *verdict.Run, err error) {
	// A file can be damaged in more ways than the judge tests for, and one such file must not cost the report of the others.
	defer func() {
		if p := recover(); p != nil {
			run, err = nil, fmt.Errorf("%s: the trace is corrupt (%v); if nothing has changed the file, please report this as a bug", path, p)
		}
	}()
	t, err := trace.ReadFile(path)
	if err != nil {
		return nil, err
	}
	run, err = judge.Judge(t, options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if run.Divergence != nil {
		logs := map[scenario.NodeID]string{}
		for _, node := range run.Steps[run.Divergence.Step].Observed.Nodes {
			logs[node.ID] = filepath.Join(filepath.Dir(path), logName(node.ID))
		}
		attachLogs(run, logs, new(secret.Set))
	}
	return run, nil
}

// attachLogs gives a divergence what each node logged around it.
func attachLogs(run *verdict.Run, logs map[scenario.NodeID]string, secrets *secret.Set) {
	if run.Divergence == nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		if lines := linesAround(logs[id], run.Began.Add(run.Divergence.At), secrets); lines != nil {
			run.Divergence.Logs = append(run.Divergence.Logs, verdict.LogExcerpt{Node: id, Lines: lines})
		}
	}
}

// linesAround returns the last lines of a log before a moment, and the first few after it.
func linesAround(path string, moment time.Time, secrets *secret.Set) []string {
	const before, after, longest = 12, 4, 400
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	// Nodes log in UTC, in a layout that sorts as text.
	stamp := moment.UTC().Format("[2006-01-02 15:04:05,000]")
	var lines []string
	later := 0
	scanner := bufio.NewScanner(file)
	for scanner.Buffer(nil, 64<<20); scanner.Scan() && later < after; {
		line := scanner.Text()
		if len(line) < len(stamp) || line[0] != '[' {
			continue
		}
		if lines = append(lines, line); line[:len(stamp)] > stamp {
			later++
		} else if len(lines) > before {
			lines = lines[1:]
		}
	}
	for i, line := range lines {
		lines[i] = text.Clip(secrets.Hide(line), longest)
	}
	return lines
}
