package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("locked by a live process")

// TryLock takes the lock of an open file or folder. The kernel drops it when the file is closed, however the
// process ends.
func TryLock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Lock waits until no other run or goroutine holds name.
func (c Cache) Lock(ctx context.Context, name string) (unlock func(), err error) {
	path := filepath.Join(c.Dir, name+".lock")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, c.unwritable(err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, c.unwritable(err)
	}
	slow := time.After(time.Second)
	for {
		err := TryLock(file)
		if err == nil {
			return func() { file.Close() }, nil
		}
		if !errors.Is(err, ErrLocked) {
			file.Close()
			return nil, c.unwritable(err)
		}
		select {
		case <-ctx.Done():
			file.Close()
			return nil, ctx.Err()
		case <-slow:
			c.Progress("waiting for another run to finish with " + name)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
