package explore

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// The names of the scripted clients in a finding.
const (
	producerName = "pay"
	groupName    = "billing"
)

// client is how far a scripted client, and the faults around it, have got.
type client struct {
	started bool
	// writes counts those of the open transaction, or for a consumer all. Rounds counts its transactions or its readings.
	writes, rounds int
	// must is the end that it has to ask for next: one that had no clear answer, or an abort after a failed write.
	must scenario.Action
	// late is set once a request has been held back, and faults counts the brokers that have been harmed.
	late   bool
	faults int
}

// The most that one schedule has of each.
const (
	mostRounds         = 2
	mostWrites         = 3
	mostFaultsOnWriter = 1
	mostFaultsOnReader = 3
)

// scriptMove is a step, and what its results make of the client.
type scriptMove struct {
	action scenario.Action
	after  func(c client, result scenario.Result) client
}

func write(topic string, index, number int, producer string) scenario.Produce {
	return scenario.Produce{
		Selection: scenario.Selection{Topic: topic, Partitions: []int32{int32(index)}}, Acks: scenario.AcksAll, Values: []string{value(number)}, Producer: producer,
	}
}

// producerMoves are those of a producer that does as the libraries do. It writes to two partitions in turn, aborts after
// a failed write, repeats an end that had no clear answer, and starts again after any other error.
func (sp *space) producerMoves(c client, w simulate.World, topic string, number int) (moves []scriptMove) {
	armed, held := w.Trapping()
	if held > 0 {
		moves = append(moves, scriptMove{scenario.Release{}, func(c client, _ scenario.Result) client { return c }})
	}
	if !c.started && c.rounds < mostRounds {
		start := scenario.Producer{Name: producerName, TransactionalID: producerName, Protocol: sp.Protocol}
		return append(moves, scriptMove{start, func(c client, result scenario.Result) client {
			c.started = result == scenario.ResultOK
			return c
		}})
	}
	end := func(action scenario.Action) scriptMove {
		return scriptMove{action, func(c client, result scenario.Result) client {
			if c.must = action; !result.Doubtful() {
				c.must, c.started, c.writes, c.rounds = nil, result == scenario.ResultOK, 0, c.rounds+1
			}
			return c
		}}
	}
	abort := scenario.EndTransaction{Producer: producerName}
	switch {
	case c.must != nil:
		return append(moves, end(c.must))
	case c.rounds == mostRounds:
		return moves
	case c.writes > 0:
		moves = append(moves, end(scenario.EndTransaction{Producer: producerName, Commit: true}), end(abort))
	}
	if c.writes < 2 {
		moves = append(moves, scriptMove{write(topic, c.writes, number, producerName), func(c client, result scenario.Result) client {
			if c.writes++; result != scenario.ResultOK {
				c.must = abort
			}
			return c
		}})
	}
	for _, api := range []scenario.API{kafka.EndAPI, kafka.ProduceAPI} {
		if !c.late && armed == 0 && (api == kafka.EndAPI && c.writes > 0 || api == kafka.ProduceAPI && c.writes < 2) {
			moves = append(moves, scriptMove{scenario.Hold{Frames: scenario.Frames{API: api, Count: 1}}, func(c client, _ scenario.Result) client {
				c.late = true
				return c
			}})
		}
	}
	if armed == 0 {
		return moves
	}
	// A request is held back just as it is sent.
	return slices.DeleteFunc(moves, func(m scriptMove) bool { return (m.action.Verb() == "produce") != w.Awaits(kafka.ProduceAPI) })
}

// consumerMoves are those of a writer, and of a group that starts at the earliest offset or, as most libraries do, at the latest.
func (sp *space) consumerMoves(c client, topic string, number int) (moves []scriptMove) {
	for _, acks := range sp.Acks {
		if produce := write(topic, 0, number, ""); c.writes < mostWrites {
			produce.Acks = acks
			moves = append(moves, scriptMove{produce, func(c client, _ scenario.Result) client {
				c.writes++
				return c
			}})
		}
	}
	// The reset matters only once there has been a commit to lose.
	if reset := []scenario.Reset{scenario.ResetEarliest, scenario.ResetLatest}; c.rounds < mostRounds && c.writes > 0 {
		moves = append(moves, scriptMove{scenario.Consume{Group: groupName, Topic: topic, Reset: reset[c.rounds]}, func(c client, _ scenario.Result) client {
			c.rounds++
			return c
		}})
	}
	return moves
}

// scriptFaults are the faults that a search with a scripted client can try.
var scriptFaults = []Fault{Kill, Stop, Cut, Wipe, Unclean, Power}

// faultMoves harm the brokers of the partitions, or mend them. A cut silences the fetches from the leader of the data.
func (sp *space) faultMoves(c client, w simulate.World, most int) (moves []scriptMove) {
	add := func(action scenario.Action, harm int) {
		if c.faults+harm <= most {
			moves = append(moves, scriptMove{action, func(c client, _ scenario.Result) client {
				c.faults += harm
				return c
			}})
		}
	}
	signal := func(s scenario.Signal, id scenario.NodeID) scenario.Action {
		return scenario.SignalNodes{Signal: s, Nodes: scenario.Nodes(id)}
	}
	var holders, down []scenario.NodeID
	data := &w.Partitions[0]
	for i := range w.Partitions {
		p := &w.Partitions[i]
		holders = append(holders, p.Placement.Replicas...)
		if p.Placement.Leader == scenario.NoLeader && sp.has(Unclean) {
			add(scenario.Elect{Selection: scenario.Selection{Topic: p.ID.Topic, Partitions: []int32{p.ID.Index}}, Unclean: true}, 0)
		}
	}
	holders = slices.Compact(slices.Sorted(slices.Values(holders)))
	for _, id := range holders {
		if w.Node(id).Process == verdict.Down {
			down = append(down, id)
		}
	}
	for _, id := range holders {
		if sp.has(Power) && (slices.Contains(down, id) || len(down) < sp.MaxDown) {
			add(scenario.PowerOff{Nodes: scenario.Nodes(id), Keep: scenario.KeepNone}, 1)
		}
		cut := slices.ContainsFunc(w.Faults, func(f trace.LinkFault) bool { return f.From == id })
		if slices.Contains(down, id) {
			if add(signal(scenario.Start, id), 0); sp.has(Wipe) {
				add(signal(scenario.Wipe, id), 1)
			}
			continue
		}
		for _, fault := range []Fault{Kill, Stop} {
			if sp.has(fault) && len(down) < sp.MaxDown {
				add(signal(scenario.Signal(fault), id), 1)
			}
		}
		if leader := data.Placement.Leader; sp.has(Cut) && !cut && cutBrokers(w) < sp.MaxCut && leader != id && leader != scenario.NoLeader && data.Replica(id) != nil {
			add(scenario.Cut{Link: scenario.Link{From: scenario.Nodes(id), To: scenario.Nodes(leader), Traffic: scenario.ReplicationTraffic, Direction: scenario.BothDirections}}, 1)
		}
	}
	if len(w.Faults) > 0 {
		add(scenario.Heal{All: true}, 0)
	}
	return moves
}

func cutBrokers(w simulate.World) int {
	from := map[scenario.NodeID]bool{}
	for _, f := range w.Faults {
		from[f.From] = true
	}
	return len(from)
}

// Script says what bounds the scripted client of a search for the goal. It is empty if there is none.
func (g Goal) Script() string {
	return map[Goal]string{
		TornTransaction: fmt.Sprintf("%d transactions, 1 late request, %d fault of a broker", mostRounds, mostFaultsOnWriter),
		SkippedRecord:   fmt.Sprintf("%d writes, %d readings, %d faults of brokers", mostWrites, mostRounds, mostFaultsOnReader),
	}[g]
}
