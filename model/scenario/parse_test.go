package scenario

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func example(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/live-min-isr.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustParse(t testing.TB, source string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return s
}

func checkSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, sameMeaning); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Steps after these start on line 4.
const (
	oneTopic  = "cluster: {racks: {a: [1, 2], b: [3]}}\ntopics: {orders: {partitions: 3, replication_factor: 3}}\nsteps:\n"
	twoTopics = "claims: [{id: no-loss}]\ntopics: {orders: {partitions: 3, replication_factor: 3}, audit: {assignment: [[1], [2]]}}\nsteps:\n"
)

func orders(partitions ...int32) Selection { return Selection{"orders", partitions} }

func TestExample(t *testing.T) {
	produce := func(value string) Action {
		return Produce{Selection: orders(0), Values: []string{value}, Acks: AcksAll}
	}
	ok := []Result{ResultOK}
	got, err := ReadFile("testdata/live-min-isr.yaml")
	if err != nil {
		t.Fatal(err)
	}
	checkSame(t, "scenario", &Scenario{
		Name:  "live-min-isr",
		Title: "Raising min.insync.replicas refuses the next write",
		Claims: []Claim{{ID: "no-restart", Text: "A floor raised above the ISR refuses acks=all without a restart.",
			Source: "https://monedula.dev/kafka-simulator/scenarios/live-config-changes/"}},
		Cluster: Cluster{Brokers: []Broker{{ID: 1}, {ID: 2}, {ID: 3}}, Controllers: OneController},
		Topics:  []Topic{{"orders", [][]NodeID{{1, 2, 3}}, 1, 3, Config{"min.insync.replicas": "2"}}},
		Steps: []Step{
			{Action: produce("O1"), Expect: []Expectation{{Selection: orders(0), Result: ok, ISR: Nodes(1, 2, 3), HW: Exactly(1)}}},
			{Action: SignalNodes{Kill, Nodes(3)}, Expect: []Expectation{{ISR: Nodes(1, 2)}}},
			{Action: produce("O2"), Expect: []Expectation{{Selection: orders(0), Result: ok, HW: Exactly(2)}}},
			{Action: Alter{Topic: "orders", Config: Config{"min.insync.replicas": "3"}}, Note: "Only the floor moves."},
			{Action: produce("O3"), Expect: []Expectation{{Selection: orders(0), Result: []Result{"NOT_ENOUGH_REPLICAS"},
				HW: Exactly(2), Readable: []string{"O1", "O2"}, Claim: "no-restart"}}},
		},
	}, got)
	checkSame(t, "positions", "{testdata/live-min-isr.yaml 16 5} {testdata/live-min-isr.yaml 17 13}",
		fmt.Sprint(got.Steps[1].Position, got.Steps[1].Expect[0].Position))
}

func TestActions(t *testing.T) {
	load := Load{Name: "load", Selection: orders(), Rate: 200, Size: 100, Acks: AcksAll, BatchSize: 16384}
	idempotent := load
	idempotent.Idempotent, idempotent.Retries, idempotent.Rate = true, math.MaxInt32, 0
	rack := Targets{{Kind: TargetRack, Name: "a"}}
	for _, c := range []struct {
		step string
		want Action
		line string
	}{
		{"produce: {value: 3.10, acks: 0}", Produce{Selection: orders(0), Values: []string{"3.10"}}, "produce 3.10 to orders-0, acks=0"},
		{`produce: {values: [a, "b\e\n"], partition: [0, 2]}`, Produce{Selection: orders(0, 2), Values: []string{"a", "b\x1b\n"}, Acks: AcksAll}, `produce a, "b\x1b\n" to orders-0,2, acks=all`},
		{"produce: {count: 1_000, partition: all}", Produce{Selection: orders(), Count: 1000, Size: 100, Acks: AcksAll}, "produce 1,000 records to orders, acks=all"},
		{"{produce: {count: 1, size: 1.5 KiB, via: follower, acks: 1, timeout: 2 lags}, partition: 2}",
			Produce{orders(2), nil, 1, 1536, AcksOne, Targets{{Kind: TargetFollower, Partition: Partition{"orders", 2}}}, Duration{Lags: 2}, "", "", false},
			"produce 1 record to orders-2 via follower, acks=1"},
		{"kill: rack:a", SignalNodes{Kill, rack}, "kill rack:a"},
		{"stop: [rack: a]", SignalNodes{Stop, rack}, "stop rack:a"},
		{"pause: [C1, 2]", SignalNodes{Pause, Nodes(9991, 2)}, "pause c1, 2"},
		{"{kill: leader, partition: 1, as: old}", SignalNodes{Kill, Targets{{Kind: TargetLeader, Partition: Partition{"orders", 1}}}}, "kill leader as old"},
		{"cut: {from: 3, to: 1, traffic: replication}", Cut{Link{Nodes(3), Nodes(1), ReplicationTraffic, BothDirections, false}}, "cut replication 3 -> 1"},
		{"cut: {from: rack:a, to: [rack:a, 3]}", Cut{Link{rack, Targets{rack[0], {Node: 3}}, AllTraffic, BothDirections, false}}, "cut rack:a -> rack:a, 3"},
		{"slow: {from: clients, direction: responses, latency: 1m, bandwidth: 500KB/s}",
			Slow{Link{Targets{{Kind: TargetClients}}, nil, AllTraffic, Responses, false}, Duration{Fixed: time.Minute}, Duration{}, 500_000},
			"slow clients -> all (responses) by 1m, 500KB/s"},
		{"heal: {from: 3, latency: 1s}", Heal{Link: Link{Nodes(3), nil, AllTraffic, BothDirections, false}}, "heal 3 -> all"},
		{"heal: all", Heal{All: true}, "heal all"},
		{"drop_acks: 1", DropAcks{Nodes(1)}, "drop_acks 1"},
		{"alter: {config: {cleanup.policy: [compact, delete], preallocate: True}, unset: retention.ms}",
			Alter{Topic: "orders", Config: Config{"cleanup.policy": "compact,delete", "preallocate": "true"}, Unset: []string{"retention.ms"}},
			"alter orders: cleanup.policy=compact,delete, preallocate=true, unset retention.ms"},
		{"create_topic: {name: big, replication_factor: 5}", CreateTopic{Topic{Name: "big", Partitions: 1, ReplicationFactor: 5}}, "create topic big, 1 partition, RF 5"},
		{"reassign: {replicas: [3, 1], throttle: 1MiB}", Reassign{Selection: orders(0), Replicas: []NodeID{3, 1}, Throttle: 1 << 20}, "reassign orders-0 to [3, 1] at 1MiB/s"},
		{"elect: unclean", Elect{Unclean: true}, "elect unclean"},
		{"elect: {type: preferred}", Elect{}, "elect preferred"},
		{"elect: {type: preferred, topic: orders}", Elect{Selection: orders(0)}, "elect preferred for orders-0"},
		{"add_broker: {id: 4, rack: c}", AddBroker{Broker{4, "c"}}, "add broker 4 in rack c"},
		{"roll:", Roll{How: Stop, WaitForISR: true}, "roll all brokers"},
		{"roll: {to: 4.10, how: kill, nodes: 1}", Roll{Nodes: Nodes(1), How: Kill, To: Version{4, 10, 0}, WaitForISR: true}, "roll 1 by kill to 4.10.0"},
		{"load: {}", load, "start load on orders, acks=all, 200/s"},
		{"load: {idempotent: true, rate: max}", idempotent, "start load on orders, acks=all"},
		{"wait: 0.5 session", Wait{For: Duration{Sessions: 0.5}}, "wait 0.5 session"},
		{"wait: settled", Wait{Settled: true}, "wait until settled"},
		{`external: "two\n  lines"`, External{"two\n  lines"}, "external: two lines"},
		{"expect: {hw: 0}", nil, "check"},
	} {
		step := mustParse(t, oneTopic+"- "+c.step).Steps[0]
		checkSame(t, c.step, c.want, step.Action)
		checkSame(t, c.step, c.line, step.String())
	}
}

func TestExpectationsInherit(t *testing.T) {
	const produce = "produce: {value: a, topic: orders, partition: 2}, "
	for step, want := range map[string]Selection{
		produce + "expect: {hw: 1}":                                   orders(2),
		produce + "expect: {hw: 1, topic: orders}":                    orders(2),
		produce + "expect: {hw: 1, partition: all}":                   orders(),
		produce + "expect: {hw: 1, partition: 1}":                     orders(1),
		produce + "expect: {hw: 1, topic: audit}":                     {Topic: "audit"},
		produce + `expect: {hw: 1, topic: "*"}`:                       {},
		"kill: leader, expect: {hw: 1}":                               {},
		"kill: leader, topic: orders, partition: 1, expect: {hw: 1}":  orders(1),
		"elect: preferred, expect: {hw: 1}":                           {},
		"load: {topic: orders}, expect: {hw: 1}":                      orders(),
		"alter: {topic: orders, unset: a}, expect: {hw: 1}":           orders(),
		"alter: {unset: a}, topic: orders, expect: {hw: 1}":           orders(),
		"create_topic: {name: new, replicas: [1]}, expect: {hw: 1}":   {Topic: "new"},
		"reassign: {topic: orders, cancel: true}, expect: {hw: 1}":    orders(0),
		"kill: 1, expect: {hw: 1, topic: audit, partition: [0, 1]}":   {"audit", []int32{0, 1}},
		"elect: {type: unclean, partition: all}, expect: {leader: 1}": {},
	} {
		checkSame(t, step, want, mustParse(t, twoTopics+"- {"+step+"}").Steps[0].Expect[0].Selection)
	}
}

func TestWhatOnlyTheRunKnowsIsAllowed(t *testing.T) {
	for _, steps := range []string{
		"- kill: leader\n- start: 1",
		"- kill: leader\n- kill: 1\n- wipe: 1",
		"- {pause: follower, as: f}\n- resume: f\n- stop: 2",
		"- kill: controller\n- start: c1",
		"- pause: 1\n- kill: 1",
		"- external: a script\n- start: 3",
		"- add_broker: {id: 4, rack: c}\n  expect: {fenced: []}\n- kill: rack:c\n- start: 4",
		"- create_topic: {name: big, replication_factor: 9}\n  expect: {result: invalid_replication_factor}\n- produce: {value: a}",
		"- create_topic: {name: orders, replicas: [1]}\n  expect: {result: TOPIC_ALREADY_EXISTS}\n- produce: {value: a, partition: 2}",
		"- roll: {config: {replica.lag.time.max.ms: 9000}}\n  expect: {node: 1, config: {replica.lag.time.max.ms: 9000}}",
	} {
		mustParse(t, oneTopic+steps)
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	checkSame(t, "scenario", mustParse(t, oneTopic+`
- cut: {from: 3, to: 1}
- heal: {from: 3, to: 1}
- cut: {from: 3, to: 2}
- cut: {from: 2, to: 1, traffic: replication}
`), mustParse(t, oneTopic+`
- cut: &link {from: 3, to: 1}
- heal: *link
- cut: {TO: 2, <<: *link}
- cut:
    <<: [{from: 2}, *link]
    traffic: !!str replication
`))
}

func inUTF16(text string, low, high int) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit>>low), byte(unit>>high))
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := strings.Replace(example(t), "Only", "Voilà, only", 1)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, c := range map[string]struct {
		source string
		shift  int
	}{
		"CRLF":            {crlf, 0},
		"CR":              {strings.ReplaceAll(clean, "\n", "\r"), 0},
		"BOM":             {"\uFEFF" + clean, 0},
		"UTF-16LE":        {inUTF16("\uFEFF"+crlf, 0, 8), 0},
		"UTF-16BE":        {inUTF16(crlf, 8, 0), 0},
		"Windows-1252":    {strings.ReplaceAll(clean, "à", "\xe0"), 0},
		"no-break spaces": {strings.ReplaceAll(clean, " ", "\u00a0"), 0},
		"trailing spaces": {strings.ReplaceAll(clean, "\n", " \t\n"), 0},
		"tabs as spacing": {strings.NewReplacer("title: ", "title:\t", "moves.", "moves.\t# a\tb").Replace(clean), 0},
		"indented":        {"  " + strings.ReplaceAll(clean, "\n", "\n  "), 0},
		"fence":           {"\n```yaml\n" + clean + "```\n", 2},
		"prompt":          {"$ cat a.yaml\n" + clean + "me@host:~/work$ ", 1},
		"PowerShell":      {"PS C:\\Users\\me> type a.yaml\r\n" + crlf, 1},
		"document marks":  {"%YAML 1.2\n---\n" + clean + "...\n", 2},
		"letter case": {strings.NewReplacer("steps:", "Steps:", "kill:", "KILL:", "acks: all", "Acks: ALL", "result: ok", "result: OK",
			"NOT_ENOUGH_REPLICAS", "not_enough_replicas", "{min.insync", "{Min.Insync").Replace(clean), 0},
	} {
		got := mustParse(t, c.source)
		checkSame(t, name, mustParse(t, clean), got)
		checkSame(t, name, 22+c.shift, got.Steps[4].Line)
		checkSame(t, name+", from Source", got, mustParse(t, got.Source))
	}
	checkSame(t, "a fence in a text", "```\nx\n```\n", mustParse(t, "cluster:\ndescription: |\n  ```\n  x\n  ```\n").Description)
}

func TestNameComesFromTheFile(t *testing.T) {
	for file, want := range map[string]string{"a/fail.over.yml": "fail.over", "my test (2).yaml": "my-test-2", "..": "scenario", "": "scenario"} {
		s, err := Parse(file, Starter())
		if err != nil {
			t.Fatal(err)
		}
		checkSame(t, file, want, s.Name)
	}
}

func TestParseAtKeepsLineNumbers(t *testing.T) {
	s, err := ParseAt("runbook.md", 31, []byte(oneTopic+"- kill: 1"))
	if err != nil {
		t.Fatal(err)
	}
	checkSame(t, "line", 34, s.Steps[0].Line)
	checkSame(t, "line in Source", 34, mustParse(t, s.Source).Steps[0].Line)
}

func TestParseSteps(t *testing.T) {
	source := oneTopic + "- {kill: 1, as: gone}\n- load:"
	s := mustParse(t, source)
	for _, block := range []string{"start: gone", "- start: gone\n- add_broker: 4\n- load: {stop: load}\n- roll: {config: {num.io.threads: 4}}"} {
		for range 2 {
			steps, err := s.ParseSteps("do", 1, []byte(block))
			if err != nil {
				t.Fatal(err)
			}
			checkSame(t, block, mustParse(t, source+"\n- "+strings.TrimPrefix(block, "- ")).Steps[2:], steps)
		}
	}
	checkSame(t, "the scenario afterwards", mustParse(t, source), s)
	_, err := s.ParseSteps("runbook.md", 20, []byte("- kill: 2\n- kill: 1"))
	checkSame(t, "error", "runbook.md:21:9: cannot kill broker 1 here, as it is down: start it first", fmt.Sprint(err))
}

func TestReadFileErrors(t *testing.T) {
	for _, path := range []string{"testdata", "testdata/missing.yaml"} {
		_, err := ReadFile(path)
		if problem, ok := errors.AsType[*Error](err); !ok || problem.File != path {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example(f)))
	f.Add(Starter())
	for seed := range 5 {
		f.Add(Marshal(scenarios.Example(seed)))
	}
	for _, c := range badFiles {
		f.Add([]byte(strings.Replace(c.source, here, "", 1)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("fuzz.yaml", data)
		if err != nil {
			if problem, ok := errors.AsType[*Error](err); !ok || problem.Line < 1 || problem.Column < 1 {
				t.Fatalf("an error with no position: %v", err)
			}
			return
		}
		for _, step := range s.Steps {
			if line := step.String(); line == "" || strings.Contains(line, "\n") {
				t.Errorf("a step is shown as %q", line)
			}
		}
		checkRoundTrip(t, s)
	})
}

func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{maxSteps / 10, maxSteps} {
		data := []byte(oneTopic + strings.Repeat("- produce: {value: a}\n  expect: {result: ok, isr: [1, 2, 3]}\n", steps))
		b.Run(fmt.Sprint(steps, " steps"), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse("big.yaml", data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
