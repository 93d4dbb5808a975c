package segment

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// IDs makes and finds the ids of one run's inputs. An id has 15 digits: six of the run's own, and nine of the input's number.
// So what an earlier run has left in a database is not found.
type IDs struct {
	// Base and an input's number add up to its id.
	Base   int64
	prefix []byte
}

const idDigits = 15

// NewIDs returns those of a new run. The prefix does not repeat its first digit, so that no digits before an id can be taken for its start.
func NewIDs() *IDs {
	first := 1 + rand.Int64N(9)
	prefix := first
	for range 5 {
		prefix = prefix*10 + (first+1+rand.Int64N(9))%10
	}
	return &IDs{Base: prefix * 10 * history.PerFeed, prefix: strconv.AppendInt(nil, prefix, 10)}
}

// Format returns an input's id.
func (ids *IDs) Format(number int64) string { return strconv.FormatInt(ids.Base+number, 10) }

// Append adds the number of each id in some text.
func (ids *IDs) Append(numbers []int64, text []byte) []int64 {
	for {
		at := bytes.Index(text, ids.prefix)
		if at < 0 || len(text) < at+idDigits {
			return numbers
		}
		id, err := strconv.ParseInt(string(text[at:at+idDigits]), 10, 64)
		if err != nil || id-ids.Base >= scenario.MaxFeeds*history.PerFeed {
			text = text[at+1:]
			continue
		}
		numbers, text = append(numbers, id-ids.Base), text[at+idDigits:]
	}
}

// carriedBy adds the ids of a record, the index-th of its batch. One that is in its key or a header as well as in its value counts once.
func (ids *IDs) carriedBy(r Record, index int32, carried []history.Carried) []history.Carried {
	var room [4]int64
	numbers := ids.Append(room[:0], r.Value)
	inValue := len(numbers)
	numbers = ids.Append(ids.Append(numbers, r.Key), r.headers)
	for i, number := range numbers {
		if i >= inValue && slices.Contains(numbers[:i], number) {
			continue
		}
		if n := len(carried); n > 0 && carried[n-1].To == number && int64(index-carried[n-1].Record) == carried[n-1].Len() {
			carried[n-1].To++
		} else {
			carried = append(carried, history.Carried{Range: history.Range{From: number, To: number + 1}, Record: index})
		}
	}
	return carried
}
