package runner

import (
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"highwater/harness/internal/launch"
)

// cpuReading is CPU time since the machine, or a node, started.
type cpuReading struct {
	// pressure is for how long some task has waited for a CPU. It is 0 where the kernel does not say.
	pressure time.Duration
	// idle is summed over the CPUs, of which there are so many.
	idle  time.Duration
	cores int
	// nodes lacks those that do not run on this machine's kernel.
	nodes map[*launch.JVM]time.Duration
}

func readCPU(nodes []*launch.JVM) cpuReading {
	reading := cpuReading{nodes: map[*launch.JVM]time.Duration{}}
	text, _ := os.ReadFile("/proc/pressure/cpu")
	var average float64
	var microseconds int64
	_, _ = fmt.Sscanf(string(text), "some avg10=%f avg60=%f avg300=%f total=%d", &average, &average, &average, &microseconds)
	reading.pressure = time.Duration(microseconds) * time.Microsecond
	cores, _ := cpu.Times(true) // Without them, no time counts as idle.
	for _, core := range cores {
		reading.idle += time.Duration((core.Idle + core.Iowait) * float64(time.Second))
	}
	reading.cores = max(len(cores), 1)
	for _, node := range nodes {
		if used, known := node.CPU(); known {
			reading.nodes[node] = used
		}
	}
	return reading
}

// cpuMeter tells how much of the nodes' wait for a CPU is the machine's doing. What they burn themselves is not.
type cpuMeter struct {
	last cpuReading
	// excess is what the nodes seemed to use beyond all that was used, since the kernel counts in ticks.
	excess time.Duration
}

// withheld returns the part of the time since the last reading for which the machine kept a CPU from the run.
func (m *cpuMeter) withheld(now cpuReading, elapsed time.Duration) time.Duration {
	others := time.Duration(now.cores)*elapsed - m.excess
	for node, used := range now.nodes {
		others -= used - m.last.nodes[node]
	}
	// The lateness of the watch's own timer is a measure on every system. It also shows a throttled cgroup or a paused VM, which seem idle.
	late := min(elapsed-machineTick, others)
	others -= now.idle - m.last.idle
	waited := min(now.pressure-m.last.pressure, others)
	m.last, m.excess = now, min(max(-others, 0), machineTick)
	return max(late, waited, 0)
}
