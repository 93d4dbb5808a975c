package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

type fixture struct {
	Cache
	builds atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	return &fixture{Cache: Cache{Dir: t.TempDir(), Progress: func(string) {}}}
}

// ensure checks that the entry holds exactly what was built.
func (f *fixture) ensure(t *testing.T) string {
	dir, err := f.Ensure(t.Context(), "jars/one", func(dir string) error {
		f.builds.Add(1)
		return os.WriteFile(filepath.Join(dir, "a.jar"), []byte("good"), 0o644)
	})
	content, _ := os.ReadFile(filepath.Join(dir, "a.jar"))
	jars, _ := filepath.Glob(filepath.Join(dir, "*.jar"))
	if err != nil || string(content) != "good" || len(jars) != 1 {
		t.Errorf("got %q in %q, %v", content, jars, err)
	}
	return dir
}

func TestRunsAtOnceBuildOnce(t *testing.T) {
	f := newFixture(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { f.ensure(t) })
	}
	group.Wait()
	if got := f.builds.Load(); got != 1 {
		t.Errorf("built %d times", got)
	}
}

func TestADamagedEntryIsBuiltAgain(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"changed":     func(dir string) error { return os.WriteFile(filepath.Join(dir, "a.jar"), []byte("g00d"), 0o644) },
		"truncated":   func(dir string) error { return os.Truncate(filepath.Join(dir, "a.jar"), 2) },
		"missing":     func(dir string) error { return os.Remove(filepath.Join(dir, "a.jar")) },
		"added to":    func(dir string) error { return os.WriteFile(filepath.Join(dir, "b.jar"), nil, 0o644) },
		"no manifest": func(dir string) error { return os.Remove(filepath.Join(dir, manifestName)) },
		"killed while building": func(dir string) error {
			return errors.Join(os.WriteFile(filepath.Join(dir, "b.jar"), nil, 0o644), os.Rename(dir, dir+".partial"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if err := damage(f.ensure(t)); err != nil {
				t.Fatal(err)
			}
			f.ensure(t)
			if got := f.builds.Load(); got != 2 {
				t.Errorf("built %d times", got)
			}
		})
	}
}

func TestAFailedBuildLeavesNoEntry(t *testing.T) {
	f := newFixture(t)
	_, err := f.Ensure(t.Context(), "jars/one", func(dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half.jar"), nil, 0o644), context.Canceled)
	})
	left, _ := filepath.Glob(filepath.Join(f.Dir, "jars", "*", "*"))
	if !errors.Is(err, context.Canceled) || f.Has("jars/one") || len(left) > 0 {
		t.Errorf("got %v, and left %q", err, left)
	}
}

func TestWaitingForALockCanBeInterrupted(t *testing.T) {
	f := newFixture(t)
	unlock, err := f.Lock(t.Context(), "one")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Lock(ctx, "one"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
