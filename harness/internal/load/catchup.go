package load

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// standing is what a group that is being stopped still has to do in a partition.
type standing int

const (
	caughtUp standing = iota
	behind            // records are readable, and the leader and the coordinator answer
	blocked           // Kafka says that there is no leader, no coordinator, or nothing more that the group may read
	silent            // the leader or the coordinator does not answer
)

// patience returns how long a group may stand so without reading anything. Session is the brokers' session
// timeout, after which Kafka replaces a silent broker.
func (s standing) patience(session time.Duration) time.Duration {
	switch s {
	case behind:
		return 30 * time.Second
	case blocked:
		return 2 * time.Second
	case silent:
		return session + 3*time.Second
	default:
		return 0
	}
}

// catchUp waits for the group in one partition.
type catchUp struct {
	group     *group
	partition scenario.Partition
	// end is the lowest log end seen since the load stopped. None of its records is beyond that, whoever still writes.
	end    int64
	conn   *wire.Conn
	leader *tenure
}

// wait returns when the group has got the load's last record, has read to the end of the log, or is kept from that.
func (c *catchUp) wait(ctx context.Context, last int64) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.end = math.MaxInt64
	// spent is how long the group has had each standing since it last read a record here.
	var spent [silent + 1]time.Duration
	var before kgo.EpochOffset
	for pause := time.Duration(0); wire.Sleep(ctx, pause); pause = backoff {
		began := time.Now()
		position, got := c.group.progress(c.partition.Index, last)
		if got {
			return
		}
		if position != before {
			before, spent = position, [silent + 1]time.Duration{}
		}
		s := c.look(ctx, position)
		if spent[s] += pause + time.Since(began); spent[s] >= s.patience(c.group.brokerSession) {
			return
		}
	}
}

func (c *catchUp) look(ctx context.Context, position kgo.EpochOffset) standing {
	if _, refused := c.group.state(); refused {
		c.group.checkOffsetsTopic(ctx)
		return blocked
	}
	leader := c.group.leaders.of(c.partition.Index)
	if leader == nil {
		return blocked
	}
	if leader != c.leader || !c.conn.Open() {
		var err error
		if c.conn, err = wire.Dial(ctx, leader.address, wire.LoadClient, consumerPatience); err != nil {
			return silent
		}
		c.leader = leader
	}
	if position == (kgo.EpochOffset{}) {
		// An earlier load with this group may have left it far into the log.
		position = c.group.committed(c.partition)
	}
	s, err := c.compare(position)
	if err == nil && s == behind {
		err = c.checkCoordinator()
	}
	switch {
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return blocked
	case err != nil:
		return silent
	}
	return s
}

// compare holds the group's position against the leader's log.
func (c *catchUp) compare(position kgo.EpochOffset) (standing, error) {
	var offsets [3]int64
	for i, m := range [...]wire.Mark{wire.LogEnd, wire.HighWatermark, wire.LogStart} {
		var err error
		if offsets[i], err = c.conn.ListOffset(c.partition, m, consumerPatience); err != nil {
			return silent, err
		}
	}
	c.end = min(c.end, offsets[0])
	readable, start := min(c.end, offsets[1]), offsets[2]
	if c.group.spec.ReadCommitted && readable > start {
		// Every answer to a fetch has the last stable offset. One at the high watermark brings no records.
		fetched, err := c.conn.Fetch(c.partition, offsets[1], false, consumerPatience)
		if err != nil {
			return silent, err
		}
		readable = min(readable, fetched.LastStableOffset)
	}
	if readable > start {
		if position.Offset < readable {
			return behind, nil
		}
		// A position from before a truncation may be beyond records that the group has never seen. Their epoch tells.
		if epoch, err := epochAt(c.conn, c.partition, readable-1); err != nil || position.Epoch >= 0 && position.Epoch < epoch {
			return behind, err
		}
	}
	if readable < c.end {
		return blocked, nil
	}
	return caughtUp, nil
}

func epochAt(c *wire.Conn, p scenario.Partition, offset int64) (epoch int32, err error) {
	fetched, err := c.Fetch(p, offset, false, consumerPatience)
	if err != nil {
		return 0, err
	}
	err = segment.EachBatch(bytes.NewReader(fetched.RecordBatches), func(b segment.Batch) error {
		if b.Offset() <= offset {
			epoch = b.Epoch()
		}
		return nil
	})
	return epoch, err
}

func (c *catchUp) checkCoordinator() error {
	var found kmsg.FindCoordinatorResponse
	request := &kmsg.FindCoordinatorRequest{Version: wire.FindCoordinatorVersion, CoordinatorKey: c.group.spec.Group}
	if err := c.conn.Call(request, &found, consumerPatience); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
		return err
	}
	// The load asks every broker for metadata all the time, so it knows which of them answer.
	if address := net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port))); c.group.leaders.silence(address) > consumerPatience {
		return errSilent
	}
	return nil
}
