package scenario

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestALongMapReadsInOrderWithItsAnchorsAndLines(t *testing.T) {
	for _, count := range []int{pieceKeys, pieceKeys + 1, pieceKeys + 2, pieceKeys + 3, 3 * pieceKeys} {
		g, text := NewWithT(t), "topics:\n"
		for i := range count {
			forms := []string{"  t%d: &last {replicas: [1, 2]} # braces\n", "  t%d: *last\n", "  't%d':\n    replicas:\n    - 1\n    - 2\n"}
			text += fmt.Sprintf(forms[i%len(forms)], i)
		}
		text += "steps:\n- kill: 1\n"
		s := mustParse(t, text)
		g.Expect(s.Topics).To(HaveLen(count))
		g.Expect(s.Steps).To(HaveLen(1))
		for i, topic := range s.Topics {
			g.Expect(topic).To(And(HaveField("Name", fmt.Sprint("t", i)), HaveField("ReplicationFactor", 2)))
		}
		before, _, _ := strings.Cut(text, "t100:")
		line := 1 + strings.Count(before, "\n")
		for _, mistake := range []string{"t100: *nothing", "t100: a: b", "t1: *last"} {
			_, err := Parse("mine", []byte(strings.Replace(text, "t100: *last", mistake, 1)))
			g.Expect(err).To(MatchError(HavePrefix("mine:%d:", line)), mistake)
		}
	}
}
