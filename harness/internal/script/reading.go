package script

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// read looks the group's offsets up, and reads one partition after another until it has its count.
func (m *Member) read(ctx context.Context) trace.Reply {
	request := &kmsg.OffsetFetchRequest{
		Version: wire.OffsetFetchVersion, Group: m.Spec.Group, RequireStable: true,
		Topics: []kmsg.OffsetFetchRequestTopic{{Topic: m.Spec.Topic, Partitions: m.indexes()}},
	}
	found := map[int32]int64{}
	_, reply := askGroup(ctx, m, request, func(r *kmsg.OffsetFetchResponse) int16 {
		code := r.ErrorCode
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				found[p.Partition], code = p.Offset, cmp.Or(code, p.ErrorCode)
			}
		}
		return code
	})
	if reply.Result != scenario.ResultOK {
		return reply
	}
	call, values := &trace.Call{API: apiOf(kmsg.Fetch)}, &listing{limit: m.Listed, Read: trace.Read{Values: []string{}}}
	if m.Listed > 0 {
		call.Values = &values.Read
	}
	left := int64(cmp.Or(m.Spec.Count, math.MaxInt))
	for _, p := range m.Partitions {
		if m.Spec.Member != "" && !slices.Contains(m.owned, p.Index) {
			continue
		}
		reading := trace.Reading{Partition: p, Found: found[p.Index]}
		if reply = m.readPartition(ctx, &reading, left, values); reply.Result != scenario.ResultOK {
			break
		}
		if call.Readings, left = append(call.Readings, reading), left-reading.Records; left == 0 {
			break
		}
	}
	reply.Call = call
	return reply
}

func (m *Member) readPartition(ctx context.Context, reading *trace.Reading, most int64, values *listing) trace.Reply {
	if reading.Found == scenario.NoOffset && m.Spec.Reset == scenario.ResetNone {
		return trace.Reply{Result: scenario.ResultNoOffset}
	}
	address, failure := m.Route(reading.Partition)
	if address == "" {
		return failure
	}
	c, err := wire.Dial(ctx, address, wire.StepClient, m.Timeout)
	if err == nil {
		defer c.Close()
		r := &partitionReader{conn: c, partition: reading.Partition, committed: m.Spec.ReadCommitted, wait: m.Timeout}
		if reading.From, err = r.position(reading.Found, m.Spec.Reset); err == nil {
			reading.To, err = r.each(reading.From, func(got segment.Record) bool {
				values.add(got)
				reading.Records++
				return reading.Records < most
			})
		}
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return trace.Reply{Result: wire.ResultOf(refusal.Code)}
	} else if err != nil {
		return trace.Reply{Result: scenario.ResultNoReply, Message: err.Error()}
	}
	return trace.Reply{Result: scenario.ResultOK}
}

// position returns where a consumer starts: at the offset that it found if the log has that, and otherwise where its policy says.
func (r *partitionReader) position(found int64, reset scenario.Reset) (int64, error) {
	if found != scenario.NoOffset {
		if _, err := r.fetch(found); !errors.Is(err, kerr.OffsetOutOfRange) || reset == scenario.ResetNone {
			return found, err
		}
	}
	start, err := r.conn.ListOffset(r.partition, wire.LogStart, r.wait)
	if err != nil || reset == scenario.ResetEarliest {
		return start, err
	}
	fetched, err := r.fetch(start)
	return r.end(fetched), err
}
