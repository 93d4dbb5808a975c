package launch

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// Damage spoils a file of a node that is down, and returns its name. If there is none that would change, the error is fs.ErrNotExist.
func (n *Node) Damage(d scenario.Damage) (name string, err error) {
	folder, _, err := n.Locate(d.Partition)
	if err != nil {
		return "", err
	}
	err = n.whileDown(func() error {
		name, err = spoil(folder, d.File, d.How)
		return err
	})
	return name, err
}

func spoil(folder string, kind scenario.ReplicaFile, how scenario.FileFault) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	for _, entry := range slices.Backward(entries) {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		if name != string(kind) && !strings.HasSuffix(name, "."+string(kind)) {
			continue
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return "", err
		case how == scenario.DeleteFile:
			return name, os.Remove(path)
		case info.Size() == 0:
		case how == scenario.EmptyFile:
			return name, os.Truncate(path, 0)
		default:
			return name, os.WriteFile(path, bytes.Repeat([]byte{'?'}, int(info.Size())), 0o644)
		}
	}
	return "", fs.ErrNotExist
}

// Copied returns the bytes of log that a move to a disk has got so far, or -1 if none is under way.
func (n *Node) Copied(p scenario.Partition, disk int) int64 {
	root := os.DirFS(filepath.Join(n.dir, n.spec.disks()[disk-1]))
	// A topic's name has no character that is special in a pattern.
	segments, _ := fs.Glob(root, p.String()+".*-future/*.log")
	if segments == nil {
		return -1
	}
	var total int64
	for _, name := range segments {
		if info, err := fs.Stat(root, name); err == nil {
			total += info.Size()
		}
	}
	return total
}

// Copies counts the disks that have a replica under its own name. A move ends with two for a moment.
func (n *Node) Copies(p scenario.Partition) (count int) {
	for _, name := range n.spec.disks() {
		if _, err := os.Stat(filepath.Join(n.dir, name, p.String())); err == nil {
			count++
		}
	}
	return count
}

// LogDir returns a disk, counted from 1, as the broker names it.
func (n *Node) LogDir(disk int) string {
	inside, _ := n.workspace.launcher.backend.inside(n.dir, "")
	return inside + "/" + n.spec.disks()[disk-1]
}
