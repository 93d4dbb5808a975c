package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"highwater/model/trace"
)

const (
	// stallGap is how late a timer of the harness's must be to prove that the machine, or the harness, stood still.
	stallGap = 750 * time.Millisecond
	// contendedShare is the part of a delay for which something must have waited for a CPU, if that is to explain it.
	contendedShare = 1.0 / 3
	// recovery is for how long there must be less contention than that, for the machine to have recovered.
	recovery = time.Second
	// contentionMemory is how long samples are kept. No wait that ends in a verdict is longer.
	contentionMemory = 15 * time.Minute
)

// evidence turns measurements into troubles. It reads no clock and no file.
type evidence struct {
	samples  []contention
	troubles []trace.Trouble
	stalls   []trace.Interval
}

// contention is for how long, up to some moment, something that was ready to run had to wait for a CPU.
type contention struct {
	at     trace.Time
	waited time.Duration
}

// sample adds the time since the last sample, of which so much was spent waiting for a CPU.
func (e *evidence) sample(now trace.Time, waited time.Duration) {
	last := contention{at: now}
	if len(e.samples) > 0 {
		last = e.samples[len(e.samples)-1]
	}
	if gap := (trace.Interval{From: last.at, To: now}); now-last.at > stallGap {
		e.stalls = append(e.stalls, gap)
		e.troubles = append(e.troubles, trace.Trouble{Kind: trace.Stalled, Interval: gap, Detail: "Highwater itself did not run for " + seconds(now-last.at)})
	}
	e.samples = append(e.samples, contention{now, last.waited + min(waited, now-last.at)})
	for e.samples[0].at < now-contentionMemory {
		e.samples = e.samples[1:]
	}
}

// waited returns the wait for a CPU in the samples that overlap an interval.
func (e *evidence) waited(during trace.Interval) time.Duration {
	if len(e.samples) == 0 {
		return 0
	}
	index := func(at trace.Time) int {
		i, _ := slices.BinarySearchFunc(e.samples, at, func(c contention, at trace.Time) int { return cmp.Compare(c.at, at) })
		return min(i, len(e.samples)-1)
	}
	return e.samples[index(during.To)].waited - e.samples[max(index(during.From+1)-1, 0)].waited
}

// delayed takes note of something that took too long. It is a trouble only if others had the CPU meanwhile, and only for as long as they did.
func (e *evidence) delayed(d delay) {
	length := d.To - d.From
	waited := min(e.waited(d.Interval), length)
	if length <= 0 || float64(waited) < contendedShare*float64(length) {
		return
	}
	during := d.Interval
	for during.To-during.From > waited && float64(e.waited(trace.Interval{From: during.To - recovery, To: during.To})) < contendedShare*float64(recovery) {
		during.To -= machineTick
	}
	detail := fmt.Sprintf("%s for %s, and for %s of that other programs had the CPU", d.what, seconds(length), seconds(waited))
	e.troubles = append(e.troubles, trace.Trouble{Kind: trace.Starved, Interval: during, Detail: detail})
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
