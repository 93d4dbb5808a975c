// Command kafka-go-copier reads a topic in a group. The library has no transactions, so it only commits what it has read.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

func main() {
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: strings.Split(os.Getenv("BOOTSTRAP"), ","), GroupID: "copier", Topic: "drill",
		SessionTimeout: 6 * time.Second, HeartbeatInterval: time.Second, CommitInterval: 200 * time.Millisecond,
	})
	defer reader.Close()
	for running.Err() == nil {
		if _, err := reader.ReadMessage(running); err != nil {
			log.Print(err)
		}
	}
}
