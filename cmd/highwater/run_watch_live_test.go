//go:build live

package main

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"highwater/model/verdict"
)

func TestLiveWatchPlaysEachSaveOnAClusterThatNothingHasUsed(t *testing.T) {
	const text = "cluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\nsteps: [{produce: {value: A}, expect: {readable: [A]}}]\n"
	g, dir, out := NewWithT(t), t.TempDir(), t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	said, ended, path := gbytes.NewBuffer(), make(chan int, 1), fileWith(t, dir, "s.yaml", text)
	go func() {
		ended <- execute(ctx, []string{"run", "--watch", path, "--out", out, "--runtime", testRuntime}, nil, said, said)
	}()
	// after saves the file, and returns the run that follows.
	after := func(text string) (run *verdict.Run, ahead bool) {
		saved := time.Now()
		fileWith(t, dir, "s.yaml", text)
		g.Eventually(said, "2m").Should(gbytes.Say("Watching"))
		run = readReport(t, out).Runs[0]
		return run, run.Began.Before(saved)
	}
	g.Eventually(said, "5m").Should(gbytes.Say("Watching"))

	fileWith(t, dir, "s.yaml", text+"stepz: []")
	g.Eventually(said, "10s").Should(gbytes.Say(`s.yaml:4:1`))
	run, ahead := after(strings.ReplaceAll(text, "A", "B"))
	g.Expect(run).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)))
	g.Expect(ahead).To(BeTrue())

	run, ahead = after(strings.Replace(text, "orders", "other", 1))
	g.Expect(run.Outcome).To(Equal(verdict.Passed))
	g.Expect(ahead).To(BeFalse(), "the spare has another topic")
	interrupt()
	g.Eventually(ended, "1m").Should(Receive(Equal(verdict.ExitInterrupted)))
}
