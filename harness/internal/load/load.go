// Package load writes records in the background, and reads them back in a consumer group. It records what it did, and concludes nothing.
//
// It writes on plain connections, and not through a client library. A library retries some errors silently
// and replaces others with its own, and the history needs the broker's answer to every attempt.
package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"highwater/harness/internal/recorder"
	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// startWait bounds the wait for a load's first answers.
const startWait = time.Second

// Env is what a load needs to know about its run.
type Env struct {
	// Seeds are the brokers' client addresses.
	Seeds    []string
	Recorder *recorder.Recorder
	Timers   scenario.Timers
	// Partitions are those of the load's topic that it writes to.
	Partitions []int32
	// Coordinator is the partition of the topic of transactions that holds the load's name.
	Coordinator int32
	// GroupBlocked is set if the log of its group's coordinator takes no writes just now, so that the group cannot join.
	GroupBlocked bool
	// CopyPartitions is how many partitions the topic has that the load copies to.
	CopyPartitions int32
	// Number is unique to the load in its run, from 1.
	Number int
}

// Load is background writes to one topic. Its methods may be called concurrently.
type Load struct {
	// Resting counts the reasons for which it makes no records just now.
	Resting atomic.Int32

	spec    scenario.Load
	number  int
	timeout time.Duration
	value   []byte

	recorder *recorder.Recorder
	// begin makes it known in the history, once, and returns the link of the attempts that find no broker.
	begin     func() int32
	producers []*producer
	leaders   *leaders
	// group is nil for a load without one.
	group *group

	// New records are sent while writing lasts. Requests and retries go on while alive does.
	writing, alive     context.Context
	stopWriting, abort context.CancelFunc
	done               chan struct{}
}

// Start returns once a first attempt on every partition has ended, or after a second.
// A consumer group joins before that, so the offsets topic exists before the next fault. If Kafka does not
// let it, that is no error: the load writes, the group keeps trying, and Unjoined has the reason.
// The load outlives ctx; the caller must Stop it.
func Start(ctx context.Context, spec scenario.Load, env Env) (*Load, error) {
	switch {
	case len(env.Seeds) == 0 || len(env.Partitions) == 0:
		return nil, fmt.Errorf("load %s has no broker or no partition to write to", spec.Name)
	case spec.CopyTo != "" && env.CopyPartitions == 0:
		return nil, fmt.Errorf("load %s has no partition to copy to", spec.Name)
	case spec.Idempotent && spec.Acks == scenario.AcksNone:
		return nil, errors.New("an idempotent load needs acknowledgements: use acks: all")
	}
	l := &Load{
		spec:     spec,
		number:   env.Number,
		timeout:  spec.Timeout.In(env.Timers),
		value:    filler(spec.Size),
		recorder: env.Recorder,
		done:     make(chan struct{}),
	}
	if spec.Timeout.IsZero() {
		l.timeout = env.Timers.ProduceTimeout()
	}
	l.begin = sync.OnceValue(func() int32 { return l.open(scenario.NoLeader) })
	if spec.Group != "" {
		var err error
		if l.group, err = joinGroup(ctx, spec, env); err != nil {
			return nil, fmt.Errorf("load %s: %w", spec.Name, err)
		}
	}

	select {
	case <-l.start(context.WithoutCancel(ctx), env):
	case <-time.After(startWait):
	case <-ctx.Done():
		l.Stop(ctx)
		return nil, context.Cause(ctx)
	}
	l.begin()
	return l, nil
}

func (l *Load) now() trace.Time { return l.recorder.Now() }

func (l *Load) open(broker scenario.NodeID) (link int32) {
	return l.recorder.Open(history.Caller{Role: history.Load, Name: l.spec.Name}, broker)
}

// start runs the producers. The channel is closed when each has tried once.
func (l *Load) start(ctx context.Context, env Env) <-chan struct{} {
	l.alive, l.abort = context.WithCancel(ctx)
	l.writing, l.stopWriting = context.WithCancel(l.alive)
	l.leaders = followLeaders(l.alive, l.spec.Topic, env.Seeds)

	var running, untried sync.WaitGroup
	for _, index := range slices.Compact(slices.Sorted(slices.Values(env.Partitions))) {
		untried.Add(1)
		partition := scenario.Partition{Topic: l.spec.Topic, Index: index}
		l.producers = append(l.producers, &producer{load: l, partition: partition, sequence: segment.NoSequence, tried: sync.OnceFunc(untried.Done)})
	}
	if l.spec.Transactional {
		link := &coordinatorLink{load: l, leaders: followLeaders(l.alive, scenario.TransactionsTopic, env.Seeds), index: env.Coordinator}
		running.Go(func() { (&transactor{load: l, coordinator: link, id: segment.NoSequence}).run(l.producers) })
	} else {
		for i, p := range l.producers {
			running.Go(func() { p.run(i, len(l.producers)) })
		}
	}
	tried := make(chan struct{})
	go func() {
		untried.Wait()
		close(tried)
		running.Wait()
		l.recorder.Record(&history.Exited{Stamp: l.recorder.Stamp(l.begin(), 0)})
		l.abort()
		close(l.done)
	}()
	return tried
}

// filler returns the value of a load's records: letters, the same in every run.
func filler(size int) []byte {
	random := rand.New(rand.NewPCG(1, 1))
	value := make([]byte, size)
	for i := range value {
		value[i] = 'a' + byte(random.IntN(26))
	}
	return value
}

// Done is closed when the load writes no more: Count records have outcomes, or it was stopped.
func (l *Load) Done() <-chan struct{} { return l.done }

// Stop ends the load. Records in flight get one more timeout, retries included; records that
// were never sent are dropped uncounted. Then the group catches up as far as it can, and leaves.
// If ctx ends, Stop gives up on all that at once. It may be called again.
func (l *Load) Stop(ctx context.Context) {
	l.stopWriting()
	select {
	case <-l.done:
	case <-time.After(l.timeout + wire.ReplyGrace):
	case <-ctx.Done():
	}
	l.abort()
	<-l.done
	if l.group != nil {
		l.group.stop(ctx, l.producers)
	}
}

// Attempted returns when its latest attempt began, of those that have ended; 0 if none has.
// An attempt also ends in no_reply, and in no_leader after a timeout without a leader.
func (l *Load) Attempted() (latest trace.Time) {
	for _, p := range l.producers {
		latest = max(latest, trace.Time(p.attempted.Load()))
	}
	return latest
}

// Unjoined returns Kafka's reason why its group has never joined. It is empty if that has, or if there is none.
func (l *Load) Unjoined() string {
	if l.group == nil {
		return ""
	}
	return l.group.reason()
}
