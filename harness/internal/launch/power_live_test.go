//go:build live

package launch

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/model/scenario"
)

// segmentCall is a system call on a segment, as strace -y prints it.
var segmentCall = regexp.MustCompile(`(?m)^\d+ +(\w+)\(\d+<([^>]+/[a-z]+-0/\d{20}\.log)>(?:, (\d+)\))?.* = (\d+)$`)

// syncedBytes replays a broker's system calls, and returns how much it has written to each segment and how much of that it has synced.
func syncedBytes(calls string) (written, synced map[string]int64) {
	written, synced = map[string]int64{}, map[string]int64{}
	for _, call := range segmentCall.FindAllStringSubmatch(calls, -1) {
		path := call[2]
		length, _ := strconv.ParseInt(call[3], 10, 64)
		returned, _ := strconv.ParseInt(call[4], 10, 64)
		switch call[1] {
		case "fsync", "fdatasync":
			synced[path] = written[path]
		case "ftruncate":
			written[path], synced[path] = length, min(synced[path], length)
		default:
			written[path] += returned
		}
	}
	return written, synced
}

var _ = DescribeTable("a power cut, held against the broker's system calls", func(ctx SpecContext, version string) {
	if testing.Short() && version != "4.4.0" {
		Skip("not in the short sample")
	}
	launcher := open(ctx, liveOptions(Process))
	kafka := prepare(ctx, launcher, version)
	cluster := layOut(ctx, launcher, WorkspaceSpec{Kafka: kafka}, 1)
	broker, calls := cluster.brokers[0], filepath.Join(GinkgoT().TempDir(), "calls")

	// With -D the JVM keeps the process id that the signals go to.
	strace, err := exec.LookPath("strace")
	Expect(err).NotTo(HaveOccurred())
	traced := *kafka
	traced.java = calls + ".sh"
	Expect(os.WriteFile(traced.java, fmt.Appendf(nil, "#!/bin/sh\nexec %s -D -f -y -z -qq -s 0 --seccomp-bpf -A -o %s -e trace=write,writev,pwrite64,fsync,fdatasync,ftruncate %s \"$@\"\n",
		strace, calls, kafka.java), 0o755)).To(Succeed())
	start := func(n *Node) {
		boot := cluster.boot(n)
		maps.Copy(boot.Properties, map[string]string{
			"broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "300",
			"log.flush.scheduler.interval.ms": "300", "log.flush.interval.ms": "3600000", "log.initial.task.delay.ms": "0",
		})
		if n == broker {
			boot.Kafka = &traced
		}
		Expect(n.Start(ctx, boot)).To(Succeed())
	}
	start(cluster.controller)
	start(broker)
	Expect(cluster.awaitBrokers(ctx)).To(Succeed())
	client, err := cluster.client()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(client.Close)

	topics := map[string]map[string]*string{
		"plain": nil, "each": {"flush.messages": new("1")}, "third": {"flush.messages": new("3")},
		"rolled": {"segment.ms": new("1")}, "timed": {"flush.ms": new("1")},
	}
	for name, config := range topics {
		Expect(kadm.NewClient(client).CreateTopic(ctx, 1, 1, config, name)).Error().NotTo(HaveOccurred())
	}
	// Only the first of these ends syncs anything.
	for i, end := range []func(context.Context) error{broker.Stop, broker.Kill, broker.Kill} {
		if i > 0 {
			start(broker)
			Expect(cluster.awaitBrokers(ctx)).To(Succeed())
		}
		for range 4 {
			for name := range topics {
				produce(ctx, client, name, "a record")
			}
			time.Sleep(110 * time.Millisecond)
		}
		Expect(end(ctx)).To(Succeed())
	}

	var written, synced map[string]int64
	size := func(path string) int64 {
		info, err := os.Stat(path)
		Expect(err).NotTo(HaveOccurred())
		return info.Size()
	}
	Eventually(func(g Gomega) {
		text, _ := os.ReadFile(calls)
		written, synced = syncedBytes(string(text))
		g.Expect(len(written)).To(BeNumerically(">", len(topics)))
		for path, bytes := range written {
			g.Expect(size(path)).To(Equal(bytes), "strace must have seen every write to "+path)
		}
	}).Should(Succeed())

	cuts, err := broker.CutPower(scenario.KeepNone)
	Expect(err).NotTo(HaveOccurred())
	for path := range written {
		Expect(size(path)).To(BeNumerically(">=", synced[path]), "a synced byte has gone from "+path)
		if !strings.Contains(path, "/rolled-0/") && !strings.Contains(path, "/timed-0/") {
			Expect(size(path)).To(Equal(synced[path]), "an unsynced byte is left in "+path)
		}
	}
	kept := map[string]int64{}
	for _, cut := range cuts {
		kept[cut.Topic] = cut.Kept
	}
	Expect(kept).To(And(HaveKeyWithValue("plain", int64(4)), HaveKeyWithValue("each", int64(12))))
},
	Entry("on the oldest Kafka", "3.6.2", specTimeout),
	Entry("on the newest", "4.4.0", specTimeout),
)
