package scenario

import (
	"strconv"
	"strings"
)

// Records returns how many records the step sends to each partition.
func (p Produce) Records() int {
	if p.Values != nil {
		return len(p.Values)
	}
	return p.Count
}

// Value returns record i, counted from 0. A generated record is its number, from 1,
// filled with dots to exactly Size bytes; one too short for the number has its last digits.
func (p Produce) Value(i int) string {
	if p.Values != nil {
		return p.Values[i]
	}
	number := strconv.Itoa(i + 1)
	if len(number) >= p.Size {
		return number[len(number)-p.Size:]
	}
	return number + strings.Repeat(".", p.Size-len(number))
}
