package wire

import (
	"testing"

	. "github.com/onsi/gomega"

	"bytes"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAFrameIsReadWholeOrRefused(t *testing.T) {
	g := NewWithT(t)
	g.Expect(ReadFrame(bytes.NewReader([]byte{0, 0, 0, 2, 7, 8, 9}))).To(Equal([]byte{7, 8}))
	_, err := ReadFrame(bytes.NewReader([]byte{0, 0, 0, 2, 7}))
	g.Expect(err).To(MatchError(io.ErrUnexpectedEOF))
	g.Expect(ReadFrame(bytes.NewReader([]byte("GET / HTTP")))).Error().To(BeAssignableToTypeOf(SizeError(0)))
}

func TestARequestOfANewerVersionIsDecoded(t *testing.T) {
	g, sent := NewWithT(t), kmsg.NewPtrHeartbeatRequest()
	sent.Version, sent.Group = sent.MaxVersion(), "billing"
	frame := kmsg.NewRequestFormatter(kmsg.FormatterClientID("app")).AppendRequest(nil, sent, 7)[4:]
	header, ok := ReadHeader(frame)
	g.Expect(ok).To(BeTrue())
	g.Expect(header).To(And(HaveField("Key", kmsg.Heartbeat), HaveField("Correlation", int32(7)), HaveField("ClientID", "app")))
	got := kmsg.NewPtrHeartbeatRequest()
	g.Expect(Decode(got, header.Version+1, header.Rest)).To(BeTrue())
	g.Expect(got.Group).To(Equal("billing"))
	g.Expect(Decode(got, header.Version, header.Rest[:3])).To(BeFalse())
	_, ok = ReadHeader(frame[:9])
	g.Expect(ok).To(BeFalse())
}

func TestAFailedCallClosesTheConnection(t *testing.T) {
	for want, answer := range map[string][]byte{"got the answer to request 9, not to 1": {0, 0, 0, 4, 0, 0, 0, 9}, "no answer within": nil} {
		g, wait := NewWithT(t), time.Minute
		if answer == nil {
			wait = time.Millisecond
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		g.Expect(err).NotTo(HaveOccurred())
		defer listener.Close()
		go func() {
			if peer, err := listener.Accept(); err == nil {
				defer peer.Close()
				_, _ = ReadFrame(peer)
				_, _ = peer.Write(answer)
				_, _ = io.Copy(io.Discard, peer)
			}
		}()
		conn, err := Dial(t.Context(), listener.Addr().String(), StepClient, time.Minute)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(conn.Ping(wait)).To(MatchError(ContainSubstring(want)))
		g.Expect(conn.Open()).To(BeFalse())
	}
}
