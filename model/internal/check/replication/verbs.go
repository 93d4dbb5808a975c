package replication

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// requestFunc applies one of a step's requests.
type requestFunc func(*checker, trace.Time, *trace.Request)

// requests has each verb that makes any. The events of the others say all that the model needs.
var requests = map[string]requestFunc{
	"produce": on((*checker).produce), "delete_records": on((*checker).deleteRecords),
	"reassign": (*checker).ask, "elect": (*checker).ask, "alter": on((*checker).alter), "finalize": on((*checker).finalize),
	"create_topic": on((*checker).createTopic), "add_partitions": on((*checker).addPartitions), "delete_topic": on((*checker).askToDelete),
	"unregister": (*checker).unregister, "add_controller": (*checker).vote, "remove_controller": (*checker).vote,
	"producer": on((*checker).startProducer), "commit": on((*checker).endTransaction), "abort": on((*checker).endTransaction),
	"leave": on((*checker).leave), "move_disk": on((*checker).moveDisk), "quota": (*checker).askForQuota,
	"consume": on((*checker).consume), "release": (*checker).release,
}

// on gives a function the step's action as its own type.
func on[A scenario.Action](apply func(*checker, trace.Time, *trace.Request, A)) requestFunc {
	return func(m *checker, at trace.Time, request *trace.Request) { apply(m, at, request, m.step.Action.(A)) }
}

func (m *checker) produce(at trace.Time, request *trace.Request, write scenario.Produce) {
	if write.Producer != "" {
		m.transact(at, write, request)
		return
	}
	m.do(m.only(request.Partition), at, func(c candidate) {
		c.Produce(c.partition(), m.number, write, request.Produce.Via, request.Produce.Timeout)
	})
}

func (m *checker) ask(at trace.Time, request *trace.Request) {
	m.do(m.only(request.Partition), at, func(c candidate) { c.Ask(c.partition(), kafka.RequestFor(m.step.Action, request.Replicas)) })
}

func (m *checker) alter(at trace.Time, request *trace.Request, alter scenario.Alter) {
	m.levels = alter.Features
	result := func(c candidate) { m.foresee(c.AlterResult(alter, request.Brokers)) }
	if alter.Topic == "" && alter.Features == nil {
		// A broker checks its own kind of settings before it forwards them, and may refuse them without a controller.
		m.do([]*track{&m.nodes}, at, result)
		return
	}
	m.forward(at, result)
}

func (m *checker) createTopic(at trace.Time, _ *trace.Request, create scenario.CreateTopic) {
	m.forward(at, func(c candidate) { m.foresee(c.CreateResult(create.Topic)) })
}

func (m *checker) askForQuota(at trace.Time, _ *trace.Request) {
	m.forward(at, func(c candidate) { m.foresee(c.QuotaResult()) })
}

// forward foresees a request that a broker passes on to the controller as it is. If no broker can, it gets no answer.
func (m *checker) forward(at trace.Time, foresee func(candidate)) {
	m.do([]*track{&m.nodes}, at, func(c candidate) {
		if m.stranded = c.Stranded(); m.stranded {
			m.results = []scenario.Result{scenario.ResultNoReply, "REQUEST_TIMED_OUT"}
		} else {
			foresee(c)
		}
	})
}

// foresee notes the outcome of the step's cluster-wide request. It is empty where the model cannot say.
func (m *checker) foresee(result scenario.Result) {
	if result != "" && !slices.Contains(m.results, result) {
		m.results = append(m.results, result)
	}
}
