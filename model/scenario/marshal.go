package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Marshal writes a scenario as a file, leaving defaults out. If the scenario is valid, Parse reads
// the file back as an equal one, positions and source aside. Marshal itself checks nothing: it
// writes an action of an unknown type as a step that Parse refuses, naming the type.
func Marshal(s *Scenario) []byte {
	topics := mapping().spreadOut()
	for _, topic := range s.Topics {
		topics.put(topic.Name, writeTopic(mapping().spreadOut(), topic))
	}
	file := mapping().
		putText("name", s.Name).
		putText("title", s.Title).
		putText("description", s.Description).
		putAny("tags", sequence(s.Tags, quoted)).
		putAny("requires", writeCondition(s.Requires)).
		putAny("bug", s.Bug.write()).
		putAny("claims", sequence(s.Claims, writeClaim).spreadOut()).
		put("cluster", writeCluster(s.Cluster)).
		putAny("topics", topics).
		putAny("steps", sequence(s.Steps, writer{newReader(s)}.step).spreadOut())
	var out strings.Builder
	file.writeBlock(&out, "")
	return []byte(out.String())
}

// MarshalAction writes a step that has only an action, on one line and with its topic spelled out.
func MarshalAction(action Action) string {
	return writer{newReader(&Scenario{})}.step(Step{Action: action}).oneLine()
}

func writeCondition(c Condition) *written {
	w := mapping().putText("kafka", strings.Join(each(c.Kafka, Constraint.String), ", "))
	if c.ELR != nil {
		w.put("elr", bare(*c.ELR))
	}
	return w
}

func writeClaim(c Claim) *written {
	w := mapping().spreadOut().putText("id", c.ID).putText("text", c.Text).putText("source", c.Source)
	if len(c.Verdicts) == 1 && len(writeCondition(c.Verdicts[0].When).items) == 0 {
		return w.put("verdict", bare(c.Verdicts[0].Verdict))
	}
	return w.putAny("verdict", sequence(c.Verdicts, func(v RecordedVerdict) *written {
		return mapping().putAny("when", writeCondition(v.When)).put("verdict", bare(v.Verdict))
	}).spreadOut())
}

func writeMap[V any](values map[string]V, write func(V) *written) *written {
	w := mapping()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		w.put(name, write(values[name]))
	}
	return w
}

func writeConfig(config Config) *written { return writeMap(config, quoted) }

func writeIDs(ids []NodeID) *written { return sequence(ids, bare) }

func writeCluster(c Cluster) *written {
	racks := map[string][]string{}
	counted, rackless := true, false
	for i, broker := range c.Brokers {
		counted = counted && broker.ID == NodeID(i+1)
		if broker.Rack == "" {
			rackless = true
		} else {
			racks[broker.Rack] = append(racks[broker.Rack], fmt.Sprint(broker.ID))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.ControllerRacks)) {
		racks[c.ControllerRacks[id]] = append(racks[c.ControllerRacks[id]], controllerNames[id-FirstControllerID])
	}
	return mapping().spreadOut().
		putIf(rackless && counted, "brokers", bare(len(c.Brokers))).
		putIf(rackless && !counted, "brokers", writeIDs(c.BrokerIDs())).
		putAny("racks", writeMap(racks, func(names []string) *written { return sequence(names, bare) })).
		putText("controllers", when(c.Controllers != OneController, string(c.Controllers))).
		putIf(c.Dynamic, "quorum", bare("dynamic")).
		putIf(c.Disks > 1, "disks", bare(c.Disks)).
		putIf(c.DefaultTimers, "timers", bare("default")).
		putIf(!c.Kafka.IsZero(), "kafka", bare(c.Kafka)).
		putAny("security", writeSecurity(c.Security)).
		putAny("config", writeConfig(c.Config)).putAny("controller_config", writeConfig(c.ControllerConfig))
}

func writeTopic(w *written, t Topic) *written {
	switch len(t.Assignment) {
	case 0:
		w.put("partitions", bare(t.Partitions)).put("replication_factor", bare(t.ReplicationFactor))
	case 1:
		w.put("replicas", writeIDs(t.Assignment[0]))
	default:
		w.put("assignment", sequence(t.Assignment, writeIDs))
	}
	return w.putAny("config", writeConfig(t.Config))
}

// writer follows the steps as a reader would, to know what may be left out.
type writer struct{ *reader }

func (r writer) step(step Step) *written {
	w := mapping().spreadOut()
	row, action, ok := lookUp(step.Action)
	if ok {
		w.put(row.name, action.write(r))
	} else if step.Action != nil {
		return w.putText(unknownKey, fmt.Sprintf("%T", step.Action))
	}
	if more, ok := step.Action.(writtenBeside); ok {
		more.writeBeside(w)
	}
	beside := r.besideOf(step.Targets())
	if beside.Topic != "" && row.beside != belongsToVerb {
		r.putSelection(w, beside, row.beside.standard())
	}
	w.putDuration("grace", step.Grace).putText("as", step.As).putText("id", step.ID).putIf(step.NoSettle, "settle", bare(false)).putText("note", step.Note)
	r.follow(step, func() []Expectation { return step.Expect })
	expect := single(step.Expect, func(e Expectation) *written { return writeExpectation(e, inherited(step.Action, beside)) })
	expect.spread = expect.kind == listNode
	return w.putAny("expect", expect)
}

// besideOf returns the partition that a step must name for its `leader` or `follower`, if any.
func (r writer) besideOf(targets Targets) Selection {
	for _, target := range targets {
		if p := target.Partition; p.Topic != "" && target.Name == "" && p != r.firstPartition(Selection{}) {
			return Selection{p.Topic, []int32{p.Index}}
		}
	}
	return Selection{}
}

func (r writer) putSelection(w *written, s Selection, standard []int32) *written {
	first, only := r.firstTopic()
	return w.putText("topic", when(!only || s.Topic != first, s.Topic)).
		putIf(!slices.Equal(s.Partitions, standard), "partition", writePartitions(s.Partitions))
}

func writePartitions(partitions []int32) *written {
	if partitions == nil {
		return bare("all")
	}
	return single(partitions, bare)
}

func writeTarget(t Target) *written { return quoted(t.String()) }

func writeTargets(targets Targets) *written { return single(targets, writeTarget) }

func writeSize[T int | int64](size T) *written {
	if text := formatBytes(int64(size)); size >= 1000 && len(text) <= len(bare(size).flow) {
		return bare(text)
	}
	return bare(size)
}

func (w *written) putDuration(key string, d Duration) *written {
	return w.putIf(!d.IsZero(), key, bare(d))
}

func writeRange(r Range) *written {
	if r.Min == r.Max {
		return bare(r.Min)
	}
	return mapping().putIf(r.Min != math.MinInt64, "min", bare(r.Min)).
		putIf(r.Max != math.MaxInt64 || r.Min == math.MinInt64, "max", bare(r.Max))
}

func (w *written) putRange(key string, r *Range) *written {
	if r != nil {
		w.put(key, writeRange(*r))
	}
	return w
}

func (w *written) putSet(key string, members Targets) *written {
	return w.putIf(members != nil, key, sequence(members, writeTarget))
}

func writeExpectation(e Expectation, inherited Selection) *written {
	w := mapping()
	if e.Topic != inherited.Topic {
		w.putText("topic", e.Topic+when(e.Topic == "", everyTopic))
		inherited.Partitions = nil
	}
	ends := mapping()
	for _, id := range slices.Sorted(maps.Keys(e.LEO)) {
		ends.put(NodeName(id), writeRange(e.LEO[id]))
	}
	w.putIf(!slices.Equal(e.Partitions, inherited.Partitions), "partition", writePartitions(e.Partitions)).
		putIf(e.Result != nil, "result", single(e.Result, bare)).
		putIf(e.Leader != nil, "leader", writeTargets(e.Leader)).
		putSet("replicas", e.Replicas).putSet("isr", e.ISR).putSet("elr", e.ELR).
		putSet("adding", e.Adding).putSet("removing", e.Removing).putSet("fenced", e.Fenced).
		putSet("exited", e.Exited).putIf(e.Violates != nil, "violates", sequence(e.Violates, bare)).
		putRange("isr_size", e.ISRSize).putRange("racks", e.Racks).putRange("hw", e.HW).putAny("leo", ends).
		putIf(e.Readable != nil, "readable", sequence(e.Readable, quoted)).
		putIf(e.Committed != nil, "committed", sequence(e.Committed, quoted)).putRange("lso", e.LSO).
		putRange("log_start", e.LogStart).putIf(e.Latest != nil, "latest", writeMap(e.Latest, quoted)).
		putSet("drained", e.Drained).putSet("active", e.Active).putSet("voters", e.Voters).
		putRange("fed", e.Fed).putRange("missing", e.Missing).putRange("repeated", e.Repeated).
		putIf(e.Consumed != nil, "consumed", sequence(e.Consumed, quoted)).
		putIf(e.Lost != nil, "lost", sequence(e.Lost, quoted)).
		putIf(e.Node != nil, "node", writeTargets(e.Node)).putAny("config", writeConfig(e.Config))
	if e.Healthy != nil {
		w.put("healthy", bare(*e.Healthy))
	}
	if log := e.Log; log != nil {
		w.put("log", mapping().put("node", writeTargets(log.Nodes)).put("matches", quoted(log.Matches.String())).
			putIf(log.Count != atLeastOnce, "count", writeRange(log.Count)))
	}
	if e.Load != nil {
		putFigures(w, "load", e.Load)
	}
	if e.Client != nil {
		putFigures(w, "client", e.Client)
	}
	if g := e.Group; g != nil {
		if w.put("group", quoted(g.Name)); g.Offset != nil && g.Offset.Max == NoOffset {
			w.put("offset", bare("none"))
		} else {
			w.putRange("offset", g.Offset)
		}
		w.putRange("lag", g.Lag).putRange("redelivered", g.Redelivered).putRange("skipped", g.Skipped).putRange("rebalances", g.Rebalances)
	}
	if e.Seen != nil && *e.Seen == atLeastOnce {
		w.put("seen", bare(true))
	} else {
		w.putRange("seen", e.Seen)
	}
	return w.putText("since", e.Since).putDuration("for", e.For).putAny("when", writeCondition(e.When)).putText("claim", e.Claim)
}

func putFigures(w *written, of string, load *LoadExpectation) {
	results := mapping()
	for _, result := range slices.Sorted(maps.Keys(load.Results)) {
		results.put(string(result), writeRange(load.Results[result]))
	}
	w.put(of, quoted(load.Name)).putAny("results", results)
	for _, f := range load.Figures {
		bounds := mapping()
		for i, b := range []*Bound{f.Min, f.Max} {
			if b != nil {
				bounds.put([]string{"min", "max"}[i], writeBound(f.Figure, *b))
			}
		}
		if f.Min != nil && f.Max != nil && *f.Min == *f.Max {
			bounds = bounds.items[0]
		}
		w.put(string(f.Figure), bounds)
	}
}

func writeBound(figure Figure, b Bound) *written {
	switch {
	case b.Load != "":
		return quoted(b.Load)
	case figure.IsDuration():
		return bare(b.Duration)
	}
	return bare(b.Number)
}
