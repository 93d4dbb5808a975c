package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"highwater/harness/internal/wire"
	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// guest is the client's side of a connection of an app, an outside client or a load's group.
type guest struct {
	history.Caller
	*wiretap.Conversation
	socket net.Conn
}

// NameApp says whose connections come to the listeners of a slot.
func (r *Relay) NameApp(slot int, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apps[slot] = name
}

// Talking reports whether a broker may yet read something from a caller that matches.
func (r *Relay) Talking(matches func(history.Caller) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for g := range r.guests {
		if matches(g.Caller) {
			return true
		}
	}
	return false
}

// Dismiss hangs up on apps and outside clients, now and from now on. What they have sent is still delivered.
func (r *Relay) Dismiss() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dismissed = true
	for g := range r.guests {
		g.socket.Close()
	}
}

// identify starts to record a connection, unless it is a node's or Highwater's own. It reports false if guests have been dismissed.
func (c *connection) identify(clientID string) bool {
	r := c.relay
	own := c.port.Slot == 0 && (clientID == wire.StepClient || clientID == wire.LoadClient)
	if c.port.Traffic != scenario.ClientTraffic || own {
		return true
	}
	if name, scripted := strings.CutPrefix(clientID, wire.ScriptPrefix); scripted && c.port.Slot == 0 {
		c.script = strings.Clone(name)
		return true
	}
	if name, ofLoad := strings.CutPrefix(clientID, wire.GroupPrefix); (ofLoad || clientID == wire.FeedClient) && c.port.Slot == 0 {
		// A load or a feed stops by itself, so it is not among the guests that are dismissed or waited for.
		caller := history.Caller{Role: history.Feed}
		if ofLoad {
			caller = history.Caller{Role: history.Group, Name: strings.Clone(name)}
		}
		c.guest = &guest{caller, r.tap.Converse(caller, c.port.Node), c.caller}
		return true
	}
	r.mu.Lock()
	name, isApp := r.apps[c.port.Slot]
	dismissed := r.dismissed
	r.mu.Unlock()
	if dismissed {
		return false
	}
	caller := history.Caller{Role: history.App, Name: name}
	if !isApp {
		caller = history.Caller{Role: history.Outside, Name: strings.Clone(clientID)}
	}
	c.guest = &guest{caller, r.tap.Converse(caller, c.port.Node), c.caller}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.guests[c.guest] = struct{}{}
	return true
}

// heard takes each frame of the caller's as it arrives.
func (c *connection) heard(frame []byte) bool {
	if !c.spoken {
		h, _ := wire.ReadHeader(frame)
		if c.spoken = true; !c.identify(h.ClientID) {
			return false
		}
		c.outsider = c.guest != nil && !c.guest.Own() || sourceOf(frame, c.port.Traffic) == stranger
	}
	if c.outsider {
		c.relay.noteOutsider(frame)
	}
	if c.guest != nil {
		c.guest.Request(frame)
	}
	return true
}

// hungUp takes the error after the caller's last frame. One that has sent nothing at all has only tried the port.
func (c *connection) hungUp(err error) {
	if _, huge := errors.AsType[wire.SizeError](err); !c.spoken && (huge || errors.Is(err, io.ErrUnexpectedEOF)) {
		c.identify("")
	}
	if c.guest != nil {
		c.guest.HungUp(err, !c.spoken)
	}
}

// forget takes the connection off the list of those that are talking.
func (c *connection) forget() {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	delete(c.relay.guests, c.guest)
}

// handshakeLimit is how long a client may take to set TLS up.
const handshakeLimit = 30 * time.Second

// secure returns the caller's socket with TLS taken off, or nil if the handshake failed.
func (c *connection) secure() net.Conn {
	if c.port.TLS == nil {
		return c.caller
	}
	ctx, cancel := context.WithTimeout(c.life, handshakeLimit)
	defer cancel()
	socket := tls.Server(c.caller, c.port.TLS)
	err := socket.HandshakeContext(ctx)
	if err == nil {
		return socket
	}
	why := "its TLS handshake failed (" + err.Error() + "): have the client trust the CA in $CA_FILE"
	var remote *net.OpError
	switch {
	case errors.As(err, new(tls.RecordHeaderError)):
		why = "it spoke plain text to a listener with TLS: turn TLS on in the client"
	case errors.Is(err, io.EOF), ctx.Err() != nil, errors.As(err, &remote) && remote.Op != "remote error" && remote.Op != "local error":
		return nil
	}
	if c.identify("") && c.guest != nil {
		c.guest.Refused(why)
		c.forget()
	}
	return nil
}
