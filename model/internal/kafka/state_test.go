package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	. "github.com/onsi/gomega"

	"highwater/model/internal/kafka"
)

// A prediction and a search keep many states and drop those with equal keys. These tests check what that relies on.

// play runs one line of a script.
func (c *cluster) play(t *testing.T, line string) string {
	cmd, args, err := datadriven.ParseLine(line)
	if err != nil {
		t.Fatal(err)
	}
	return c.do(t, &datadriven.TestData{Cmd: cmd, CmdArgs: args})
}

func (c *cluster) key() string { return string(c.AppendKey(nil)) }

// fork returns a cluster that goes on from a clone of the state.
func (c *cluster) fork() *cluster {
	forked := *c
	forked.State, forked.values = c.Clone(), slices.Clone(c.values)
	return &forked
}

// randomLines returns a seeded script. Each broker's id is written as in <2>, so that it can be replaced.
func randomLines(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	lines := []string{"cluster replicas=(<1>,<2>,<3>) min-isr=2 " + pick("kafka=3.6.2", "kafka=3.9.2", "kafka=4.0.0 elr", "elr")}
	for i := range 25 {
		order := random.Perm(3)
		a, b := fmt.Sprintf("<%d>", order[0]+1), fmt.Sprintf("<%d>", order[1]+1)
		lines = append(lines, pick(
			"kill "+a, "stop "+a, "start "+a, "start "+b, "pause "+a, "resume "+a, "resume "+b, "wipe "+a,
			"cut from="+a+" to="+b, "cut traffic=controller from="+a, "heal", "heal", "reassign "+a+" "+b, "elect preferred", "elect unclean",
			fmt.Sprintf("produce v%d", i), fmt.Sprintf("produce v%d acks=1", i), fmt.Sprintf("produce v%d acks=1 via=%s", i, a),
		))
	}
	return lines
}

var (
	sameIDs    = strings.NewReplacer("<1>", "1", "<2>", "2", "<3>", "3")
	rotatedIDs = strings.NewReplacer("<1>", "2", "<2>", "3", "<3>", "1")
)

// walk plays seeded scripts, and calls visit before each command but the first, for as long as the state is modelled.
func walk(t *testing.T, visit func(c *cluster, next string)) {
	visits := 0
	for seed := range uint64(150) {
		c := &cluster{quiet: true}
		for i, line := range randomLines(seed) {
			if line = sameIDs.Replace(line); i > 0 {
				visits++
				visit(c, line)
			}
			if c.play(t, line); c.Unmodelled != "" {
				break
			}
		}
	}
	NewWithT(t).Expect(visits).To(BeNumerically(">", 2000), "the walks end too early to test much")
}

func TestACloneChangesApart(t *testing.T) {
	walk(t, func(c *cluster, next string) {
		key, shown := c.key(), c.show("")
		forked := c.fork()
		if forked.key() != key {
			t.Fatalf("a clone has another key:\n%s", shown)
		}
		if forked.play(t, next); c.key() != key || c.show("") != shown {
			t.Fatalf("%q on a clone changed\n%s\nto\n%s", next, shown, c.show(""))
		}
	})
}

func TestStatesWithOneKeyLookAndGoOnAlike(t *testing.T) {
	type start struct{ key, next string }
	outputs := map[start]string{}
	met := 0
	walk(t, func(c *cluster, _ string) {
		rebased := c.fork()
		rebased.Rebase()
		// Records are told apart by their step, not by their value.
		for i := range rebased.values {
			rebased.values[i] = fmt.Sprint(i)
		}
		for _, next := range []string{"heal", "kill 1", "start 2", "resume 3"} {
			at, output := start{rebased.key(), next}, rebased.show("")+rebased.showMoves()+rebased.fork().play(t, next)
			if earlier, ok := outputs[at]; ok {
				if met++; earlier != output {
					t.Fatalf("two states have one key, but with %q one gives\n%s\nand the other\n%s", next, earlier, output)
				}
			}
			outputs[at] = output
		}
	})
	NewWithT(t).Expect(met).To(BeNumerically(">", 1000))
}

// Renaming the brokers and then taking a step gives what taking the step and then renaming does.
func TestNoRuleLooksAtTheValueOfAnID(t *testing.T) {
	rotate := func(c *cluster) *cluster {
		c = c.fork()
		c.Rename(func(id kafka.NodeID) kafka.NodeID {
			if id >= 1 && id <= 3 {
				return id%3 + 1
			}
			return id
		})
		return c
	}
	// The script takes the first of two moves that are due together, which depends on ids. So the moves are made one by one.
	oneStep := regexp.MustCompile(`^(kill|stop|start|pause|resume|wipe|cut|heal)\b`)
	for seed := range uint64(100) {
		c := &cluster{quiet: true}
		for _, line := range randomLines(seed) {
			if oneStep.MatchString(line) {
				plain, renamed := c.fork(), rotate(c)
				plain.play(t, sameIDs.Replace(line)+" nowait")
				renamed.play(t, rotatedIDs.Replace(line)+" nowait")
				outcomes := func(c *cluster, finish func(*cluster) *cluster) []string {
					keys := []string{finish(c).key()}
					for _, move := range c.Moves() {
						next := c.fork()
						next.apply(move)
						keys = append(keys, finish(next).key())
					}
					slices.Sort(keys)
					return keys
				}
				if !slices.Equal(outcomes(plain, rotate), outcomes(renamed, (*cluster).fork)) {
					t.Fatalf("seed %d: %q goes differently under other ids after\n%s", seed, line, c.show(""))
				}
			}
			if c.play(t, sameIDs.Replace(line)); c.Unmodelled != "" {
				break
			}
		}
	}
}

func TestBlurringTakesNoMoveAway(t *testing.T) {
	walk(t, func(c *cluster, next string) {
		exact := c.fork()
		exact.play(t, next+" nowait")
		exact.Rebase()
		blurred := exact.fork()
		blurred.Blur()
		for _, move := range exact.Moves() {
			if !slices.ContainsFunc(blurred.Moves(), func(m kafka.Move) bool {
				return describe(m) == describe(move) && blurred.earliest(m) <= exact.earliest(move) && m.When.Max >= move.When.Max
			}) {
				t.Fatalf("after %q, blurring turns\n%s\ninto\n%s", next, exact.showMoves(), blurred.showMoves())
			}
		}
	})
}

func TestCondensingForgetsOnlyHowMuchHasHappened(t *testing.T) {
	condensed := func(script string) string {
		c := &cluster{}
		for line := range strings.SplitSeq("cluster replicas=(1,2); "+script, "; ") {
			c.play(t, line)
		}
		c.Rebase()
		c.Blur()
		c.Partitions[0].Condense(0)
		return c.key()
	}
	g := NewWithT(t)
	behind := condensed("produce A; stop 2; produce B")
	g.Expect(condensed("produce A; produce B; stop 2; produce C; produce D")).To(Equal(behind))
	g.Expect(condensed("produce A; produce B; stop 2")).NotTo(Equal(behind), "broker 2 lacks nothing")
	g.Expect(condensed("stop 2; produce A; produce B")).NotTo(Equal(behind), "broker 2 has nothing")
}
