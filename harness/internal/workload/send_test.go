package workload

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestResultOf(t *testing.T) {
	for code, want := range map[int16]scenario.Result{
		0: "ok", -1: "UNKNOWN_SERVER_ERROR", 6: "NOT_LEADER_OR_FOLLOWER", 20: "NOT_ENOUGH_REPLICAS_AFTER_APPEND", 999: "ERROR_999",
	} {
		if got := ResultOf(code); got != want {
			t.Errorf("code %d is %s, want %s", code, got, want)
		}
	}
}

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
			w := Write{Step: 1, Partition: orders, Timeout: ms, Produce: scenario.Produce{Values: []string{"a"}, Acks: test.acks}}
			got := Send(t.Context(), address, w)
			if got.Result != test.want || got.Partition != orders || (got.Message == "") != (test.want == scenario.ResultSent) {
				t.Errorf("got %+v", got)
			}
			<-closed
		})
	}
}

func testEnv(seeds []string, number int, partitions ...int32) Env {
	began := time.Now()
	return Env{Seeds: seeds, Number: number, Writes: NewWrites(), Partitions: partitions, Now: func() trace.Time { return time.Since(began) }}
}

func TestALoadThatFindsNoLeaderStillEnds(t *testing.T) {
	spec := scenario.Load{Count: 20, Rate: 1000, Acks: scenario.AcksAll, Timeout: scenario.Duration{Fixed: 50 * ms}}
	l, err := StartLoad(t.Context(), spec, testEnv([]string{serve(t, silence)}, 1, 0, 1))
	must(t, err)
	<-l.Done()
	l.Stop(t.Context())
	got, err := l.Audit(noLeader, false)
	must(t, err)
	if got.Results[scenario.ResultNoLeader] != 20 || got.Tally != (trace.Tally{Refused: 20}) || len(got.Outages) != 2 || l.Attempted(1) == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestStopDropsRecordsThatWereNeverSent(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	spec := scenario.Load{Rate: 1000, Acks: scenario.AcksAll, Timeout: scenario.Duration{Fixed: time.Hour}}
	l, err := StartLoad(ctx, spec, testEnv([]string{serve(t, silence)}, 1, 0))
	must(t, err)
	cancel()
	if l.writing.Err() != nil {
		t.Error("the load ended with the context that started it")
	}
	l.Stop(t.Context())
	l.Stop(ctx)
	<-l.Done()
	if got, err := l.Audit(noLeader, false); err != nil || len(got.Results) != 0 {
		t.Errorf("got %+v, error %v", got, err)
	}
}
