package groups_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/groups"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

type (
	exchange = checktest.Exchange
	kinds    = []trace.RunKind
)

const ok = scenario.ResultOK

var one = []history.Place{checktest.Place}

func member(id string) history.Member { return history.Member{Group: checktest.Group, ID: id} }

func fetch(x *exchange, from, to int64, isolation *history.Isolation) {
	fetched := &history.Fetched{Place: checktest.Place, Isolation: isolation}
	for _, b := range x.Log.Batches {
		if from <= b.Offset && b.Offset < to {
			fetched.Pieces = append(fetched.Pieces, history.Piece{Range: history.Range{From: b.Offset, To: b.End}, Epoch: b.Epoch, Kind: b.Kind, Producer: b.Producer})
		}
	}
	x.Add(&history.Positioned{Stamp: x.Stamp(), Place: checktest.Place, Offset: from}, fetched)
	fetched.Stamp = x.Stamp()
}

func read(x *exchange, from, to int64) { fetch(x, from, to, nil) }

func lookUp(x *exchange) { x.Add(&history.LookedUp{Stamp: x.Stamp(), Group: checktest.Group}) }

func commitAs(x *exchange, id string, generation int32, offset int64, result scenario.Result) {
	x.Ask(&history.Committing{Stamp: x.Stamp(), Member: member(id), Place: checktest.Place, Offset: offset, Generation: generation}, result, 0)
}

func commit(x *exchange, offset int64) { commitAs(x, "", -1, offset, ok) }

func fill(x *exchange, records int) {
	for range records {
		x.Store(x.Batch("v"))
	}
}

func count(found *groups.Findings, kind trace.RunKind) (sum int64) {
	for _, flaw := range found.Flaws {
		if flaw.Kind == kind {
			sum += flaw.Records
		}
	}
	return sum
}

func TestWhatCountsAsASkipOrARedelivery(t *testing.T) {
	type figures struct{ consumed, redelivered, skipped, sought, vanished int64 }
	for name, c := range map[string]struct {
		play func(*exchange)
		want figures
	}{
		"a group that starts late":   {func(x *exchange) { read(x, 5, 8); commit(x, 8) }, figures{consumed: 3}},
		"a restart before a commit":  {func(x *exchange) { read(x, 0, 4); lookUp(x); read(x, 0, 6); commit(x, 6) }, figures{consumed: 6, redelivered: 4}},
		"a commit ahead":             {func(x *exchange) { read(x, 0, 4); commit(x, 7) }, figures{consumed: 4, skipped: 3}},
		"a restart at the log's end": {func(x *exchange) { read(x, 0, 2); lookUp(x); read(x, 6, 8); commit(x, 8) }, figures{consumed: 4, skipped: 4}},
		"a seek":                     {func(x *exchange) { read(x, 0, 2); read(x, 6, 8); commit(x, 8) }, figures{consumed: 4, sought: 4}},
		"a reset by a tool": {func(x *exchange) {
			read(x, 0, 2)
			x.Connect(history.Caller{Role: history.Outside, Name: "tool"})
			commit(x, 6)
			x.Connect(checktest.Caller)
			lookUp(x)
			read(x, 6, 8)
			commit(x, 8)
		}, figures{consumed: 4}},
		"records that were read and then replaced": {func(x *exchange) {
			read(x, 0, 8)
			x.Truncate(5)
			x.Epoch++
			fill(x, 4)
			commit(x, 8)
		}, figures{consumed: 8, vanished: 3, skipped: 3}},
		"an aborted transaction and its marker": {func(x *exchange) {
			read(x, 8, 9)
			x.Put("a", ok)
			x.End(false)
			x.Put("b", ok)
			x.End(true)
			commit(x, 14)
		}, figures{consumed: 1, skipped: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			x := checktest.New()
			fill(x, 10)
			lookUp(x)
			c.play(x)
			sight := x.Sight()
			found := groups.Find(sight)
			got := found.Readers[sight.Clients[0]]
			NewWithT(t).Expect(figures{got.Consumed, got.Redelivered, count(found, trace.SkippedRun), got.Sought, count(found, trace.VanishedRun)}).To(Equal(c.want))
		})
	}
}

func TestACommittedReadIsJudgedByTheMarkers(t *testing.T) {
	aborted := []history.Aborted{{Producer: checktest.Session.Producer}}
	for name, c := range map[string]struct {
		library string
		told    history.Isolation
		// early is set if it reads before anybody has asked to commit the second transaction.
		early bool
		want  kinds
	}{
		"told of the abort": {told: history.Isolation{LSO: 4, Aborted: aborted}},
		"not told of it":    {told: history.Isolation{LSO: 4}, want: kinds{trace.DirtyRun}},
		"committed, above an LSO that was read early": {told: history.Isolation{LSO: 2, Aborted: aborted}},
		"not yet committed":                           {told: history.Isolation{LSO: 2, Aborted: aborted}, early: true, want: kinds{trace.DirtyRun}},
		"by a library that drops nothing":             {library: "kafka-go (guessed)", told: history.Isolation{LSO: 4, Aborted: aborted}, want: kinds{trace.UnfilteredRun}},
	} {
		t.Run(name, func(t *testing.T) {
			x := checktest.New()
			x.Add(&history.Named{Stamp: x.Stamp(), Library: c.library})
			x.Put("a", ok)
			x.End(false)
			if x.Put("b", ok); c.early {
				fetch(x, 0, 4, &c.told)
			}
			if x.End(true); !c.early {
				fetch(x, 0, 4, &c.told)
			}
			NewWithT(t).Expect(checktest.Kinds(groups.Find(x.Sight()).Flaws)).To(Equal(c.want))
		})
	}
}

func withOffsets(x *exchange, offsets map[scenario.Partition]int64) *groups.Findings {
	sight := x.Sight()
	sight.Offsets = map[string]map[scenario.Partition]int64{checktest.Group: offsets}
	return groups.Find(sight)
}

func TestWhichOffsetsAGroupMayHave(t *testing.T) {
	for offset, gone := range map[int64]int64{1: 1, 2: 0, 3: 0, 9: 1} {
		x := checktest.New()
		for i, result := range []scenario.Result{ok, ok, "COORDINATOR_NOT_AVAILABLE"} {
			commitAs(x, "", -1, int64(i+1), result)
		}
		found := withOffsets(x, map[scenario.Partition]int64{checktest.Orders: offset})
		NewWithT(t).Expect(count(found, trace.GoneCommitRun)).To(Equal(gone), "with offset %d", offset)
	}
}

func TestOnlyADeletionThatMayHaveWorkedExcusesAMissingCommit(t *testing.T) {
	for result, gone := range map[scenario.Result]int64{ok: 0, "": 0, "NON_EMPTY_GROUP": 1} {
		x := checktest.New()
		commit(x, 1)
		x.Ask(&history.Deleting{Stamp: x.Stamp(), Group: checktest.Group}, result, 0)
		NewWithT(t).Expect(count(withOffsets(x, nil), trace.GoneCommitRun)).To(Equal(gone), "after %q", result)
	}
}

func TestACommitInATransactionWhoseCoordinatorIsSilentIsNotVouchedFor(t *testing.T) {
	x := checktest.New()
	x.Ask(&history.Committing{Stamp: x.Stamp(), Member: member(""), Place: checktest.Place, Offset: 1, Transactional: checktest.ID, Session: checktest.Session}, ok, 0)
	x.End(true)
	NewWithT(t).Expect(withOffsets(x, nil).Tallies).To(ConsistOf(HaveField("Why", ConsistOf(ContainSubstring("coordinator does not answer")))))
}

func TestAPartitionHasOneOwner(t *testing.T) {
	// A member of a mixed group is given its generation with no leader.
	join := func(x *exchange, id string, generation int32, leader string, places []history.Place) {
		x.Add(&history.Joining{Stamp: x.Stamp(), Member: member(id)}, &history.Joined{Stamp: x.Stamp(), Member: member(id), Generation: generation, Leader: leader})
		x.Add(&history.Synced{Stamp: x.Stamp(), Member: member(id), Generation: generation, Places: places})
	}
	sync := func(x *exchange, id string, generation int32) { join(x, id, generation, "a", one) }
	beat := func(x *exchange, id string, epoch int32, holds, told []history.Place) {
		stamp := x.Stamp()
		x.Add(&history.Beat{Stamp: stamp, Member: member(id), Epoch: epoch, Holds: holds}, &history.Assigned{Stamp: stamp, Member: member(id), Epoch: epoch + 1, Places: told})
	}
	owns := func(x *exchange, id string) { beat(x, id, 0, nil, one); beat(x, id, 1, one, nil) }
	none := []history.Place{}
	for name, c := range map[string]struct {
		play func(*exchange)
		want kinds
	}{
		"one generation after another":                         {func(x *exchange) { sync(x, "a", 1); sync(x, "b", 2) }, nil},
		"two owners in a generation":                           {func(x *exchange) { sync(x, "a", 1); sync(x, "b", 1) }, kinds{trace.SharedRun}},
		"a commit of an old generation":                        {func(x *exchange) { sync(x, "a", 1); sync(x, "b", 2); commitAs(x, "a", 1, 1, ok) }, kinds{trace.StaleRun}},
		"handed over once it is revoked":                       {func(x *exchange) { owns(x, "a"); beat(x, "a", 2, none, nil); owns(x, "b"); beat(x, "a", 3, nil, nil) }, nil},
		"taken from a fenced member":                           {func(x *exchange) { owns(x, "a"); owns(x, "b"); beat(x, "a", 0, none, nil) }, nil},
		"taken from one that stays":                            {func(x *exchange) { owns(x, "a"); owns(x, "b"); beat(x, "a", 2, nil, nil) }, kinds{trace.SharedRun}},
		"a mixed group whose members have epochs of their own": {func(x *exchange) { owns(x, "a"); join(x, "b", 5, "", none); commitAs(x, "a", 2, 1, ok) }, nil},
		"a mixed group with two owners":                        {func(x *exchange) { owns(x, "a"); join(x, "b", 5, "", one); beat(x, "a", 2, nil, nil) }, kinds{trace.SharedRun}},
	} {
		t.Run(name, func(t *testing.T) {
			x := checktest.New()
			c.play(x)
			NewWithT(t).Expect(checktest.Kinds(groups.Find(x.Sight()).Flaws)).To(Equal(c.want))
		})
	}
}

func TestASkipIsThatOfTheClientWhichCommittedPastTheRecords(t *testing.T) {
	x := checktest.New()
	fill(x, 10)
	lookUp(x)
	read(x, 0, 4)
	commit(x, 7)
	x.Connect(history.Caller{Role: history.App, Name: "next"})
	lookUp(x)
	read(x, 7, 10)
	commit(x, 10)
	NewWithT(t).Expect(groups.Find(x.Sight()).Flaws).To(ConsistOf(And(HaveField("Records", int64(3)), HaveField("Client.Caller", checktest.Caller))))
}

func TestAConsumerThatRetentionHasOvertakenGetsANote(t *testing.T) {
	x := checktest.New()
	fill(x, 10)
	read(x, 0, 2)
	x.Log.Start = 6
	x.Add(&history.OutOfRange{Stamp: x.Stamp(), Place: checktest.Place})
	NewWithT(t).Expect(groups.Find(x.Sight()).Readers).To(ConsistOf(HaveField("Remarks", ConsistOf(ContainSubstring("out of range")))))
}
