package wiretap

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func (c *Conversation) fetch(h wire.Header, r *request, at trace.Time) {
	var request kmsg.FetchRequest
	if c.guess(h, at); !c.read(&request, h, h.Rest) {
		return
	}
	c.caller.Fetches++
	// A client may have several fetches open, so each keeps the offsets that it lists itself.
	listed := map[history.Place]int64{}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := c.tap.place(topic.Topic, topic.TopicID, p.Partition)
			if before, known := c.fetching[place]; !known || before != p.FetchOffset {
				c.tap.Add(&history.Positioned{Stamp: c.stamp(at, 0), Place: place, Offset: p.FetchOffset})
				c.caller.note(place, func(traffic *Traffic) { traffic.Asked = at })
			}
			listed[place], c.fetching[place] = p.FetchOffset, p.FetchOffset
		}
	}
	committedOnly := request.IsolationLevel == 1
	expect(c, h, r, func(response *kmsg.FetchResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				place := c.tap.place(topic.Topic, topic.TopicID, p.Partition)
				from, isListed := listed[place]
				if !isListed {
					from = c.fetching[place]
				}
				c.fetched(&history.Fetched{Stamp: c.stamp(at, 0), Place: place}, from, p, committedOnly)
			}
		}
	})
}

func (c *Conversation) fetched(entry *history.Fetched, from int64, p kmsg.FetchResponseTopicPartition, committedOnly bool) {
	if p.ErrorCode == kerr.OffsetOutOfRange.Code {
		c.tap.Add(&history.OutOfRange{Stamp: entry.Stamp, Place: entry.Place})
		return
	}
	var err error
	if entry.Pieces, err = segment.Pieces(p.RecordBatches, from); err != nil {
		c.undecoded("got a batch that cannot be read, as "+err.Error(), false)
	}
	if entry.Pieces == nil {
		return
	}
	if committedOnly {
		entry.Isolation = &history.Isolation{LSO: p.LastStableOffset}
		for _, t := range p.AbortedTransactions {
			entry.Isolation.Aborted = append(entry.Isolation.Aborted, history.Aborted{Producer: t.ProducerID, First: t.FirstOffset})
		}
	}
	for _, piece := range entry.Pieces {
		if !piece.Kind.Marker() {
			c.caller.Fetched += piece.Len()
			c.caller.note(entry.Place, func(traffic *Traffic) { traffic.Fetched, traffic.Reached = traffic.Fetched+piece.Len(), piece.To })
		}
	}
	c.tap.Add(entry)
}
