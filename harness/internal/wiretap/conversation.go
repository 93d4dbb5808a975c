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
	"highwater/harness/internal/workload"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Conversation is one connection. Its methods only queue their work, and never change a frame.
type Conversation struct {
	tap *Tap

	// The rest belongs to the decoder's goroutine.
	link workload.Link
	// open holds the requests that await their answer, by correlation id.
	open map[int32]request
	// told are the writes that the latest response has answered.
	told []workload.Attempt
	// tokens is how many frames of a SASL exchange are still to come that have no header.
	tokens int
	hungUp bool
	// fetching holds the offset that each partition was last asked for at. An incremental Fetch lists only those that change.
	fetching map[workload.Place]int64
	// retract takes back its latest EndTxn request.
	retract func()
	// greeting is the version of its ApiVersions request, and named is set once its library has been named or guessed at.
	greeting int16
	named    bool
}

// request is one that awaits its answer.
type request struct {
	mark workload.Mark
	// answered takes the response after its correlation id. It is nil if that says nothing of records.
	answered func(body []byte, at trace.Time)
	// attempts are its writes.
	attempts []workload.Attempt
}

// Open begins a connection to a broker.
func (t *Tap) Open(caller workload.Caller, broker scenario.NodeID) *Conversation {
	c, at := &Conversation{tap: t, open: map[int32]request{}, fetching: map[workload.Place]int64{}, greeting: -1}, t.now()
	t.enqueue(0, func() { c.link = t.history.Connect(caller, broker, at) })
	return c
}

// Request takes a frame that the client has sent, whether or not a broker gets it.
func (c *Conversation) Request(frame []byte) {
	at := c.tap.now()
	c.tap.enqueue(len(frame), func() { c.request(frame, at) })
}

// Response takes a frame that is about to be written to the client.
func (c *Conversation) Response(frame []byte) {
	at := c.tap.now()
	c.tap.enqueue(len(frame), func() { c.response(frame, at) })
}

// Undelivered says that the latest response could not be written. Its client may send those records again.
func (c *Conversation) Undelivered() {
	at := c.tap.now()
	c.tap.enqueue(0, func() { c.abandon(c.told, at) })
}

// NeverEnded says that the client was killed in place of sending its latest EndTxn request, so it has asked for nothing.
func (c *Conversation) NeverEnded() {
	c.tap.enqueue(0, func() {
		if c.retract != nil {
			c.retract()
		}
	})
}

// HungUp says that the client gets nothing more. Err is why no further frame could be read from it.
func (c *Conversation) HungUp(err error, first bool) {
	at := c.tap.now()
	c.tap.enqueue(0, func() {
		if size, huge := errors.AsType[wire.SizeError](err); huge {
			c.link.Request(at)
			c.link.Undecoded(describeSize(size), false)
		} else if first && errors.Is(err, io.ErrUnexpectedEOF) {
			c.link.Request(at)
			c.link.Undecoded("sent bytes that are not a whole Kafka request", false)
		}
		for _, id := range slices.Sorted(maps.Keys(c.open)) {
			c.abandon(c.open[id].attempts, at)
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
func (c *Conversation) Refused(why string) { c.tap.enqueue(0, func() { c.link.Remark(why) }) }

// Closed says that the broker reads nothing more.
func (c *Conversation) Closed() { c.tap.enqueue(0, func() { c.link.Close() }) }

func (c *Conversation) abandon(attempts []workload.Attempt, at trace.Time) {
	for _, attempt := range attempts {
		c.link.Conclude(attempt, scenario.ResultNoReply, 0, at)
	}
}

func (c *Conversation) request(frame []byte, at trace.Time) {
	r := request{mark: c.link.Request(at)}
	if c.tokens > 0 {
		c.tokens--
		return
	}
	h, ok := wire.ReadHeader(frame)
	if !ok || h.Version < 0 || h.Key < 0 || h.Key > kmsg.MaxKey {
		c.link.Undecoded("sent a frame that is not a Kafka request", false)
		return
	}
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
		c.beat(h, &r)
	case kmsg.DeleteGroups, kmsg.OffsetDelete:
		c.forget(h, at)
	case kmsg.ApiVersions:
		c.greet(h)
	case kmsg.SASLHandshake:
		c.handshake(h)
	case kmsg.StreamsGroupHeartbeat:
		c.link.Unjudged("uses the streams group protocol, whose assignment is not checked")
	case kmsg.ShareFetch, kmsg.ShareAcknowledge:
		c.link.Unjudged("is in a share group, whose deliveries are not audited")
	default:
	}
	if !expectsAnswer || c.hungUp {
		c.abandon(r.attempts, at)
		return
	}
	// Of two open requests with one correlation id, the answers cannot be told apart.
	if earlier, taken := c.open[h.Correlation]; taken && earlier.attempts != nil {
		c.link.Undecoded("used one correlation id for two open requests", true)
		c.abandon(earlier.attempts, at)
	}
	c.open[h.Correlation] = r
}

func (c *Conversation) response(frame []byte, at trace.Time) {
	in := kbin.Reader{Src: frame}
	id := in.Int32()
	r, known := c.open[id]
	if c.told = nil; !known || !in.Ok() {
		return
	}
	c.told = r.attempts
	delete(c.open, id)
	if c.link.Handled(r.mark); r.answered != nil {
		r.answered(in.Src, at)
	}
}

// read decodes a message that bears on records. A version that the library lacks may have any layout, so it is not guessed at.
func (c *Conversation) read(m wire.Message, h wire.Header, body []byte) bool {
	if h.Version > m.MaxVersion() {
		c.link.Undecoded(fmt.Sprintf("uses version %d of %s, which this Highwater does not know", h.Version, h.Key.Name()), h.Key == kmsg.Produce)
		return false
	}
	if !wire.Decode(m, h.Version, body) {
		c.link.Undecoded(fmt.Sprintf("had a %s message that cannot be decoded", h.Key.Name()), h.Key == kmsg.Produce)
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

// longestName bounds what a client may call its library.
const longestName = 100

func (c *Conversation) greet(h wire.Header) {
	var request kmsg.ApiVersionsRequest
	c.greeting = h.Version
	if wire.Decode(&request, h.Version, h.Rest) && request.ClientSoftwareName != "" {
		name := strings.TrimSpace(request.ClientSoftwareName + " " + request.ClientSoftwareVersion)
		c.link.Library(strings.ToValidUTF8(name[:min(len(name), longestName)], ""), false)
		c.named = true
	}
}

// guess names a library that does not name itself, by its default client id or by the versions that it speaks.
func (c *Conversation) guess(h wire.Header) {
	if c.named {
		return
	}
	c.named = true
	for _, known := range []struct {
		name string
		fits bool
	}{
		{"sarama", strings.EqualFold(h.ClientID, "sarama")},
		{"librdkafka", h.ClientID == "rdkafka"},
		{"kafka-python", strings.HasPrefix(h.ClientID, "kafka-python")},
		{"kafkajs", h.ClientID == "kafkajs" || c.greeting == 2 && h.Key == kmsg.Produce && h.Version == 7},
		{"kafka-go", strings.Contains(h.ClientID, "segmentio/kafka-go") || h.Key == kmsg.Produce && h.Version == 8 && (c.greeting == 0 || h.ClientID == "")},
	} {
		if known.fits {
			c.link.Library(known.name+" (guessed)", true)
			return
		}
	}
}
