package app

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOutputKeepsItsStartAndItsEndInWholeLines(t *testing.T) {
	const line = "00000000 of many lines\n"
	for _, lines := range []int{0, 3, 2 * kept / len(line), 2*kept/len(line) + 1, 9 * kept / len(line)} {
		g, output, all := NewWithT(t), new(Output), new(strings.Builder)
		for i := range lines {
			fmt.Fprintf(io.MultiWriter(output, all), "%08d of many lines\n", i)
		}
		start, rest, capped := strings.Cut(output.String(), "[")
		count, end, _ := strings.Cut(rest, " bytes left out]\n")
		g.Expect(capped).To(Equal(all.Len() > 2*kept))
		g.Expect(strings.HasPrefix(all.String(), start) && strings.HasSuffix(all.String(), end)).To(BeTrue())
		g.Expect([]int{len(start) % len(line), len(end) % len(line)}).To(HaveEach(0))
		g.Expect(len(start) + len(end)).To(BeNumerically("~", min(all.Len(), 2*kept), 2*len(line)))
		g.Expect(cmp.Or(count, "0")).To(Equal(fmt.Sprint(all.Len() - len(start) - len(end))))
		g.Expect(cap(output.end)).To(BeNumerically("<", 3*kept))
	}
}

func TestEachRunOfAFloodHasItsOwnLastWords(t *testing.T) {
	g, output := NewWithT(t), new(Output)
	for _, c := range [][2]string{{"echo first", "first"}, {"head -c 50000000 /dev/zero; echo; echo last", "last"}, {"true", ""}} {
		p, err := Start(Spec{Run: c[0], Output: output})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(p.Wait().Status).To(BeZero())
		g.Expect(p.LastWords()).To(Equal(c[1]))
	}
	g.Expect(output.String()).To(Equal("first\n[50000001 bytes left out]\nlast\n"))
}
