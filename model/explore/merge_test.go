package explore

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

// sightings walks a space to its full depth, and returns the length of the shortest schedule after which each thing is seen.
// The things are all that a goal or a difference looks at, with brokers named by their place in the assignment.
func sightings(t *testing.T, sp *space, branching branching) (first map[string]int, states int) {
	first = map[string]int{}
	depth := 0
	var lock sync.Mutex
	sp.Progress = func(d, _ int) { depth = d }
	note := func(sides [][]view) (grade, [][]view) {
		var all []string
		for side, views := range sides {
			for _, v := range views {
				all = append(all, fmt.Sprint(side, anonymous(v, sp.reads)))
			}
		}
		thing := fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(all))))
		lock.Lock()
		defer lock.Unlock()
		if _, seen := first[thing]; !seen {
			first[thing] = depth
		}
		return absent, nil
	}
	note(sp.start(0, false).views())
	result := sp.search(t.Context(), []question{{ask: note}}, branching)
	return first, result.States
}

func anonymous(v view, reads bool) string {
	roles := make([]byte, len(v.Replicas))
	for i, id := range v.Replicas {
		for _, has := range []bool{id == v.Leader, slices.Contains(v.ISR, id), slices.Contains(v.ELR, id), slices.Contains(v.Adding, id), slices.Contains(v.Removing, id)} {
			roles[i] = roles[i]<<1 | bit(has)
		}
	}
	return fmt.Sprintf("%v %s %v", roles, v.result, []bool{v.probed, v.served, v.lost != 0, reads && v.hides() == certain, reads && v.hides() == possible})
}

func TestMergingLosesNothingThatAnUnmergedSearchSees(t *testing.T) {
	const lone = "cluster: {brokers: 2}\ntopics: {orders: {replicas: [2, 1], config: {unclean.leader.election.enable: true}}}"
	const placed = "cluster: {racks: {a: [1, 2], b: [3]}}\ntopics: {orders: {partitions: 1, replication_factor: 2}}"
	const spares = "cluster: {brokers: 4}\ntopics: {orders: {replicas: [3, 1]}}"
	for name, c := range map[string]struct {
		text      string
		profiles  []scenario.Profile
		options   Options
		branching branching
		reads     bool
	}{
		"cuts":        {pair, []scenario.Profile{newest}, within(4, Kill, Cut).writing(scenario.AcksOne), eachOutcome, true},
		"wipes":       {pair, []scenario.Profile{newest}, within(7, Stop, Wipe).down(2), eachOutcome, false},
		"checkpoints": {pair, []scenario.Profile{v39}, within(6, Kill).down(2), eachOutcome, true},
		"forks":       {lone, []scenario.Profile{v39}, within(8, Stop).down(2), eachOutcome, false},
		"pauses":      {lone, []scenario.Profile{newest}, within(5, Pause).writing(scenario.AcksNone, scenario.AcksAll), eachOutcome, true},
		"placements":  {placed, []scenario.Profile{newest}, within(4, Rack, Stop, Preferred), eachOutcome, false},
		"spares":      {spares, []scenario.Profile{newest}, within(4, Stop, Reassign), eachOutcome, false},
		"versions":    {pair, []scenario.Profile{v39, newest}, within(5, Kill, Wipe).down(2), allOutcomes, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			walk := func(unmerged bool) (map[string]int, int) {
				sp, err := newSpace(parse(t, c.text), c.profiles, c.options)
				g.Expect(err).NotTo(HaveOccurred())
				sp.unmerged, sp.reads, sp.layouts = unmerged, c.reads, nil
				g.Expect(sp.addLayouts()).To(Succeed())
				return sightings(t, sp, c.branching)
			}
			merged, few := walk(false)
			unmerged, many := walk(true)
			t.Logf("%d things seen, in %d states against %d", len(merged), few, many)
			g.Expect(merged).To(Equal(unmerged))
			g.Expect(3 * few).To(BeNumerically("<", many))
		})
	}
}

func TestPositionsThatDifferOnlyInNamesShareADigest(t *testing.T) {
	g := NewWithT(t)
	digests := func(replicas string, killed scenario.NodeID) digest {
		sp, err := newSpace(parse(t, "cluster: {brokers: 4}\ntopics: {t: {replicas: "+replicas+"}}"), []scenario.Profile{newest}, DefaultOptions())
		g.Expect(err).NotTo(HaveOccurred())
		kill := move{action: scenario.SignalNodes{Signal: scenario.Kill, Nodes: scenario.Nodes(killed)}}
		return sp.digest(sp.play(sp.start(0, false), kill), new([]byte))
	}
	g.Expect(digests("[4, 1, 3]", 4)).To(Equal(digests("[1, 2, 3]", 1)))
	g.Expect(digests("[4, 1, 3]", 1)).To(Equal(digests("[1, 2, 3]", 2)))
	g.Expect(digests("[1, 2, 3]", 3)).NotTo(Equal(digests("[1, 2, 3]", 2)), "the order of the replicas decides elections")
}
