// Command services plays one of several small services on franz-go: services NAME wrong|mended.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// services has each by name. It runs until its context ends.
var services = map[string]func(running context.Context, mended bool) error{
	"leader_ack": leaderAck, "ignores_errors": ignoresErrors, "drops_when_full": dropsWhenFull, "no_flush": noFlush, "resends": resends,
	"filter": filter, "fan_out": fanOut, "batches": batches,
}

func main() {
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := services[os.Args[1]](running, os.Args[2] == "mended"); err != nil {
		log.Panic(err)
	}
}

func writing(more ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(os.Getenv("BOOTSTRAP"), ",")...), kgo.DefaultProduceTopic("out"), kgo.MetadataMinAge(250 * time.Millisecond),
	}, more...)
}

func copying(more ...kgo.Opt) []kgo.Opt {
	return writing(append([]kgo.Opt{kgo.ConsumerGroup("service"), kgo.ConsumeTopics("in")}, more...)...)
}

func copies(records []*kgo.Record) []*kgo.Record {
	made := make([]*kgo.Record, len(records))
	for i, record := range records {
		made[i] = kgo.SliceRecord(record.Value)
	}
	return made
}
