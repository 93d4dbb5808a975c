package replication

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// scripts is what the scripted producers and consumers have been told. It goes by their replies, so it outlasts a gap.
type scripts struct {
	// tied are the tracks of all that they have touched, which share one pool.
	tied []*track
	// untied are the partitions that were among them when their topics were deleted.
	untied    []scenario.Partition
	producers kafka.Producers
	members   kafka.Members
	sequences map[write]int32
	// call is the one that waits for its reply, and coordinator has the track of that call's coordinator.
	call        kafka.Call
	coordinator []*track
}

type write struct {
	step      int
	partition scenario.Partition
}

func (m *checker) startProducer(at trace.Time, _ *trace.Request, spec scenario.Producer) {
	call := kafka.Start(m.number, spec, m.cluster().Protocol, m.run.Facts.Timers())
	m.cluster().Introduce(call.ID, call.Timeout)
	m.send(at, call)
}

func (m *checker) started(producer string) bool {
	if !m.producers.Started(producer) {
		m.stop("the trace has a request of producer " + producer + ", which was never given an id")
	}
	return m.stopped == ""
}

func (m *checker) endTransaction(at trace.Time, _ *trace.Request, end scenario.EndTransaction) {
	if m.started(end.Producer) {
		m.send(at, m.producers.End(m.number, end, m.run.Facts.Timers().ProduceTimeout()))
	}
}

func (m *checker) transact(at trace.Time, produce scenario.Produce, request *trace.Request) {
	if m.started(produce.Producer) {
		call := m.producers.Write(m.number, produce, request.Partition, request.Produce.Via, request.Produce.Timeout)
		m.sequences[write{m.number, request.Partition}] = call.Sequence
		m.send(at, call)
	}
}

func (m *checker) release(at trace.Time, _ *trace.Request) {
	if m.producers.Held() == 0 {
		m.stop("the trace releases a request that was never held")
		return
	}
	var call kafka.Call
	if call, m.producers = m.producers.Release(m.cluster().State); call.Via == scenario.NoLeader && len(m.tied) > 0 {
		m.suspend(m.tied[0], "a request that was held while the model had no word is not modelled")
	}
	m.send(at, call)
}

// send starts a call. Which trap catches it is the relay's doing and not Kafka's, so that is taken from its reply.
func (m *checker) send(at trace.Time, call kafka.Call) {
	if i := slices.IndexFunc(m.events, func(e trace.Event) bool { return e.Reply != nil && e.Reply.Call != nil }); i >= 0 {
		call.Traps = m.trapsOf(m.events[i].Reply.Call.Trap)
	}
	ids := []scenario.Partition{m.cluster().CoordinatorOf(scenario.TransactionsTopic, call.ID)}
	if call.Partition.Topic != "" {
		ids = append(ids, call.Partition)
	}
	m.call, m.coordinator = call, m.tie(at, ids...)
	m.do(m.coordinator, at, func(c candidate) { c.Send(call) })
}

func (m *checker) trapsOf(number int) []kafka.Trap {
	if number > 0 && number < m.number {
		switch action := m.run.Scenario.Steps[number-1].Action.(type) {
		case scenario.Drop:
			return []kafka.Trap{{Step: number, API: action.API, Response: action.Response}}
		case scenario.Hold:
			return []kafka.Trap{{Step: number, API: action.API, Hold: true}}
		}
	}
	return nil
}

func (m *checker) consume(at trace.Time, _ *trace.Request, consume scenario.Consume) {
	visit := kafka.Visit{Consume: consume, Members: m.members}
	ids := []scenario.Partition{m.cluster().CoordinatorOf(scenario.OffsetsTopic, consume.Group)}
	if consume.Producer != "" && m.started(consume.Producer) {
		visit.Transaction = m.producers.Of(consume.Producer)
		ids = append(ids, m.cluster().CoordinatorOf(scenario.TransactionsTopic, visit.Transaction.ID))
	}
	m.members = m.members.After(consume)
	m.coordinator = m.tie(at, append(ids, m.run.Facts.Select(scenario.Selection{Topic: consume.Topic})...)...)
	if len(m.events) > 1 && m.events[1].Reply == nil && m.coordinator != nil {
		m.suspend(m.coordinator[0], "what a consumer reads while the cluster changes is not modelled")
	} else if len(m.events) > 1 && m.events[1].Reply != nil && m.events[1].Reply.Call != nil {
		visit.Seen = m.events[1].Reply.Call.Readings
	}
	m.do(m.coordinator, at, func(c candidate) {
		got := c.Consume(visit)
		c.Answer.Call.Values = new(expect.Excerpts(m.run.Scenario, got))
	})
}

func (m *checker) leave(at trace.Time, _ *trace.Request, leave scenario.Leave) {
	log := m.cluster().CoordinatorOf(scenario.OffsetsTopic, m.members.GroupOf(leave.Member))
	m.do(m.only(log), at, func(c candidate) { m.foresee(c.LeaveResult(m.members, leave.Member)) })
	m.members = m.members.After(leave)
}

// answer checks the reply to a call or a consume step.
func (m *checker) answer(at trace.Time, reply trace.Reply) {
	_, reads := m.step.Action.(scenario.Consume)
	var answered *kafka.State
	m.each(m.coordinator, at, func(t *track) *mismatch {
		miss := t.coordinated(func(c candidate) *mismatch { return c.compareAnswer(reply, reads) })
		answered = t.candidates[0].State
		return miss
	})
	if reads || m.stopped != "" {
		return
	}
	if tracks := m.only(reply.Partition); tracks != nil && reply.Result == scenario.ResultOK {
		tracks[0].acknowledged = append(tracks[0].acknowledged, trace.Span{Step: m.number, Offset: reply.Offset})
	}
	if !m.call.Released {
		m.producers = m.producers.After(m.call, kafka.Answer{Result: reply.Result, Call: *reply.Call})
	}
	if traps := m.trapsOf(reply.Call.Trap); traps != nil && traps[0].Hold {
		m.producers = m.producers.Hold(m.call, answered)
	}
}

// coordinated is require for what another client could change without a mark in the metadata, as by using the same id.
func (t *track) coordinated(test func(candidate) *mismatch) *mismatch {
	miss := t.require(test)
	if c := t.candidates[0]; miss != nil && c.Open {
		c.Unmodelled = "what other clients do to a scripted producer's transactions is not modelled"
	}
	return miss
}

func (c candidate) compareAnswer(reply trace.Reply, reads bool) *mismatch {
	predicted, observed := c.Answer.Call, *reply.Call
	switch {
	case c.Answer.Result == "":
		return &mismatch{"the request still waits", "result " + string(reply.Result), c.lastRule()}
	case c.Answer.Result != reply.Result:
		return &mismatch{"result " + string(c.Answer.Result), "result " + string(reply.Result), c.lastRule()}
	case !slices.Equal(predicted.Readings, observed.Readings):
		return &mismatch{readingsText(predicted.Readings), readingsText(observed.Readings), c.lastRule()}
	case reads && observed.Values != nil:
		return compareValues(*predicted.Values, *observed.Values, "between those offsets", kafka.AbortedRecordsHidden)
	case !reads && callText(predicted) != callText(observed):
		return &mismatch{callText(predicted), callText(observed), c.lastRule()}
	}
	return nil
}

func callText(call trace.Call) string {
	text := "the answer is that to " + string(call.API)
	if call.Trap != 0 {
		text += fmt.Sprintf(", which step %d catches", call.Trap)
	}
	if call.Producer != 0 {
		text += fmt.Sprintf(", and gives the producer id of step %d with epoch %d", call.Producer, call.Epoch)
	}
	return text
}

func readingsText(readings []trace.Reading) string {
	parts := make([]string, len(readings))
	for i, r := range readings {
		parts[i] = fmt.Sprintf("finds commit %d in %s, and reads %s from %d up to %d", r.Found, r.Partition, text.Count(r.Records, "record"), r.From, r.To)
	}
	return "the consumer " + cmp.Or(strings.Join(parts, "; "), "reads nothing")
}

// probeCoordinator checks what the leader of a track's partition has said as a coordinator.
func (m *checker) probeCoordinator(t *track, probe *trace.Probe) *mismatch {
	if !scenario.Internal(t.id.Topic) {
		return nil
	}
	return t.coordinated(func(c candidate) *mismatch {
		for _, seen := range probe.Transactions {
			if c.CoordinatorOf(scenario.TransactionsTopic, seen.ID) != t.id {
				continue
			} else if predicted, known := c.Transaction(seen.ID); known && transactionText(predicted) != transactionText(seen) {
				return &mismatch{transactionText(predicted), transactionText(seen), c.lastRule()}
			}
		}
		for _, seen := range probe.Groups {
			if c.CoordinatorOf(scenario.OffsetsTopic, seen.Name) != t.id {
				continue
			} else if predicted, known := c.Group(seen.Name); known && groupText(predicted) != groupText(seen) {
				return &mismatch{groupText(predicted), groupText(seen), kafka.CommittedOffset.String()}
			}
		}
		return nil
	})
}

func transactionText(t trace.TransactionProbe) string {
	switch {
	case kafka.Absent(t):
		return "the coordinator does not know " + t.ID
	case t.Result != scenario.ResultOK:
		return fmt.Sprintf("the coordinator of %s answers %s", t.ID, t.Result)
	}
	return fmt.Sprintf("%s is %s in epoch %d, with the producer id of step %d and the partitions %v", t.ID, t.State, t.Epoch, t.Producer, t.Partitions)
}

func groupText(g trace.GroupProbe) string {
	if g.Result != scenario.ResultOK {
		return fmt.Sprintf("the coordinator of group %s answers %s", g.Name, g.Result)
	}
	parts := make([]string, len(g.Offsets))
	for i, o := range g.Offsets {
		parts[i] = fmt.Sprintf("%d in %s", o.Offset, o.Partition)
	}
	return fmt.Sprintf("group %s has committed %s", g.Name, cmp.Or(strings.Join(parts, ", "), "nothing"))
}
