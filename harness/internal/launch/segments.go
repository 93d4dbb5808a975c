package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Segments streams the replica's .log files in offset order, as long as they were at the call, whatever state
// the node is in. A write in progress may leave a part of a batch at the end. If the node has no such replica,
// the error is fs.ErrNotExist.
func (n *Node) Segments(ctx context.Context, topic string, partition int32) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if strings.ContainsRune(topic, '/') {
		return nil, fmt.Errorf("%q is not the name of a topic: %w", topic, fs.ErrNotExist)
	}
	return openSegments(filepath.Join(n.dir, dataName, fmt.Sprintf("%s-%d", topic, partition)))
}

type segments struct {
	io.Reader
	files []*os.File
}

// openSegments opens every file at once, so that retention cannot take one away in the middle of a read.
func openSegments(dir string) (io.ReadCloser, error) {
	// Names are base offsets padded with zeros, so ReadDir's order is the log's.
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	all := &segments{}
	var parts []io.Reader
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".log" || !entry.Type().IsRegular() {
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
