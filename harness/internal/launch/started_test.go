package launch

import (
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnEndIsOursKafkasOrTheMachines(t *testing.T) {
	g := NewWithT(t)
	ours, kafkas := Ending{Signalled: true}, Ending{}
	g.Expect(endingOf(terminated, syscall.SIGTERM, false, false)).To(Equal(ours))
	g.Expect(endingOf(0, syscall.SIGTERM, false, false)).To(Equal(ours))
	g.Expect(endingOf(killed, syscall.SIGKILL, true, true)).To(Equal(ours))
	g.Expect(endingOf(1, 0, false, false)).To(Equal(kafkas))
	g.Expect(endingOf(1, syscall.SIGTERM, false, false)).To(Equal(kafkas), "it halted while it was stopping")
	g.Expect(endingOf(killed, 0, true, false)).To(Equal(Ending{OutOfMemory: true}))
	g.Expect(endingOf(killed, 0, false, false)).Error().To(MatchError(ContainSubstring("other than Highwater")))
	g.Expect(endingOf(1, 0, false, true)).Error().To(MatchError(ContainSubstring("disk is full")))
}
