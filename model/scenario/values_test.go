package scenario

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"
)

func TestResize(t *testing.T) {
	racked := []Broker{{6, "c"}, {1, "a"}, {2, "a"}, {3, "b"}, {4, "b"}, {5, "c"}}
	plain := []Broker{{ID: 1}, {ID: 2}, {ID: 3}}
	for _, c := range []struct {
		current   []NodeID
		factor    int
		brokers   []Broker
		partition int32
		want      []NodeID
	}{
		{[]NodeID{3, 1, 2}, 2, plain, 0, []NodeID{3, 1}},
		{[]NodeID{2}, 2, plain, 0, []NodeID{2, 1}},
		{[]NodeID{2}, 2, plain, 1, []NodeID{2, 3}},
		{[]NodeID{2}, 5, plain, 0, []NodeID{2, 1, 3}},
		{[]NodeID{3, 1}, 3, racked, 0, []NodeID{3, 1, 5}},
		{[]NodeID{3, 1}, 3, racked, 1, []NodeID{3, 1, 6}},
		{[]NodeID{1, 2}, 4, racked, 0, []NodeID{1, 2, 3, 5}},
	} {
		checkSame(t, fmt.Sprint(c), c.want, resize(c.current, c.factor, c.brokers, c.partition))
	}
}

func TestRecords(t *testing.T) {
	generated, listed := Produce{Count: 200, Size: 2}, Produce{Values: []string{"a", "b"}}
	checkSame(t, "counts", []int{200, 2}, []int{generated.Records(), listed.Records()})
	checkSame(t, "values", []string{"1.", "10", "23", "b"}, []string{generated.Value(0), generated.Value(9), generated.Value(122), listed.Value(1)})
}

func TestOnlyProofCountsAsRefused(t *testing.T) {
	for result, want := range map[Result][2]bool{
		ResultOK: {true, false}, ResultSent: {true, false}, ResultNoLeader: {false, true}, "NOT_ENOUGH_REPLICAS": {false, true},
		ResultNoReply: {}, "NOT_LEADER_OR_FOLLOWER": {}, "REQUEST_TIMED_OUT": {}, "NOT_ENOUGH_REPLICAS_AFTER_APPEND": {}, "KAFKA_STORAGE_ERROR": {},
	} {
		checkSame(t, string(result), want, [2]bool{result.Acknowledged(), result.Refused()})
	}
	for _, refusal := range refusals {
		if !slices.Contains(kafkaErrors, string(refusal)) {
			t.Errorf("%s is not a Kafka error", refusal)
		}
	}
}

func TestStrings(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"3": Exactly(3), "at least 1": Range{1, math.MaxInt64}, "at most 5": Range{math.MinInt64, 5}, "1 to 5": Range{1, 5},
		"1m30s": Duration{Fixed: 90 * time.Second}, "1h10m": Duration{Fixed: 70 * time.Minute}, "0s": Duration{},
		"none": Targets{}, "every partition": Selection{}, "always": Condition{},
		"Kafka >=3.7, <4.0, =3.10, !=3.9.1 and ELR off": mustParse(t, `{cluster: {}, requires: {kafka: ">= 3.7 <4, 3.10,!=3.9.1", elr: off}}`).Requires,
	} {
		checkSame(t, want, want, value.String())
	}
}
