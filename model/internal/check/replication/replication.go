// Package replication is the checker that holds a run against the model of Kafka's replication, event by event.
package replication

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// checker follows each partition on a track of its own, until Kafka first does something that the model does not allow.
type checker struct {
	run *check.Run
	// nodes follows no partition. It has one candidate, and every new track starts as a copy of it.
	nodes  track
	topics map[string]map[int32]*track
	// sorted caches all.
	sorted []*track
	// stopped says why nothing more is judged: a divergence, or a step that was cut short.
	stopped string
	// unsure holds the brokers whose stop was not followed, so that the mark of a clean shutdown may be missing.
	unsure map[trace.NodeID]bool
	// dismissed holds the brokers that ended a controlled shutdown whose fence has yet to be read.
	dismissed map[trace.NodeID]bool
	// late are the topics whose creation or growth got no answer, and may yet be carried out.
	late []scenario.Topic
	// invited is set once other clients may come.
	invited bool
	// electing is set from the start of a controller that the quorum needs, until one is active. No timer can be late while its JVM boots.
	electing bool
	coverage verdict.Coverage
	scripts

	current
}

// current is the step that is being judged.
type current struct {
	number int
	step   scenario.Step
	done   bool
	// beatsTimers is set while the step must end before any timer fires.
	beatsTimers bool
	// results are what the model allows of the step's cluster-wide request; nil if it cannot say.
	results []scenario.Result
	// stranded is set if that request cannot reach a controller.
	stranded bool
	// carriedOut is set once the metadata log has a partition, a deletion or voters that the request asks for.
	carriedOut bool
	// created are the topics whose partitions must have come by the step's end.
	created []scenario.Topic
	// levels and voters are what the step asks for, and grown is the topic to which it adds partitions.
	levels map[string]int16
	voters []trace.NodeID
	grown  *scenario.Topic
	// factors are the numbers of replicas that Kafka may give to those.
	factors []int
	// asked caches askedFor.
	asked map[string]scenario.Topic
	// upcoming is the fence or registration behind the run of partition changes that is being read, once looked for.
	upcoming **trace.BrokerChange
	// events are the step's from the one that is being judged.
	events []trace.Event
	rested bool

	findings check.Findings
}

// New returns the checker for a run that has begun. Flipped holds rules to turn round.
func New(run *check.Run, flipped kafka.Rules) check.Checker {
	start, _ := run.Scenario.Plan(run.Setup.Kafka, run.Setup.ELRFlag)
	state := kafka.New(run.Setup, start.ELR, flipped)
	state.Explain = true
	return &checker{
		run: run, nodes: track{pool: poolOf(candidate{State: state})}, topics: map[string]map[int32]*track{},
		scripts: scripts{sequences: map[write]int32{}}, unsure: map[trace.NodeID]bool{}, dismissed: map[trace.NodeID]bool{},
		coverage: verdict.Coverage{Checker: verdict.ReplicationChecker, Gaps: []verdict.Gap{}},
	}
}

func (m *checker) cluster() candidate { return m.nodes.candidates[0] }

// all returns the nodes' track, and then each partition's.
func (m *checker) all() []*track {
	if m.sorted == nil {
		m.sorted = []*track{&m.nodes}
		for _, topic := range slices.Sorted(maps.Keys(m.topics)) {
			m.sorted = append(m.sorted, m.ofTopic(topic)[1:]...)
		}
	}
	return m.sorted
}

// ofTopic is all, with one topic's partitions only.
func (m *checker) ofTopic(topic string) []*track {
	partitions := slices.SortedFunc(maps.Values(m.topics[topic]), func(a, b *track) int { return cmp.Compare(a.id.Index, b.id.Index) })
	return append([]*track{&m.nodes}, partitions...)
}

func (m *checker) only(id scenario.Partition) []*track {
	if t := m.topics[id.Topic][id.Index]; t != nil {
		return []*track{t}
	}
	return nil
}

func (m *checker) Begin(number int, step scenario.Step, recorded trace.Step) {
	m.current = current{number: number, step: step, done: recorded.Done, findings: check.Findings{Gap: m.stopped}}
	if number == 0 {
		m.created = m.run.Scenario.Topics
	} else if step.Is(scenario.Asks) && requests[step.Action.Verb()] == nil {
		m.stop("the model has no handler for the verb " + step.Action.Verb())
	}
	if stall, stalls := step.Action.(scenario.Stall); stalls {
		m.members = m.members.After(stall)
	}
	m.invited = m.invited || step.Is(scenario.Opens)
	m.beatsTimers = step.NoSettle && !step.Is(scenario.Waits) && step.Grace.IsZero()
	for _, t := range m.all() {
		t.unjudged = t.suspended
		for _, c := range t.aim() {
			if c.Notes, c.Answer = nil, (kafka.Answer{}); c.partition() != nil {
				c.partition().Result = ""
			}
			if m.invited && !recorded.Undisturbed {
				c.LetOutsidersIn()
			}
		}
	}
}

func (m *checker) stop(reason string) {
	m.stopped = cmp.Or(m.stopped, reason)
	m.findings.Gap = m.stopped
}

// each advances the tracks that are being judged to a moment, and lets test judge each.
func (m *checker) each(tracks []*track, at trace.Time, test func(*track) *mismatch) {
	for _, t := range tracks {
		if m.stopped != "" || t.suspended != "" {
			continue
		}
		t.aim()
		t.advance(at)
		var miss *mismatch
		if !m.electing {
			miss = t.overdue(at)
		}
		if miss == nil {
			miss = test(t)
		}
		if i := slices.IndexFunc(t.candidates, func(c candidate) bool { return c.Unmodelled != "" }); i >= 0 {
			m.suspend(t, t.candidates[i].Unmodelled)
		} else if miss != nil {
			m.diverge(at, t.id, miss)
		}
	}
}

// do applies an action or a fact, which cannot diverge, to some tracks. The nodes' track takes it even while suspended.
func (m *checker) do(tracks []*track, at trace.Time, change func(candidate)) {
	if len(tracks) > 0 && tracks[0] == &m.nodes && m.nodes.suspended != "" {
		m.cluster().Now = kafka.At(at)
		change(m.cluster())
	}
	m.each(m.once(tracks), at, func(t *track) *mismatch {
		for _, c := range t.candidates {
			change(c)
		}
		return nil
	})
}

func (m *checker) diverge(at trace.Time, id scenario.Partition, miss *mismatch) {
	if m.stopped != "" {
		return
	}
	m.findings.Divergence = &check.Divergence{Divergence: verdict.Divergence{
		Step: m.number, At: at, Partition: id, Predicted: miss.predicted, Observed: miss.observed, Rule: miss.rule,
	}}
	m.stop(fmt.Sprintf("nothing is compared after the divergence at step %d", m.number))
}

// Rest checks that nothing is missing, and then the probe.
func (m *checker) Rest(at trace.Time, probe *trace.Probe, settled bool) {
	if m.stopped != "" {
		return
	}
	m.electing = m.electing && !settled
	m.checkCreated(at)
	probes := probe.ByPartition()
	m.each(m.all(), at, func(t *track) *mismatch {
		if settled || probe != nil {
			pace := kafka.Prompt
			if settled {
				pace = kafka.Timed
			}
			if miss := t.rest(pace); miss != nil {
				return miss
			}
		}
		for _, c := range t.candidates {
			if settled {
				c.Settle()
			}
			if probe != nil {
				c.Pause()
			}
		}
		if p, probed := probes[t.id]; probed {
			return cmp.Or(t.probe(m.run, p, settled), m.probeCoordinator(t, probe))
		}
		return nil
	})
	if !m.rested {
		m.rested, m.beatsTimers, m.findings.Predicted = true, false, m.picture()
	}
	if settled && probe != nil && m.stopped == "" {
		m.resume(at, probe, probes)
	}
}

func (m *checker) Supply(*expect.Facts) {}

func (m *checker) Violations() []verdict.Violation { return nil }

func (m *checker) End() check.Findings {
	if m.findings.Divergence != nil && !m.rested {
		m.findings.Predicted = m.picture()
	}
	if m.stopped == "" || m.findings.Divergence != nil {
		m.findings.Notes = m.notes()
	}
	if !m.done {
		m.stop("the step was cut short")
	}
	m.count()
	return m.findings
}

func (m *checker) Finish(*trace.Audit) check.Report {
	coverage := m.coverage
	if coverage.Of = int64(len(m.run.Scenario.Steps) + 1); m.number < len(m.run.Scenario.Steps) {
		coverage.Gaps = append(slices.Clip(coverage.Gaps), verdict.Gap{Step: m.number + 1, Through: len(m.run.Scenario.Steps), Reason: "the run had ended"})
	}
	return check.Report{Coverage: []verdict.Coverage{coverage}}
}
