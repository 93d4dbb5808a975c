package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"highwater/model/trace/history"
)

// HistoryPath returns where the history of a trace is saved. That of trace.json is history.jsonl.gz,
// and that of NAME.trace.json.gz is NAME.history.jsonl.gz.
func HistoryPath(tracePath string) string {
	stem := strings.TrimSuffix(tracePath, ".gz")
	if before, usual := strings.CutSuffix(stem, FileName); usual {
		return before + "history.jsonl.gz"
	}
	return strings.TrimSuffix(stem, ".json") + ".history.jsonl.gz"
}

func (t *Trace) writeHistory(path string) error {
	if len(t.History.Entries)+len(t.History.Looks) == 0 {
		return nil
	}
	sum := sha256.New()
	err := writeWhole(path, func(file io.Writer) error { return t.History.Write(io.MultiWriter(file, sum)) })
	t.Saved = &SavedHistory{SHA256: hex.EncodeToString(sum.Sum(nil))}
	return err
}

func (t *Trace) readHistory(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its history is missing: copy %s from the run's folder to lie beside it", filepath.Base(path))
	} else if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	t.History, err = history.Read(io.TeeReader(file, sum))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	} else if err == nil && hex.EncodeToString(sum.Sum(nil)) != t.Saved.SHA256 {
		err = errors.New("it is not the file that was saved with this trace")
	}
	if err != nil {
		return fmt.Errorf("its history %s cannot be used (%w): copy the run's folder again, whole", filepath.Base(path), err)
	}
	return nil
}
