package proctree

import (
	"errors"
	"io"
	"os"
	"os/exec"
)

// Folder is a temporary folder that goes with the commands which run in it, even if Highwater is killed.
type Folder struct {
	dir    string
	keeper *exec.Cmd
	// lifeline is held by the keeper of each tree too, so that nothing writes to the folder while it is removed.
	lifeline *os.File
}

// NewFolder makes a folder as os.MkdirTemp does. The caller must Close it.
func NewFolder(pattern string) (*Folder, error) {
	dir, err := os.MkdirTemp("", pattern)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, keeper: &exec.Cmd{Args: []string{folderKeeper}}}
	f.keeper.Env = append(os.Environ(), folderVariable+"="+dir)
	if f.lifeline, err = startKeeper(f.keeper, nil); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return f, nil
}

// folderVariable tells a keeper its folder, whose name may hold Highwater's and so stays out of the arguments.
const folderVariable = "HIGHWATER_KEPT_FOLDER"

// Dir returns the folder's path.
func (f *Folder) Dir() string { return f.dir }

// Start starts a command that uses the folder.
func (f *Folder) Start(cmd *exec.Cmd) (*Tree, error) { return start(cmd, f.lifeline) }

// Close removes the folder.
func (f *Folder) Close() error {
	err := os.RemoveAll(f.dir)
	// Both fail only for a keeper that has ended, or because it was killed.
	_ = f.keeper.Process.Kill()
	_ = f.keeper.Wait()
	return errors.Join(err, f.lifeline.Close())
}

// keepFolder has nobody left to tell of a failure.
func keepFolder(lifeline io.Reader) {
	_, _ = io.Copy(io.Discard, lifeline)
	_ = os.RemoveAll(os.Getenv(folderVariable))
}
