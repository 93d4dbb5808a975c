package runner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/launch"
)

func TestOnlyCPUThatOthersHaveIsHeldAgainstTheMachine(t *testing.T) {
	const tick = machineTick
	for name, c := range map[string]struct{ elapsed, pressure, idle, nodes, want time.Duration }{
		"an idle machine":                       {tick, 0, 2 * tick, 0, 0},
		"nodes that burn both cores":            {tick, tick, 0, 2 * tick, 0},
		"nodes that make the watch late":        {3 * tick, 3 * tick, 0, 6 * tick, 0},
		"another program, with a core to spare": {tick, 0, tick, 0, 0},
		"busy loops":                            {tick, tick, 0, tick / 2, tick},
		"a paused machine, which seems idle":    {10 * tick, 0, 20 * tick, 0, 9 * tick},
	} {
		reading := cpuReading{pressure: c.pressure, idle: c.idle, cores: 2, nodes: map[*launch.JVM]time.Duration{{}: c.nodes}}
		NewWithT(t).Expect(new(cpuMeter).withheld(reading, c.elapsed)).To(Equal(c.want), name)
	}
}
