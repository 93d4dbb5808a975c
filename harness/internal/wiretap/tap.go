// Package wiretap decodes the frames of apps, outside clients and loads' groups into entries of the history.
// The relay hands them over and goes on, and the recorder's goroutine decodes them in the order in which they passed.
package wiretap

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"highwater/harness/internal/recorder"
	"highwater/harness/internal/segment"
	"highwater/model/trace/history"
)

// Tap is safe for concurrent use.
type Tap struct {
	*recorder.Recorder

	// The rest belongs to the recorder's goroutine.
	callers map[history.Caller]*caller
	// consumers are the members of classic groups that hand out partitions, and topics the ids that requests have named.
	consumers map[history.Member]bool
	topics    map[[16]byte]history.TopicID
	// ids is nil until inputs are followed, and outputs has each that Kafka has taken since.
	ids     *segment.IDs
	outputs []Output
}

// New returns a tap whose clock counts from began. The caller must Close it.
func New(began time.Time) *Tap {
	return &Tap{
		Recorder: recorder.New(began),
		callers:  map[history.Caller]*caller{}, consumers: map[history.Member]bool{}, topics: map[[16]byte]history.TopicID{},
	}
}

// Heard returns when each caller last sent a request.
func (t *Tap) Heard() (all []history.Heard) {
	t.Await(func() {
		for who, c := range t.callers {
			all = append(all, history.Heard{Caller: who, At: c.heard})
		}
	})
	slices.SortFunc(all, func(a, b history.Heard) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })
	return all
}

// Topics returns the name of each topic that a request has named by its id, out of those of all topics.
func (t *Tap) Topics(all map[[16]byte]string) map[history.TopicID]string {
	names := map[history.TopicID]string{}
	t.Await(func() {
		for id, saved := range t.topics {
			names[saved] = all[id]
		}
	})
	return names
}

func (t *Tap) place(topic string, id [16]byte, index int32) history.Place {
	if topic != "" || id == [16]byte{} {
		return history.Place{Topic: topic, Index: index}
	}
	if t.topics[id] == "" {
		t.topics[id] = history.TopicID(base64.RawURLEncoding.EncodeToString(id[:]))
	}
	return history.Place{TopicID: t.topics[id], Index: index}
}
