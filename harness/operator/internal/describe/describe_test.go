package describe

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/model/forecast"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	header = "Topic: pay-in\tTopicId: AAAAAAAAAAAAAAAAAAAABw\tPartitionCount: 2\tReplicationFactor: 2\t" +
		"Configs: cleanup.policy=compact,delete,leader.replication.throttled.replicas=0:1,0:2,min.insync.replicas=2\n"
	moving  = "\tTopic: pay-in\tPartition: 0\tLeader: 2\tReplicas: 2,9,1\tIsr: 2,1\tAdding Replicas: 9\tRemoving Replicas: 1\tElr: \tLastKnownElr: \n"
	offline = "\tTopic: pay-in\tPartition: 1\tLeader: none\tReplicas: 4,3\tIsr: \tElr: 4,3\tLastKnownElr: 3\n"
	clean   = header + moving + offline
)

func mustParse(t *testing.T, text string) *forecast.Cluster {
	t.Helper()
	c, err := Parse("f", text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryFieldIsRead(t *testing.T) {
	type ids = []scenario.NodeID
	want := &forecast.Cluster{
		// Broker 9 is in no ISR either, but it has only just been added.
		Brokers: []forecast.Broker{{ID: 1}, {ID: 2}, {ID: 3, Down: true}, {ID: 4, Down: true}, {ID: 9}},
		ELR:     new(true),
		Topics: []forecast.Topic{{
			Name:   "pay-in",
			Config: scenario.Config{"cleanup.policy": "compact,delete", "leader.replication.throttled.replicas": "0:1,0:2", "min.insync.replicas": "2"},
			Partitions: []forecast.Partition{
				{LastLeader: -1, PartitionState: trace.PartitionState{Leader: 2, Replicas: ids{2, 9, 1}, ISR: ids{1, 2}, Adding: ids{9}, Removing: ids{1}}},
				{Index: 1, LastLeader: 3, PartitionState: trace.PartitionState{Leader: -1, Replicas: ids{4, 3}, ELR: ids{3, 4}}},
			},
		}},
		Assumptions: []string{"In no ISR that has a leader, and so assumed to be down: brokers 3, 4."},
	}
	if diff := cmp.Diff(want, mustParse(t, clean)); diff != "" {
		t.Error(diff)
	}
}

func TestPastesReadAlike(t *testing.T) {
	want := mustParse(t, clean)
	for name, text := range map[string]string{
		"spaces":        strings.ReplaceAll(clean, "\t", "    "),
		"single spaces": regexp.MustCompile(`[ \t]+`).ReplaceAllString(clean, " "),
		"prompt":        "me@host:~$ kafka-topics.sh --bootstrap-server b:9092 --describe --topic pay-in\n" + clean + "me@host:~$ \n",
		"warning":       "[2026-01-02 03:04:05,006] WARN [AdminClient] The DescribeTopicPartitions API is not supported (x.Y)\n" + clean,
		"prefix":        regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(clean, "kafka-1  | $1"),
		"fenced":        "```\n" + clean + "```\n",
		"old colons":    strings.ReplaceAll(clean, ": ", ":"),
		"lower case":    strings.ToLower(clean),
		"sorted anyhow": offline + moving + header,
		"joined":        clean + offline,
		"leader -1":     strings.ReplaceAll(clean, "none", "-1"),
		"N/A":           strings.Replace(clean, "Elr: \tLastKnownElr: \n", "Elr: N/A\tLastKnownElr: N/A\n", 1),
		"deleted":       strings.ReplaceAll(clean, "\n", "\tMarkedForDeletion: true\n"),
	} {
		if got := mustParse(t, text); !Recognizes(text) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

func TestFilteredOutput(t *testing.T) {
	if got := mustParse(t, moving); got.Size() != 1 || got.Topics[0].Config != nil {
		t.Errorf("rows with no header: %+v", got)
	}
	if got := mustParse(t, header+moving).Assumptions; !strings.Contains(got[0], "pay-in (1 of 2)") {
		t.Errorf("a missing row: %q", got)
	}
}

func TestBadInputNamesLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":     "f: there is no partition row",
		header: "f: there is no partition row",
		header + strings.Replace(moving, "\tIsr", "\nIsr", 1):                     "f:2:1: the row has no Isr",
		header + strings.Replace(moving, "\tAdding", "\nAdding", 1):               "f:3:1: this is the end of a row",
		strings.Replace(clean, "delete,", "del\nete,", 1):                         "f:2:1: this is the end of a row",
		"Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1\n,2\n":              "f:2:1: this is the end of a row",
		"Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1,":                   "f:1:1: Isr is",
		"Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1,3":                  "broker 3 is in Isr but not in Replicas",
		"Topic: t Partition: 0 Leader: 2 Replicas: 1,2 Isr: 1":                    "leader 2 is not in Isr",
		"Topic: t Partition: x Leader: 1 Replicas: 1 Isr: 1":                      `Partition is "x"`,
		"Topic: <b> Partition: 0 Leader: 1 Replicas: 1 Isr: 1":                    "not a topic's name",
		strings.ReplaceAll(clean, "\n", " "):                                      "f:1:1:",
		strings.TrimSpace(moving) + offline:                                       "two rows have run together",
		clean + strings.Replace(moving, "Leader: 2", "Leader: 1", 1):              "f:4:1: pay-in-0 differs from its row on line 2",
		clean + "Error while executing topic command : Timed out waiting for x\n": "f:4:1: kafka-topics failed",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzParse also holds that whatever is read can be forecast, and makes scenarios that can be read.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("Topic:a\tPartitionCount:1\tReplicationFactor:1\tConfigs:\n\tTopic: a\tPartition: 0\tLeader: 0\tReplicas: 0,5\tIsr: 0\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f", text)
		if err != nil {
			return
		}
		question := forecast.Question{Down: []scenario.NodeID{c.Brokers[0].ID}}
		if _, err := forecast.Predict(c, question); err != nil {
			t.Fatal(err)
		}
		shape, err := forecast.Shape(c, "x")
		if err != nil {
			t.Fatal(err)
		}
		sketches := []*forecast.Sketch{shape}
		if proof, err := forecast.Proof(c, question, "x"); err == nil {
			sketches = append(sketches, proof)
		}
		for _, sketch := range sketches {
			if _, err := scenario.Parse("s", scenario.Marshal(sketch.Scenario)); err != nil {
				t.Fatalf("%v\n%s", err, scenario.Marshal(sketch.Scenario))
			}
		}
	})
}
