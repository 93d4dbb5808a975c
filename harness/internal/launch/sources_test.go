//go:build live

package launch

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/testcontainers/testcontainers-go"

	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/jdk"
)

func mavenJars(ctx context.Context, launcher *Launcher) distribution.Jars {
	GinkgoHelper()
	jars, _, err := launcher.host.jars(ctx, testVersion, distribution.Server)
	Expect(err).NotTo(HaveOccurred())
	return jars
}

// elrLevel starts one combined node, and returns the cluster's level of the feature.
func elrLevel(ctx context.Context, launcher *Launcher, spec WorkspaceSpec) (level int16) {
	GinkgoHelper()
	workspace, err := launcher.NewWorkspace(ctx, spec)
	Expect(err).NotTo(HaveOccurred())
	defer workspace.Close()
	n, err := workspace.NewNode(ctx, NodeSpec{ID: 1, Broker: true, Controller: true})
	Expect(err).NotTo(HaveOccurred())
	Expect(n.Start(ctx, Boot{Kafka: spec.Kafka, Properties: map[string]string{
		"controller.quorum.voters": "1@" + n.Address(Controller),
		"advertised.listeners":     fmt.Sprintf("CLIENT://%s,REPL://%s", n.Address(Client), n.Address(Replication)),
	}})).To(Succeed())
	Eventually(logOf(n)).Should(ContainSubstring("Kafka Server started"))
	answer, err := apiVersions(ctx, n.Address(Client), 30*time.Second)
	Expect(err).NotTo(HaveOccurred())
	Expect(answer.FinalizedFeatures).To(ContainElement(HaveField("Name", "metadata.version")))
	for _, feature := range answer.FinalizedFeatures {
		if feature.Name == "eligible.leader.replicas.version" {
			return feature.MaxVersionLevel
		}
	}
	return 0
}

var _ = Describe("Maven", func() {
	It("gives the jars of a version", Label("download"), func(ctx SpecContext) {
		Expect(mavenJars(ctx, open(ctx, liveOptions(Process))).Paths).To(ContainElement(HaveSuffix("/kafka_2.13-" + testVersion + ".jar")))
	}, preparation)

	It("gives Kafka's own commands", func(ctx SpecContext) {
		launcher := open(ctx, liveOptions(Process))
		tools, err := launcher.Tools(ctx, testVersion)
		Expect(err).NotTo(HaveOccurred())
		cluster, _ := startCluster(ctx, launcher, WorkspaceSpec{Kafka: prepare(ctx, launcher, testVersion)}, 1)
		script := `kafka-topics.sh --bootstrap-server "$1" --create --topic "$2" && kafka-get-offsets --bootstrap-server "$1"`
		cmd := exec.CommandContext(ctx, "sh", "-c", script, "sh", cluster.brokers[0].Address(Client), "orders")
		cmd.Env = append(os.Environ(), "PATH="+tools+":"+os.Getenv("PATH"))
		cmd.Stderr = GinkgoWriter
		Expect(cmd.Output()).To(BeEquivalentTo("Created topic orders.\norders:0:0\n"))
	}, preparation)
})

var _ = Describe("storage", func() {
	DescribeTable("has eligible leader replicas as asked", func(ctx SpecContext, stock bool) {
		launcher := open(ctx, liveOptions(Process))
		kafka := prepare(ctx, launcher, testVersion)
		if !kafka.version.HasELR() {
			Expect(launcher.NewWorkspace(ctx, WorkspaceSpec{Kafka: kafka, ELR: new(true), Stock: stock})).Error().To(MatchError(ErrBadInput))
			return
		}
		on := !kafka.version.ELRByDefault()
		Expect(elrLevel(ctx, launcher, WorkspaceSpec{Kafka: kafka, ELR: &on, Stock: stock}) > 0).To(Equal(on))
	},
		Entry("when copied", false, preparation),
		Entry("when a stock node formats its own", true, preparation),
	)
})

var _ = DescribeTable("a Kafka home", func(ctx SpecContext, kind Runtime) {
	jars := mavenJars(ctx, open(ctx, liveOptions(Process)))
	options := liveOptions(kind)
	// Processes use the jars where they are, which spares this spec a set of class archives.
	options.KafkaHome = filepath.Dir(filepath.Dir(jars.Paths[0]))
	if kind == Docker {
		options.KafkaHome = filepath.Join(GinkgoT().TempDir(), "my kafka")
		Expect(os.Mkdir(options.KafkaHome, 0o755)).To(Succeed())
		Expect(os.Symlink(filepath.Dir(jars.Paths[0]), filepath.Join(options.KafkaHome, "libs"))).To(Succeed())
	}
	launcher := open(ctx, options)
	kafka := prepare(ctx, launcher, "")
	Expect(kafka.Version).To(Equal(testVersion))
	Expect(kafka.Source).To(Equal("folder " + options.KafkaHome))
	Expect(elrLevel(ctx, launcher, WorkspaceSpec{Kafka: kafka}) > 0).To(Equal(kafka.version.ELRByDefault()))
},
	Entry("in a container", Docker, preparation),
	Entry("as a process", Process, preparation),
)

var _ = Describe("an image in a registry", Ordered, func() {
	var repository string
	withImage := func(ctx context.Context, image string) *Launcher {
		options := liveOptions(Docker)
		options.Image = image
		return open(ctx, options)
	}

	BeforeAll(func(ctx SpecContext) {
		launcher := open(ctx, liveOptions(Docker))
		if !launcher.host.canMakeImage() {
			Skip("the image to publish is made from a Linux JDK")
		}
		server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
		DeferCleanup(server.Close)
		repository = strings.TrimPrefix(server.URL, "http://") + "/mirror/kafka"
		publish(ctx, launcher, repository+":"+testVersion)
	}, preparation)

	It("is pulled and run", func(ctx SpecContext) {
		launcher := withImage(ctx, repository)
		kafka := prepare(ctx, launcher, testVersion)
		DeferCleanup(func(ctx SpecContext) {
			docker, err := testcontainers.NewDockerClientWithOpts(ctx)
			Expect(err).NotTo(HaveOccurred())
			defer docker.Close()
			Expect(docker.ImageRemove(ctx, repository+":"+testVersion, client.ImageRemoveOptions{})).To(HaveField("Items", Not(BeEmpty())))
		})
		Expect(kafka.Source).To(Equal("image " + repository + ":" + testVersion))
		Expect(elrLevel(ctx, launcher, WorkspaceSpec{Kafka: kafka}) > 0).To(Equal(kafka.version.ELRByDefault()))

		By("reading the version of an image that is named with its tag")
		pinned := withImage(ctx, repository+":"+testVersion)
		Expect(prepare(ctx, pinned, "").Version).To(Equal(testVersion))
		Expect(pinned.Prepare(ctx, "3.7.0")).Error().To(And(MatchError(ErrBadInput), MatchError(ContainSubstring("not 3.7.0"))))
	}, preparation)

	It("says what to do about a version that is not there", func(ctx SpecContext) {
		Expect(withImage(ctx, repository).Prepare(ctx, "9.9.9")).Error().To(MatchError(
			And(ContainSubstring("cannot pull "+repository+":9.9.9"), ContainSubstring("check the version"))))
	}, specTimeout)
})

// publish pushes an image with the user, port, volume and command that apache/kafka declares.
func publish(ctx context.Context, launcher *Launcher, tag string) {
	GinkgoHelper()
	files, err := launcher.host.java.RootFS(ctx, launcher.host.store, mavenJars(ctx, launcher).Paths)
	Expect(err).NotTo(HaveOccurred())
	var content bytes.Buffer
	Expect(files.WriteTar(&content)).To(Succeed())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil },
		tarball.WithCompressionLevel(gzip.NoCompression))
	Expect(err).NotTo(HaveOccurred())
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "appuser", Env: []string{"PATH=" + jdk.ImageHome + "/bin:/bin"}, Cmd: []string{"/etc/kafka/docker/run"},
			ExposedPorts: map[string]struct{}{"9092/tcp": {}}, Volumes: map[string]struct{}{"/var/lib/kafka/data": {}},
		},
	})
	Expect(err).NotTo(HaveOccurred())
	built, err := mutate.AppendLayers(base, layer)
	Expect(err).NotTo(HaveOccurred())
	reference, err := name.NewTag(tag, name.Insecure)
	Expect(err).NotTo(HaveOccurred())
	Expect(remote.Write(reference, built, remote.WithContext(ctx))).To(Succeed())
}
