package feed

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/scenario"
)

// maxFileBytes bounds a feed's file, and maxLineBytes leaves a record room below Kafka's default limit.
const maxFileBytes, maxLineBytes = 16 << 20, 900_000

// Lines returns those that a feed of a scenario writes. Blank lines of a file are left out.
func Lines(s *scenario.Scenario, spec scenario.Feed) ([]string, error) {
	switch {
	case spec.Lines != nil:
		return spec.Lines, nil
	case spec.File == "":
		return []string{scenario.DefaultLine}, nil
	}
	path := s.Path(spec.File)
	file, err := os.Open(path)
	if pathErr, failed := errors.AsType[*fs.PathError](err); failed {
		return nil, input.Errorf(path, 0, "the feed's file cannot be opened (%v): correct its name, or leave it out for JSON with an id", pathErr.Err)
	}
	defer file.Close()
	whole, err := input.ReadAll(path, file, maxFileBytes)
	if err != nil {
		return nil, err
	}
	var lines []string
	var numbers []int
	number := 0
	for line := range strings.SplitSeq(whole, "\n") {
		if number++; len(line) > maxLineBytes {
			return nil, input.Errorf(path, number, "this line has more than %s bytes, which is the limit: shorten it", text.Number(maxLineBytes))
		}
		if strings.TrimSpace(line) != "" {
			lines, numbers = append(lines, line), append(numbers, number)
		}
	}
	if lines == nil {
		return nil, input.Errorf(path, 0, "the feed's file is empty: write one record on each line, as in %s", scenario.DefaultLine)
	}
	if index, err := spec.CheckLines(lines); err != nil {
		return nil, input.Errorf(path, numbers[index], "%v", err)
	}
	return lines, nil
}
