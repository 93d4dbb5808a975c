package history

import (
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
)

// Validate refuses a history that no run can have recorded, so that the judge can rely on what it names.
func (h History) Validate() error {
	links, requests := map[int32]bool{}, map[int32]bool{}
	for i, entry := range h.Entries {
		stamp, sound := entry.When(), true
		switch e := entry.(type) {
		case *Opened:
			sound, links[e.Link] = !links[e.Link] && e.Link > 0, true
		case *Sent:
			sound, requests[e.Request] = e.whole() && !requests[e.Request], true
		case *Ending, *Committing, *Deleting:
			sound, requests[stamp.Request] = !requests[stamp.Request], true
		case *Feeding:
			sound = e.Lines > 0 && e.Lines <= scenario.MaxFeedLines
		case *Drained:
			sound = !slices.ContainsFunc(e.Stored, func(r Range) bool { return r.From < 0 || r.Len() > MaxHashes })
		case *Answered:
			sound = requests[e.Request] && e.Result != ""
			delete(requests, e.Request)
		}
		if !sound || !links[stamp.Link] {
			return fmt.Errorf("entry %d of its history does not fit those before it", i+1)
		}
	}
	batches := map[scenario.Partition]int64{}
	for i, look := range h.Looks {
		if look.Entries < 0 || look.Entries > len(h.Entries) {
			return fmt.Errorf("look %d of its history counts entries that are missing", i+1)
		}
		for _, d := range look.Digests {
			if err := d.validate(batches[d.Partition]); err != nil {
				return fmt.Errorf("in look %d of its history, the digest of %s %w", i+1, d.Partition, err)
			}
			if !d.Follower {
				batches[d.Partition] = d.Kept.Len() + int64(len(d.Batches))
			}
		}
	}
	return nil
}

// whole reports whether the batch has a hash for each record, or else a number for each or none.
func (s *Sent) whole() bool {
	listed := int64(s.Records.Len())
	for _, numbers := range s.Numbers {
		listed += numbers.Len()
	}
	outside := func(c Carried) bool { return c.From < 0 || c.Record < 0 || c.Len() > int64(s.Count-c.Record) }
	if slices.ContainsFunc(s.Inputs, outside) {
		return false
	}
	return s.Count > 0 && listed == int64(s.Count) && (s.Transactional == "" || s.Sequence != nil)
}

func (d Digest) validate(earlier int64) error {
	if d.Kept.From < 0 || d.Kept.To < d.Kept.From || d.Kept.To > earlier {
		return errors.New("keeps batches that no earlier one has")
	}
	malformed := func(b Batch) bool {
		outside := func(index int32) bool { return index < 0 || int64(index) >= b.End-b.Offset }
		return b.End <= b.Offset || b.Left != nil && len(b.Left) != b.Records.Len() || slices.ContainsFunc(b.Left, outside)
	}
	if slices.ContainsFunc(d.Batches, malformed) {
		return errors.New("has a malformed batch")
	}
	return nil
}
