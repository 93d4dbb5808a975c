package forecast

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"highwater/model/scenario"
)

func reread(t *testing.T, sketch *Sketch, err error) *scenario.Scenario {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	text := scenario.Marshal(sketch.Scenario)
	s, err := scenario.Parse("s.yaml", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return s
}

func patterns(c *Cluster, of func(*Broker) string) []string {
	distinct := map[string]bool{}
	for _, topic := range c.Topics {
		for _, p := range topic.Partitions {
			pattern := fmt.Sprint(settingsOf(topic.Config, c.Config))
			for _, id := range p.Replicas {
				pattern += " " + of(c.Broker(id))
			}
			distinct[pattern] = true
		}
	}
	return slices.Sorted(maps.Keys(distinct))
}

func TestShapeKeepsEachPatternOnce(t *testing.T) {
	for brokers, of := range map[int]func(*Broker) string{
		5:  func(b *Broker) string { return fmt.Sprint(b.ID, b.Rack) },
		60: func(b *Broker) string { return b.Rack },
	} {
		c, _ := randomCluster(rand.New(rand.NewPCG(1, 0)), brokers, 3000)
		sketch, err := Shape(c, "x")
		small := FromScenario(reread(t, sketch, err))
		if got, want := patterns(small, of), patterns(c, of); !slices.Equal(got, want) || small.Size() != len(want) || len(small.Brokers) > maxBrokers {
			t.Errorf("%d brokers became %d, with %d partitions:\ngot  %q\nwant %q", brokers, len(small.Brokers), small.Size(), got, want)
		}
	}
}

func TestShapeRenamesWhatCannotRun(t *testing.T) {
	c := clusterOf(1, Healthy(0, ids{scenario.FirstControllerID, 2}), Healthy(1, ids{2}))
	c.Topics[0].Name = "__consumer_offsets"
	sketch, err := Shape(c, "x")
	s := reread(t, sketch, err)
	if s.Topics[0].Name != "internal-consumer_offsets" || len(s.Topics) != 2 || !strings.Contains(s.Description, "__consumer_offsets as") {
		t.Errorf("%s", scenario.Marshal(s))
	}
}

func TestAScenarioThatKafkaPlacesIsSpreadOverRacks(t *testing.T) {
	s, err := scenario.Parse("s", []byte("name: s\ncluster: {racks: {a: [1, 2], b: [3, 4], c: [5]}}\n"+
		"topics: {t: {partitions: 12, replication_factor: 3, config: {min.insync.replicas: 2}}}\nsteps: [{kill: 1}]\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range mustPredict(t, FromScenario(s), Question{Lose: EachRack}).Cases {
		if c.AtMinISR != 12 {
			t.Errorf("%+v", c)
		}
	}
}

// The notes of a proof's writes say how many partitions each stands for, and the sums must be the forecast's.
func TestAProofStandsForTheWholeForecast(t *testing.T) {
	for seed := range uint64(40) {
		c, moves := randomCluster(rand.New(rand.NewPCG(seed, 1)), 4+int(seed%2)*30, 60)
		q := Question{DownRacks: []string{"r0"}, Moves: moves}
		f := mustPredict(t, c, q)
		sketch, err := Proof(c, q, "x")
		counts := map[scenario.Result]int{}
		for _, step := range reread(t, sketch, err).Steps {
			if _, writes := step.Action.(scenario.Produce); writes {
				var first string
				var more int
				_, _ = fmt.Sscanf(step.Note, "Stands for %s and %d more", &first, &more)
				counts[step.Expect[0].Result[0]] += 1 + more
			}
		}
		got := []int{counts[scenario.ResultNoLeader], counts["NOT_ENOUGH_REPLICAS"], counts[scenario.ResultOK]}
		want := []int{len(f.Offline), len(f.Unwritable), 60 - len(f.Offline) - len(f.Unwritable)}
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v; dropped %q", seed, got, want, sketch.Dropped)
		}
	}
}

func TestAProofIsSkippedWhereTheRulesDiffer(t *testing.T) {
	sketch, err := Proof(clusterOf(2, Healthy(0, ids{1, 2, 3})), Question{Down: ids{3}, Moves: []Move{move(0, 1, 2, 3, 4)}}, "x")
	if got := reread(t, sketch, err).Requires.Kafka; len(got) != 1 || got[0].String() != ">=4.3" {
		t.Errorf("got %v", got)
	}
}
