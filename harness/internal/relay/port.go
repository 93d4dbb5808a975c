package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"highwater/model/scenario"
)

// Port is one of the relay's addresses, and the listener of a node that it leads to.
type Port struct {
	Node     NodeID
	Traffic  scenario.Traffic
	Upstream string
	// Number is 0 for any that is free. A port for clients needs its own, since it closes while its broker is down.
	Number int
	// Slot tells apart the listeners that only apps or outside clients use, counted from 1. It is 0 for any other.
	Slot int
	// TLS is nil for plain text. It ends at the relay.
	TLS *tls.Config
}

// listening is a port, and its socket while it is open.
type listening struct {
	Port
	socket net.Listener
}

// Listen opens a port, and returns its number.
func (r *Relay) Listen(port Port) (int, error) {
	r.portsMu.Lock()
	defer r.portsMu.Unlock()
	l := &listening{Port: port}
	if err := r.open(l); err != nil {
		return 0, err
	}
	r.ports = append(r.ports, l)
	return l.Number, nil
}

func (r *Relay) open(l *listening) error {
	socket, err := net.Listen("tcp", net.JoinHostPort(r.bind, fmt.Sprint(l.Number)))
	if err != nil {
		return fmt.Errorf("the relay cannot listen on %s: %w", r.bind, err)
	}
	l.socket, l.Number = socket, socket.Addr().(*net.TCPAddr).Port
	port, forget := l.Port, context.AfterFunc(r.life, func() { socket.Close() })
	r.work.Go(func() {
		defer forget()
		for {
			caller, err := socket.Accept()
			switch {
			case err == nil:
				r.work.Go(func() { r.serve(caller, port) })
			case errors.Is(err, net.ErrClosed):
				return
			default:
				// Out of descriptors, for one: the caller stays in the backlog meanwhile.
				time.Sleep(5 * time.Millisecond)
			}
		}
	})
	return nil
}

// Refuse closes a broker's ports for clients, as the end of its process has closed its own.
// Those for other nodes stay open, since a cut must hide that end from them.
func (r *Relay) Refuse(node NodeID) {
	r.portsMu.Lock()
	defer r.portsMu.Unlock()
	for _, l := range r.ports {
		if l.Node == node && l.Traffic == scenario.ClientTraffic && l.socket != nil {
			l.socket.Close()
			l.socket = nil
		}
	}
}

// Admit undoes Refuse.
func (r *Relay) Admit(node NodeID) error {
	r.portsMu.Lock()
	defer r.portsMu.Unlock()
	for _, l := range r.ports {
		if l.Node == node && l.socket == nil {
			if err := r.open(l); err != nil {
				return err
			}
		}
	}
	return nil
}
