package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"highwater/harness/internal/launch/distribution"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// failedSuffix is added to the name of a log directory that has failed. A plain file takes its place.
const failedSuffix = ".failed"

// disks returns the names of a node's log directories.
func (s NodeSpec) disks() []string {
	names := []string{dataName}
	for disk := 2; disk <= s.Disks; disk++ {
		names = append(names, fmt.Sprint(dataName, "-", disk))
	}
	return names
}

// metadataDisk is where the metadata log is. With several disks it is apart, since a node halts if that one fails.
func (s NodeSpec) metadataDisk() string {
	if s.Disks > 1 {
		return "metadata"
	}
	return dataName
}

// volume returns every directory in which the node stores something.
func (s NodeSpec) volume() []string { return slices.Compact(append(s.disks(), s.metadataDisk())) }

// Locate returns the folder of a replica, and its disk, counted from 1. That may be a disk that has failed.
// If the node has no such replica, the error is fs.ErrNotExist.
func (n *Node) Locate(p scenario.Partition) (folder string, disk int, err error) {
	for _, suffix := range []string{"", failedSuffix} {
		for i, name := range n.spec.disks() {
			folder = filepath.Join(n.dir, name+suffix, p.String())
			if info, err := os.Stat(folder); err == nil && info.IsDir() && !strings.ContainsRune(p.Topic, '/') {
				return folder, i + 1, nil
			}
		}
	}
	return "", 0, fmt.Errorf("node %d has no replica of %s: %w", n.spec.ID, p, fs.ErrNotExist)
}

// Stray reports whether the node's replica is of another topic than the one with this id, as after a topic was made again.
func (n *Node) Stray(p scenario.Partition, topicID [16]byte) bool {
	folder, _, err := n.Locate(p)
	if err != nil {
		return false
	}
	said, _ := os.ReadFile(filepath.Join(folder, "partition.metadata"))
	return len(said) > 0 && !bytes.Contains(said, []byte(uuid(topicID).String()))
}

// FailDisk puts a plain file in the place of a log directory, so that Kafka's next write of a new file there fails.
// Unlike a change of permissions, that also works for root.
func (n *Node) FailDisk(disk int) error {
	path := filepath.Join(n.dir, n.spec.disks()[disk-1])
	if err := os.Rename(path, path+failedSuffix); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o644)
}

// whileDown changes the storage of a node that must not be running.
func (n *Node) whileDown(change func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current.Running() {
		return fmt.Errorf("node %d is running; stop or kill it before changing its disks", n.spec.ID)
	}
	return change()
}

// Wipe removes the topic data, checkpoints and clean-shutdown marker of a node that is down. It keeps
// meta.properties and the metadata log.
func (n *Node) Wipe(ctx context.Context) error {
	return n.whileDown(func() error {
		err := ctx.Err()
		for _, name := range n.spec.disks() {
			if _, missing := os.Stat(filepath.Join(n.dir, name+failedSuffix)); missing == nil {
				name += failedSuffix
			}
			if err == nil {
				err = wipeStorage(filepath.Join(n.dir, name))
			}
		}
		return err
	})
}

// Replace gives a node that is down one freshly formatted disk, counted from 1, or with 0 all.
func (n *Node) Replace(disk int) error {
	names := n.spec.volume()
	if disk > 0 {
		names = names[disk-1 : disk]
	}
	return n.whileDown(func() error { return n.seedStorage(names) })
}

// Directories returns the ids of the node's log directories.
func (n *Node) Directories() (ids [][16]byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range n.spec.disks() {
		ids = append(ids, n.directories[name])
	}
	return ids
}

// VoterDirectory returns the id of the directory with the metadata log, which is half of a voter's identity.
func (n *Node) VoterDirectory() [16]byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.directories[n.spec.metadataDisk()]
}

var replicaFolder = regexp.MustCompile(`^(.+)-(\d{1,9})$`)

// CutPower has a node that is down lose what it had not synced of its topics' logs.
func (n *Node) CutPower(keep scenario.Keep) (cuts []trace.LogCut, err error) {
	err = n.whileDown(func() error {
		if err := n.readSyncs(); err != nil {
			return err
		}
		for _, disk := range n.spec.disks() {
			entries, err := os.ReadDir(filepath.Join(n.dir, disk))
			if err != nil && !errors.Is(err, syscall.ENOTDIR) {
				return err
			}
			for _, entry := range entries {
				name := replicaFolder.FindStringSubmatch(entry.Name())
				if name == nil || !entry.IsDir() || entry.Name() == metadataLogName {
					continue
				}
				cut, err := n.syncs.Cut(filepath.Join(n.dir, disk, entry.Name()), keep)
				if err != nil {
					return err
				}
				index, _ := strconv.Atoi(name[2])
				cut.Partition = scenario.Partition{Topic: name[1], Index: int32(index)}
				cuts = append(cuts, cut)
			}
		}
		return nil
	})
	return cuts, err
}

// readSyncs takes in what Kafka has said of its syncs since the last call.
func (n *Node) readSyncs() error {
	account, err := os.OpenFile(filepath.Join(n.dir, distribution.SyncsName), os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("node %d has left no account of what it synced: %w", n.spec.ID, err)
	}
	return errors.Join(n.syncs.Read(account), account.Truncate(0), account.Close())
}
