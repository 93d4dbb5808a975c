package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// startWait bounds the wait for a load's first answers.
const startWait = time.Second

// Env is what a load needs to know about its run.
type Env struct {
	// Seeds are the brokers' client addresses.
	Seeds []string
	// Now is the run's clock. It is called from many goroutines.
	Now    func() trace.Time
	Timers scenario.Timers
	// Partitions are those of the load's topic that it writes to.
	Partitions []int32
	// Coordinator is the partition of the topic of transactions that holds the load's name.
	Coordinator int32
	// CopyPartitions is how many partitions the topic has that the load copies to.
	CopyPartitions int32
	// Number is unique to the load in its run, from 1.
	Number int
	// Writes is the run's. The audit learns from it which offsets a later leader gave to other writes.
	Writes *Writes
}

// Load is background writes to one topic. Its methods may be called concurrently.
type Load struct {
	spec    scenario.Load
	number  int
	timeout time.Duration
	value   []byte
	now     func() trace.Time
	// clientID is that of its writes.
	clientID       string
	copyPartitions int32

	ledger  *ledger
	writes  *Writes
	leaders *leaders
	// group is nil for a load without one.
	group *group

	// New records are sent while writing lasts. Requests and retries go on while alive does.
	writing, alive     context.Context
	stopWriting, abort context.CancelFunc
	done               chan struct{}
}

// StartLoad returns once a first attempt on every partition has ended, or after a second.
// A consumer group joins before that, so the offsets topic exists before the next fault. If Kafka does not
// let it, that is no error: the load writes, the group keeps trying, and the audit has the reason.
// The load outlives ctx; the caller must Stop it.
func StartLoad(ctx context.Context, spec scenario.Load, env Env) (*Load, error) {
	switch {
	case len(env.Seeds) == 0 || len(env.Partitions) == 0:
		return nil, fmt.Errorf("load %s has no broker or no partition to write to", spec.Name)
	case spec.CopyTo != "" && env.CopyPartitions == 0:
		return nil, fmt.Errorf("load %s has no partition to copy to", spec.Name)
	case spec.Idempotent && spec.Acks == scenario.AcksNone:
		return nil, errors.New("an idempotent load needs acknowledgements: use acks: all")
	}
	l := &Load{
		spec:    spec,
		number:  env.Number,
		timeout: spec.Timeout.In(env.Timers),
		value:   filler(spec.Size),
		now:     env.Now,

		clientID:       wire.LoadClient,
		copyPartitions: env.CopyPartitions,

		ledger: newLedger(spec.Topic, env.Partitions),
		writes: cmp.Or(env.Writes, NewWrites()),
		done:   make(chan struct{}),
	}
	if spec.Timeout.IsZero() {
		l.timeout = env.Timers.ProduceTimeout()
	}
	if spec.Transactional {
		l.clientID = clientIDOf(spec)
	}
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
	return l, nil
}

// start runs the producers. The channel is closed when each has tried once.
func (l *Load) start(ctx context.Context, env Env) <-chan struct{} {
	l.alive, l.abort = context.WithCancel(ctx)
	l.writing, l.stopWriting = context.WithCancel(l.alive)
	l.leaders = followLeaders(l.alive, l.spec.Topic, env.Seeds)

	var running, untried sync.WaitGroup
	var producers []*producer
	for _, h := range l.ledger.histories {
		untried.Add(1)
		producers = append(producers, &producer{load: l, partition: h.partition, history: h, sequence: noSequence, tried: sync.OnceFunc(untried.Done)})
	}
	if l.spec.Transactional {
		link := &coordinatorLink{load: l, leaders: followLeaders(l.alive, scenario.TransactionsTopic, env.Seeds), index: env.Coordinator}
		running.Go(func() { (&transactor{load: l, coordinator: link, id: noSequence}).run(producers) })
	} else {
		for i, p := range producers {
			running.Go(func() { p.run(i, len(producers)) })
		}
	}
	tried := make(chan struct{})
	go func() {
		untried.Wait()
		close(tried)
		running.Wait()
		l.ledger.end(l.now())
		l.abort()
		close(l.done)
	}()
	return tried
}

// The wiretap keeps something of every record, so it is given only loads within one of these bounds.
const (
	tappedRate  = 10_000
	tappedCount = 1_000_000
)

func tapped(spec scenario.Load) bool {
	return 0 < spec.Rate && spec.Rate <= tappedRate || 0 < spec.Count && spec.Count <= tappedCount
}

// clientIDOf returns the client id of a load's transactions and of its group's members.
func clientIDOf(spec scenario.Load) string {
	if tapped(spec) {
		return wire.TappedPrefix + spec.Name
	}
	return wire.LoadClient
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
	case <-time.After(l.timeout + replyGrace):
	case <-ctx.Done():
	}
	l.abort()
	<-l.done
	if l.group != nil {
		l.group.stop(ctx, l.ledger.lastUnrefused())
	}
}

// Attempted returns when the latest attempt on a partition began, of those that have ended; 0 if
// none has. An attempt also ends in no_reply, and in no_leader after a timeout without a leader.
func (l *Load) Attempted(partition int32) trace.Time { return l.ledger.attempted(partition) }
