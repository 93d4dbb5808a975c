package explore

import (
	"runtime"
	"testing"
	"time"
)

// BenchmarkSearch searches a safe configuration on one core and then on two.
func BenchmarkSearch(b *testing.B) {
	if runtime.NumCPU() < 2 {
		b.Skip("the speed-up needs two cores")
	}
	s, options := parse(b, safe), DefaultOptions()
	options.Depth = 7
	var took [3]time.Duration
	var result *Result
	states := 0
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for b.Loop() {
		for _, cores := range []int{1, 2} {
			runtime.GOMAXPROCS(cores)
			began := time.Now()
			result, _ = Search(b.Context(), s, newest, LostAck, options)
			took[cores] += time.Since(began)
		}
		states += result.States
	}
	b.ReportMetric(float64(states)/took[1].Seconds(), "states/s/1core")
	b.ReportMetric(float64(states)/took[2].Seconds(), "states/s/2cores")
	b.ReportMetric(took[1].Seconds()/took[2].Seconds(), "speed-up")
	b.ReportMetric(float64(result.States), "states")
}

// BenchmarkMemory weighs the live heap between two depths, and fails if the memory limit allows too little for a state.
func BenchmarkMemory(b *testing.B) {
	var heap, states []int
	options := DefaultOptions()
	options.Depth, options.Progress = 7, func(_, n int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap, states = append(heap, int(stats.HeapAlloc)), append(states, n)
	}
	for b.Loop() {
		heap, states = nil, nil
		_, _ = Search(b.Context(), parse(b, safe), newest, LostAck, options)
	}
	last := len(heap) - 1
	perState := float64(heap[last]-heap[0]) / float64(states[last]-states[0])
	if b.ReportMetric(perState, "B/state"); 2*perState > bytesPerState {
		b.Errorf("a state takes %.0f bytes, and as much again in garbage, but the limit allows %d", perState, bytesPerState)
	}
}
