// Command sarama-copier copies a topic in transactions.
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

	"github.com/IBM/sarama"
)

func main() {
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config, brokers := sarama.NewConfig(), strings.Split(os.Getenv("BOOTSTRAP"), ",")
	config.Producer.Transaction.ID, config.Producer.Idempotent, config.Net.MaxOpenRequests = "copier", true, 1
	config.Producer.RequiredAcks, config.Producer.Return.Successes, config.Producer.Retry.Max = sarama.WaitForAll, true, 100
	config.Consumer.Offsets.Initial, config.Consumer.Offsets.AutoCommit.Enable, config.Consumer.IsolationLevel = sarama.OffsetOldest, false, sarama.ReadCommitted
	producer, err := sarama.NewSyncProducer(brokers, config)
	check(err)
	group, err := sarama.NewConsumerGroup(brokers, "copier", config)
	check(err)
	for running.Err() == nil {
		if err := group.Consume(running, []string{"drill"}, copier{producer}); err != nil {
			log.Print(err)
		}
	}
	check(group.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type copier struct{ sarama.SyncProducer }

func (copier) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (copier) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c copier) ConsumeClaim(_ sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for last := range claim.Messages() {
		time.Sleep(200 * time.Millisecond)
		copies := []*sarama.ProducerMessage{{Topic: "copies", Value: sarama.ByteEncoder(last.Value)}}
		for range len(claim.Messages()) {
			last = <-claim.Messages()
			copies = append(copies, &sarama.ProducerMessage{Topic: "copies", Value: sarama.ByteEncoder(last.Value)})
		}
		check(c.BeginTxn())
		check(c.SendMessages(copies))
		check(c.AddMessageToTxn(last, "copier", nil))
		check(c.CommitTxn())
		fmt.Println("committed", len(copies))
	}
	return nil
}
