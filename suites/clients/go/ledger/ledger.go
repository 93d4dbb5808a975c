// Package ledger has what the Go programs share: their input, and the lines that they print.
package ledger

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Topic has one partition.
const Topic = "drill"

// Brokers returns the bootstrap servers.
func Brokers() []string { return strings.Split(os.Getenv("BOOTSTRAP"), ",") }

// Cured reports whether the program is to use the settings that the drill recommends.
func Cured() bool { return slices.Contains(os.Args, "cured") }

// Values yields 50 numbers a second until SIGTERM.
func Values() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		for number := 0; ctx.Err() == nil && yield([]byte(strconv.Itoa(number))); number++ {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// Acknowledged prints a value that the library has reported as written.
func Acknowledged(value []byte) { fmt.Printf("acknowledged %s\n", value) }

// AwaitReplication gives the last writes time to become readable, of which acks=0 and acks=1 say nothing.
func AwaitReplication() { time.Sleep(time.Second) }

// Read prints a value that is in the topic.
func Read(value []byte) { fmt.Printf("read %s\n", value) }

// Must ends the program on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
