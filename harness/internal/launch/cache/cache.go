// Package cache keeps folders that are slow to make. An entry is either whole or made again: runs share one
// through a file lock, and checksums expose an interrupted or damaged one.
package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const manifestName = ".checksums"

// Cache is a folder of entries.
type Cache struct {
	Dir string
	// Progress is told when an entry is damaged, or when another run holds it.
	Progress func(string)
}

// Key names an entry by everything that its content depends on.
func Key(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:6])
}

// Has reports whether the entry was once completed. It does not verify it.
func (c Cache) Has(name string) bool {
	_, err := os.Stat(filepath.Join(c.Dir, name, manifestName))
	return err == nil
}

// Ensure returns the folder of the named entry. If that is missing or damaged, build fills an empty folder,
// which then takes its place.
func (c Cache) Ensure(ctx context.Context, name string, build func(dir string) error) (string, error) {
	dir := filepath.Join(c.Dir, name)
	unlock, err := c.Lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if intact(dir) {
		return dir, nil
	}
	if _, err := os.Stat(dir); err == nil {
		c.Progress(fmt.Sprintf("%s in the cache is damaged; making it again", name))
	}

	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	if err := os.RemoveAll(partial); err != nil {
		return "", c.unwritable(err)
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", c.unwritable(err)
	}
	if err := build(partial); err != nil {
		return "", err
	}
	if err := publish(partial, dir); err != nil {
		return "", c.unwritable(err)
	}
	return dir, nil
}

func (c Cache) unwritable(err error) error {
	return fmt.Errorf("cannot write the cache: %w; free some space in %s or choose another cache folder", err, c.Dir)
}

func publish(partial, dir string) error {
	sums, err := checksums(partial)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(partial, manifestName), sums, 0o644); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func intact(dir string) bool {
	want, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return false
	}
	got, err := checksums(dir)
	return err == nil && bytes.Equal(got, want)
}

// checksums uses CRC-32C because it runs before every cluster and guards against accidents only.
func checksums(dir string) ([]byte, error) {
	var sums []byte
	table, buffer := crc32.MakeTable(crc32.Castagnoli), make([]byte, 256<<10)
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == manifestName || entry.Name() == ".DS_Store" {
			return err
		}
		file, err := tree.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := crc32.New(table)
		size, err := io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer)
		sums = fmt.Appendf(sums, "%08x %d %s\n", sum.Sum32(), size, path)
		return err
	})
	return sums, err
}
