package harnesstest

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
)

// stopper is a test whose Fatalf panics with its message.
type stopper struct{ testing.TB }

func (stopper) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func TestBadOptionsFailTheTestBeforeAnythingStarts(t *testing.T) {
	for want, option := range map[string]harness.ClusterOption{
		"brokers must be at least 1": harness.Brokers(0),
		"brokers must be at most 64": harness.Brokers(1 << 30),
		"is not a Kafka version":     harness.Kafka("four"),
		"empty list":                 harness.Rack("east"),
		"listeners":                  harness.NodeConfig("listeners", "PLAINTEXT://:9092"),
		"is not a runtime":           harness.Using(harness.Options{Runtime: "podman"}),
	} {
		NewWithT(t).Expect(func() { Start(stopper{t}, option) }).To(PanicWith(ContainSubstring(want)))
	}
}

func TestOptionsDescribeTheCluster(t *testing.T) {
	var spec harness.ClusterSpec
	for _, option := range []harness.ClusterOption{
		harness.Rack("a: b", 1, 2), harness.Rack("c", 7), harness.Controllers(scenario.Combined), harness.DefaultTimers(),
		harness.NodeConfig("log.retention.hours", "1"), harness.Kafka("3.9.2"),
	} {
		option(&spec)
	}
	s, run, err := plan(spec)
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Kafka.String()).To(Equal("3.9.2"))
	g.Expect(s.Cluster).To(Equal(scenario.Cluster{
		Brokers:     []scenario.Broker{{ID: 1, Rack: "a: b"}, {ID: 2, Rack: "a: b"}, {ID: 7, Rack: "c"}},
		Controllers: scenario.Combined, DefaultTimers: true, Config: scenario.Config{"log.retention.hours": "1"},
	}))
}
