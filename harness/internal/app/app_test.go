package app

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func started(t *testing.T, run string) (*WithT, *Process) {
	g, dir := NewWithT(t), t.TempDir()
	g.SetDefaultEventuallyTimeout(10 * time.Second)
	p, err := Start(Spec{Run: run, Dir: dir, Env: []string{"WORD=ready"}, Log: filepath.Join(dir, "log")})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Kill)
	g.Eventually(p.LastWords).Should(ContainSubstring("ready"))
	return g, p
}

func TestAnEndTakesWhatWasLeftInTheBackground(t *testing.T) {
	g, p := started(t, "sleep 600 & echo $WORD; exit 3")
	g.Expect(p.Wait()).To(Equal(Ending{Status: 3, Orphans: 1}))
	g.Expect(p.family.members()).To(BeEmpty())
}

func TestAStopWaitsForChildrenThatAreStillFlushing(t *testing.T) {
	g, p := started(t, `sh -c 'trap "sleep 0.2; echo flushed; exit" TERM; echo $WORD; while :; do sleep 0.05; done' 2>/dev/null & wait`)
	g.Expect(p.Stop(t.Context(), time.Minute)).To(BeFalse())
	g.Expect(p.LastWords()).To(Equal("ready\nflushed"))
	g.Expect(p.Wait().Signalled).To(BeTrue())
}

func TestWhatIgnoresSIGTERMOrLeavesItsGroupIsKilled(t *testing.T) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("setsid is Linux's")
	}
	g, p := started(t, "trap '' TERM; (setsid sleep 600 &); setsid env -i sleep 600 & echo $WORD; exec sleep 600")
	g.Eventually(p.family.members).Should(HaveLen(3))
	members := p.family.members()
	p.Signal(syscall.SIGSTOP)
	g.Expect(p.Stop(t.Context(), 50*time.Millisecond)).To(BeTrue())
	for _, id := range members {
		g.Expect((&family{group: id, mark: "none"}).members()).To(BeEmpty())
	}
}
