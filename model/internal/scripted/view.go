// Package scripted holds what scripted producers and consumers were told against the guarantees of transactions and groups.
// It knows none of Kafka's rules, so it serves a recorded run and a predicted one alike. Its ledgers are never changed in place.
package scripted

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// View is the cluster at the end of a step. Each function reports false where there is no answer to rely on.
type View struct {
	Step        int
	Static      scenario.Config
	Log         func(scenario.Partition) (Log, bool)
	Transaction func(id string) (trace.TransactionProbe, bool)
	Group       func(name string) (trace.GroupProbe, bool)
	// Unsafe says why a leader that was elected in or after a step may lack committed records. It is empty if none may.
	Unsafe func(p scenario.Partition, since int) string
}

// Log is a leader's.
type Log struct {
	Spans []trace.Span
	// Start is the offset below which records have been deleted, and Thinned is set if compaction may have removed others.
	Start, HW int64
	Thinned   bool
	// Mixed is set if the spans of other writers may hold markers and aborted records.
	Mixed bool
}

func (v View) coordinatorOf(topic, key string) scenario.Partition {
	return scenario.CoordinatorOf(scenario.InternalTopic(topic, v.Static), key)
}

// unsafeIn returns the first reason that Unsafe gives for some partitions.
func (v View) unsafeIn(since int, partitions ...scenario.Partition) string {
	for _, p := range partitions {
		if why := v.Unsafe(p, since); why != "" {
			return "in " + p.String() + ", " + why
		}
	}
	return ""
}

// Findings is what a ledger has found so far.
type Findings struct {
	// Violations are in the order in which they showed. A guarantee that was broken stays broken.
	Violations []verdict.Violation
	// Unjudged says why the latest view left something open, once for each transaction or commit.
	Unjudged []string

	reported map[fault]bool
}

// fault is one guarantee, for what began in one step.
type fault struct {
	guarantee scenario.Guarantee
	step      int
	partition scenario.Partition
}

// report keeps the first violation of a guarantee by what began in a step. An excuse permits it.
func (f *Findings) report(step int, v verdict.Violation, excuse string) {
	key := fault{v.Guarantee, step, v.Partition}
	if f.reported[key] {
		return
	}
	reported := map[fault]bool{key: true}
	maps.Copy(reported, f.reported)
	v.Permitted, v.Why = excuse != "", cmp.Or(excuse, v.Why)
	f.reported, f.Violations = reported, append(slices.Clip(f.Violations), v)
}

// Coverage sums up the findings on so many transactions or commits, at the end of a run's last step.
func (f Findings) Coverage(checker verdict.Checker, count, last int) verdict.Coverage {
	coverage := verdict.Coverage{Checker: checker, Judged: int64(count - len(f.Unjudged)), Of: int64(count), Gaps: []verdict.Gap{}}
	for _, reason := range slices.Compact(slices.Sorted(slices.Values(f.Unjudged))) {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: last, Through: last, Reason: reason})
	}
	return coverage
}

// Supply adds the findings to what `violates` is checked against.
func (f Findings) Supply(facts *expect.Facts) {
	for _, v := range f.Violations {
		if !v.Permitted && facts.Violated != nil {
			*facts.Violated = append(*facts.Violated, v.Guarantee)
		}
	}
	if len(f.Unjudged) > 0 {
		facts.Unaudited = cmp.Or(facts.Unaudited, f.Unjudged[0])
	}
}
