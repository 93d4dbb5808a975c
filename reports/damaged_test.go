package reports_test

import (
	"encoding/json"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"testing"

	"highwater/model/judge"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// eachKeyLost takes keys out of a JSON value one at a time: the last that has each path.
func eachKeyLost(value any, path string, taken map[string]int, try func(path string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range slices.Backward(value) {
			eachKeyLost(item, path, taken, try)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner, path := value[key], path+"."+key
			if taken[path]++; taken[path] == 1 {
				delete(value, key)
				try(path)
				value[key] = inner
			}
			eachKeyLost(inner, path, taken, try)
		}
	}
}

func TestATraceThatLacksAKeyIsRefusedOrRendered(t *testing.T) {
	t.Parallel()
	// A key is taken out of the first trace that has it.
	out, taken := t.TempDir(), map[string]int{}
	for _, name := range []string{"live-min-isr", "throttled-move", "isolated-leader", "rolling-restart", "elr-turned-on"} {
		var tree any
		encoded, _ := json.Marshal(newest(t, name).Trace)
		if err := json.Unmarshal(encoded, &tree); err != nil {
			t.Fatal(err)
		}
		eachKeyLost(tree, "", taken, func(path string) {
			path = name + path
			defer func() {
				if p := recover(); p != nil {
					t.Errorf("without %s: %v\n%s", path, p, debug.Stack())
				}
			}()
			var damaged trace.Trace
			if encoded, _ := json.Marshal(tree); json.Unmarshal(encoded, &damaged) != nil {
				t.Fatalf("without %s, the trace is no longer JSON of its type", path)
			}
			if run, err := judge.Judge(&damaged); err == nil {
				reports.NewTerminal(io.Discard).Run(run)
				if err := (reports.Report{Runs: []*verdict.Run{run}}).WriteDir(out); err != nil {
					t.Errorf("without %s: %v", path, err)
				}
			}
		})
	}
}
