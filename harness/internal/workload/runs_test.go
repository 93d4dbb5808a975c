package workload

import (
	"testing"

	"highwater/model/trace"
)

func TestARunEndsAtAGapAPauseOrAnElection(t *testing.T) {
	l := idleLoad()
	l.acknowledge(0, 0, 0, 2)
	l.acknowledge(5*ms, 0, 2, 1)
	l.acknowledge(10*ms, 0, 4, 1)
	l.acknowledge(500*ms, 0, 5, 1)
	l.acknowledge(505*ms, 1, 6, 1)
	wantAudit(t, l, logOf(0).startingAt(0, false), trace.Tally{Acknowledged: 6, Lost: 6},
		runOf(trace.LostRun, 3, 0, 0, 7), runOf(trace.LostRun, 1, 4, 10, 12), runOf(trace.LostRun, 1, 5, 500, 502), runOf(trace.LostRun, 1, 6, 505, 507))
}

func TestDuplicatedAndUnreadRunsHaveTheOffsetsAsStored(t *testing.T) {
	l := idleLoad()
	l.acknowledge(0, 0, 12, 2)
	l.acknowledge(5*ms, 0, 14, 2)
	l.read(0, 10, 2)
	wantAudit(t, l, logOf(10, 0, 1, 0, 1, 2, 3).startingAt(10, false), trace.Tally{Acknowledged: 4, Readable: 4, Duplicated: 2},
		runOf(trace.DuplicatedRun, 2, 12, 0, 2), runOf(trace.UnreadRun, 2, 14, 5, 7))
}

func TestManyRunsAreJoinedButNeverAcrossAnElection(t *testing.T) {
	l := idleLoad()
	const each = 5 * maxRuns
	for i := range int64(2 * each) {
		l.acknowledge(trace.Time(i)*1000*ms, int32(i/each), 2*i, 1)
	}
	wantAudit(t, l, logOf(0).startingAt(0, false), trace.Tally{Acknowledged: 2 * each, Lost: 2 * each},
		runOf(trace.LostRun, each, 0, 0, (each-1)*1000+2), runOf(trace.LostRun, each, 2*each, each*1000, (2*each-1)*1000+2))
}
