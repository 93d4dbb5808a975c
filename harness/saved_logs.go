package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"highwater/model/trace"
)

// The reports of a batch are written after its runs, so logs leave them room: reportRoom, and reportsPerTrace times the size of the trace.
const (
	reportRoom      = 8 << 20
	reportsPerTrace = 4
)

// saveLogs saves what the apps and the nodes have printed beside a saved trace. A log that cannot be saved costs the run nothing else.
func (c *Cluster) saveLogs() {
	saved, err := os.Stat(filepath.Join(c.options.Dir, trace.FileName))
	if err != nil || c.options.Dir == "" {
		return
	}
	save := func(name string, write func(io.Writer) error) {
		if err := writeLeaving(reportRoom+reportsPerTrace*saved.Size(), filepath.Join(c.options.Dir, name), write); err != nil {
			c.progress(fmt.Sprintf("%s was not saved: %v", name, err))
		}
	}
	for name, output := range c.runner.AppLogs() {
		save(name, func(file io.Writer) error {
			_, err := io.WriteString(file, c.secrets.Hide(output))
			return err
		})
	}
	paths := c.LogPaths()
	for _, id := range slices.Sorted(maps.Keys(paths)) {
		if log, err := os.Open(paths[id]); !errors.Is(err, fs.ErrNotExist) {
			save(logName(id), func(file io.Writer) error { return cmp.Or(err, c.secrets.Copy(file, log), log.Close()) })
		}
	}
}

// writeLeaving writes a file whole, if that leaves so many bytes free on its disk, or else not at all.
func writeLeaving(room int64, path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	// A file system that tells no size is no reason to refuse.
	var disk syscall.Statfs_t
	if err == nil && syscall.Statfs(path, &disk) == nil && disk.Blocks > 0 && disk.Bavail < uint64(room)/max(uint64(disk.Bsize), 1) {
		err = errors.New("the reports need the rest of the disk")
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
