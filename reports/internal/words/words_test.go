package words

import (
	"testing"

	. "github.com/onsi/gomega"

	"time"
)

func TestALineCannotMoveTheCursorOrTurnTextRound(t *testing.T) {
	NewWithT(t).Expect(Line(" a\x1b[2J\r\nb\u202ec\u2028d\t")).To(Equal("a[2J bc d"))
}

func TestADurationKeepsTwoOrThreeDigits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0 ms", 1260 * time.Microsecond: "1.3 ms", 999 * time.Millisecond: "999 ms", 12340 * time.Millisecond: "12.3 s", 119600 * time.Millisecond: "2 min 0 s",
	} {
		NewWithT(t).Expect(Duration(d)).To(Equal(want))
	}
}

func TestOnlyAWebAddressIsALink(t *testing.T) {
	for source, want := range map[string]bool{"https://example.org/a": true, "javascript:alert(1)": false, "//example.org": false, "http:a": false, "KAFKA-1": false} {
		NewWithT(t).Expect(IsLink(source)).To(Equal(want), source)
	}
}
