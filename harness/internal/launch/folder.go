package launch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a folder that only this user can enter. Once its process has died, a sweep removes it as it does a run's.
type Folder struct{ run *run }

// NewFolder makes a folder in the cache, which may be empty for the default one.
func NewFolder(ctx context.Context, cacheDir string) (*Folder, error) {
	store, err := Options{CacheDir: cacheDir}.store()
	if err != nil {
		return nil, err
	}
	run, err := beginRun(ctx, store)
	if err != nil {
		return nil, err
	}
	return &Folder{run}, nil
}

// Dir returns the folder's path.
func (f *Folder) Dir() string { return f.run.dir }

// Close removes the folder.
func (f *Folder) Close() error { return f.run.end() }

// FindInFolders returns the files that match a pattern in the folders of all runs, live or dead.
func FindInFolders(cacheDir, pattern string) ([]string, error) {
	store, err := Options{CacheDir: cacheDir}.store()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(store.Dir, runsName)
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	paths, err := fs.Glob(os.DirFS(root), "*/"+pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(root, path)
	}
	return paths, err
}
