package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"highwater/model/forecast"
	"highwater/model/scenario"
)

// The layouts of kafka-topics before 2.4, at 3.7 during a move, and under ELR.
const (
	describeOld = `Topic:METER.RAW	PartitionCount:3	ReplicationFactor:2	Configs:
	Topic: METER.RAW	Partition: 0	Leader: 10	Replicas: 10,30	Isr: 10
	Topic: METER.RAW	Partition: 1	Leader: 20	Replicas: 30,20	Isr: 20
	Topic: METER.RAW	Partition: 2	Leader: 20	Replicas: 20,10	Isr: 10,20
`
	describeMoving = `Topic: m	TopicId: AAAAAAAAAAAAAAAAAAAAAg	PartitionCount: 4	ReplicationFactor: 3	Configs: cleanup.policy=compact,delete,min.insync.replicas=2,leader.replication.throttled.replicas=0:5,0:6,follower.replication.throttled.replicas=0:8
	Topic: m	Partition: 0	Leader: 5	Replicas: 6,7,8,5	Isr: 5,6,7	Adding Replicas: 8	Removing Replicas: 5
	Topic: m	Partition: 1	Leader: 7	Replicas: 7,6,5,8	Isr: 7,6,5	Adding Replicas: 8	Removing Replicas: 
	Topic: m	Partition: 2	Leader: 6	Replicas: 6,5,7	Isr: 6,7
	Topic: m	Partition: 3	Leader: 5	Replicas: 5,7,6	Isr: 5
`
	describeELR = `Topic: e	TopicId: AAAAAAAAAAAAAAAAAAAAAw	PartitionCount: 5	ReplicationFactor: 3	Configs: min.insync.replicas=2
	Topic: e	Partition: 0	Leader: 0	Replicas: 0,1,2	Isr: 0,1,2	Elr: 	LastKnownElr: 
	Topic: e	Partition: 1	Leader: 1	Replicas: 1,2,7	Isr: 1,2	Elr: 	LastKnownElr: 
	Topic: e	Partition: 2	Leader: 2	Replicas: 7,8,2	Isr: 2	Elr: 8	LastKnownElr: 
	Topic: e	Partition: 3	Leader: none	Replicas: 7,8,9	Isr: 	Elr: 8,9	LastKnownElr: 9
	Topic: e	Partition: 4	Leader: 0	Replicas: 0,7,1,2	Isr: 0,1	Adding Replicas: 2	Removing Replicas: 	Elr: 	LastKnownElr: 
`
	planForELR = `{"partitions": [{"topic": "e", "partition": 0, "replicas": [0, 1, 7]},
{"topic": "e", "partition": 1, "replicas": [1, 2, 7, 0]}, {"topic": "e", "partition": 2, "replicas": [2, 0, 1]}]}`
	generateOutput = `Current partition replica assignment
{"partitions":[{"topic":"g","partition":0,"replicas":[5,6]},{"topic":"g","partition":1,"replicas":[6,7]},{"topic":"g","partition":2,"replicas":[7,5]}]}

Proposed partition reassignment configuration
{"partitions":[{"topic":"g","partition":0,"replicas":[6,5]},{"topic":"g","partition":1,"replicas":[8,6]},{"topic":"g","partition":2,"replicas":[7,5]}]}
`
)

// refusal is a command's exit code, other than 0, and its standard error.
type refusal struct {
	code int
	text string
}

func (r refusal) Error() string { return fmt.Sprintf("exit %d: %s", r.code, r.text) }

// ask runs a command on a text as its standard input, and returns what it printed.
func ask(command, input string, args ...string) (string, error) {
	var out, problems bytes.Buffer
	if command == "upgrade" {
		args = append(args, "--no-jars") // The live tests ask them.
	}
	if code := execute(context.Background(), append([]string{command}, args...), strings.NewReader(input), &out, &problems); code != 0 {
		return out.String(), refusal{code, problems.String()}
	}
	return out.String(), nil
}

func codeOf(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.code
}

func askJSON[T any](t *testing.T, command, input string, args ...string) (answer T) {
	t.Helper()
	out, err := ask(command, input, append(args, "--json")...)
	if err == nil {
		err = json.Unmarshal([]byte(out), &answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func wantNarrow(t *testing.T, page string, lines int) {
	t.Helper()
	for line := range strings.Lines(page) {
		if len(line) > 81 || strings.Count(page, "\n") > lines {
			t.Fatalf("over 80 columns or %d lines:\n%s", lines, page)
		}
	}
}

func TestWhatifAnswers(t *testing.T) {
	plan := fileWith(t, t.TempDir(), "plan.json", planForELR)
	for _, test := range []struct {
		input, args string
		want        map[string]string
	}{
		{describeOld, "", map[string]string{
			"under_replicated": "[METER.RAW-0 METER.RAW-1]", "offline": "[]", "unwritable": "[]", "down": "[30]", "not_preferred": "[METER.RAW-1]",
		}},
		{describeOld, "--set min.insync.replicas=2", map[string]string{"unwritable": "[METER.RAW-0 METER.RAW-1]"}},
		{describeOld, "--racks a=10,30 b=20 --down rack:a", map[string]string{"offline": "[METER.RAW-0]"}},
		{describeMoving, "", map[string]string{
			"reassigning": "[m-0 m-1]", "under_replicated": "[m-2 m-3]", "at_min_isr": "[m-2]", "unwritable": "[m-3]", "stuck": "[]",
		}},
		{describeMoving, "--down 8", map[string]string{"stuck": "[m-0 m-1]"}},
		{describeMoving, "--lose each-broker", map[string]string{"offline": "[m-3]", "unwritable": "[m-2 m-3]"}},
		{describeELR, "", map[string]string{
			"down": "[7 8 9]", "under_replicated": "[e-1 e-2 e-3 e-4]", "at_min_isr": "[e-1 e-4]", "unwritable": "[e-2]", "offline": "[e-3]", "reassigning": "[e-4]",
		}},
		{describeELR, "--kafka 3.7 --reassign " + plan, map[string]string{"stuck": "[e-0]", "unwritable": "[]"}},
		{describeELR, "--kafka 3.8 --reassign " + plan, map[string]string{"stuck": "[e-0 e-1]", "stuck_outside_plan": "[e-4]"}},
		{describeELR, "--kafka 4.3 --reassign " + plan, map[string]string{"stuck": "[e-0]", "stuck_outside_plan": "[]"}},
		{generateOutput, "", map[string]string{"plan": "map[copies:1 moved:[map[add:[8] partition:g-1 remove:[7]]] reordered:[g-0] same_rack:[] unchanged:[g-2]]"}},
		{"name: s\ncluster: {brokers: 2}\ntopics: {s: {assignment: [[1], [2]]}}\nsteps: [{kill: 1}]\n", "--down 2", map[string]string{"offline": "[s-1]"}},
	} {
		got := askJSON[map[string]any](t, "whatif", test.input, append([]string{"-"}, strings.Fields(test.args)...)...)
		for key, want := range test.want {
			if fmt.Sprint(got[key]) != want {
				t.Errorf("%.20q %s: %s is %v, want %s", test.input, test.args, key, got[key], want)
			}
		}
	}
}

func TestWhatifExplainsItself(t *testing.T) {
	for input, want := range map[string]string{
		describeOld: "No min.insync.replicas is shown for METER.RAW, so it is assumed",
		describeELR: "Of replicas 7,8,9, it can be led cleanly by 8 or 9. Its last leader was 9.",
	} {
		if page, err := ask("whatif", input, "-"); err != nil || !strings.Contains(strings.Join(strings.Fields(page), " "), want) {
			t.Errorf("got %v\n%s", err, page)
		}
	}
}

func TestWhatifStaysShort(t *testing.T) {
	var rows strings.Builder
	for p := range 5000 {
		fmt.Fprintf(&rows, "Topic: some.rather.long.topic.name-%d Partition: %d Leader: %d Replicas: %[3]d,%d Isr: %[3]d,%d\n", p/10, p%10, p%40, (p+1)%40)
	}
	proof := filepath.Join(t.TempDir(), "proof.yaml")
	page, err := ask("whatif", rows.String(), "-", "--lose", "any-two", "--emit", proof)
	if err != nil {
		t.Fatal(err)
	}
	wantNarrow(t, strings.ReplaceAll(page, proof, ""), 70)
	if s, err := scenario.ReadFile(proof); err != nil || forecast.FromScenario(s).Size() > 10 {
		t.Errorf("the proof is unreadable or large: %v", err)
	}
}

func TestOperatorCommandsExit(t *testing.T) {
	describe := fileWith(t, t.TempDir(), "describe.txt", describeELR)
	for _, test := range []struct {
		cmd         string
		input, args string
		code        int
		message     string
	}{
		{"whatif", describeELR, "- --fail-on stuck", 0, ""},
		{"whatif", describeELR, "- --fail-on stuck,at-min-isr", 1, "at_min_isr has 2"},
		{"import", describeELR, "- --fail-on offline", 1, "offline has 1"},
		{"diagnose", evictionLog, "- --fail-on refused", 0, ""},
		{"diagnose", evictionLog, "- --fail-on shrinks", 1, "shrinks has 1"},
		{"whatif", describeELR, "- --fail-on red", 2, "choose from at_min_isr"},
		{"whatif", describeELR, "- --down 5", 2, "broker 5 is not in this cluster"},
		{"whatif", describeELR, "- --down one", 2, "--down cannot take"},
		{"whatif", describeELR, "- --kafka 2.8", 2, "older than"},
		{"whatif", describeELR, "- --reassign -", 2, "holds no plan"},
		{"whatif", describeELR, "- --racks -", 2, "standard input:1:1"},
		{"whatif", strings.Split(describeELR, "1,2,7")[0], "-", 2, "standard input:3:1"},
		{"whatif", planForELR, "-", 2, "with --reassign"},
		{"whatif", strings.Replace(planForELR, `"partition": 2`, `"partition": 9`, 1), describe + " --reassign -", 2, "standard input:2:1"},
		{"import", "", describe + " --out " + describe, 2, "would be overwritten"},
		{"import", "", "", 2, "give a file"},
		{"import", "", "--bootstrap ann:secret@kafka", 2, "host:port"},
		{"diagnose", "", "no-such.log", 2, "no-such.log: no such file"},
		{"diagnose", "", describe, 2, "no line looks like Kafka's log"},
	} {
		_, err := ask(test.cmd, test.input, strings.Fields(test.args)...)
		if code := codeOf(err); code != test.code || err != nil && !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s %s: exit %d, %v; want %d, %q", test.cmd, test.args, code, err, test.code, test.message)
		}
	}
}
