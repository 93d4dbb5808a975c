// Command kafka-go is the drill's program for Segment's kafka-go.
package main

import (
	"context"
	"log"

	"github.com/segmentio/kafka-go"

	"clients/ledger"
)

func main() {
	ctx := context.Background()
	writer := &kafka.Writer{Addr: kafka.TCP(ledger.Brokers()...), Topic: ledger.Topic, Async: true, Completion: func(messages []kafka.Message, err error) {
		for _, message := range messages {
			if err == nil {
				ledger.Acknowledged(message.Value)
			}
		}
	}}
	if ledger.Cured() {
		writer.RequiredAcks, writer.MaxAttempts = kafka.RequireAll, 1
	}
	for value := range ledger.Values() {
		if err := writer.WriteMessages(ctx, kafka.Message{Value: value}); err != nil {
			log.Print(err)
		}
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}

	ledger.AwaitReplication()
	end := ledger.Must(ledger.Must(kafka.DialLeader(ctx, "tcp", ledger.Brokers()[0], ledger.Topic, 0)).ReadLastOffset())
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: ledger.Brokers(), Topic: ledger.Topic})
	for position := int64(0); position < end; {
		message := ledger.Must(reader.ReadMessage(ctx))
		ledger.Read(message.Value)
		position = message.Offset + 1
	}
}
