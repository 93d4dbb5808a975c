package operator

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"highwater/internal/input"
)

// The most text that is read of one file. The larger holds about two million partitions.
const (
	smallFile = 4 << 20
	largeFile = 256 << 20
)

// An opener opens files by name, and standard input once.
type opener struct {
	stdin     io.Reader
	stdinUsed bool
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (o *opener) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		if o.stdinUsed || o.stdin == nil {
			return nil, input.Errorf(displayName(path), 0, "it can stand for one file only: give the others by name")
		}
		o.stdinUsed = true
		return io.NopCloser(o.stdin), nil
	}
	if isFolder(path) {
		return nil, input.Errorf(path, 0, "this is a folder: give a file in it")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotOpen(path, err)
	}
	return file, nil
}

func cannotOpen(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = failure.Path, failure.Err
	}
	return input.Errorf(path, 0, "%v: check the name, and that you may read it", err)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (o *opener) read(path string, limit int) (name, text string, _ error) {
	file, err := o.open(path)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	text, err = input.ReadAll(displayName(path), file, limit)
	return displayName(path), text, err
}
