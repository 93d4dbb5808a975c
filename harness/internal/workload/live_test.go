//go:build live

package workload

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// liveCluster is a controller and brokers 1 to 3. Clients reach the brokers through forwarders.
type liveCluster struct {
	brokers map[int32]*launch.Node
	seeds   []string
	// loseNext makes a forwarder close a connection in place of the next answer to a produce request.
	loseNext atomic.Bool
	loads    int
}

func startCluster(t *testing.T) *liveCluster {
	ctx := t.Context()
	launcher, err := launch.Open(ctx, launch.Options{Runtime: launch.Process})
	must(t, err)
	t.Cleanup(func() { must(t, launcher.Close()) })
	kafka, err := launcher.Prepare(ctx, cmp.Or(os.Getenv("HIGHWATER_KAFKA"), "4.4.0"))
	must(t, err)
	workspace, err := launcher.NewWorkspace(ctx, launch.WorkspaceSpec{Kafka: kafka})
	must(t, err)
	t.Cleanup(func() { must(t, workspace.Close()) })

	controller, err := workspace.NewNode(ctx, launch.NodeSpec{ID: 100, Controller: true})
	must(t, err)
	boot := func() launch.Boot {
		properties := new(scenario.Scenario).StaticConfig()
		properties["controller.quorum.voters"] = "100@" + controller.Address(launch.Controller)
		return launch.Boot{Kafka: kafka, Properties: properties}
	}
	must(t, controller.Start(ctx, boot()))

	c := &liveCluster{brokers: map[int32]*launch.Node{}}
	for id := int32(1); id <= 3; id++ {
		broker, err := workspace.NewNode(ctx, launch.NodeSpec{ID: id, Broker: true})
		must(t, err)
		seed := serve(t, func(client net.Conn) { c.forward(client, broker.Address(launch.Client)) })
		b := boot()
		b.Properties["advertised.listeners"] = fmt.Sprintf("%s://%s,%s://%s", launch.Client, seed, launch.Replication, broker.Address(launch.Replication))
		must(t, broker.Start(ctx, b))
		c.brokers[id], c.seeds = broker, append(c.seeds, seed)
	}
	for id := range c.brokers {
		eventually(t, "a broker knows all three", func() bool {
			var metadata kmsg.MetadataResponse
			return c.ask(ctx, id, &kmsg.MetadataRequest{Version: wire.MetadataVersion}, &metadata) == nil && len(metadata.Brokers) == 3
		})
	}
	return c
}

func (c *liveCluster) forward(client net.Conn, address string) {
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	var lose atomic.Bool
	go func() {
		defer client.Close()
		for frame, err := wire.ReadFrame(broker); err == nil && !lose.Load(); frame, err = wire.ReadFrame(broker) {
			writeFrame(client, frame)
		}
	}()
	for frame, err := wire.ReadFrame(client); err == nil; frame, err = wire.ReadFrame(client) {
		if frame[1] == byte(kmsg.Produce) && c.loseNext.Swap(false) {
			lose.Store(true)
		}
		writeFrame(broker, frame)
	}
}

func writeFrame(to net.Conn, frame []byte) {
	if _, err := to.Write(kbin.AppendBytes(nil, frame)); err != nil {
		to.Close()
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * ms) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that", what)
		}
	}
}

func (c *liveCluster) ask(ctx context.Context, broker int32, request kmsg.Request, response kmsg.Response) error {
	conn, err := dial(ctx, c.seeds[broker-1], wire.StepClient, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(request, response, 10*time.Second)
}

// create makes a topic of one partition, and waits until every replica serves it.
func (c *liveCluster) create(t *testing.T, name string, config scenario.Config, replicas ...int32) scenario.Partition {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	topic.ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}}
	for key, value := range config {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	var created kmsg.CreateTopicsResponse
	must(t, c.ask(t.Context(), 1, &kmsg.CreateTopicsRequest{Version: 5, TimeoutMillis: 5000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}, &created))
	if code := created.Topics[0].ErrorCode; code != 0 {
		t.Fatal(ResultOf(code))
	}
	p := scenario.Partition{Topic: name}
	for _, id := range replicas {
		eventually(t, "a replica serves", func() bool {
			_, err := Consume(t.Context(), c.seeds[id-1], p, false, 0)
			return err == nil
		})
	}
	return p
}

// leader reads broker 1, which leads every topic in the end.
func (c *liveCluster) leader(t *testing.T) LeaderLogs {
	return func(p scenario.Partition) (*LeaderLog, error) {
		segments, err := c.brokers[1].Segments(t.Context(), p.Topic, p.Index)
		must(t, err)
		start, err := LogStart(t.Context(), c.seeds[0], p)
		must(t, err)
		conn, err := dial(t.Context(), c.seeds[0], wire.StepClient, time.Second)
		must(t, err)
		defer conn.Close()
		hw, err := conn.listOffset(p, highWatermark, fetchWait)
		return &LeaderLog{Segments: segments, Start: start, HW: hw}, err
	}
}

func (c *liveCluster) load(t *testing.T, p scenario.Partition, spec scenario.Load) *Load {
	c.loads++
	spec.Topic, spec.Size, spec.Timeout = p.Topic, 100, scenario.Duration{Fixed: 8 * time.Second}
	l, err := StartLoad(t.Context(), spec, testEnv(c.seeds, c.loads, p.Index))
	must(t, err)
	t.Cleanup(func() { l.Stop(t.Context()) })
	return l
}

func (c *liveCluster) finish(t *testing.T, l *Load) trace.Load {
	if l.spec.Count > 0 {
		<-l.Done()
	}
	l.Stop(t.Context())
	report, err := l.Audit(c.leader(t), false)
	must(t, err)
	t.Logf("%+v, group %+v", report, report.Group)
	return report
}

func TestLive(t *testing.T) {
	c := startCluster(t)
	t.Run("scripted writes", c.scriptedWrites)
	t.Run("batches", c.batches)
	t.Run("lost acknowledgement", c.lostAcknowledgement)
	t.Run("deleted records", c.deletedRecords)
	t.Run("catching up", c.catchingUp)
	t.Run("paused leader", c.pausedLeader)
}

func (c *liveCluster) scriptedWrites(t *testing.T) {
	p := c.create(t, "scripted", scenario.Config{"compression.type": "snappy", "cleanup.policy": "compact", "max.message.bytes": "1000"}, 1)
	for step, test := range []struct {
		produce scenario.Produce
		want    scenario.Result
	}{
		{scenario.Produce{Values: []string{"a", ""}, Acks: scenario.AcksAll}, "ok"},
		{scenario.Produce{Count: 1, Size: 2000, Acks: scenario.AcksOne}, "MESSAGE_TOO_LARGE"},
		{scenario.Produce{Values: []string{"é", "c"}, Acks: scenario.AcksNone}, "sent"},
	} {
		w := Write{Step: step + 1, Partition: p, Produce: test.produce, Timeout: 5 * time.Second}
		if got := Send(t.Context(), c.seeds[0], w); got.Result != test.want {
			t.Errorf("step %d: %+v", w.Step, got)
		}
	}
	c.finish(t, c.load(t, p, scenario.Load{Count: 5, Acks: scenario.AcksAll}))

	spans, err := NewWrites().Spans(1, p, func() (io.ReadCloser, error) { return c.brokers[1].Segments(t.Context(), p.Topic, p.Index) })
	if want := []trace.Span{{Count: 2, Step: 1}, {Offset: 2, Count: 2, Step: 3}, {Offset: 4, Count: 5}}; err != nil || !slices.Equal(spans, want) {
		t.Errorf("spans %v, error %v", spans, err)
	}
	read, err := Consume(t.Context(), c.seeds[0], p, false, 3)
	if err != nil || !slices.Equal(read.Values, []string{"a", "", "é"}) || read.More != 1 {
		t.Errorf("read %+v, error %v", read, err)
	}
}

func (c *liveCluster) batches(t *testing.T) {
	p := c.create(t, "batches", nil, 1)
	for _, acks := range []scenario.Acks{scenario.AcksNone, scenario.AcksAll} {
		got := c.finish(t, c.load(t, p, scenario.Load{Count: 50_000, BatchSize: 16384, Acks: acks}))
		if got.Tally != (trace.Tally{Acknowledged: 50_000, Readable: 50_000}) {
			t.Errorf("acks=%d: %+v", acks, got.Tally)
		}
	}
	// This one is several fetches into the log.
	Send(t.Context(), c.seeds[0], Write{Step: 1, Partition: p, Produce: scenario.Produce{Values: []string{"last"}, Acks: scenario.AcksAll}, Timeout: time.Second})
	if read, err := Consume(t.Context(), c.seeds[0], p, false, 3); err != nil || !slices.Equal(read.Values, []string{"last"}) {
		t.Errorf("read %+v, error %v", read, err)
	}
}

func (c *liveCluster) lostAcknowledgement(t *testing.T) {
	p := c.create(t, "retried", nil, 1, 2)
	for _, test := range []struct {
		spec scenario.Load
		want trace.Tally
	}{
		{scenario.Load{}, trace.Tally{Acknowledged: 9, Unknown: 1, Readable: 10}},
		{scenario.Load{Idempotent: true}, trace.Tally{Acknowledged: 9, Unknown: 1, Readable: 10}},
		{scenario.Load{Retries: 1}, trace.Tally{Acknowledged: 10, Readable: 10, Duplicated: 1}},
		{scenario.Load{Retries: 1, Idempotent: true}, trace.Tally{Acknowledged: 10, Readable: 10}},
	} {
		test.spec.Count, test.spec.Acks = 10, scenario.AcksAll
		c.loseNext.Store(true)
		if got := c.finish(t, c.load(t, p, test.spec)); got.Tally != test.want || got.Retries != int64(test.spec.Retries) {
			t.Errorf("%+v: got %+v after %d retries", test.spec, got.Tally, got.Retries)
		}
	}
}

func (c *liveCluster) deletedRecords(t *testing.T) {
	p := c.create(t, "deleted", nil, 1)
	loads := []*Load{c.load(t, p, scenario.Load{Count: 10, Acks: scenario.AcksNone})}
	<-loads[0].Done()
	loads = append(loads, c.load(t, p, scenario.Load{Count: 10, Acks: scenario.AcksAll}))
	<-loads[1].Done()
	must(t, c.ask(t.Context(), 1, &kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 5000, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: p.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 14}},
	}}}, &kmsg.DeleteRecordsResponse{}))
	for i, want := range []trace.Tally{{Acknowledged: 10, Removed: 10}, {Acknowledged: 10, Removed: 4, Readable: 6}} {
		if got := c.finish(t, loads[i]); got.Tally != want {
			t.Errorf("load %d: %+v", i, got.Tally)
		}
	}
}

func (c *liveCluster) catchingUp(t *testing.T) {
	p := c.create(t, "behind", nil, 1)
	l := c.load(t, p, scenario.Load{Rate: 200, Acks: scenario.AcksAll, Group: "late"})
	l.group.members[0].client.Load().PauseFetchTopics(p.Topic)
	eventually(t, "the load writes on", func() bool { return l.ledger.lastUnrefused()[0] > 100 })
	time.AfterFunc(blocked.patience(0)+time.Second, func() { l.group.members[0].client.Load().ResumeFetchTopics(p.Topic) })
	if got := c.finish(t, l); *got.Group != (trace.Group{Name: "late", Consumed: got.Acknowledged}) {
		t.Errorf("of %d records: %+v", got.Acknowledged, got.Group)
	}

	// Where the load's last record never comes, the wait ends on the group's position.
	position, _ := l.group.progress(0, 0)
	wait := catchUp{group: l.group, partition: p, end: math.MaxInt64}
	var err error
	wait.conn, err = dial(t.Context(), c.seeds[0], wire.StepClient, time.Second)
	must(t, err)
	for short, want := range []standing{caughtUp, behind} {
		position.Offset -= int64(short)
		if got, err := wait.compare(position); got != want || err != nil {
			t.Errorf("%d records short of the end: standing %d, error %v", short, got, err)
		}
	}
}

func (c *liveCluster) pausedLeader(t *testing.T) {
	p := c.create(t, "failover", nil, 3, 1, 2)
	safe := c.load(t, p, scenario.Load{Rate: 100, Acks: scenario.AcksAll, Retries: 100, Idempotent: true, Group: "readers"})
	careless := c.load(t, p, scenario.Load{Rate: 100, Acks: scenario.AcksNone})
	must(t, c.brokers[3].Pause(t.Context()))
	paused, _ := safe.ledger.snapshot(safe.now, false)
	eventually(t, "the new leader acknowledges", func() bool {
		now, _ := safe.ledger.snapshot(safe.now, false)
		return now.Acknowledged > paused.Acknowledged+100
	})

	if got := c.finish(t, careless); got.Lost == 0 || got.Lost+got.Readable+got.Hidden != got.Acknowledged {
		t.Errorf("acks=0: %+v", got.Tally)
	}
	got := c.finish(t, safe)
	if n := got.Acknowledged; got.Tally != (trace.Tally{Acknowledged: n, Readable: n}) || got.Retries == 0 || len(got.Outages) == 0 ||
		*got.Group != (trace.Group{Name: "readers", Consumed: n, Redelivered: got.Group.Redelivered}) {
		t.Errorf("acks=all: %+v, group %+v", got, got.Group)
	}
}
