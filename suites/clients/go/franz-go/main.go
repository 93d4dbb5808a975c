// Command franz-go is the drill's program for franz-go.
package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"clients/ledger"
)

func main() {
	ctx := context.Background()
	client := ledger.Must(kgo.NewClient(kgo.SeedBrokers(ledger.Brokers()...), kgo.DefaultProduceTopic(ledger.Topic)))
	for value := range ledger.Values() {
		client.Produce(ctx, kgo.SliceRecord(value), func(record *kgo.Record, err error) {
			if err == nil {
				ledger.Acknowledged(record.Value)
			}
		})
	}
	if err := client.Flush(ctx); err != nil {
		log.Fatal(err)
	}

	reader := ledger.Must(kgo.NewClient(kgo.SeedBrokers(ledger.Brokers()...), kgo.ConsumeTopics(ledger.Topic)))
	for done := false; !done; {
		reader.PollFetches(ctx).EachPartition(func(p kgo.FetchTopicPartition) {
			for _, record := range p.Records {
				ledger.Read(record.Value)
				done = record.Offset+1 >= p.HighWatermark
			}
		})
	}
}
