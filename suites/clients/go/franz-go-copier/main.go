// Command franz-go-copier copies a topic in transactions.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := copyAll(running); err != nil {
		log.Panic(err)
	}
}

func copyAll(running context.Context) error {
	session, err := kgo.NewGroupTransactSession(
		kgo.SeedBrokers(strings.Split(os.Getenv("BOOTSTRAP"), ",")...), kgo.TransactionalID("copier"), kgo.DefaultProduceTopic("copies"),
		kgo.ConsumerGroup("copier"), kgo.ConsumeTopics("drill"), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.SessionTimeout(6*time.Second), kgo.HeartbeatInterval(time.Second),
	)
	if err != nil {
		return err
	}
	defer session.Close()
	ctx := context.WithoutCancel(running)
	// This aborts what an earlier process has left open, which would hold the group's offsets back.
	if _, _, err := session.Client().ProducerID(ctx); err != nil {
		return err
	}
	for ; running.Err() == nil; time.Sleep(200 * time.Millisecond) {
		var copies []*kgo.Record
		session.PollFetches(running).EachRecord(func(r *kgo.Record) { copies = append(copies, kgo.SliceRecord(r.Value)) })
		if copies == nil {
			continue
		}
		if err := session.Begin(); err != nil {
			return err
		}
		committed, err := session.End(ctx, session.ProduceSync(ctx, copies...).FirstErr() == nil)
		if err != nil {
			return err
		} else if committed {
			fmt.Println("committed", len(copies))
		}
	}
	return nil
}
