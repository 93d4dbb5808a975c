package script

import (
	"io"
	"net"
	"testing"
	"time"

	"highwater/model/scenario"
)

// serve handles each connection to the address that it returns, and then closes it.
func serve(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				handle(c)
			}()
		}
	}()
	return listener.Addr().String()
}

func silence(c net.Conn) { _, _ = io.Copy(io.Discard, c) }

func TestSendToAPeerThatNeverAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		peer func(net.Conn)
		acks scenario.Acks
		want scenario.Result
	}{
		"silent":         {silence, scenario.AcksAll, scenario.ResultNoReply},
		"closing":        {func(net.Conn) {}, scenario.AcksOne, scenario.ResultNoReply},
		"silent, acks=0": {silence, scenario.AcksNone, scenario.ResultSent},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			closed := make(chan struct{})
			address := serve(t, func(c net.Conn) {
				test.peer(c)
				close(closed) // a second connection would panic
			})
			w := Write{Step: 1, Partition: orders, Timeout: time.Millisecond, Produce: scenario.Produce{Values: []string{"a"}, Acks: test.acks}}
			got := Send(t.Context(), address, w)
			if got.Result != test.want || got.Partition != orders || (got.Message == "") != (test.want == scenario.ResultSent) {
				t.Errorf("got %+v", got)
			}
			<-closed
		})
	}
}

var orders = scenario.Partition{Topic: "orders"}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
