//go:build live

package launch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kgo"
)

const specTimeout = SpecTimeout(2 * time.Minute)

var _ = DescribeTableSubtree("a runtime", func(kind Runtime) {
	It("runs the next cluster in the same JVMs with nothing of the last, and restarts a node in a new one", func(ctx SpecContext) {
		options := liveOptions(kind)
		options.Warm = true
		launcher := open(ctx, options)
		if !launcher.KeepsJVMs() {
			Skip("JVMs are not kept on this network")
		}
		var pids [2][]int32
		var cluster *trial
		for round := range pids {
			if cluster != nil {
				Expect(cluster.workspace.Close()).To(Succeed())
			}
			cluster = layOut(ctx, launcher, WorkspaceSpec{Kafka: prepare(ctx, launcher, testVersion)}, 2)
			Expect(cluster.start(ctx)).To(Succeed())
			Expect(cluster.awaitBrokers(ctx)).To(Succeed())
			for _, n := range cluster.nodes() {
				Expect(n.JVM().Warm).To(Equal(round == 1))
				Expect(os.ReadFile(n.LogPath())).NotTo(ContainSubstring(trainingTopic))
				pids[round] = append(pids[round], jvmOf(ctx, n).Pid)
			}
			client, err := cluster.client()
			Expect(err).NotTo(HaveOccurred())
			Expect(writeAndRead(ctx, client)).To(Succeed(), "the topic must be new")
			client.Close()
		}
		Expect(pids[1]).To(ConsistOf(pids[0]))
		broker := cluster.brokers[0]
		Expect(broker.Stop(ctx)).To(Succeed())
		Expect(broker.JVM().Wait()).To(HaveField("Signalled", true))
		Expect(broker.Start(ctx, cluster.boot(broker))).To(Succeed())
		Expect(broker.JVM().Warm).To(BeFalse())
	}, preparation)

	Context("with a controller and two brokers", Ordered, func() {
		const cleanShutdown = ".kafka_cleanshutdown"
		var (
			launcher *Launcher
			cluster  *trial
			client   *kgo.Client
			broker   *Node
		)
		startWith := func(ctx context.Context, n *Node, key, value string) error {
			boot := cluster.boot(n)
			boot.Properties[key] = value
			return n.Start(ctx, boot)
		}
		// Waiting out Kafka's default session would only slow the specs down.
		start := func(ctx context.Context, n *Node) error {
			return startWith(ctx, n, "broker.session.timeout.ms", "3000")
		}
		held := func(ctx context.Context) (string, error) { return replica(ctx, broker, "orders") }

		BeforeAll(func(ctx SpecContext) {
			launcher = open(ctx, liveOptions(kind))
			cluster = layOut(ctx, launcher, WorkspaceSpec{Kafka: prepare(ctx, launcher, testVersion)}, 2)
			broker = cluster.brokers[1]
			Expect(inParallel(cluster.nodes(), func(n *Node) error { return start(ctx, n) })).To(Succeed())
			Expect(cluster.awaitBrokers(ctx)).To(Succeed())
			var err error
			client, err = cluster.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(client.Close)
			createTopic(ctx, client, "orders", 2)
			produce(ctx, client, "orders", "first-value")
		}, preparation)

		It("shows what a replica holds", func(ctx SpecContext) {
			Expect(held(ctx)).To(ContainSubstring("first-value"))
			Expect(replica(ctx, broker, "absent")).Error().To(MatchError(fs.ErrNotExist))
		}, specTimeout)

		It("logs in Kafka's layout and in UTC, the controller's lines too", func() {
			log, err := logOf(cluster.controller)()
			Expect(err).NotTo(HaveOccurred())
			Expect(log).To(MatchRegexp(`(?m)^\[[-\d]{10} [:\d]{8},\d{3}\] INFO .* \(org\.apache\.kafka\.controller\.\w+\)$`))
			Expect(time.Parse("[2006-01-02 15:04:05,000]", log[:25])).To(BeTemporally("~", time.Now(), 10*time.Minute))
		})

		It("runs each JVM from its class archive, outside the harness's process group, on loopback", func(ctx SpecContext) {
			if runtime.GOOS != "linux" || launcher.gateway != nil && launcher.gateway.Bind == loopback {
				Skip("the JVMs are not in this machine's /proc")
			}
			jvm := jvmOf(ctx, broker)
			Expect(syscall.Getpgid(int(jvm.Pid))).NotTo(Equal(syscall.Getpgrp()))
			Expect(os.ReadFile(fmt.Sprintf("/proc/%d/maps", jvm.Pid))).To(MatchRegexp(`/(broker|highwater)\.jsa`))
			if kind == Docker {
				Expect(jvm.Uids()).NotTo(ContainElement(BeZero()))
			}
			sockets, err := psnet.ConnectionsWithContext(ctx, "tcp")
			Expect(err).NotTo(HaveOccurred())
			var listening []string
			for _, s := range sockets {
				own := s.Pid == jvm.Pid || int(s.Laddr.Port) == broker.ports[Client].number || int(s.Laddr.Port) == broker.ports[Replication].number
				if own && s.Status == "LISTEN" {
					listening = append(listening, fmt.Sprintf("%s:%d", s.Laddr.IP, s.Laddr.Port))
				}
			}
			Expect(listening).To(ConsistOf(broker.Address(Client), broker.Address(Replication)))
		}, specTimeout)

		It("measures resident memory", func(ctx SpecContext) {
			Expect(broker.Memory(ctx)).To(BeNumerically("~", 200<<20, 150<<20))
		}, specTimeout)

		It("loads the native library of every codec", func(ctx SpecContext) {
			for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
				compressing, err := cluster.client(kgo.ProducerBatchCompression(codec))
				Expect(err).NotTo(HaveOccurred())
				produce(ctx, compressing, "orders", strings.Repeat("squeeze", 1000))
				compressing.Close()
			}
			Expect(held(ctx)).NotTo(ContainSubstring(strings.Repeat("squeeze", 100)))
		}, specTimeout)

		It("refuses what a running node cannot do", func(ctx SpecContext) {
			Expect(start(ctx, broker)).To(MatchError("node 2 is already running"))
			Expect(broker.Wipe(ctx)).To(MatchError(ContainSubstring("stop or kill it")))
			Expect(broker.Resume(ctx)).To(MatchError("node 2 is not paused"))
		}, specTimeout)

		It("pauses a node, which then accepts connections and answers none, and resumes it", func(ctx SpecContext) {
			Expect(broker.Pause(ctx)).To(Succeed())
			Expect(apiVersions(ctx, broker.Address(Client), 300*time.Millisecond)).Error().To(MatchError(context.DeadlineExceeded))
			Expect(held(ctx)).To(ContainSubstring("first-value"))
			Expect(broker.Stop(ctx)).To(MatchError(ContainSubstring("resume it first")))
			Expect(broker.Resume(ctx)).To(Succeed())
			Expect(apiVersions(ctx, broker.Address(Client), 30*time.Second)).NotTo(BeNil())
		}, specTimeout)

		It("stops a node with a controlled shutdown", func(ctx SpecContext) {
			Expect(broker.Exited()).NotTo(BeClosed())
			Expect(broker.Stop(ctx)).To(Succeed())
			Expect(broker.Exited()).To(BeClosed())
			Expect(logOf(broker)()).To(And(ContainSubstring("Beginning controlled shutdown"), ContainSubstring("shut down completed")))
			Expect(filepath.Join(broker.dir, dataName, cleanShutdown)).To(BeAnExistingFile())
			Expect(held(ctx)).To(ContainSubstring("first-value"))
		}, specTimeout)

		It("restarts a node at its address, with its data, its log and new properties", func(ctx SpecContext) {
			const rack = `zoné \ a=b #1`
			produce(ctx, client, "orders", "second-value")
			Expect(startWith(ctx, broker, "broker.rack", rack)).To(Succeed())
			Expect(cluster.awaitBrokers(ctx)).To(Succeed())
			Eventually(ctx, held).Should(MatchRegexp("(?s)first-value.*second-value"))
			Expect(logOf(broker)()).To(MatchRegexp(`(?s)shut down completed.*Completed load of Log\(dir=[^,]+/orders-0.*logEndOffset=[1-9]`))
			Expect(racks(ctx, client)).To(ContainElement(rack))
		}, specTimeout)

		It("kills a node, even a paused one, with no shutdown", func(ctx SpecContext) {
			Expect(broker.Pause(ctx)).To(Succeed())
			Expect(broker.Kill(ctx)).To(Succeed())
			Expect(broker.Exited()).To(BeClosed())
			Expect(filepath.Join(broker.dir, dataName, cleanShutdown)).NotTo(BeAnExistingFile())
			Expect(net.Dial("tcp", broker.Address(Client))).Error().To(MatchError(syscall.ECONNREFUSED))
			Expect(broker.Kill(ctx)).To(MatchError("node 2 is not running"))
		}, specTimeout)

		It("wipes a node, which then copies its replica again", func(ctx SpecContext) {
			Expect(broker.Wipe(ctx)).To(Succeed())
			Expect(held(ctx)).Error().To(MatchError(fs.ErrNotExist))
			Expect(start(ctx, broker)).To(Succeed())
			Eventually(ctx, held).Should(MatchRegexp("(?s)first-value.*second-value"))
		}, specTimeout)

		It("adds a node later, reports its end when Kafka refuses its properties, and stops it right after a start", func(ctx SpecContext) {
			added, err := cluster.add(ctx, NodeSpec{ID: 3, Broker: true})
			Expect(err).NotTo(HaveOccurred())
			Expect(startWith(ctx, added, "num.io.threads", "many")).To(Succeed())
			Eventually(added.Exited()).Should(BeClosed())
			Expect(logOf(added)()).To(ContainSubstring("Invalid value many"))

			Expect(start(ctx, added)).To(Succeed())
			Expect(added.Stop(ctx)).To(Succeed())
		}, specTimeout)

		It("leaves nothing after Close, not even a paused node", func(ctx SpecContext) {
			Expect(broker.Pause(ctx)).To(Succeed())
			Expect(cluster.workspace.Close()).To(Succeed())
			for _, n := range cluster.nodes() {
				Eventually(n.Exited()).Should(BeClosed())
			}
			Expect(net.Dial("tcp", broker.Address(Client))).Error().To(MatchError(syscall.ECONNREFUSED))
			Expect(containersOf(ctx, launcher, launcher.RunID())).To(BeEmpty())
			Expect(os.ReadDir(launcher.run.dir)).To(BeEmpty())
			Expect(start(ctx, broker)).To(MatchError(errClosed))
			Expect(launcher.Close()).To(Succeed())
			Expect(launcher.run.dir).NotTo(BeAnExistingFile())
		}, specTimeout)
	})

	It("spares another harness's cluster while that lives, and cleans it up once it is killed", func(ctx SpecContext) {
		launcher := open(ctx, liveOptions(kind))
		prepare(ctx, launcher, testVersion)
		other := exec.Command(os.Args[0], "-test.run=^TestOtherHarness$")
		other.Env, other.Stderr = append(os.Environ(), otherHarness+"="+string(kind)), GinkgoWriter
		input, err := other.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { input.Close() })
		output, err := other.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(other.Start()).To(Succeed())
		line, _ := bufio.NewReader(output).ReadString('\n')
		var id, address string
		Expect(fmt.Sscanf(line, "run %s at %s", &id, &address)).To(Equal(2), line)
		dir := filepath.Join(launcher.host.store.Dir, runsName, id)
		ask := func() error { _, err := apiVersions(ctx, address, 10*time.Second); return err }
		Eventually(ask).Should(Succeed())

		Expect(Clean(ctx, Options{Runtime: kind})).NotTo(ContainElement(ContainSubstring(id)))
		Expect(ask()).To(Succeed())
		Expect(dir).To(BeADirectory())

		Expect(other.Process.Kill()).To(Succeed())
		Expect(other.Wait()).To(MatchError("signal: killed"))
		if kind == Process && runtime.GOOS == "linux" {
			Eventually(ask).Should(MatchError(syscall.ECONNREFUSED), "the node should die with its harness")
		}
		// What Clean returns is not tested here: any run that starts meanwhile sweeps too.
		Expect(Clean(ctx, Options{Runtime: kind})).Error().NotTo(HaveOccurred())
		Expect(ask()).To(MatchError(syscall.ECONNREFUSED))
		Expect(containersOf(ctx, launcher, id)).To(BeEmpty())
		Expect(dir).NotTo(BeAnExistingFile())
	}, preparation)
},
	Entry("docker", Label("docker"), Docker),
	Entry("process", Label("process"), Process),
)

func jvmOf(ctx context.Context, n *Node) *process.Process {
	GinkgoHelper()
	own, err := os.Stat(n.dir)
	Expect(err).NotTo(HaveOccurred())
	all, err := process.ProcessesWithContext(ctx)
	Expect(err).NotTo(HaveOccurred())
	for _, candidate := range all {
		if dir, err := os.Stat(fmt.Sprintf("/proc/%d/cwd", candidate.Pid)); err == nil && os.SameFile(dir, own) {
			return candidate
		}
	}
	Fail("no process works in " + n.dir)
	return nil
}

const otherHarness = "HIGHWATER_TEST_OTHER_HARNESS"

// TestOtherHarness is the second process of a spec above. It runs a controller until its input ends.
func TestOtherHarness(t *testing.T) {
	kind := Runtime(os.Getenv(otherHarness))
	if kind == "" {
		t.Skip("only a spec runs this")
	}
	options := liveOptions(kind)
	options.Progress = nil
	launcher, err := Open(t.Context(), options)
	must(t, err)
	defer launcher.Close()
	kafka, err := launcher.Prepare(t.Context(), testVersion)
	must(t, err)
	workspace, err := launcher.NewWorkspace(t.Context(), WorkspaceSpec{Kafka: kafka})
	must(t, err)
	cluster, err := newTrial(t.Context(), workspace, 0)
	must(t, err)
	must(t, cluster.start(t.Context()))
	fmt.Printf("run %s at %s\n", launcher.RunID(), cluster.controller.Address(Controller))
	_, err = io.Copy(io.Discard, os.Stdin)
	must(t, err)
}
