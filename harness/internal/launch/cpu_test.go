package launch

import (
	"os"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheCPUTimeOfAProcessIsWhatTheKernelChargesIt(t *testing.T) {
	var usage syscall.Rusage
	charged := func() time.Duration {
		NewWithT(t).Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &usage)).To(Succeed())
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := charged()
	for before < 100*time.Millisecond {
		before = charged()
	}
	used, err := cpuTime(os.Getpid())
	// It is counted in ticks, once for each of two modes.
	NewWithT(t).Expect(used, err).To(And(BeNumerically(">=", before-20*time.Millisecond), BeNumerically("<=", charged())))
}
