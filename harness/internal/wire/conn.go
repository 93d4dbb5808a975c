// Package wire sends single Kafka requests to one address, with no retries, no cache and no choice of broker.
package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"highwater/model/scenario"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Every supported Kafka takes these versions, so a connection needs no negotiation.
// All of them name a topic by its name.
const (
	ProduceVersion         = 9
	FetchVersion           = 12
	ListOffsetsVersion     = 6
	MetadataVersion        = 9
	FindCoordinatorVersion = 3
	InitProducerIDVersion  = 4
	DescribeConfigsVersion = 4
	OffsetFetchVersion     = 7
	DeleteRecordsVersion   = 2
)

// The client ids under which Highwater writes records. The relay records every other client's requests.
const (
	StepClient = "highwater-step"
	LoadClient = scenario.LoadClient
)

// ScriptPrefix and a scripted producer's name make its client id. The relay may catch its requests, but does not record them.
const ScriptPrefix = "highwater-producer-"

// GroupPrefix and a load's name make the client id of the members of its group. The relay records their requests, but never catches one.
const GroupPrefix = "highwater-group-"

// FeedClient is the client id of the feeds. The relay treats it as it does a load's group.
const FeedClient = "highwater-feed"

const maxFrame = 1 << 28

var errClosedByBroker = errors.New("the broker closed the connection")

// Conn is a connection to one broker, for one goroutine. Any failure closes it.
type Conn struct {
	socket net.Conn
	// life ends, with the reason as its cause, when the connection can no longer be used.
	life      context.Context
	end       context.CancelCauseFunc
	responses chan []byte

	formatter   *kmsg.RequestFormatter
	correlation int32
	buffer      []byte
}

// Dial opens a connection that lasts no longer than ctx.
func Dial(ctx context.Context, address, clientID string, wait time.Duration) (*Conn, error) {
	socket, err := (&net.Dialer{Timeout: wait}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		socket:    socket,
		responses: make(chan []byte, 1),
		formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)),
	}
	c.life, c.end = context.WithCancelCause(ctx)
	context.AfterFunc(c.life, func() { socket.Close() })
	// Reading all the time notices a dead broker before the next record is spent on it.
	go func() { c.end(c.readResponses()) }()
	return c, nil
}

// Open reports whether the connection can still be used. A nil one cannot.
func (c *Conn) Open() bool { return c != nil && c.life.Err() == nil }

// Close ends the connection.
func (c *Conn) Close() {
	c.end(net.ErrClosed)
	c.socket.Close()
}

func (c *Conn) readResponses() error {
	in := bufio.NewReader(c.socket)
	for {
		response, err := ReadFrame(in)
		if errors.Is(err, io.EOF) {
			return errClosedByBroker
		} else if err != nil {
			return err
		}
		select {
		case c.responses <- response:
		case <-c.life.Done():
			return net.ErrClosed
		}
	}
}

// SizeError is a frame's length that no Kafka message has.
type SizeError uint32

func (e SizeError) Error() string {
	return fmt.Sprintf("a frame of %d bytes is not Kafka's", uint32(e))
}

// ReadFrame reads one request or response, without its length.
func ReadFrame(in io.Reader) ([]byte, error) {
	return ReadFrameInto(in, func(size int) []byte { return make([]byte, size) })
}

// ReadFrameInto is ReadFrame into a buffer of the caller's, which must be of the size asked for.
func ReadFrameInto(in io.Reader, buffer func(size int) []byte) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxFrame {
		return nil, SizeError(size)
	}
	frame := buffer(int(size))
	_, err := io.ReadFull(in, frame)
	return frame, err
}

// Call sends a request and fills response. A nil response is not waited for.
func (c *Conn) Call(request kmsg.Request, response kmsg.Response, wait time.Duration) error {
	timer := time.AfterFunc(wait, func() { c.end(fmt.Errorf("no answer within %v", wait)) })
	defer timer.Stop()

	c.correlation++
	c.buffer = c.formatter.AppendRequest(c.buffer[:0], request, c.correlation)
	_, err := c.socket.Write(c.buffer)
	if err == nil && response != nil {
		response.SetVersion(request.GetVersion())
		err = c.receive(response)
	}
	if err != nil {
		c.end(err)
		return context.Cause(c.life)
	}
	return nil
}

func (c *Conn) receive(response kmsg.Response) error {
	var frame kbin.Reader
	select {
	case frame.Src = <-c.responses:
	case <-c.life.Done():
		// A broker that answers and then closes has still answered.
		select {
		case frame.Src = <-c.responses:
		default:
			return net.ErrClosed
		}
	}
	if got := frame.Int32(); got != c.correlation {
		return fmt.Errorf("got the answer to request %d, not to %d", got, c.correlation)
	}
	if response.IsFlexible() {
		kmsg.SkipTags(&frame)
	}
	return response.ReadFrom(frame.Src)
}

// Ping proves that the broker is there. A broker handles one connection's requests one
// after another, so it also proves that all earlier ones have been handled.
func (c *Conn) Ping(wait time.Duration) error {
	return c.Call(kmsg.NewPtrApiVersionsRequest(), kmsg.NewPtrApiVersionsResponse(), wait)
}

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
