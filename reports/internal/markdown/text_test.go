package markdown

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEscapedTextHasNoMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"a|b\nc":         `a\|b c`,
		"<b>&[x](y)":     `&lt;b&gt;&amp;\[x\](y)`,
		"- _a_ no_reply": `\- \_a\_ no_reply`,
		"@team #1":       `@&#8203;team \#1`,
	} {
		NewWithT(t).Expect(escape(text)).To(Equal(want))
	}
}

func TestTextCannotLeaveALinkOrAFence(t *testing.T) {
	g := NewWithT(t)
	g.Expect(link("https://example.org/a>|b")).To(Equal("<https://example.org/a%3E%7Cb>"))
	g.Expect(link("[a](javascript:x)")).To(Equal(`\[a\](javascript:x)`))
	g.Expect(fenced("sh", "```")).To(Equal("````sh\n```\n````\n\n"))
}
