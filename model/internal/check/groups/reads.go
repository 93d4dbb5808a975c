package groups

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// judgeReads holds what was fetched from a partition against its log, which is nil if there is no leader.
func (f *Findings) judgeReads(c *consumption, log *ledger.Log) {
	for _, r := range c.order {
		figures, distinct := f.reading(r.client), r.got.size()
		figures.Consumed, figures.Redelivered = figures.Consumed+distinct, figures.Redelivered+r.fetched-distinct
		if log == nil {
			if distinct > 0 {
				figures.Unjudged = ledger.Note(figures.Unjudged, "fetched from a partition that has no leader that answers")
			}
			continue
		}
		if r.outOfRange && log.Start > 0 {
			figures.Remarks = ledger.Note(figures.Remarks, "Its offset was out of range once. Records that were deleted before it fetched them do not count as skipped.")
		}
		figures.Sought += r.sought(log)
		f.findVanished(r, log)
		f.findDirty(r, log)
	}
	for _, g := range c.groups {
		if g.members != nil {
			f.judgeProgress(c, g, log)
		}
	}
}

func (f *Findings) flaw(client *ledger.Client, run trace.Run) {
	if run.Records > 0 {
		f.Flaws = append(f.Flaws, ledger.Flaw{Run: run, Client: client})
	}
}

// extend adds the records at some offsets to a run.
func extend(run *trace.Run, offsets []history.Range) {
	if run.Records == 0 && len(offsets) > 0 {
		run.Offset = offsets[0].From
	}
	run.Records += size(offsets)
}

// sought counts the committed records that the reader has jumped over by choice, and never got.
func (r *reader) sought(log *ledger.Log) (count int64) {
	for _, b := range log.Batches {
		if len(r.seeks) > 0 && b.HasRecords() && b.State == ledger.Committed && b.End > log.Start {
			count += size(r.got.takeFrom(r.seeks.within(b.Ranges()...), b.Epoch))
		}
	}
	return count
}

// findVanished reports what was fetched at offsets where the log cannot have a record of that leader epoch:
// those of its earlier epochs, and all from its later ones on.
func (f *Findings) findVanished(r *reader, log *ledger.Log) {
	for _, epoch := range slices.Sorted(maps.Keys(r.got)) {
		before, after := history.Range{From: log.Deleted, To: log.Deleted}, history.Range{From: log.End, To: math.MaxInt64}
		for _, b := range log.Batches {
			if epoch != history.AnyEpoch && b.Epoch < epoch {
				before.To = b.End
			} else if epoch != history.AnyEpoch && b.Epoch > epoch {
				after.From = min(after.From, b.Offset)
			}
		}
		run := trace.Run{Kind: trace.VanishedRun, Partition: log.Partition, Interval: r.during[epoch]}
		extend(&run, r.got[epoch].within(before, after))
		f.flaw(r.client, run)
	}
}

// findDirty reports the records that a read_committed consumer was given, although they were not committed.
//
// A record is judged by its marker, and not by the last stable offset that came with it. Kafka samples that offset before it
// reads the log (Partition.readRecords), so committed records may lie above it. One that does is dirty only if it has no
// marker, or if nobody had yet asked to commit it.
func (f *Findings) findDirty(r *reader, log *ledger.Log) {
	dirty := trace.Run{Kind: trace.DirtyRun, Partition: log.Partition}
	for _, during := range r.during {
		dirty.Interval = trace.Interval{From: min(cmp.Or(dirty.From, during.From), during.From), To: max(dirty.To, during.To)}
	}
	unfiltered, early := dirty, byEpoch{}
	for _, piece := range r.unstable {
		b := log.At(piece.From)
		if b != nil && b.Epoch == piece.Epoch && b.Send != nil && b.Send.Transaction != nil && b.Send.Transaction.CommitAsked > piece.at {
			early.add(piece.Piece)
		}
	}
	early.merge()
	for _, b := range log.Batches {
		switch {
		case b.Kind != history.Transactional:
		case b.State == ledger.Aborted || b.State == ledger.Open:
			extend(&dirty, r.trusted[b.Epoch].within(b.Ranges()...))
		default:
			extend(&dirty, early[b.Epoch].within(b.Ranges()...))
		}
	}
	dirty.RestsOn = []trace.Basis{f.sight.Since(log.Partition, dirty.From)}
	f.flaw(r.client, dirty)

	unfiltered.Kind = trace.UnfilteredRun
	for _, epoch := range slices.Sorted(maps.Keys(r.unfiltered)) {
		extend(&unfiltered, r.unfiltered[epoch])
	}
	f.flaw(r.client, unfiltered)
}
