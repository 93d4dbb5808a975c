package load

import (
	"context"
	"errors"
	"flag"
	"net"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/recorder"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

const ms = time.Millisecond

// silentEnv has one broker, which takes connections and says nothing.
func silentEnv(t *testing.T, partitions ...int32) Env {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	env := Env{Seeds: []string{listener.Addr().String()}, Number: 1, Partitions: partitions, Recorder: recorder.New(time.Now())}
	t.Cleanup(func() { listener.Close(); env.Recorder.Close() })
	return env
}

func TestALoadThatFindsNoLeaderStillEnds(t *testing.T) {
	g, env := NewWithT(t), silentEnv(t, 0, 1)
	l, err := Start(t.Context(), scenario.Load{Count: 20, Rate: 1000, Timeout: scenario.Duration{Fixed: 50 * ms}}, env)
	g.Expect(err).NotTo(HaveOccurred())
	<-l.Done()
	l.Stop(t.Context())
	recorded, records := env.Recorder.History(), int32(0)
	g.Expect(recorded.Validate()).To(Succeed())
	for _, entry := range recorded.Entries {
		switch e := entry.(type) {
		case *history.Sent:
			records += e.Count
		case *history.Answered:
			g.Expect(e.Result).To(Equal(scenario.ResultNoLeader))
		}
	}
	g.Expect(records).To(BeEquivalentTo(20))
	g.Expect(l.Attempted()).NotTo(BeZero())
}

func TestStopDropsRecordsThatWereNeverSent(t *testing.T) {
	t.Parallel()
	g, env := NewWithT(t), silentEnv(t, 0)
	ctx, cancel := context.WithCancel(t.Context())
	l, err := Start(ctx, scenario.Load{Rate: 1000, Acks: scenario.AcksAll, Timeout: scenario.Duration{Fixed: time.Hour}}, env)
	g.Expect(err).NotTo(HaveOccurred())
	cancel()
	g.Expect(l.writing.Err()).To(Succeed(), "the load outlives the context that started it")
	l.Stop(t.Context())
	l.Stop(ctx)
	g.Expect(env.Recorder.History().Entries).To(And(
		Not(ContainElement(BeAssignableToTypeOf(&history.Sent{}))), ContainElement(BeAssignableToTypeOf(&history.Exited{}))))
}

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
