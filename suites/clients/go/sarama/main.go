// Command sarama is the drill's program for IBM's sarama.
package main

import (
	"sync"

	"github.com/IBM/sarama"

	"clients/ledger"
)

func main() {
	config := sarama.NewConfig()
	config.Producer.Return.Successes, config.Producer.Return.Errors = true, false
	if ledger.Cured() {
		config.Producer.RequiredAcks, config.Producer.Idempotent, config.Net.MaxOpenRequests = sarama.WaitForAll, true, 1
	}
	producer := ledger.Must(sarama.NewAsyncProducer(ledger.Brokers(), config))
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for message := range producer.Successes() {
			ledger.Acknowledged(ledger.Must(message.Value.Encode()))
		}
	})
	for value := range ledger.Values() {
		producer.Input() <- &sarama.ProducerMessage{Topic: ledger.Topic, Value: sarama.ByteEncoder(value)}
	}
	producer.AsyncClose()
	reporting.Wait()

	ledger.AwaitReplication()
	client := ledger.Must(sarama.NewClient(ledger.Brokers(), sarama.NewConfig()))
	end := ledger.Must(client.GetOffset(ledger.Topic, 0, sarama.OffsetNewest))
	for message := range ledger.Must(ledger.Must(sarama.NewConsumerFromClient(client)).ConsumePartition(ledger.Topic, 0, 0)).Messages() {
		if ledger.Read(message.Value); message.Offset+1 >= end {
			return
		}
	}
}
