package records

import (
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// resendTime is longer than any library's usual wait before it sends a record again.
const resendTime = 2 * time.Second

// abandoned reports whether a client has given up on records that no log has. That shows when the same process goes on writing
// to their partition with success. Until then they may be waiting for another try, and if the process is ended they were in flight.
func (t *tally) abandoned(b bundle) bool {
	last := b.decisive.Send
	if t.of.Own() || last.Transaction != nil || last.Gone || b.fate != trace.Absent {
		return false
	}
	if t.succeeded == nil {
		t.succeeded = map[scenario.Partition][]trace.Time{}
		for _, s := range t.finder.sight.Sends {
			if s.Client() == t.of && s.Result.Acknowledged() {
				t.succeeded[s.Partition] = append(t.succeeded[s.Partition], s.At)
			}
		}
	}
	times, exit := t.succeeded[last.Partition], t.of.ExitAfter(last.At)
	next, _ := slices.BinarySearch(times, last.Ended+resendTime)
	return next < len(times) && (exit == nil || times[next] < exit.At)
}
