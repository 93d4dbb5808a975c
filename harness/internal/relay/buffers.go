package relay

import (
	"io"
	"math/bits"
	"net"
	"runtime"
	"sync"
	"syscall"
)

// Frames from 16 KiB to 8 MiB get a buffer that is used again. A record passes the relay once for each replica,
// and allocating for each pass would keep the garbage collector busy on the cores that the brokers need.
const smallestClass, largestClass = 15, 23

// buffers has a pool for each power of two.
var buffers [largestClass + 1]sync.Pool

func classOf(size int) (class int, pooled bool) {
	class = bits.Len(uint(size - 1))
	return class, smallestClass <= class && class <= largestClass
}

func newBuffer(size int) []byte {
	class, pooled := classOf(size)
	if !pooled {
		return make([]byte, size)
	}
	if used, ok := buffers[class].Get().(*[]byte); ok {
		return (*used)[:size]
	}
	return make([]byte, size, 1<<class)
}

// recycle takes a frame that has been passed on. That of a guest must wait until the wiretap has read it.
func (c *connection) recycle(f frame) {
	class, pooled := classOf(len(f.bytes))
	put := func() { buffers[class].Put(&f.bytes) }
	if pooled && c.guest != nil {
		c.relay.tap.Queue(0, put)
	} else if pooled {
		put()
	}
}

// readAhead is how much is read from a socket before a frame's length is known. A longer read is for the rest of one frame.
const readAhead = 32 << 10

// patientReader sleeps until the rest of a long frame is there. Waking for each packet would take the core from the sender.
type patientReader struct {
	io.Reader
	socket syscall.RawConn
}

// patiently leaves a socket as it is except on Linux, which still wakes the reader if the socket's buffer fills first.
func patiently(socket io.Reader) io.Reader {
	if tcp, ok := socket.(*net.TCPConn); ok && runtime.GOOS == "linux" {
		if raw, err := tcp.SyscallConn(); err == nil {
			return patientReader{socket, raw}
		}
	}
	return socket
}

func (r patientReader) Read(p []byte) (int, error) {
	if len(p) > 2*readAhead {
		r.wakeAt(len(p))
		defer r.wakeAt(1)
	}
	return r.Reader.Read(p)
}

func (r patientReader) wakeAt(bytes int) {
	// Both fail only on a socket that is closed, as the read then does.
	_ = r.socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
}
