package app

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func started(t *testing.T, run string) (*WithT, *Process) {
	g, dir := NewWithT(t), t.TempDir()
	g.SetDefaultEventuallyTimeout(10 * time.Second)
	p, err := Start(Spec{Run: run, Dir: dir, Env: []string{"WORD=ready"}, Output: new(Output)})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Kill)
	g.Eventually(p.LastWords).Should(ContainSubstring("ready"))
	return g, p
}

func TestAnEndTakesWhatWasLeftInTheBackgroundAndSaysSo(t *testing.T) {
	g, p := started(t, "sleep 600 & echo $WORD; exit 3")
	g.Expect(p.HowItEnded()).To(HavePrefix("it ended with status 3, and the processes that it left in the background were killed"))
}
