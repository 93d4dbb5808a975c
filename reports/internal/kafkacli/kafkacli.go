// Package kafkacli says how to do a step by hand, with the tools that come with Kafka.
package kafkacli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

const bootstrap = ` --bootstrap-server "$BOOTSTRAP"`

// step is one step, with what its run knows about where it went.
type step struct {
	scenario.Step
	run    *verdict.Run
	events []trace.Event
	// earlier are the steps before it.
	earlier []scenario.Step
	// partitions are as the step left them.
	partitions []verdict.PartitionPicture
}

// Commands returns the shell lines of a step; none if Kafka has no tool for it, as for a fault on a link.
// A verb without a handler gets a comment that says so, so that a report shows the error.
func Commands(run *verdict.Run, number int) []string {
	if run.Source == nil || number > len(run.Source.Steps) {
		return nil
	}
	s := step{run: run}
	if picture := digest.Shown(run.Steps[number]); picture != nil {
		s.partitions = picture.Partitions
	}
	if run.Trace != nil && number < len(run.Trace.Steps) {
		s.events = run.Trace.Steps[number].Events
	}
	if number == 0 {
		var lines []string
		for _, topic := range run.Source.Topics {
			lines = append(lines, createTopic(topic))
		}
		return lines
	}
	s.Step, s.earlier = run.Source.Steps[number-1], run.Source.Steps[:number-1]
	if s.Action == nil {
		return describe(s)
	}
	handle := handlerOf(s.Action.Verb())
	if handle == nil {
		return s.unknown()
	}
	return handle(s)
}

type handler func(step) []string

// handlerOf returns none for what the relay or another client does, since Kafka has no tool for that.
func handlerOf(verb string) handler {
	if scenario.TraitsOf(verb)&(scenario.ChangesLinks|scenario.Arms|scenario.Opens|scenario.OfApps) != 0 {
		return none
	}
	return handlers[verb]
}

var handlers = map[string]handler{
	"produce":      of(step.produce),
	"kill":         of(step.signal),
	"stop":         of(step.signal),
	"start":        of(step.signal),
	"pause":        of(step.signal),
	"resume":       of(step.signal),
	"wipe":         of(step.signal),
	"alter":        of(step.alter),
	"create_topic": of(func(_ step, a scenario.CreateTopic) []string { return []string{createTopic(a.Topic)} }),
	"reassign":     of(step.reassign),
	"elect":        of(step.elect),
	"add_broker":   of(step.addBroker),
	"roll":         of(step.roll),
	"load":         step.loadOrStop,
	"wait":         describe,
	"release":      none,
	"producer":     of(step.producer),
	"commit":       of(step.endTransaction),
	"abort":        of(step.endTransaction),
	"consume":      of(step.consume),
	"stall":        of(func(step, scenario.Stall) []string { return []string{`kill -STOP "$CONSUMER_PID"`} }),
	"leave":        of(func(step, scenario.Leave) []string { return []string{`kill "$CONSUMER_PID"`} }),
	"quota":        of(step.quota),

	"power_off":         of(step.powerOff),
	"fail_disk":         of(step.failDisk),
	"replace":           of(step.replace),
	"damage":            of(step.damage),
	"move_disk":         of(step.moveDisk),
	"delete_records":    of(step.deleteRecords),
	"add_partitions":    of(step.addPartitions),
	"delete_topic":      of(step.deleteTopic),
	"unregister":        of(step.unregister),
	"finalize":          of(step.finalize),
	"add_controller":    of(step.addController),
	"remove_controller": of(step.removeController),
}

func of[A scenario.Action](handle func(step, A) []string) handler {
	return func(s step) []string {
		if action, ok := s.Action.(A); ok {
			return handle(s, action)
		}
		return s.unknown()
	}
}

// none is for a verb that Kafka has no tool for.
func none(step) []string { return nil }

func (s step) unknown() []string {
	return []string{words.Line(fmt.Sprintf("# error: Highwater does not know the command for %s (%T)", s.Action.Verb(), s.Action))}
}

func describe(step) []string { return []string{"kafka-topics.sh" + bootstrap + " --describe"} }

func (s step) signal(a scenario.SignalNodes) []string {
	lines := []string{"# on " + s.nodes(a.Nodes), signals[a.Signal]}
	if !s.Grace.IsZero() {
		seconds := s.Grace.In(scenario.TimersOf(s.run.Source.StaticConfig())).Seconds()
		lines = append(lines, "sleep "+strconv.FormatFloat(seconds, 'f', -1, 64), "# if it is still running", signals[scenario.Kill])
	}
	return lines
}

func (step) addBroker(a scenario.AddBroker) []string {
	return []string{fmt.Sprintf("# on broker %d, after kafka-storage.sh format", a.ID), signals[scenario.Start]}
}

func (step) roll(a scenario.Roll) []string {
	lead := "# on each node in turn"
	if a.Careful {
		lead += ", unless it is in an ISR that kafka-topics.sh --describe --at-min-isr-partitions lists"
	}
	return []string{lead, signals[a.How], signals[scenario.Start], "kafka-topics.sh" + bootstrap + " --describe --under-replicated-partitions"}
}

func (s step) loadOrStop() []string {
	if _, stops := s.Action.(scenario.StopLoad); stops {
		return none(s)
	}
	return of(step.load)(s)
}

var signals = map[scenario.Signal]string{
	scenario.Kill:   `kill -KILL "$KAFKA_PID"`,
	scenario.Stop:   "kafka-server-stop.sh",
	scenario.Start:  "kafka-server-start.sh -daemon server.properties",
	scenario.Pause:  `kill -STOP "$KAFKA_PID"`,
	scenario.Resume: `kill -CONT "$KAFKA_PID"`,
	scenario.Wipe:   "# remove the topics' folders and .kafka_cleanshutdown from log.dirs",
}

// nodes prefers those that were signalled to the way the scenario names them.
func (s step) nodes(targets scenario.Targets) string {
	var names []string
	for _, e := range s.events {
		if e.Signal != nil {
			names = append(names, "node "+scenario.NodeName(e.Signal.Node.ID))
		}
	}
	if names != nil {
		return strings.Join(names, ", ")
	}
	for _, target := range targets {
		names = append(names, map[scenario.TargetKind]string{
			scenario.TargetNode:                   "node " + scenario.NodeName(target.Node),
			scenario.TargetLeader:                 "the leader of " + target.Partition.String(),
			scenario.TargetFollower:               "a follower of " + target.Partition.String(),
			scenario.TargetActiveController:       "the active controller",
			scenario.TargetRack:                   "the brokers of rack " + target.Name,
			scenario.TargetAlias:                  "the nodes kept as " + target.Name,
			scenario.TargetGroupCoordinator:       "the coordinator of group " + target.Name,
			scenario.TargetTransactionCoordinator: "the transaction coordinator of " + target.Name,
		}[target.Kind])
	}
	return words.Line(strings.Join(names, ", "))
}

// Acks spells an acks level as a producer's setting does.
func Acks(acks scenario.Acks) string { return acks.String() }

func (s step) produce(a scenario.Produce) []string {
	if a.Producer != "" {
		return s.produceInTransaction(a)
	}
	notes := s.partitionerNote(a.Topic)
	if a.Via != nil {
		notes = append(notes, fmt.Sprintf("# This step writes to %s, whoever leads. Kafka's producer does so only while that broker is all it can reach, and says that it leads.", a.Via))
	}
	if a.Values == nil && a.Key == "" {
		return append(notes, s.perfTest(a.Topic, int64(a.Count), a.Size, -1, "acks="+a.Acks.String(), "retries=0"))
	}
	values, key, options := make([]string, min(a.Records(), max(len(a.Values), 10))), "", ""
	if a.Key != "" {
		key, options = a.Key+"|", " --property parse.key=true --property 'key.separator=|'"
	}
	if a.Tombstone {
		options += " --property null.marker=" + scenario.TombstoneValue
	}
	for i := range values {
		values[i] = text.ShellQuote(key + a.Value(i))
	}
	return append(notes, fmt.Sprintf(`printf '%%s\n' %s | kafka-console-producer.sh%s --topic %s --request-required-acks %s --message-send-max-retries 0%s`,
		strings.Join(values, " "), bootstrap, text.ShellQuote(a.Topic), a.Acks.String(), options))
}

func (s step) partitionerNote(topic string) []string {
	if len(s.selected(scenario.Selection{Topic: topic})) > 1 {
		return []string{"# this tool cannot choose the partition"}
	}
	return nil
}

func (s step) load(a scenario.Load) []string {
	lines := []string{s.perfTest(a.Topic, cmp.Or(a.Count, math.MaxInt32), a.Size, cmp.Or(a.Rate, -1), "acks="+a.Acks.String(),
		fmt.Sprintf("retries=%d enable.idempotence=%t linger.ms=%d batch.size=%d", a.Retries, a.Idempotent, a.Linger.Milliseconds(), a.BatchSize))}
	if a.Transactional {
		lines[0] += " --transactional-id " + text.ShellQuote(a.Name) + " --transaction-duration-ms 100"
	}
	if a.Group != "" {
		lines[0] += " &"
		if a.Members > 1 {
			lines = append(lines, fmt.Sprintf("# once for each of %d members", a.Members))
		}
		if a.CopyTo != "" {
			lines = append(lines, words.Line("# this tool only reads: copying to "+a.CopyTo+" takes a program that calls sendOffsetsToTransaction()"))
		}
		lines = append(lines, s.consoleConsumer(a.Topic, a.Group, a.Membership)+" --from-beginning")
	}
	return lines
}

func (s step) perfTest(topic string, count int64, size, rate int, properties ...string) string {
	how := ` --producer-props bootstrap.servers="$BOOTSTRAP" `
	if s.run.Kafka.AtLeast(4, 3) {
		how = bootstrap + " --command-property "
	}
	return fmt.Sprintf("kafka-producer-perf-test.sh --topic %s --num-records %d --record-size %d --throughput %d%s%s",
		text.ShellQuote(topic), count, size, rate, how, strings.Join(properties, " "))
}

func (s step) selected(selection scenario.Selection) []verdict.PartitionPicture {
	return slices.DeleteFunc(slices.Clone(s.partitions), func(p verdict.PartitionPicture) bool { return !selection.Covers(p.Partition) })
}

func join(numbers []int32, separator string) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = fmt.Sprint(n)
	}
	return strings.Join(parts, separator)
}
