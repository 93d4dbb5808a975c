package wiretap

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// longestName bounds what a client may call its library.
const longestName = 100

func (c *Conversation) greet(h wire.Header, at trace.Time) {
	var request kmsg.ApiVersionsRequest
	c.greeting = h.Version
	if wire.Decode(&request, h.Version, h.Rest) && request.ClientSoftwareName != "" {
		name := strings.TrimSpace(request.ClientSoftwareName + " " + request.ClientSoftwareVersion)
		c.tap.Add(&history.Named{Stamp: c.stamp(at, 0), Library: strings.ToValidUTF8(name[:min(len(name), longestName)], "")})
		c.named = true
	}
}

// guess names a library that does not name itself, by its default client id or by the versions that it speaks.
func (c *Conversation) guess(h wire.Header, at trace.Time) {
	if c.place(h, at); c.named {
		return
	}
	c.named = true
	for _, known := range []struct {
		name string
		fits bool
	}{
		{"sarama", strings.EqualFold(h.ClientID, "sarama")},
		{"librdkafka", h.ClientID == "rdkafka"},
		{"aiokafka", strings.HasPrefix(h.ClientID, "aiokafka") || strings.HasPrefix(h.ClientID, "faststream")},
		{"kafka-python", strings.HasPrefix(h.ClientID, "kafka-python")},
		{"kafkajs", h.ClientID == "kafkajs" || c.greeting == 2 && h.Key == kmsg.Produce && h.Version == 7},
		{"kafka-go", strings.Contains(h.ClientID, "segmentio/kafka-go") || h.Key == kmsg.Produce && h.Version == 8 && (c.greeting == 0 || h.ClientID == "")},
		// Its Reader greets with version 0 and fetches with version 10, whatever client id its Dialer has.
		{"kafka-go", h.Key == kmsg.Fetch && h.Version == 10 && c.greeting == 0},
	} {
		if known.fits {
			c.tap.Add(&history.Named{Stamp: c.stamp(at, 0), Library: known.name + " (guessed)", Guessed: true})
			return
		}
	}
}

// place names the framework that has made a connection's client, by the client ids that each gives out.
func (c *Conversation) place(h wire.Header, at trace.Time) {
	if c.placed {
		return
	}
	c.placed = true
	switch {
	case strings.HasPrefix(h.ClientID, "connector-"):
		c.tap.Add(&history.Named{Stamp: c.stamp(at, 0), Framework: history.Connect})
	case strings.Contains(h.ClientID, "-StreamThread-"):
		c.tap.Add(&history.Named{Stamp: c.stamp(at, 0), Framework: history.Streams})
	}
}
