//go:build live

package launch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch/engine"
)

var (
	testVersion = cmp.Or(os.Getenv("HIGHWATER_KAFKA"), "4.4.0")
	// testNetwork is set by .ci/bridge, inside a network namespace of its own.
	testNetwork = Network(os.Getenv("HIGHWATER_TEST_NETWORK"))
)

// preparation allows for an empty cache.
const preparation = NodeTimeout(10 * time.Minute)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	NewWithT(t).Expect(engine.OwnTestcontainers()).To(Succeed())
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "launch")
}

func liveOptions(runtime Runtime) Options {
	options := Options{Runtime: runtime, Progress: func(message string) { GinkgoWriter.Println(message) }}
	if runtime == Docker {
		options.Network = testNetwork
	}
	return options
}

func open(ctx context.Context, options Options) *Launcher {
	GinkgoHelper()
	if options.Runtime == Docker && os.Getenv("CI") != "true" {
		docker, err := engine.Connect(ctx)
		if err != nil {
			fmt.Println("skipping the specs of containers:", err)
			Skip(err.Error())
		}
		docker.Close()
	}
	launcher, err := Open(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(launcher.Close)
	return launcher
}

func prepare(ctx context.Context, launcher *Launcher, version string) *Kafka {
	GinkgoHelper()
	kafka, err := launcher.Prepare(ctx, version)
	Expect(err).NotTo(HaveOccurred())
	return kafka
}

func layOut(ctx context.Context, launcher *Launcher, spec WorkspaceSpec, brokers int32) *trial {
	GinkgoHelper()
	workspace, err := launcher.NewWorkspace(ctx, spec)
	Expect(err).NotTo(HaveOccurred())
	cluster, err := newTrial(ctx, workspace, brokers)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.close)
	return cluster
}

func startCluster(ctx context.Context, launcher *Launcher, spec WorkspaceSpec, brokers int32) (*trial, *kgo.Client) {
	GinkgoHelper()
	cluster := layOut(ctx, launcher, spec, brokers)
	Expect(cluster.start(ctx)).To(Succeed())
	Expect(cluster.awaitBrokers(ctx)).To(Succeed())
	client, err := cluster.client()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(client.Close)
	return cluster, client
}

func createTopic(ctx context.Context, client *kgo.Client, topic string, replicas int16) {
	GinkgoHelper()
	_, err := kadm.NewClient(client).CreateTopic(ctx, 1, replicas, nil, topic)
	Expect(err).NotTo(HaveOccurred())
}

func produce(ctx context.Context, client *kgo.Client, topic, value string) {
	GinkgoHelper()
	Expect(client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr()).To(Succeed())
}

func logOf(n *Node) func() (string, error) {
	return func() (string, error) {
		log, err := os.ReadFile(n.LogPath())
		return string(log), err
	}
}

func replica(ctx context.Context, n *Node, topic string) (string, error) {
	segments, err := n.Segments(ctx, topic, 0)
	if err != nil {
		return "", err
	}
	defer segments.Close()
	content, err := io.ReadAll(segments)
	return string(content), err
}

// apiVersions asks one listener over a new connection.
func apiVersions(ctx context.Context, address string, patience time.Duration) (*kmsg.ApiVersionsResponse, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "highwater", "1"
	return request.RequestWith(ctx, client.SeedBrokers()[0])
}

func containersOf(ctx context.Context, launcher *Launcher, runID string) []*engine.Container {
	GinkgoHelper()
	if launcher.Runtime() != Docker {
		return nil
	}
	found, err := launcher.host.engine.List(ctx, labelRun+"="+runID)
	Expect(err).NotTo(HaveOccurred())
	return found
}

func racks(ctx context.Context, client *kgo.Client) ([]string, error) {
	answer, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	var racks []string
	for _, broker := range answer.Brokers {
		racks = append(racks, *broker.Rack)
	}
	return racks, nil
}
