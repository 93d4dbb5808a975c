package launch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// trialControllerID is above any broker of a trial.
const trialControllerID = 100

// trial is the least that makes nodes a cluster: one controller, and a plain forwarder in the relay's place.
type trial struct {
	workspace  *Workspace
	controller *Node
	brokers    []*Node
	// forwarders are by the address that they lead to.
	forwarders map[string]net.Listener
}

// newTrial lays out a cluster whose brokers are numbered from 1, and starts no node.
func newTrial(ctx context.Context, workspace *Workspace, brokers int32) (t *trial, err error) {
	t = &trial{workspace: workspace, forwarders: map[string]net.Listener{}}
	if t.controller, err = t.add(ctx, NodeSpec{ID: trialControllerID, Controller: true}); err != nil {
		t.close()
		return nil, err
	}
	for id := range brokers {
		broker, err := t.add(ctx, NodeSpec{ID: id + 1, Broker: true})
		if err != nil {
			t.close()
			return nil, err
		}
		t.brokers = append(t.brokers, broker)
	}
	return t, nil
}

func (t *trial) add(ctx context.Context, spec NodeSpec) (*Node, error) {
	n, err := t.workspace.NewNode(ctx, spec)
	if err != nil {
		return nil, err
	}
	target := n.Address(Controller)
	if spec.Broker {
		target = n.Address(Replication)
	}
	listener, err := net.Listen("tcp4", net.JoinHostPort(t.workspace.RelayBind(), "0"))
	if err != nil {
		return nil, err
	}
	t.forwarders[target] = listener
	go forward(listener, target)
	return n, nil
}

func forward(listener net.Listener, target string) {
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // However it ends, the peer sees a closed connection.
		to.Close()
	}
	for {
		in, err := listener.Accept()
		if err != nil {
			return
		}
		out, err := net.Dial("tcp4", target)
		if err != nil {
			in.Close()
			continue
		}
		go pipe(out, in)
		go pipe(in, out)
	}
}

func (t *trial) close() {
	for _, listener := range t.forwarders {
		listener.Close()
	}
}

func (t *trial) nodes() []*Node { return append([]*Node{t.controller}, t.brokers...) }

func (t *trial) forwarded(n *Node, listener Listener) string {
	return fmt.Sprintf("%s:%d", t.workspace.RelayHost(), t.forwarders[n.Address(listener)].Addr().(*net.TCPAddr).Port)
}

func (t *trial) boot(n *Node) Boot {
	voter := t.forwarded(t.controller, Controller)
	properties := map[string]string{"controller.quorum.voters": fmt.Sprintf("%d@%s", trialControllerID, voter)}
	if n.spec.Broker {
		properties["advertised.listeners"] = fmt.Sprintf("%s://%s,%s://%s", Client, n.Address(Client), Replication, t.forwarded(n, Replication))
		properties["broker.rack"] = fmt.Sprint("rack-", n.spec.ID)
	} else if t.workspace.spec.Kafka.version.AtLeast(3, 9) {
		properties["advertised.listeners"] = fmt.Sprintf("%s://%s", Controller, voter)
	}
	if !t.workspace.spec.Stock {
		maps.Copy(properties, map[string]string{
			"broker.heartbeat.interval.ms": "500", "replica.fetch.wait.max.ms": "100", "replica.fetch.backoff.ms": "100",
			"controller.quorum.append.linger.ms": "5", "log.cleaner.dedupe.buffer.size": "2097152",
			"num.network.threads": "1", "num.io.threads": "2", "background.threads": "2",
		})
	}
	return Boot{Kafka: t.workspace.spec.Kafka, Properties: properties}
}

func (t *trial) start(ctx context.Context) error {
	return inParallel(t.nodes(), func(n *Node) error { return n.Start(ctx, t.boot(n)) })
}

// client returns a client that writes with acks=all to the partition that a record names.
func (t *trial) client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(t.brokers[0].Address(Client)), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20*time.Millisecond), kgo.ProducerLinger(0),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	)...)
}

// awaitBrokers returns once every broker answers and knows all the others, or a node has died.
func (t *trial) awaitBrokers(ctx context.Context) error {
	return inParallel(t.brokers, func(broker *Node) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address(Client)))
		if err != nil {
			return err
		}
		defer client.Close()
		for {
			answer, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client.SeedBrokers()[0])
			if err == nil && len(answer.Brokers) == len(t.brokers) {
				return nil
			}
			for _, n := range t.nodes() {
				select {
				case <-n.Exited():
					return fmt.Errorf("node %d ended while starting:\n%s", n.spec.ID, logTail(n.dir))
				default:
				}
			}
			select {
			case <-ctx.Done():
				return fmt.Errorf("broker %d did not join the cluster (%w):\n%s", broker.spec.ID, ctx.Err(), logTail(broker.dir))
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
}
