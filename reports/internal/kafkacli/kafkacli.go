// Package kafkacli says how to do a step by hand, with the tools that come with Kafka.
package kafkacli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

const bootstrap = ` --bootstrap-server "$BOOTSTRAP"`

// step is one step, with what its run knows about where it went.
type step struct {
	run    *verdict.Run
	events []trace.Event
	// partitions are as the step left them.
	partitions []verdict.PartitionPicture
}

// Commands returns the shell lines of a step; none if Kafka has no tool for it, as for a fault on a link.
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
	return s.commands(run.Source.Steps[number-1].Action)
}

func (s step) commands(action scenario.Action) []string {
	switch a := action.(type) {
	case scenario.Produce:
		return s.produce(a)
	case scenario.Load:
		return s.load(a)
	case scenario.SignalNodes:
		return []string{"# on " + s.nodes(a.Nodes), signals[a.Signal]}
	case scenario.AddBroker:
		return []string{fmt.Sprintf("# on broker %d, after kafka-storage.sh format", a.ID), signals[scenario.Start]}
	case scenario.Roll:
		return []string{"# on each node in turn", signals[a.How], signals[scenario.Start], "kafka-topics.sh" + bootstrap + " --describe --under-replicated-partitions"}
	case scenario.CreateTopic:
		return []string{createTopic(a.Topic)}
	case scenario.Alter:
		return s.alter(a)
	case scenario.Reassign:
		return s.reassign(a)
	case scenario.Elect:
		return s.elect(a)
	case nil, scenario.Wait:
		return []string{"kafka-topics.sh" + bootstrap + " --describe"}
	}
	return nil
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
			scenario.TargetNode:             "node " + scenario.NodeName(target.Node),
			scenario.TargetLeader:           "the leader of " + target.Partition.String(),
			scenario.TargetFollower:         "a follower of " + target.Partition.String(),
			scenario.TargetActiveController: "the active controller",
			scenario.TargetRack:             "the brokers of rack " + target.Name,
			scenario.TargetAlias:            "the nodes kept as " + target.Name,
		}[target.Kind])
	}
	return words.Line(strings.Join(names, ", "))
}

// Acks spells an acks level as a producer's setting does.
func Acks(acks scenario.Acks) string {
	if acks == scenario.AcksAll {
		return "all"
	}
	return fmt.Sprint(acks)
}

func (s step) produce(a scenario.Produce) []string {
	if a.Values == nil {
		return append(s.partitionerNote(a.Topic), s.perfTest(a.Topic, int64(a.Count), a.Size, -1, "acks="+Acks(a.Acks), "retries=0"))
	}
	values := make([]string, len(a.Values))
	for i, value := range a.Values {
		values[i] = quote(value)
	}
	return append(s.partitionerNote(a.Topic), fmt.Sprintf(`printf '%%s\n' %s | kafka-console-producer.sh%s --topic %s --request-required-acks %s --message-send-max-retries 0`,
		strings.Join(values, " "), bootstrap, quote(a.Topic), Acks(a.Acks)))
}

func (s step) partitionerNote(topic string) []string {
	if len(s.selected(scenario.Selection{Topic: topic})) > 1 {
		return []string{"# this tool cannot choose the partition"}
	}
	return nil
}

func (s step) load(a scenario.Load) []string {
	lines := []string{s.perfTest(a.Topic, cmp.Or(a.Count, math.MaxInt32), a.Size, cmp.Or(a.Rate, -1), "acks="+Acks(a.Acks),
		fmt.Sprintf("retries=%d enable.idempotence=%t linger.ms=%d batch.size=%d", a.Retries, a.Idempotent, a.Linger.Milliseconds(), a.BatchSize))}
	if a.Group != "" {
		lines = []string{lines[0] + " &", fmt.Sprintf("kafka-console-consumer.sh%s --topic %s --group %s --from-beginning", bootstrap, quote(a.Topic), quote(a.Group))}
	}
	return lines
}

func (s step) perfTest(topic string, count int64, size, rate int, properties ...string) string {
	how := ` --producer-props bootstrap.servers="$BOOTSTRAP" `
	if s.run.Kafka.AtLeast(4, 3) {
		how = bootstrap + " --command-property "
	}
	return fmt.Sprintf("kafka-producer-perf-test.sh --topic %s --num-records %d --record-size %d --throughput %d%s%s",
		quote(topic), count, size, rate, how, strings.Join(properties, " "))
}

func createTopic(topic scenario.Topic) string {
	line := "kafka-topics.sh" + bootstrap + " --create --topic " + quote(topic.Name)
	if topic.Assignment == nil {
		line += fmt.Sprintf(" --partitions %d --replication-factor %d", topic.Partitions, topic.ReplicationFactor)
	} else {
		partitions := make([]string, len(topic.Assignment))
		for i, replicas := range topic.Assignment {
			partitions[i] = join(replicas, ":")
		}
		line += " --replica-assignment " + strings.Join(partitions, ",")
	}
	for _, name := range slices.Sorted(maps.Keys(topic.Config)) {
		line += " --config " + quote(name+"="+topic.Config[name])
	}
	return line
}

func (s step) alter(a scenario.Alter) []string {
	var lines, settings []string
	for _, name := range slices.Sorted(maps.Keys(a.Features)) {
		verb, was := "upgrade", s.featureLevel(name)
		if a.Features[name] < was {
			verb = "downgrade"
		}
		lines = append(lines, fmt.Sprintf("kafka-features.sh%s %s --feature %s", bootstrap, verb, quote(fmt.Sprintf("%s=%d", name, a.Features[name]))))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Config)) {
		value := a.Config[name]
		if strings.Contains(value, ",") {
			value = "[" + value + "]"
		}
		settings = append(settings, name+"="+value)
	}
	change := ""
	if settings != nil {
		change += " --add-config " + quote(strings.Join(settings, ","))
	}
	if len(a.Unset) > 0 {
		change += " --delete-config " + quote(strings.Join(a.Unset, ","))
	}
	for _, entity := range s.entities(a) {
		lines = append(lines, "kafka-configs.sh"+bootstrap+" --alter --entity-type "+entity+change)
	}
	return lines
}

// featureLevel is the level that the run began with.
func (s step) featureLevel(name string) int16 {
	if name == trace.ELRFeature && s.run.ELR {
		return 1
	}
	return s.run.Setup.Features[name]
}

func (s step) entities(a scenario.Alter) []string {
	switch {
	case a.Topic != "":
		return []string{"topics --entity-name " + quote(a.Topic)}
	case a.Cluster:
		return []string{"brokers --entity-default"}
	}
	var entities []string
	for _, e := range s.events {
		if e.Request != nil {
			for _, id := range e.Request.Brokers {
				entities = append(entities, fmt.Sprint("brokers --entity-name ", id))
			}
		}
	}
	if entities != nil {
		return entities
	}
	for _, target := range a.Brokers {
		name := `"$BROKER_ID"`
		if target.Kind == scenario.TargetNode {
			name = fmt.Sprint(target.Node)
		}
		entities = append(entities, "brokers --entity-name "+name)
	}
	return entities
}

func (s step) reassign(a scenario.Reassign) []string {
	asked := map[scenario.Partition][]scenario.NodeID{}
	for _, e := range s.events {
		if e.Request != nil {
			asked[e.Request.Partition] = e.Request.Replicas
		}
	}
	var moves []string
	for _, p := range s.selected(a.Selection) {
		replicas := a.Replicas
		if replicas == nil {
			replicas = asked[p.Partition]
		}
		if replicas == nil {
			replicas = slices.DeleteFunc(slices.Clone(p.Replicas), func(id scenario.NodeID) bool { return slices.Contains(p.Removing, id) })
		}
		moves = append(moves, fmt.Sprintf(`{"topic":%q,"partition":%d,"replicas":[%s]}`, p.Topic, p.Index, join(replicas, ",")))
	}
	if moves == nil {
		return nil
	}
	action := " --execute"
	if a.Cancel {
		action = " --cancel"
	} else if a.Throttle > 0 {
		action += fmt.Sprint(" --throttle ", a.Throttle)
	}
	return []string{
		"echo " + quote(`{"version":1,"partitions":[`+strings.Join(moves, ",")+"]}") + " > move.json",
		"kafka-reassign-partitions.sh" + bootstrap + " --reassignment-json-file move.json" + action,
	}
}

func (s step) elect(a scenario.Elect) []string {
	line := "kafka-leader-election.sh" + bootstrap + " --election-type preferred"
	if a.Unclean {
		line = "kafka-leader-election.sh" + bootstrap + " --election-type unclean"
	}
	if a.Topic == "" {
		return []string{line + " --all-topic-partitions"}
	}
	line += " --topic " + quote(a.Topic) + " --partition "
	indexes := a.Partitions
	if indexes == nil {
		for _, p := range s.selected(a.Selection) {
			indexes = append(indexes, p.Index)
		}
	}
	if len(indexes) == 1 {
		return []string{line + fmt.Sprint(indexes[0])}
	}
	return []string{fmt.Sprintf(`for p in %s; do %s"$p"; done`, join(indexes, " "), line)}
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

var plainWord = regexp.MustCompile(`^[\w.,:/@%+-][\w.,:/=@%+-]*$`)

// quote makes text one word of a POSIX shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
