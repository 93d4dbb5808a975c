package main

import (
	"context"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// eachBatch commits a batch once work has returned. A commit that fails only leads to work being done again.
func eachBatch(running context.Context, options []kgo.Opt, work func(*kgo.Client, []*kgo.Record)) error {
	client, err := kgo.NewClient(append(copying(options...), kgo.DisableAutoCommit())...)
	if err != nil {
		return err
	}
	defer client.Close()
	for ; running.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if records := client.PollFetches(running).Records(); records != nil {
			work(client, copies(records))
			if err := client.CommitRecords(context.WithoutCancel(running), records...); err != nil {
				log.Print(err)
			}
		}
	}
	return nil
}

// write returns the records whose writes have failed.
func write(client *kgo.Client, records []*kgo.Record) (failed []*kgo.Record) {
	for _, result := range client.ProduceSync(context.Background(), records...) {
		if result.Err != nil {
			failed = append(failed, result.Record)
		}
	}
	return copies(failed)
}

func writeAll(client *kgo.Client, records []*kgo.Record) {
	for len(records) > 0 {
		records = write(client, records)
	}
}

// leaderAck takes the leader's word alone for a write.
func leaderAck(running context.Context, mended bool) error {
	if mended {
		return eachBatch(running, nil, writeAll)
	}
	return eachBatch(running, []kgo.Opt{kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()}, writeAll)
}

// ignoresErrors goes on after a write that has timed out.
func ignoresErrors(running context.Context, mended bool) error {
	return eachBatch(running, []kgo.Opt{kgo.RecordDeliveryTimeout(2 * time.Second)}, func(client *kgo.Client, records []*kgo.Record) {
		if failed := write(client, records); mended {
			writeAll(client, failed)
		}
	})
}

// dropsWhenFull loses what does not fit its buffer, as after an outage.
func dropsWhenFull(running context.Context, mended bool) error {
	return eachBatch(running, []kgo.Opt{kgo.MaxBufferedRecords(100)}, func(client *kgo.Client, records []*kgo.Record) {
		if mended {
			writeAll(client, records)
			return
		}
		for _, record := range records {
			client.TryProduce(context.Background(), record, nil)
		}
		_ = client.Flush(context.Background()) // The context never ends.
	})
}

// noFlush writes and commits once a second. On SIGTERM it commits what it has fetched, and does not write that first.
func noFlush(running context.Context, mended bool) error {
	client, err := kgo.NewClient(copying(kgo.DisableAutoCommit())...)
	if err != nil {
		return err
	}
	defer client.Close()
	for running.Err() == nil {
		records := gather(running, client.PollFetches, time.Second)
		if running.Err() == nil || mended {
			writeAll(client, copies(records))
		}
		if err := client.CommitRecords(context.WithoutCancel(running), records...); err != nil {
			log.Print(err)
		}
	}
	return nil
}

// gather polls for some time.
func gather(running context.Context, poll func(context.Context) kgo.Fetches, span time.Duration) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(running, span)
	defer cancel()
	for ctx.Err() == nil {
		records = append(records, poll(ctx).Records()...)
	}
	return records
}
