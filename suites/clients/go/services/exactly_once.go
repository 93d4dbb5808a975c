package main

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These three have no bug. They do not give one output at once for each input, and must get no finding for that.

func filter(running context.Context, _ bool) error {
	return transact(running, 200*time.Millisecond, func(records []*kgo.Record) []*kgo.Record {
		return slices.DeleteFunc(copies(records), func(r *kgo.Record) bool { return bytes.Contains(r.Value, []byte("cancelled")) })
	})
}

func fanOut(running context.Context, _ bool) error {
	return transact(running, 200*time.Millisecond, func(records []*kgo.Record) []*kgo.Record {
		return slices.Concat(copies(records), copies(records), copies(records))
	})
}

// batches writes one record for all the inputs of two seconds.
func batches(running context.Context, _ bool) error {
	return transact(running, 2*time.Second, func(records []*kgo.Record) []*kgo.Record {
		var all []byte
		for _, record := range records {
			all = append(all, record.Value...)
		}
		return []*kgo.Record{kgo.SliceRecord(all)}
	})
}

func transact(running context.Context, span time.Duration, work func([]*kgo.Record) []*kgo.Record) error {
	session, err := kgo.NewGroupTransactSession(copying(kgo.TransactionalID("service"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	if err != nil {
		return err
	}
	defer session.Close()
	ctx := context.WithoutCancel(running)
	// This aborts what an earlier process has left open, which would hold the group's offsets back.
	if _, _, err := session.Client().ProducerID(ctx); err != nil {
		return err
	}
	for running.Err() == nil {
		records := gather(running, session.PollFetches, span)
		if records == nil {
			continue
		}
		if err := session.Begin(); err != nil {
			return err
		}
		if _, err := session.End(ctx, session.ProduceSync(ctx, work(records)...).FirstErr() == nil); err != nil {
			return err
		}
	}
	return nil
}
