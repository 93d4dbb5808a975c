package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"highwater/harness/internal/launch/cache"
)

// The labels of a container. Those after the first let a sweep prove that its run is dead.
const (
	labelRun  = "highwater.run"
	labelHost = "highwater.host"
	labelDir  = "highwater.dir"
	labelPID  = "highwater.pid"
)

// runsName is the cache's folder of runs. Its lock is held while a run's own lock is taken or tried, so that
// no sweep finds a run between making its folder and locking it.
const runsName = "runs"

var runIDPattern = regexp.MustCompile(`^[0-9a-f]{12}$`)

// run is a folder that is locked for as long as its harness lives.
type run struct {
	id, dir string
	lock    *os.File
}

func beginRun(ctx context.Context, store cache.Cache) (*run, error) {
	unlock, err := store.Lock(ctx, runsName)
	if err != nil {
		return nil, err
	}
	defer unlock()
	id := cache.Key(rand.Text())
	dir := filepath.Join(store.Dir, runsName, id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the run's folder: %w; free some space or choose another cache folder", err)
	}
	return claimRun(dir)
}

// claimRun takes over a run's folder, and fails with cache.ErrLocked while its harness lives.
func claimRun(dir string) (*run, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := cache.TryLock(lock); err != nil {
		lock.Close()
		return nil, err
	}
	return &run{id: filepath.Base(dir), dir: dir, lock: lock}, nil
}

// newDir makes a folder for one command or one workspace.
func (r *run) newDir(kind string) (string, error) { return os.MkdirTemp(r.dir, kind+"-") }

func (r *run) labels() map[string]string {
	return map[string]string{labelRun: r.id, labelHost: hostIdentity(), labelDir: r.dir, labelPID: strconv.Itoa(os.Getpid())}
}

// hostIdentity tells apart those who share an engine but not their locks and process ids.
func hostIdentity() string {
	hostname, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // Only Linux has one.
	return fmt.Sprintf("%d@%s %s", os.Geteuid(), hostname, namespace)
}

func (r *run) end() error { return errors.Join(os.RemoveAll(r.dir), r.lock.Close()) }
