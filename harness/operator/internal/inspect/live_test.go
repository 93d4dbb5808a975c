//go:build live

package inspect

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/model/scenario"
)

// A tap stands before a real listener, and notes the key of each request that passes.
type tap struct {
	net.Listener
	mu   sync.Mutex
	keys []string
}

func (p *tap) serve(target string) {
	for {
		client, err := p.Accept()
		if err != nil {
			return
		}
		go p.pass(client, target)
	}
}

func (p *tap) pass(client net.Conn, target string) {
	defer client.Close()
	broker, err := net.Dial("tcp4", target)
	if err != nil {
		return
	}
	defer broker.Close()
	go func() { _, _ = io.Copy(client, broker) }()
	for head := make([]byte, 6); ; {
		if _, err := io.ReadFull(client, head); err != nil {
			return
		}
		p.mu.Lock()
		p.keys = append(p.keys, kmsg.NameForKey(int16(binary.BigEndian.Uint16(head[4:]))))
		p.mu.Unlock()
		_, _ = broker.Write(head)
		_, _ = io.CopyN(broker, client, int64(binary.BigEndian.Uint32(head))-2)
	}
}

// take returns the distinct keys since it was last called.
func (p *tap) take() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := slices.Compact(slices.Sorted(slices.Values(p.keys)))
	p.keys = nil
	return strings.Join(keys, " ")
}

type securedBroker struct {
	tap          *tap
	sasl, mutual string
}

const brokerProperties = `node.id=1
broker.rack=a
process.roles=broker,controller
controller.quorum.voters=1@%[1]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=OWN
listeners=CONTROLLER://%[1]s,OWN://%[2]s,TAPPED://%[3]s,LOGIN://%[4]s,MUTUAL://%[5]s
advertised.listeners=OWN://%[2]s,TAPPED://%[6]s,LOGIN://%[4]s,MUTUAL://%[5]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OWN:PLAINTEXT,TAPPED:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL
log.dirs=%[7]s/data
ssl.keystore.location=%[7]s/keys.jks
ssl.keystore.password=%[8]s
ssl.key.password=%[8]s-key
ssl.truststore.location=%[7]s/trust.p12
ssl.truststore.password=%[8]s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="%[8]s";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
replica.lag.time.max.ms=45000
log.cleaner.dedupe.buffer.size=2097152
`

// startBroker runs Kafka by itself, because Highwater's own clusters have plaintext listeners only.
func startBroker(ctx context.Context, t *testing.T, c *credentials) securedBroker {
	version := must(distribution.ParseVersion(scenario.NewestVersion().String()))
	jars := must(distribution.Resolve(ctx, cache.Cache{Dir: filepath.Join(must(os.UserCacheDir()), "highwater")}, version, distribution.Server))
	listeners := make([]net.Listener, 6)
	var values []any
	for i := range listeners {
		listeners[i] = must(net.Listen("tcp4", "127.0.0.1:0"))
		values = append(values, listeners[i].Addr())
	}
	broker := securedBroker{tap: &tap{Listener: listeners[5]}, sasl: listeners[3].Addr().String(), mutual: listeners[4].Addr().String()}
	t.Cleanup(func() { broker.tap.Close() })
	go broker.tap.serve(listeners[2].Addr().String())

	logging := distribution.ServerLogging(version)
	must(0, os.WriteFile(filepath.Join(c.dir, logging.File), []byte(logging.Content), 0o600))
	must(0, os.WriteFile(filepath.Join(c.dir, "server.properties"), fmt.Appendf(nil, brokerProperties, append(values, c.dir, secret)...), 0o600))
	log := must(os.Create(filepath.Join(c.dir, "server.log")))
	t.Cleanup(func() {
		if log.Close(); t.Failed() {
			text := must(os.ReadFile(log.Name()))
			t.Logf("the broker's log ends:\n%s", text[max(len(text)-4000, 0):])
		}
	})
	java := func(args ...string) *exec.Cmd {
		flags := []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", logging.Flag(logging.File), "-cp", strings.Join(jars.Paths, ":")}
		command := exec.CommandContext(ctx, "java", append(flags, args...)...)
		command.Dir, command.Stdout, command.Stderr = c.dir, log, log
		return command
	}
	if err := java("kafka.tools.StorageTool", "format", "-t", "c2VjdXJlZC1icm9rZXItMQ", "-c", "server.properties",
		"--add-scram", "SCRAM-SHA-256=[name=ann,password="+secret+"]", "--add-scram", "SCRAM-SHA-512=[name=ann,password="+secret+"]").Run(); err != nil {
		t.Fatal(err)
	}
	for _, reserved := range listeners[:5] {
		reserved.Close()
	}
	server := java("kafka.Kafka", "server.properties")
	must(0, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	for !strings.Contains(string(must(os.ReadFile(log.Name()))), "Kafka Server started") {
		select {
		case <-ctx.Done():
			t.Fatal("the broker did not start")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return broker
}

func TestLiveSecuredBroker(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := newCredentials(t)
	broker := startBroker(ctx, t, c)
	tapped := broker.tap.Addr().String()
	admin := must(kgo.NewClient(kgo.SeedBrokers(tapped), kgo.DisableClientMetrics()))
	must(kadm.NewClient(admin).CreateTopic(ctx, 2, 1, map[string]*string{"min.insync.replicas": new("3")}, "orders"))
	// The controller answers before the broker has heard of the topic.
	for len(must(kmsg.NewPtrMetadataRequest().RequestWith(ctx, admin)).Topics) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	admin.Close()
	if keys := broker.tap.take(); !strings.Contains(keys, "CreateTopics") {
		t.Fatalf("the tap does not see writes: %s", keys)
	}

	read := func(address, text string) error {
		cluster, err := Read(ctx, []string{address}, must(NewSecurity(properties(text))))
		if err != nil {
			return err
		}
		got := fmt.Sprintln(cluster.Kafka, cluster.Brokers, cluster.Size(), cluster.Topics[0].Config["min.insync.replicas"], cluster.Config["replica.lag.time.max.ms"])
		if want := fmt.Sprintln(scenario.NewestVersion(), "[{1 a false}] 2 3 45000"); got != want || strings.Contains(fmt.Sprint(cluster), secret) {
			return fmt.Errorf("got %s, want %s, of %+v", got, want, cluster)
		}
		return nil
	}

	t.Run("only reads are on the wire", func(t *testing.T) {
		if err := read(tapped, ""); err != nil {
			t.Fatal(err)
		}
		if got, want := broker.tap.take(), "ApiVersions DescribeCluster DescribeConfigs DescribeTopicPartitions ListPartitionReassignments Metadata"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		client := must(newClient([]string{tapped}, Security{}))
		defer client.Close()
		_, err := kadm.NewClient(client).DeleteTopics(ctx, "orders")
		if keys := broker.tap.take(); err == nil || strings.Contains(keys, "Delete") {
			t.Errorf("the client can write: %v, %s", err, keys)
		}
	})

	trust := "ssl.truststore.location=" + c.dir + "/trust.jks\n"
	const sasl, ssl = "security.protocol=SASL_SSL\n", "security.protocol=SSL\n"
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		if err := read(broker.sasl, sasl+trust+loginLines(mechanism, secret)); err != nil {
			t.Errorf("%s: %v", mechanism, err)
		}
	}
	for kind, stores := range c.stores() {
		if err := read(broker.mutual, ssl+stores); err != nil {
			t.Errorf("mutual TLS with %s: %v", kind, err)
		}
	}

	byName, anyName := strings.Replace(broker.mutual, "127.0.0.1", "localhost", 1), "ssl.endpoint.identification.algorithm=\n"
	if err := read(byName, ssl+c.stores()["PEM"]+anyName); err != nil {
		t.Errorf("with the host's name waived: %v", err)
	}
	stranger := "ssl.truststore.location=" + newCredentials(t).dir + "/trust.pem\n"
	for name, test := range map[string]struct{ address, text, want string }{
		"a wrong password":          {broker.sasl, sasl + trust + loginLines("SCRAM-SHA-512", secret+"-wrong"), "user and password"},
		"a wrong PLAIN password":    {broker.sasl, sasl + trust + loginLines("PLAIN", secret+"-wrong"), "user and password"},
		"a wrong host name":         {byName, ssl + c.stores()["PEM"], "names this host"},
		"an unknown authority":      {broker.mutual, ssl + c.stores()["PEM"] + stranger + anyName, "check the trust store"},
		"no certificate of its own": {broker.mutual, ssl + trust, "cannot read the cluster"},
		"plaintext":                 {broker.sasl, "", "security.protocol"},
	} {
		err := read(test.address, test.text)
		if t.Logf("%s: %v", name, err); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: want %q", name, test.want)
		}
	}
}
