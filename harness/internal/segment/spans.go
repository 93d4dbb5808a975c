package segment

import (
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// exactSpans is how many of a log's newest spans are never merged.
const exactSpans = 32

// Spans reads the replicas' logs for the probes of one run. It is safe for concurrent use.
type Spans struct {
	mu       sync.Mutex
	written  map[scenario.Partition]written
	replicas map[replica]*spanCache
	// producers has, for each producer id of a scripted producer, the first step that was given it.
	producers map[int64]int
}

// written is the scripted writes that were aimed at one partition, in the order of their steps.
type written []write

type write struct {
	step    int
	records int64
}

// NewSpans returns those of a run that has written nothing.
func NewSpans() *Spans {
	return &Spans{written: map[scenario.Partition]written{}, replicas: map[replica]*spanCache{}, producers: map[int64]int{}}
}

// Add notes that a produce step is aimed at a partition, also where nothing can be sent.
func (w *Spans) Add(p scenario.Partition, step int, records int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written[p] = append(w.written[p], write{step, records})
}

// Written reports whether there has been a produce step.
func (w *Spans) Written() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.written) > 0
}

// NameProducer returns what a trace calls a producer id that a step has been given.
func (w *Spans) NameProducer(id int64, step int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.producers[id] = cmp.Or(w.producers[id], step)
	return w.producers[id]
}

// Producer returns what a trace calls a producer id. That is 0 unless a scripted producer has been given it.
func (w *Spans) Producer(id int64) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.producers[id]
}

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

// Of returns a replica's log for trace.ReplicaProbe.Log. Each scripted batch is a span of its own, and other
// records are merged by leader epoch. Before the newest 32 spans, scripted ones are merged too (trace.Span.Through).
// A last batch that is incomplete is left out.
//
// Open returns the replica's .log files, concatenated in order, as launch.Node.Segments does. It may be called twice,
// and its error is returned as it is. Only what was appended since the last call is decoded. The rest is hashed,
// because nothing cheaper proves that it has not been truncated and written again.
func (w *Spans) Of(node scenario.NodeID, p scenario.Partition, open func() (io.ReadCloser, error)) ([]trace.Span, error) {
	w.mu.Lock()
	cache := w.replicas[replica{node, p}]
	if cache == nil {
		cache = &spanCache{}
		w.replicas[replica{node, p}] = cache
	}
	writes := w.written[p]
	w.mu.Unlock()

	cache.mu.Lock()
	defer cache.mu.Unlock()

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
	return EachBatch(log, func(b Batch) error {
		span, err := b.span()
		if by := b.sequence(); err == nil && b.Transactional() && producer(by.Producer) != 0 {
			span.Producer, span.ProducerEpoch = producer(by.Producer), by.Epoch
			var kind history.Kind
			if kind, err = b.Kind(); kind.Marker() {
				span.Marker = trace.Marker(kind)
			}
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
	i, ok := slices.BinarySearchFunc(w, b.Step, func(s write, step int) int { return s.step - step })
	if !ok || i == 0 || !adjoins(a, b) || b.Count != w[i].records {
		return false
	}
	before := w[i-1]
	return a.Through == before.step || a.Through == 0 && a.Step == before.step && a.Count == before.records
}
