package forecast

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"highwater/model/scenario"
)

type ids = []NodeID

func clusterOf(minISR int, partitions ...Partition) *Cluster {
	c := &Cluster{Topics: []Topic{{Name: "t", Config: scenario.Config{MinISRSetting: fmt.Sprint(minISR)}, Partitions: partitions}}}
	for i, p := range partitions {
		partitions[i].Index = int32(i)
		for _, id := range p.Replicas {
			c.AddBroker(id)
		}
	}
	return c
}

func inSync(replicas, isr ids) Partition {
	p := Healthy(0, replicas)
	p.Leader, p.ISR = isr[0], slices.Sorted(slices.Values(isr))
	return p
}

func on(c *Cluster, version string) *Cluster {
	c.Kafka, _ = scenario.ParseVersion(version)
	return c
}

func move(index int32, replicas ...NodeID) Move {
	return Move{Partition: scenario.Partition{Topic: "t", Index: index}, Replicas: replicas}
}

func set(name, value string) map[string]scenario.Config {
	return map[string]scenario.Config{"": {name: value}}
}

func mustPredict(t *testing.T, c *Cluster, q Question) *Forecast {
	t.Helper()
	f, err := Predict(c, q)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestForecasts(t *testing.T) {
	three := func() *Cluster { return clusterOf(2, Healthy(0, ids{1, 2, 3})) }
	lagging := func() *Cluster { return clusterOf(1, inSync(ids{1, 2}, ids{1})) }
	unclean := Question{Down: ids{1}, Set: set(UncleanSetting, "true")}
	keepsDead := Question{Down: ids{3}, Moves: []Move{move(0, 1, 2, 3, 4)}}
	for name, test := range map[string]struct {
		cluster  *Cluster
		question Question
		// want is offline, unwritable, at min ISR, stuck and unclean.
		want string
	}{
		"healthy":                          {three(), Question{}, "[] [] [] [] []"},
		"one down":                         {three(), Question{Down: ids{1}}, "[] [] [t-0] [] []"},
		"two down":                         {three(), Question{Down: ids{1, 2}}, "[] [t-0] [] [] []"},
		"all down":                         {three(), Question{Down: ids{1, 2, 3}}, "[t-0] [] [] [] []"},
		"min ISR above RF on 3.6":          {on(three(), "3.6"), Question{Set: set(MinISRSetting, "4")}, "[] [t-0] [] [] []"},
		"min ISR is capped from 3.7":       {on(three(), "3.7"), Question{Set: set(MinISRSetting, "4")}, "[] [] [t-0] [] []"},
		"a laggard cannot lead":            {lagging(), Question{Down: ids{1}}, "[t-0] [] [] [] []"},
		"unclean is ignored on 3.8":        {on(lagging(), "3.8"), unclean, "[t-0] [] [] [] []"},
		"unclean elects from 3.9":          {on(lagging(), "3.9"), unclean, "[] [] [t-0] [] [t-0]"},
		"a move to a dead broker":          {three(), Question{Down: ids{4}, Moves: []Move{move(0, 1, 2, 4)}}, "[] [] [] [t-0] []"},
		"a move that drops the dead":       {three(), Question{Down: ids{2, 3}, Moves: []Move{move(0, 1, 4, 5)}}, "[] [] [] [] []"},
		"a move with nothing to copy from": {three(), Question{Down: ids{1, 2, 3}, Moves: []Move{move(0, 4, 5)}}, "[t-0] [] [] [t-0] []"},
		"keeping a dead replica on 3.7":    {on(three(), "3.7"), keepsDead, "[] [] [] [] []"},
		"keeping a dead replica on 3.8":    {on(three(), "3.8"), keepsDead, "[] [] [] [t-0] []"},
		"keeping a dead replica on 4.3":    {on(three(), "4.3"), keepsDead, "[] [] [] [] []"},
	} {
		f := mustPredict(t, test.cluster, test.question)
		if got := fmt.Sprint(f.Offline, f.Unwritable, f.AtMinISR, f.Stuck, f.Unclean); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAnEligibleReplicaLeadsUntilMinISRIsWritten(t *testing.T) {
	p := inSync(ids{1, 2, 3}, ids{1})
	p.ELR = ids{3}
	if f := mustPredict(t, clusterOf(2, p), Question{Down: ids{1}}); f.Details[0].Leader != 3 || len(f.Unclean) > 0 {
		t.Errorf("got %+v", f)
	}
	if f := mustPredict(t, clusterOf(2, p), Question{Down: ids{1}, Set: set(MinISRSetting, "2")}); len(f.Offline) != 1 {
		t.Errorf("got %+v", f)
	}
}

func TestQuestionsThatDoNotFit(t *testing.T) {
	for want, q := range map[string]Question{
		"broker 7 is not in this cluster (it has 1, 2)": {Down: ids{7}},
		"no rack is known for broker 1, 2":              {Lose: EachRack},
		"choose each-rack":                              {Lose: "all"},
		"too few brokers":                               {Lose: AnyTwo, Down: ids{1}},
		"does not change a forecast":                    {Set: set("retention.ms", "1")},
		"must be a whole number":                        {Set: set(MinISRSetting, "0")},
		`topic "u" is not in`:                           {Set: map[string]scenario.Config{"u": {}}},
		"is not in the cluster's description":           {Moves: []Move{move(5, 1)}},
		"is in the plan twice":                          {Moves: []Move{move(0, 1), move(0, 2)}},
	} {
		if _, err := Predict(clusterOf(1, Healthy(0, ids{1, 2})), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// randomCluster has lagging replicas, mixed replication factors and settings, and a plan.
func randomCluster(random *rand.Rand, brokers, partitions int) (*Cluster, []Move) {
	pick := func() (replicas ids) {
		for _, i := range random.Perm(brokers)[:1+random.IntN(3)] {
			replicas = append(replicas, NodeID(i+1))
		}
		return replicas
	}
	var all []Partition
	var moves []Move
	for i := range partitions {
		replicas := pick()
		all = append(all, inSync(replicas, replicas[random.IntN(3)/2*random.IntN(len(replicas)):]))
		if random.IntN(4) == 0 {
			moves = append(moves, move(int32(i), pick()...))
		}
	}
	c := clusterOf(1+random.IntN(3), all...)
	for id := range NodeID(brokers) {
		c.AddBroker(id + 1).Rack = fmt.Sprint("r", id%3)
	}
	c.Topics[0].Config[UncleanSetting] = fmt.Sprint(random.IntN(2) == 0)
	c.Kafka = scenario.KnownVersions()[random.IntN(len(scenario.KnownVersions()))]
	return c, moves
}

func TestEachCaseIsWhatItsFaultGivesAlone(t *testing.T) {
	for seed := range uint64(40) {
		c, moves := randomCluster(rand.New(rand.NewPCG(seed, 0)), 6, 30)
		for _, lose := range []Lose{EachRack, EachBroker, AnyTwo} {
			all := mustPredict(t, c, Question{Lose: lose, Moves: moves})
			var unwritable []string
			for _, got := range all.Cases {
				f := mustPredict(t, c, Question{Down: got.Lost, Moves: moves})
				want := Case{got.Name, got.Lost, f.QuorumLost, len(f.Offline), len(f.Unclean), len(f.Unwritable), len(f.Stuck), len(f.AtMinISR)}
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
				}
				unwritable = append(unwritable, f.Unwritable...)
			}
			slices.Sort(unwritable)
			if !slices.Equal(slices.Compact(unwritable), slices.Sorted(slices.Values(all.Unwritable))) {
				t.Fatalf("seed %d, %s: %v is not the union of the cases", seed, lose, all.Unwritable)
			}
		}
	}
}
