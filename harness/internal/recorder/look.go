package recorder

import (
	"maps"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// Mark gives a look the entries so far. It reports false if the history has reached its limit, so that no log need be read.
func (r *Recorder) Mark(look *history.Look) (room bool) {
	r.Await(func() { look.At, look.Entries, room = r.Now(), len(r.history.Entries), r.left.take(0, 0) })
	return room
}

// Batches returns those of a partition's leader in the latest look that had one.
func (r *Recorder) Batches(p scenario.Partition) (batches []history.Batch) {
	r.Await(func() { batches = r.leaders[p] })
	return batches
}

// Keep adds a look to the history, and returns its number. Leaders has the whole log of each leader that it has a digest of.
func (r *Recorder) Keep(look history.Look, leaders map[scenario.Partition][]history.Batch) (number int) {
	r.Await(func() {
		room := r.left.take(0, 0)
		for _, digest := range look.Digests {
			for _, b := range digest.Batches {
				room = r.left.take(1, b.Records.Len())
			}
		}
		if room {
			maps.Copy(r.leaders, leaders)
		} else {
			look = history.Look{Asked: look.Asked, At: look.At, Entries: look.Entries, Full: true}
		}
		r.history.Looks = append(r.history.Looks, look)
		number = len(r.history.Looks)
	})
	return number
}
