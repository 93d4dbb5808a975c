package workload

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Every supported Kafka takes these versions, so a connection needs no negotiation.
// All of them name a topic by its name.
const (
	produceVersion        = 9
	fetchVersion          = 12
	listOffsetsVersion    = 6
	metadataVersion       = 9
	initProducerIDVersion = 4
)

// The relay and the brokers' logs know Highwater's clients by these ids.
const (
	stepClient = "highwater-step"
	loadClient = "highwater-load"
)

const maxResponse = 1 << 28

var (
	errClosedByBroker = errors.New("the broker closed the connection")
	errNoPartition    = errors.New("the broker's answer is not about the one partition asked for")
)

// conn is a connection to one broker, for one goroutine. Any failure closes it.
type conn struct {
	socket net.Conn
	// life ends, with the reason as its cause, when the connection can no longer be used.
	life      context.Context
	end       context.CancelCauseFunc
	responses chan []byte

	formatter   *kmsg.RequestFormatter
	correlation int32
	buffer      []byte
}

// dial opens a connection that lasts no longer than ctx.
func dial(ctx context.Context, address, clientID string, wait time.Duration) (*conn, error) {
	socket, err := (&net.Dialer{Timeout: wait}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{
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

func (c *conn) open() bool { return c != nil && c.life.Err() == nil }

func (c *conn) close() {
	c.end(net.ErrClosed)
	c.socket.Close()
}

func (c *conn) readResponses() error {
	in := bufio.NewReader(c.socket)
	for {
		response, err := readFrame(in)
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

func readFrame(in io.Reader) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxResponse {
		return nil, fmt.Errorf("a response of %d bytes is not Kafka's", size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(in, frame)
	return frame, err
}

// call sends a request and fills response. A nil response is not waited for.
func (c *conn) call(request kmsg.Request, response kmsg.Response, wait time.Duration) error {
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

func (c *conn) receive(response kmsg.Response) error {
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

// ping proves that the broker is there. A broker handles one connection's requests one
// after another, so it also proves that all earlier ones have been handled.
func (c *conn) ping(wait time.Duration) error {
	return c.call(kmsg.NewPtrApiVersionsRequest(), kmsg.NewPtrApiVersionsResponse(), wait)
}

// sleep waits for d, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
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
