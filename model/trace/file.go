package trace

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"highwater/internal/text"
)

// FileName is what a trace is called in a run's folder.
const FileName = "trace.json"

// maxSize is the most that a trace may hold once it is unpacked.
const maxSize = 1 << 30

// ReadFile reads a trace, which may be packed with gzip, and its history.
func ReadFile(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, err := read(file)
	if err == nil && t.Saved != nil {
		err = t.readHistory(HistoryPath(path))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func read(file io.Reader) (*Trace, error) {
	const wayOut = "play the scenario again to record a new one"
	buffered := bufio.NewReader(file)
	var saved io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("the trace is corrupt (%w): %s", err, wayOut)
		}
		saved = unpacked
	}
	var t Trace
	err := json.NewDecoder(text.Decode(io.LimitReader(saved, maxSize))).Decode(&t)
	// gzip compares its checksum only at the end of the stream, which the decoder need not reach.
	if _, rest := io.Copy(io.Discard, io.LimitReader(saved, maxSize)); err == nil && errors.Is(rest, gzip.ErrChecksum) {
		err = rest
	}
	switch {
	case t.Format > Format:
		return nil, fmt.Errorf("the trace has format %d, and this release reads up to %d: upgrade Highwater", t.Format, Format)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the trace is cut short: %s", wayOut)
	case err != nil:
		return nil, fmt.Errorf("the trace is corrupt (%w): %s", err, wayOut)
	case t.Format < 1 || t.Scenario == "" || t.Ending.Kind == "" || t.Setup.Kafka.IsZero():
		return nil, errors.New("this is not a Highwater trace: give the folder that `run --out` wrote")
	}
	return &t, nil
}

// WriteFile saves the history, if there is one, and then the trace. A name that ends in .gz is packed.
func (t *Trace) WriteFile(path string) error {
	if err := t.writeHistory(HistoryPath(path)); err != nil {
		return err
	}
	return writeWhole(path, func(file io.Writer) error {
		if !strings.HasSuffix(path, ".gz") {
			return json.NewEncoder(file).Encode(t)
		}
		packed, _ := gzip.NewWriterLevel(file, gzip.BestCompression)
		return errors.Join(json.NewEncoder(packed).Encode(t), packed.Close())
	})
}

// writeWhole saves a file whole or not at all.
func writeWhole(path string, write func(io.Writer) error) error {
	partial := path + ".partial"
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	if err = errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
