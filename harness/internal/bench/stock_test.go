//go:build live

package bench

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"highwater/harness"
	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// versusStock holds the measures that have stock Kafka as their baseline.
type versusStock struct{ serving, firstWrite, memory, whole, watched pair }

// BenchmarkStock plays live-min-isr in turn with Highwater and on stock Kafka: the JVM flags of Kafka's scripts,
// its default settings, each node formatted, and its own commands.
func BenchmarkStock(b *testing.B) {
	const rounds = 3
	launcher, s := prepared(b), find(b, "live-min-isr")
	tools, err := launcher.Tools(b.Context(), kafka.String())
	must(b, err)
	var m versusStock
	for range rounds {
		m.start(b, launcher, s)
		m.run(b, s)
		m.watch(b, s)
		m.stock(b, launcher, s, tools)
	}
	m.serving.report(b, "brokers-serving", "s")
	m.firstWrite.report(b, "first-write", "s")
	m.memory.report(b, "memory", "MiB")
	m.whole.report(b, "end-to-end", "s")
	m.watched.baseline = m.whole.baseline
	m.watched.report(b, "from-a-save", "s")
}

func resident(b *testing.B, c *cluster.Cluster, nodes []trace.Node) (mebibytes float64) {
	for _, node := range nodes {
		bytes, err := c.Node(node.ID).Memory(b.Context())
		must(b, err)
		mebibytes += float64(bytes) / (1 << 20)
	}
	return mebibytes
}

// start plays the scenario up to its first write, which is its second step.
func (m *versusStock) start(b *testing.B, launcher *launch.Launcher, s *scenario.Scenario) {
	began := time.Now()
	r := runner.New(s, trace.Setup{Kafka: kafka}, runner.Commands{}, func(string) {})
	defer func() { must(b, r.Close()) }()
	step, err := r.Start(b.Context(), launcher)
	for i := 0; i < 2 && err == nil; i++ {
		step, err = r.Step(b.Context(), nil)
	}
	must(b, err)
	m.firstWrite.ours.since(began)
	if reply := step.Events[len(step.Events)-1].Reply; reply == nil || reply.Result != scenario.ResultOK {
		b.Fatalf("the first write was answered with %+v", reply)
	}
	m.serving.ours.add(r.Setup().Startup.Seconds())
	m.memory.ours.add(resident(b, r.Cluster, r.Setup().Nodes))
}

func (m *versusStock) run(b *testing.B, s *scenario.Scenario) {
	defer m.whole.ours.since(time.Now())
	out := b.TempDir()
	run := play(b, s, filepath.Join(out, "runs", s.Name))
	must(b, reports.Report{Runs: []*verdict.Run{run}}.WriteDir(out))
}

// watch is `run --watch` from when it notices a save.
func (m *versusStock) watch(b *testing.B, s *scenario.Scenario) {
	engine, out := openWarm(b, true), b.TempDir()
	defer engine.Close()
	options := harness.RunOptions{Dir: filepath.Join(out, "runs", s.Name), Spare: new(harness.Spare)}
	must(b, engine.Fill(b.Context(), harness.Job{Scenario: s, RunOptions: options}))
	saved := time.Now()
	run, err := engine.Play(b.Context(), s, options)
	must(b, err)
	must(b, reports.Report{Runs: []*verdict.Run{passed(b, run)}}.WriteDir(out))
	m.watched.ours.since(saved)
}

func (m *versusStock) stock(b *testing.B, launcher *launch.Launcher, s *scenario.Scenario, tools string) {
	began, nodes := time.Now(), trace.NodesOf(s.Cluster, kafka)
	c := boot(b, launcher, cluster.Spec{Nodes: nodes, Stock: true, Direct: true})
	m.serving.baseline.since(began)
	call := func(input, line string) string {
		words := strings.Fields(line + " --bootstrap-server " + c.ClientAddress(1))
		command := exec.CommandContext(b.Context(), filepath.Join(tools, words[0]), words[1:]...)
		command.Stdin = strings.NewReader(input)
		// The refused write ends with an error, so each call is checked by what it prints.
		output, _ := command.CombinedOutput()
		return string(output)
	}
	expect := func(output, pattern string) {
		if !regexp.MustCompile(pattern).MatchString(output) {
			b.Fatalf("Kafka's command printed %q, which does not match %s", output, pattern)
		}
	}
	const produce = "kafka-console-producer --topic orders --request-required-acks all --message-send-max-retries 0"
	expect(call("", "kafka-topics --create --topic orders --replica-assignment 1:2:3 --config min.insync.replicas=2"), "Created topic")
	call("O1\n", produce)
	m.firstWrite.baseline.since(began)

	measuring := time.Now()
	m.memory.baseline.add(resident(b, c, nodes))
	began = began.Add(time.Since(measuring))

	must(b, c.Node(3).Kill(b.Context()))
	for deadline := time.Now().Add(time.Minute); !regexp.MustCompile(`Isr: \d,\d\s`).MatchString(call("", "kafka-topics --describe --topic orders")); {
		if time.Now().After(deadline) {
			b.Fatal("the ISR did not shrink")
		}
	}
	call("O2\n", produce)
	expect(call("", "kafka-configs --alter --topic orders --add-config min.insync.replicas=3"), "Completed updating")
	expect(call("O3\n", produce), "NotEnoughReplicas")
	expect(call("", "kafka-get-offsets --topic orders"), "orders:0:2")
	must(b, c.Close())
	m.whole.baseline.since(began)
}
