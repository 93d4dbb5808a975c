package wire

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Header is the start of a request. Its client id and its rest point into the frame.
type Header struct {
	Key         kmsg.Key
	Version     int16
	Correlation int32
	ClientID    string
	// Rest starts at the header's tagged fields, in versions that have them.
	Rest []byte
}

// ReadHeader reports false for a frame that is too short to be a request.
func ReadHeader(frame []byte) (Header, bool) {
	in := kbin.Reader{Src: frame}
	h := Header{Key: kmsg.Key(in.Int16()), Version: in.Int16(), Correlation: in.Int32()}
	if id := in.UnsafeNullableString(); id != nil {
		h.ClientID = *id
	}
	h.Rest = in.Src
	return h, in.Ok()
}

// Message is a request or a response.
type Message interface {
	SetVersion(int16)
	MaxVersion() int16
	IsFlexible() bool
	ReadFrom([]byte) error
}

// Decode reads a body that follows the fixed part of its header. A version newer than the library's is read
// as the newest that it knows, which works as long as Kafka adds only tagged fields.
func Decode(m Message, version int16, rest []byte) bool {
	m.SetVersion(min(version, m.MaxVersion()))
	in := kbin.Reader{Src: rest}
	// A client reads the answer to ApiVersions before it knows any version, so that header never has tags.
	if _, plain := m.(*kmsg.ApiVersionsResponse); m.IsFlexible() && !plain {
		kmsg.SkipTags(&in)
	}
	return in.Ok() && m.ReadFrom(in.Src) == nil
}
