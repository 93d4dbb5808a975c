package workload

import (
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// exactSpans is how many of a log's newest spans are never merged.
const exactSpans = 32

type replica struct {
	node scenario.NodeID
	scenario.Partition
}

// spanCache is a replica's log as it was last read.
type spanCache struct {
	mu sync.Mutex
	// size and hash are of the bytes that the spans stand for.
	size int64
	hash maphash.Hash
	// older are merged where they can be, and newest are exact.
	older, newest []trace.Span
}

// Spans returns a replica's log for trace.ReplicaProbe.Log. Each scripted batch is a span of its own, and other
// records are merged by leader epoch. Before the newest 32 spans, scripted ones are merged too (trace.Span.Through).
// A last batch that is incomplete is left out.
//
// Open returns the replica's .log files, concatenated in order, as launch.Node.Segments does. It may be called twice,
// and its error is returned as it is. Only what was appended since the last call is decoded. The rest is hashed,
// because nothing cheaper proves that it has not been truncated and written again.
func (w *Writes) Spans(node scenario.NodeID, p scenario.Partition, open func() (io.ReadCloser, error)) ([]trace.Span, error) {
	w.mu.Lock()
	cache := w.replicas[replica{node, p}]
	if cache == nil {
		cache = &spanCache{}
		w.replicas[replica{node, p}] = cache
	}
	w.mu.Unlock()

	cache.mu.Lock()
	defer cache.mu.Unlock()
	writes := w.snapshot(p)
	err := cache.update(open, writes, w.Producer)
	if errors.Is(err, errRewritten) {
		cache.size, cache.older, cache.newest = 0, nil, nil
		cache.hash.Reset()
		err = cache.update(open, writes, w.Producer)
	}
	if err != nil {
		return nil, err
	}
	return slices.Concat(cache.older, cache.newest), nil
}

var errRewritten = errors.New("the log no longer starts as it did")

func (c *spanCache) update(open func() (io.ReadCloser, error), writes written, producer func(id int64) int) error {
	log, err := open()
	if err != nil {
		return err
	}
	defer log.Close()

	var prefix maphash.Hash
	prefix.SetSeed(c.hash.Seed())
	switch _, err := io.CopyN(&prefix, log, c.size); {
	case errors.Is(err, io.EOF), err == nil && prefix.Sum64() != c.hash.Sum64():
		return errRewritten
	case err != nil:
		return err
	}
	return eachBatch(log, func(b batch) error {
		span, err := b.span()
		if by := b.sequence(); err == nil && b.has(transactionalBit) && producer(by.producerID) != 0 {
			span.Producer, span.ProducerEpoch = producer(by.producerID), by.epoch
			span.Marker, err = b.marker()
		}
		if err == nil {
			_, _ = c.hash.Write(b) // It never fails.
			c.size += int64(len(b))
			c.append(span, writes)
		}
		return err
	})
}

func (c *spanCache) append(span trace.Span, writes written) {
	if n := len(c.newest); n > 0 && adjoins(c.newest[n-1], span) && c.newest[n-1].Step == 0 && span.Step == 0 {
		c.newest[n-1].Count += span.Count
		return
	}
	if c.newest = append(c.newest, span); len(c.newest) <= exactSpans {
		return
	}
	span, c.newest = c.newest[0], c.newest[1:]
	if n := len(c.older); n > 0 && writes.mergeable(c.older[n-1], span) {
		c.older[n-1].Count += span.Count
		c.older[n-1].Through = span.Step
	} else {
		c.older = append(c.older, span)
	}
}

// adjoins reports whether b goes on where a ends. Nothing adjoins the span of a scripted producer.
func adjoins(a, b trace.Span) bool {
	return a.Epoch == b.Epoch && a.End() == b.Offset && a.Producer == 0 && b.Producer == 0
}

// mergeable reports whether a, which may be merged already, and b hold whole writes with no other step's between them.
func (w written) mergeable(a, b trace.Span) bool {
	i, ok := w.find(b.Step)
	if !ok || i == 0 || !adjoins(a, b) || b.Count != w.scripted[i].Records {
		return false
	}
	before := w.scripted[i-1]
	return a.Through == before.Step || a.Through == 0 && a.Step == before.Step && a.Count == before.Records
}
