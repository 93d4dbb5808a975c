package audit_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check"
	"highwater/model/internal/check/audit"
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
)

var orders = scenario.Partition{Topic: "orders"}

// story tells the checker what happens to one partition on brokers 1, 2 and 3. Each step takes ten seconds.
// It is of revision 3, so that a test can give figures in place of a history.
type story struct {
	check.Checker
	run    *check.Run
	number int
	epoch  int32
}

func tell(t *testing.T, steps string) *story {
	s, err := scenario.Parse("story.yaml", []byte("topics: {orders: {replicas: [1, 2, 3]}}\nsteps:\n"+steps))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	run := check.NewRun(s, trace.Setup{Revision: 3, Nodes: []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}}})
	told := &story{Checker: audit.New(run), run: run, epoch: -1}
	told.Begin(0, scenario.Step{}, trace.Step{})
	return told.elect(1, 1, 2, 3).probe()
}

func seconds(from, to int) trace.Interval {
	return trace.Interval{From: time.Duration(from) * time.Second, To: time.Duration(to) * time.Second}
}

func (s *story) interval() trace.Interval { return seconds(10*s.number, 10*s.number+9) }

func (s *story) step() *story {
	s.number++
	s.Begin(s.number, s.run.Scenario.Steps[s.number-1], trace.Step{Interval: s.interval()})
	return s
}

func (s *story) event(e trace.Event) *story {
	e.At = s.interval().From
	s.Event([]trace.Event{e})
	s.run.Apply(s.number, e)
	return s
}

func (s *story) leader() trace.NodeID { return s.run.Facts.Partitions[orders].Leader }

// elect gives the partition a new leader, or with the present one only a new ISR.
func (s *story) elect(leader trace.NodeID, isr ...trace.NodeID) *story {
	if leader != s.leader() {
		s.epoch++
	}
	state := trace.PartitionState{Leader: leader, Epoch: s.epoch, Replicas: []trace.NodeID{1, 2, 3}, ISR: isr}
	return s.event(trace.Event{Partition: &trace.PartitionChange{Partition: orders, PartitionState: state}})
}

func (s *story) wipe(ids ...trace.NodeID) *story {
	for _, id := range ids {
		s.event(trace.Event{Signal: &trace.Signal{Signal: scenario.Wipe, Node: trace.Node{ID: id, Broker: true}}})
	}
	return s
}

// write plays a produce step that is acknowledged at offset 0.
func (s *story) write() *story {
	s.step().event(trace.Event{Request: &trace.Request{Partition: orders, Produce: &trace.ProduceRequest{Via: s.leader()}}})
	return s.event(trace.Event{Reply: &trace.Reply{Partition: orders, Result: scenario.ResultOK}})
}

func (s *story) load() *story {
	return s.step().event(trace.Event{Load: &trace.LoadSwitch{Name: "l", Running: true}})
}

// probe ends a step. The ISR has this log, all of it committed, and the other replicas have nothing.
func (s *story) probe(log ...trace.Span) *story { return s.probeFrom(0, log...) }

func (s *story) probeFrom(start int64, log ...trace.Span) *story {
	seen := trace.PartitionProbe{Partition: orders}
	for id := trace.NodeID(1); id <= 3; id++ {
		replica := trace.ReplicaProbe{Node: id}
		if slices.Contains(s.run.Facts.Partitions[orders].ISR, id) {
			replica.Log = log
		}
		end := max(replica.LEO(), start)
		replica.Answer = &trace.ReplicaAnswer{Leader: s.leader(), Start: start, HW: end, LEO: end}
		seen.Replicas = append(seen.Replicas, replica)
	}
	s.Rest(s.interval().To, &trace.Probe{Partitions: []trace.PartitionProbe{seen}}, true)
	return s
}

func (s *story) facts() expect.Facts {
	facts := expect.Facts{Clients: new([]trace.Client), Partitions: []expect.Partition{{ID: orders, LEO: map[trace.NodeID]int64{}}}}
	s.Supply(&facts)
	return facts
}

// audited ends a story that has one load of 100 acknowledged records.
func (s *story) audited(figures trace.Load) check.Report {
	figures.Name, figures.Acknowledged = "l", 100
	return s.Finish(&trace.Audit{Loads: []trace.Load{figures}})
}
