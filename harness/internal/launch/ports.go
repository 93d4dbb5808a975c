package launch

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
)

const loopback = "127.0.0.1"

// Nodes take ports from here: below the usual ephemeral ranges and Kubernetes' node ports.
const firstPort, lastPort = 12000, 29999

// port is a TCP port that stays a node's while the node is down. The reservation is a UDP socket with the
// same number: every Highwater run on the machine respects it, and it ends with the harness.
type port struct {
	number      int
	reservation io.Closer
}

func reservePort() (port, error) {
	low, high := ephemeralRange()
	const count = lastPort - firstPort + 1
	start := rand.IntN(count)
	var failure error
	// The second round is for a machine whose ephemeral range covers all of ours.
	for i := range 2 * count {
		number := firstPort + (start+i)%count
		if i < count && low <= number && number <= high {
			continue
		}
		reserved, err := tryPort(number)
		if err == nil {
			return reserved, nil
		}
		failure = err
	}
	return port{}, fmt.Errorf("no port from %d to %d is free on %s: %w", firstPort, lastPort, loopback, failure)
}

func tryPort(number int) (port, error) {
	p := port{number: number}
	reservation, err := net.ListenPacket("udp4", p.address())
	if err != nil {
		return port{}, err
	}
	listener, err := net.Listen("tcp4", p.address())
	if err != nil {
		reservation.Close()
		return port{}, err
	}
	listener.Close()
	p.reservation = reservation
	return p, nil
}

func (p port) address() string { return net.JoinHostPort(loopback, strconv.Itoa(p.number)) }

func ephemeralRange() (low, high int) {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range") // Only Linux has it.
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 32768, 65535
	}
	return low, high
}
