package simulate

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

func TestMain(m *testing.M) {
	// A seed on the command line still wins.
	_ = flag.Set("rapid.seed", "966")
	_ = flag.Set("rapid.checks", "400")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var orders = scenario.Selection{Topic: "orders", Partitions: []int32{0}}

// drawStep draws any step. Unsafe ones may lose committed records by design.
func drawStep(t *rapid.T, unsafe bool) scenario.Step {
	broker := func(label string) scenario.Targets { return scenario.Nodes(rapid.Int32Range(1, 4).Draw(t, label)) }
	signals := []scenario.Signal{scenario.Kill, scenario.Stop, scenario.Start, scenario.Start, scenario.Pause, scenario.Resume}
	if unsafe {
		signals = append(signals, scenario.Wipe)
	}
	step := scenario.Step{NoSettle: rapid.IntRange(0, 3).Draw(t, "settle") == 0}
	switch rapid.IntRange(0, 11).Draw(t, "verb") {
	case 0, 1, 2:
		write := scenario.Produce{Selection: orders, Values: []string{"x"}, Acks: scenario.Acks(rapid.Int16Range(-1, 1).Draw(t, "acks"))}
		if rapid.Bool().Draw(t, "aimed") {
			write.Via, write.Timeout = broker("via"), scenario.Duration{Fixed: 200 * time.Millisecond}
		}
		step.Action = write
	case 3, 4, 5, 6:
		step.Action = scenario.SignalNodes{Signal: rapid.SampledFrom(signals).Draw(t, "signal"), Nodes: broker("node")}
	case 7:
		traffic := rapid.SampledFrom([]scenario.Traffic{scenario.AllTraffic, scenario.ReplicationTraffic, scenario.ControllerTraffic}).Draw(t, "traffic")
		step.Action = scenario.Cut{Link: scenario.Link{From: broker("from"), Traffic: traffic, Direction: scenario.BothDirections}}
	case 8:
		step.Action = scenario.Heal{All: true}
	case 9:
		step.Action = scenario.Elect{Selection: orders, Unclean: unsafe && rapid.Bool().Draw(t, "unclean")}
	case 10:
		replicas := rapid.Permutation([]NodeID{1, 2, 3, 4}).Draw(t, "replicas")[:rapid.IntRange(2, 4).Draw(t, "factor")]
		step.Action = scenario.Reassign{Selection: orders, Replicas: replicas}
	default:
		step.Action = scenario.Alter{Topic: "orders", Config: scenario.Config{"min.insync.replicas": rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "floor")}}
	}
	return step
}

// invariant gets a world and the steps that led to it.
type invariant func(World, []scenario.Step) error

// walk plays a drawn schedule, takes a drawn one of Kafka's choices at each step, and shows check every world.
func walk(t *rapid.T, unsafe bool, flipped kafka.Rules, check invariant) error {
	version := rapid.SampledFrom(scenario.KnownVersions()).Draw(t, "version")
	s, err := scenario.Parse("walk", []byte("cluster: {brokers: 4}\ntopics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}}"))
	if err != nil {
		return err
	}
	player := Player{Version: version, Flipped: flipped, Audit: true}
	worlds, err := player.Start(s, scenario.Profile{Kafka: version, ELR: version.AtLeast(4, 0) && rapid.Bool().Draw(t, "elr")})
	if err != nil {
		return err
	}
	world, steps := worlds[0], []scenario.Step(nil)
	for range 30 {
		step := drawStep(t, unsafe)
		worlds, err := player.Play([]World{world.Clone()}, len(steps)+1, step)
		if errors.As(err, new(ImpossibleError)) {
			continue
		} else if err != nil {
			return err
		}
		if worlds = slices.DeleteFunc(worlds, func(w World) bool { return w.Unmodelled != "" }); len(worlds) == 0 {
			continue
		}
		steps = append(steps, step)
		for _, w := range worlds {
			if err := check(w, steps); err != nil {
				return err
			}
		}
		world = worlds[rapid.IntRange(0, 1<<16).Draw(t, "choice")%len(worlds)]
	}
	return nil
}

func holds(t *testing.T, unsafe bool, check invariant) {
	rapid.Check(t, func(t *rapid.T) {
		if err := walk(t, unsafe, kafka.Rules{}, check); err != nil {
			t.Fatal(err)
		}
	})
}

func TestLogsThatShareABatchShareAllBeforeIt(t *testing.T) {
	holds(t, true, func(w World, _ []scenario.Step) error {
		for _, a := range w.Partitions[0].Replicas {
			for _, b := range w.Partitions[0].Replicas {
				for i, batch := range a.Log {
					j := slices.IndexFunc(b.Log, func(other kafka.Batch) bool { return other.Epoch == batch.Epoch && other.End == batch.End })
					if j >= 0 && !slices.Equal(a.Log[:i+1], b.Log[:j+1]) {
						return errors.New("two logs agree on an epoch and offset, and differ before it")
					}
				}
			}
		}
		return nil
	})
}

func TestThePlacementIsWellFormed(t *testing.T) {
	holds(t, true, func(w World, _ []scenario.Step) error {
		p := w.Partitions[0].Placement
		switch {
		case slices.ContainsFunc(p.ISR, func(id NodeID) bool { return slices.Contains(p.ELR, id) }):
			return errors.New("the ISR and the ELR overlap: " + p.String())
		case slices.ContainsFunc(p.ISR, func(id NodeID) bool { return !slices.Contains(p.Replicas, id) }):
			return errors.New("an ISR member is not assigned: " + p.String())
		case p.Leader != scenario.NoLeader && !slices.Contains(p.ISR, p.Leader):
			return errors.New("the leader is outside the ISR: " + p.String())
		case slices.ContainsFunc(w.Partitions[0].Replicas, func(r kafka.Replica) bool { return r.HW.Max > r.LEO() }):
			return errors.New("a high watermark is past its log's end")
		}
		return nil
	})
}

var errLoss = errors.New("the leader lacks a record that was acknowledged with acks=all")

// lostCommitted returns the steps whose acks=all writes the leader lacks.
func lostCommitted(w World, steps []scenario.Step) []int {
	p := &w.Partitions[0]
	if w.Leader(p) == nil {
		return nil
	}
	return slices.DeleteFunc(w.Lost(p, w.Leader(p)), func(number int) bool {
		return steps[number-1].Action.(scenario.Produce).Acks != scenario.AcksAll
	})
}

// committedRecordsSurvive returns the invariant for one walk. Kafka leaves a replica in the ELR when a move drops it
// and deletes its log, and may later elect it. So nothing is promised while a broker that was once in that state leads.
func committedRecordsSurvive() invariant {
	emptied, excused := map[NodeID]bool{}, map[int]bool{}
	return func(w World, steps []scenario.Step) error {
		p := w.Partitions[0].Placement
		for _, id := range p.ELR {
			emptied[id] = emptied[id] || !slices.Contains(p.Replicas, id)
		}
		for _, number := range lostCommitted(w, steps) {
			if excused[number] = excused[number] || emptied[p.Leader]; !excused[number] {
				return errLoss
			}
		}
		return nil
	}
}

func TestWithDisksIntactOnlyADroppedELRMemberLosesCommittedRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := walk(t, false, kafka.Rules{}, committedRecordsSurvive()); err != nil {
			t.Fatal(err)
		}
	})
}

// Random walks hardly ever reach the exception, so this schedule shows that it is real.
func TestACleanElectionOfADroppedELRMemberLosesACommittedRecord(t *testing.T) {
	g := NewWithT(t)
	s, err := scenario.Parse("dropped", []byte(`cluster: {brokers: 4}
topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 3}}}
steps: [produce: {value: a}, reassign: {replicas: [1, 2]}, stop: 3, stop: 1, stop: 2, reassign: {replicas: [3, 1, 2]}, start: 3]`))
	g.Expect(err).NotTo(HaveOccurred())
	player, survive := Player{Audit: true}, committedRecordsSurvive()
	worlds, err := player.Start(s, scenario.Profile{Kafka: scenario.NewestVersion(), ELR: true})
	for i, step := range s.Steps {
		g.Expect(err).NotTo(HaveOccurred())
		worlds, err = player.Play(worlds, i+1, step)
		g.Expect(worlds).NotTo(BeEmpty())
		g.Expect(survive(worlds[0], s.Steps)).To(Succeed())
	}
	for _, w := range worlds {
		g.Expect(lostCommitted(w, s.Steps)).To(Equal([]int{1}))
		g.Expect(w.Partitions[0].UncleanEpoch).To(BeZero())
		g.Expect(w.Losses(w.Partitions[0].ID)).To(ConsistOf(HaveField("Permitted", false)))
	}
}

// The audit looks only at what has changed in the leader's log, and must agree with a search of all of it.
func TestTheAuditFindsExactlyTheWritesThatTheLeaderLacks(t *testing.T) {
	holds(t, true, func(w World, _ []scenario.Step) error {
		p := &w.Partitions[0]
		if leader := w.Leader(p); leader != nil && !slices.Equal(w.ledgers[0].missing(), w.Lost(p, leader)) {
			return fmt.Errorf("the audit misses steps %v, and the log %v", w.ledgers[0].missing(), w.Lost(p, leader))
		}
		return nil
	})
}

// The walk must be able to find a loss, or the test above shows nothing.
func TestTheWalkFindsALossIfAcksAllDoesNotWait(t *testing.T) {
	losses := 0
	rapid.Check(t, func(t *rapid.T) {
		if errors.Is(walk(t, false, (kafka.Rules{}).With(kafka.AcksAllWaits), committedRecordsSurvive()), errLoss) {
			losses++
		}
	})
	if losses == 0 {
		t.Error("no schedule lost a record")
	}
}
