package getopt

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOptionsAreReadInEverySpelling(t *testing.T) {
	g := NewWithT(t)
	for _, line := range []string{"-v -o out in", "-vo out in", "in -voout", "-v --output out in", "-o first -v in --output=out"} {
		parsed := Grammar{Valued: "o output"}.Parse(strings.Fields(line))
		value, _ := parsed.Value("o", "output")
		g.Expect(value).To(Equal("out"), line)
		g.Expect(parsed.Has("v")).To(BeTrue(), line)
		g.Expect(parsed.Has("u")).To(BeFalse(), line)
		g.Expect(parsed.Operands).To(Equal([]string{"in"}), line)
	}
}

func TestWhereOptionsEnd(t *testing.T) {
	g, words := NewWithT(t), strings.Fields("-a host -b -- -c")
	g.Expect(Grammar{}.Parse(words)).To(Equal(Parsed{Options: []Option{{"a", ""}, {"b", ""}}, Operands: []string{"host"}, Rest: []string{"-c"}}))
	g.Expect(Grammar{Ordered: true}.Parse(words)).To(Equal(Parsed{Options: []Option{{"a", ""}}, Operands: words[1:]}))
}
