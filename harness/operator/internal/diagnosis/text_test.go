package diagnosis

import (
	"testing"

	. "github.com/onsi/gomega"

	"fmt"

	"highwater/model/scenario"
)

func TestTheWorstComeFirstAndTheRestAreCounted(t *testing.T) {
	g := NewWithT(t)
	r := &Report{Partitions: map[string]*Partition{"worst-0": {UnderMinISR: &Spells{Count: 2, Seconds: 1.5, Open: true}}}}
	r.Brokers = map[scenario.NodeID]*Broker{1: {}, 2: {Removed: 1}, 3: {Removed: 4}, 4: {Removed: 1}}
	for i := range 20 {
		r.Partitions[fmt.Sprint("orders-", i)] = &Partition{Shrinks: i}
	}
	g.Expect(brokersBy(r, func(b *Broker) int { return b.Removed })).To(Equal([]scenario.NodeID{3, 2, 4}))
	g.Expect(r.Text()).To(MatchRegexp(`Under min ISR\nworst-0 .* 2x, 1.500 s so far\norders-19 .* not known\n`))
	g.Expect(r.Text()).To(And(ContainSubstring("and 13 more"), Not(ContainSubstring("orders-12"))))
}
