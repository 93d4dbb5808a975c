package replication

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// verb is what the checker must know of a verb, beyond the events that it leaves in the trace.
type verb struct {
	// request applies one of the step's requests. It is nil for a verb that makes none.
	request func(m *checker, at trace.Time, request *trace.Request)
	// waits is set if Kafka's timers may fire during the step even with `settle: false`.
	waits bool
	// administers is set if the request is the controller's to handle, which it may do long after its sender has given up.
	administers bool
	// opens is set if other clients may act on the cluster from this step on.
	opens bool
}

// none is for a verb whose events say all that the model needs.
var none = verb{}

var verbs = map[string]verb{
	"produce":           {request: (*checker).produce, waits: true},
	"reassign":          {request: (*checker).ask, administers: true},
	"elect":             {request: (*checker).ask, administers: true},
	"alter":             {request: (*checker).alter, administers: true},
	"create_topic":      {request: (*checker).createTopic, administers: true},
	"add_partitions":    {request: (*checker).addPartitions, administers: true},
	"delete_topic":      {request: (*checker).askToDelete, administers: true},
	"unregister":        {request: (*checker).unregister, administers: true},
	"finalize":          {request: (*checker).finalize, administers: true},
	"add_controller":    {request: (*checker).vote, administers: true, waits: true},
	"remove_controller": {request: (*checker).vote, administers: true, waits: true},
	"delete_records":    {request: (*checker).deleteRecords, waits: true},
	"fail_disk":         {waits: true},
	"roll":              {waits: true},
	"load":              {waits: true},
	"wait":              {waits: true},
	"external":          {waits: true, opens: true},
	"app":               {waits: true, opens: true},
	"release":           {request: (*checker).release, waits: true},
	"producer":          {request: (*checker).startProducer, waits: true},
	"commit":            {request: (*checker).endTransaction, waits: true},
	"abort":             {request: (*checker).endTransaction, waits: true},
	"consume":           {request: (*checker).consume, waits: true},

	"kill": none, "stop": none, "start": none, "pause": none, "resume": none, "wipe": none, "add_broker": none, "power_off": none, "replace": none,
	"cut": none, "slow": none, "isolate": none, "drop_acks": none, "heal": none, "drop": none, "hold": none,
}

func (m *checker) produce(at trace.Time, request *trace.Request) {
	if write := m.run.Produce(m.number); write.Producer != "" {
		m.transact(at, write, request)
		return
	}
	m.do(m.only(request.Partition), at, func(c candidate) {
		c.Produce(c.partition(), m.number, m.run.Produce(m.number), request.Produce.Via, request.Produce.Timeout)
	})
}

func (m *checker) ask(at trace.Time, request *trace.Request) {
	m.do(m.only(request.Partition), at, func(c candidate) { c.Ask(c.partition(), kafka.RequestFor(m.step.Action, request.Replicas)) })
}

func (m *checker) alter(at trace.Time, request *trace.Request) {
	m.levels = m.step.Action.(scenario.Alter).Features
	m.do([]*track{&m.nodes}, at, func(c candidate) { m.foresee(c.AlterResult(m.step.Action.(scenario.Alter), request.Brokers)) })
}

func (m *checker) createTopic(at trace.Time, _ *trace.Request) {
	m.do([]*track{&m.nodes}, at, func(c candidate) { m.foresee(c.CreateResult(m.step.Action.(scenario.CreateTopic).Topic)) })
}

// foresee notes the outcome of the step's cluster-wide request. It is empty where the model cannot say.
func (m *checker) foresee(result scenario.Result) {
	if result != "" && !slices.Contains(m.results, result) {
		m.results = append(m.results, result)
	}
}
