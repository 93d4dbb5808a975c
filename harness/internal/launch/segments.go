package launch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
)

// Segments streams the replica's .log files in offset order, as long as they were at the call, whatever state
// the node is in. A write in progress may leave a part of a batch at the end. If the node has no such replica,
// the error is fs.ErrNotExist.
func (n *Node) Segments(ctx context.Context, topic string, partition int32) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	folder, _, err := n.Locate(scenario.Partition{Topic: topic, Index: partition})
	if err != nil {
		return nil, err
	}
	return openSegments(folder)
}

type segments struct {
	io.Reader
	files []*os.File
}

// The cleaner names a new segment so while it takes the old ones away. A broker that died just then leaves it,
// so it is waited for only so many milliseconds.
const swapSuffix, swapPatience = ".swap", 500

func swapping(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".log"+swapSuffix) }

// openSegments opens every file at once, so that retention cannot take one away in the middle of a read.
func openSegments(dir string) (io.ReadCloser, error) {
	// Names are base offsets padded with zeros, so ReadDir's order is the log's.
	entries, err := os.ReadDir(dir)
	for waited := 0; err == nil && waited < swapPatience && slices.ContainsFunc(entries, swapping); waited++ {
		time.Sleep(time.Millisecond)
		entries, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, err
	}
	all := &segments{}
	var parts []io.Reader
	for _, entry := range entries {
		replaces := func(old fs.DirEntry) bool { return old.Name()+swapSuffix == entry.Name() }
		if filepath.Ext(entry.Name()) != ".log" && (!swapping(entry) || slices.ContainsFunc(entries, replaces)) || !entry.Type().IsRegular() {
			continue
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			// Kafka changed the log after it was listed. Passing over the file could show a hole that never was.
			all.Close()
			return openSegments(dir)
		}
		if err != nil {
			return nil, errors.Join(err, all.Close())
		}
		all.files = append(all.files, file)
		info, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, all.Close())
		}
		parts = append(parts, io.LimitReader(file, info.Size()))
	}
	all.Reader = io.MultiReader(parts...)
	return all, nil
}

func (s *segments) Close() error {
	var errs []error
	for _, file := range s.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}
