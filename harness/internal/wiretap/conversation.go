package wiretap

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Conversation is one connection. Its methods only queue their work, and never change a frame.
type Conversation struct {
	tap  *Tap
	who  history.Caller
	link int32

	// The rest belongs to the recorder's goroutine.
	caller *caller
	// open holds the requests that await their answer, by correlation id.
	open map[int32]request
	// told is set if the latest response has answered writes.
	told bool
	// unanswered is its latest write with acks=0, and handled the latest of those that the broker is known to have read.
	unanswered, handled int32
	// ending is its latest EndTxn request.
	ending int32
	// tokens is how many frames of a SASL exchange are still to come that have no header.
	tokens int
	hungUp bool
	// fetching holds the offset that each partition was last asked for at. An incremental Fetch lists only those that change.
	fetching map[history.Place]int64
	// greeting is the version of its ApiVersions request, and named is set once its library has been named or guessed at.
	greeting int16
	named    bool
	// placed is set once its client id has been searched for a framework.
	placed bool
}

// request is one that awaits its answer.
type request struct {
	// after is the last write with acks=0 before it. A broker takes a connection's requests in turn.
	after int32
	// answered takes the response after its correlation id. It is nil if that says nothing of records.
	answered func(body []byte, at trace.Time)
	writes   []*history.Sent
}

// Converse begins a connection to a broker.
func (t *Tap) Converse(who history.Caller, broker scenario.NodeID) *Conversation {
	c := &Conversation{tap: t, who: who, link: t.Open(who, broker), open: map[int32]request{}, fetching: map[history.Place]int64{}, greeting: -1}
	at := t.Now()
	t.Queue(0, func() { c.caller = t.caller(who, at) })
	return c
}

func (c *Conversation) stamp(at trace.Time, request int32) history.Stamp {
	return history.Stamp{At: at, Link: c.link, Request: request}
}

func (c *Conversation) answer(request int32, result scenario.Result, at trace.Time) {
	c.tap.Add(&history.Answered{Stamp: c.stamp(at, request), Result: result})
}

// unread notes traffic that the history lacks. What goes on from the client's name, and writes is set if it may have stored records.
func (c *Conversation) unread(what string, writes bool) {
	c.tap.Add(&history.Unread{Stamp: c.stamp(c.tap.Now(), 0), What: what, Writes: writes})
}

// undecoded is unread for a frame that makes no sense.
func (c *Conversation) undecoded(what string, writes bool) {
	if c.caller.Complaint = "it " + what; writes {
		c.caller.Writes++
	}
	c.unread(what, writes)
}

// handle notes that the broker has read the writes with acks=0 up to one of them, or never will.
func (c *Conversation) handle(write int32, at trace.Time) {
	if write > c.handled {
		c.handled = write
		c.tap.Add(&history.Handled{Stamp: c.stamp(at, write)})
	}
}

// Request takes a frame that the client has sent, whether or not a broker gets it.
func (c *Conversation) Request(frame []byte) {
	at := c.tap.Now()
	c.tap.Queue(len(frame), func() { c.request(frame, at) })
}

// Response takes a frame that is about to be written to the client.
func (c *Conversation) Response(frame []byte) {
	at := c.tap.Now()
	c.tap.Queue(len(frame), func() { c.response(frame, at) })
}

// Undelivered says that the latest response could not be written. Its client may send those records again.
func (c *Conversation) Undelivered() {
	at := c.tap.Now()
	c.tap.Queue(0, func() {
		if c.told {
			c.tap.Add(&history.Undelivered{Stamp: c.stamp(at, 0)})
		}
	})
}

// NeverEnded says that the client was killed in place of sending its latest EndTxn request, so it has asked for nothing.
func (c *Conversation) NeverEnded() {
	at := c.tap.Now()
	c.tap.Queue(0, func() { c.tap.Add(&history.Withdrawn{Stamp: c.stamp(at, c.ending)}) })
}

// HungUp says that the client gets nothing more. Err is why no further frame could be read from it.
func (c *Conversation) HungUp(err error, first bool) {
	at := c.tap.Now()
	c.tap.Queue(0, func() {
		if size, huge := errors.AsType[wire.SizeError](err); huge {
			c.caller.Requests++
			c.undecoded(describeSize(size), false)
		} else if first && errors.Is(err, io.ErrUnexpectedEOF) {
			c.caller.Requests++
			c.undecoded("sent bytes that are not a whole Kafka request", false)
		}
		for _, id := range slices.Sorted(maps.Keys(c.open)) {
			c.abandon(c.open[id].writes, at)
		}
		c.open, c.hungUp = nil, true
	})
}

func describeSize(size wire.SizeError) string {
	// A TLS connection begins with the record type 22 and the major version 3.
	if size>>16 == 0x1603 {
		return "spoke TLS to a listener that has none: turn TLS off in the client, or set cluster.security"
	}
	return fmt.Sprintf("sent a frame that claims %s bytes, which is not Kafka's protocol or is larger than any broker takes", text.Number(size))
}

// Refused says why the connection ended before it could carry a frame.
func (c *Conversation) Refused(why string) {
	at := c.tap.Now()
	c.tap.Queue(0, func() {
		c.caller.Complaint = why
		c.tap.Add(&history.Failed{Stamp: c.stamp(at, 0), Why: why})
	})
}

// Exited says that the caller's process has ended, and that its connections have been read to their end. The signal is empty if it ended by itself.
func (c *Conversation) Exited(signal scenario.Signal) {
	stamp := c.tap.Stamp(c.link, 0)
	c.tap.Queue(0, func() {
		c.caller.unsure = nil
		c.tap.Add(&history.Exited{Stamp: stamp, Signal: signal})
	})
}

// Closed says that the broker reads nothing more.
func (c *Conversation) Closed() {
	at := c.tap.Now()
	c.tap.Queue(0, func() { c.handle(c.unanswered, at) })
}

func (c *Conversation) abandon(writes []*history.Sent, at trace.Time) {
	for _, sent := range writes {
		c.answer(sent.Request, scenario.ResultNoReply, at)
	}
}

func (c *Conversation) request(frame []byte, at trace.Time) {
	r := request{after: c.unanswered}
	c.caller.Requests, c.caller.heard = c.caller.Requests+1, at
	if c.tokens > 0 {
		c.tokens--
		return
	}
	h, ok := wire.ReadHeader(frame)
	if !ok || h.Version < 0 || h.Key < 0 || h.Key > kmsg.MaxKey {
		c.undecoded("sent a frame that is not a Kafka request", false)
		return
	}
	c.caller.Kinds[h.Key]++
	expectsAnswer := true
	switch h.Key {
	case kmsg.Produce:
		expectsAnswer = c.produce(h, &r, at)
	case kmsg.Fetch:
		c.fetch(h, &r, at)
	case kmsg.OffsetCommit:
		c.commit(h, &r, at)
	case kmsg.TxnOffsetCommit:
		c.commitInTransaction(h, &r, at)
	case kmsg.EndTxn:
		c.end(h, &r, at)
	case kmsg.OffsetFetch:
		c.lookUp(h, at)
	case kmsg.JoinGroup:
		c.join(h, &r, at)
	case kmsg.SyncGroup:
		c.sync(h, &r)
	case kmsg.ConsumerGroupHeartbeat:
		c.beat(h, &r, at)
	case kmsg.DeleteGroups:
		c.deleteGroups(h, &r, at)
	case kmsg.OffsetDelete:
		c.deleteOffsets(h, &r, at)
	case kmsg.ApiVersions:
		c.greet(h, at)
	case kmsg.SASLHandshake:
		c.handshake(h)
	case kmsg.StreamsGroupHeartbeat:
		c.unread("uses the streams group protocol, whose assignment is not checked", false)
	case kmsg.ShareFetch, kmsg.ShareAcknowledge:
		c.unread("is in a share group, whose deliveries are not audited", false)
	default:
	}
	if !expectsAnswer || c.hungUp {
		c.abandon(r.writes, at)
		return
	}
	// Of two open requests with one correlation id, the answers cannot be told apart.
	if earlier, taken := c.open[h.Correlation]; taken && earlier.writes != nil {
		c.undecoded("used one correlation id for two open requests", true)
		c.abandon(earlier.writes, at)
	}
	c.open[h.Correlation] = r
}

func (c *Conversation) response(frame []byte, at trace.Time) {
	in := kbin.Reader{Src: frame}
	id := in.Int32()
	r, known := c.open[id]
	if c.told = false; !known || !in.Ok() {
		return
	}
	c.told = r.writes != nil
	delete(c.open, id)
	if c.handle(r.after, at); r.answered != nil {
		r.answered(in.Src, at)
	}
}

// read decodes a message that bears on records. A version that the library lacks may have any layout, so it is not guessed at.
func (c *Conversation) read(m wire.Message, h wire.Header, body []byte) bool {
	if h.Version > m.MaxVersion() {
		c.undecoded(fmt.Sprintf("uses version %d of %s, which this Highwater does not know", h.Version, h.Key.Name()), h.Key == kmsg.Produce)
		return false
	}
	if !wire.Decode(m, h.Version, body) {
		c.undecoded(fmt.Sprintf("had a %s message that cannot be decoded", h.Key.Name()), h.Key == kmsg.Produce)
		return false
	}
	return true
}

// handshake looks ahead to the tokens that follow version 0. Like all of a SASL exchange, they are never read.
func (c *Conversation) handshake(h wire.Header) {
	var request kmsg.SASLHandshakeRequest
	if h.Version != 0 || !wire.Decode(&request, h.Version, h.Rest) {
		return
	}
	if c.tokens = 1; strings.HasPrefix(request.Mechanism, "SCRAM") {
		c.tokens = 2
	}
}
