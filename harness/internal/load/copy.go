package load

import (
	"context"
	"fmt"
	"time"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/trace/history"

	"github.com/twmb/franz-go/pkg/kgo"
)

// copierSession is short, since a copier that starts over may leave a member behind that holds up the group.
const copierSession = 10 * time.Second

// copier is a member that writes what it reads of its load to another topic, in transactions that commit its offsets too.
type copier struct {
	*member
	group      *group
	options    []kgo.Opt
	partitions int32
	begun      int
}

func newCopier(g *group, m *member, options []kgo.Opt, index int, env Env) *copier {
	return &copier{member: m, group: g, partitions: env.CopyPartitions, options: append(options,
		kgo.TransactionalID(fmt.Sprintf("%s-copy-%d", g.spec.Name, index+1)),
		kgo.TransactionTimeout(loadTransactionTimeout),
		kgo.DefaultProduceTopic(g.spec.CopyTo),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.ProduceRequestTimeout(max(env.Timers.Timeout(g.spec.Timeout), time.Second)),
		kgo.SessionTimeout(copierSession),
	)}
}

// open starts a client that lasts until end is called, or no longer than life.
func (c *copier) open(life context.Context) (session *kgo.GroupTransactSession, end func(), err error) {
	ctx, cancel := context.WithCancel(life)
	if session, err = kgo.NewGroupTransactSession(append(c.options, kgo.WithContext(ctx))...); err != nil {
		cancel()
		return nil, nil, err
	}
	c.client.Store(session.Client())
	return session, func() { leave(ctx, session.Client()); cancel(); session.Close() }, nil
}

// start copies until polling ends. After an error it starts over with a new client, as an application would.
func (c *copier) start(life, polling context.Context) error {
	session, end, err := c.open(life)
	if err != nil {
		return err
	}
	c.group.running.Go(func() {
		for err == nil {
			c.copy(life, polling, session)
			if end(); !wire.Sleep(polling, transactionPace) {
				return
			}
			session, end, err = c.open(life)
		}
	})
	return nil
}

func (c *copier) copy(life, polling context.Context, session *kgo.GroupTransactSession) {
	// This aborts what an earlier client has left open. Until then, the group would wait for that transaction's offsets.
	if _, _, err := session.Client().ProducerID(polling); err != nil {
		return
	}
	for pause := time.Duration(0); wire.Sleep(polling, pause); {
		input, began := session.PollFetches(polling).Records(), time.Now()
		if len(input) > 0 && c.transact(life, session, input) != nil {
			return
		}
		pause = transactionPace - time.Since(began)
	}
}

// transact copies some records. The group has got them only once the transaction has committed.
func (c *copier) transact(ctx context.Context, session *kgo.GroupTransactSession, input []*kgo.Record) error {
	if err := session.Begin(); err != nil {
		return err
	}
	var output []*kgo.Record
	for _, r := range input {
		if id, ok := segment.Identify(r.Key); ok && id.Load == c.group.load {
			// With its input's partition in its number, a copy's key is unique in any partition of the output.
			id.Number = history.CopyNumber(r.Partition, id.Number)
			output = append(output, &kgo.Record{Key: id.AppendKey(nil), Value: r.Value, Partition: r.Partition % c.partitions})
		}
	}
	written := session.ProduceSync(ctx, output...).FirstErr() == nil
	c.begun++
	committed, err := session.End(ctx, kgo.TransactionEndTry(written && c.begun%abortEvery != 0))
	if committed {
		for _, r := range input {
			c.group.receive(r)
		}
	}
	return err
}
