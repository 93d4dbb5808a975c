package kafkacli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func createTopic(topic scenario.Topic) string {
	line := "kafka-topics.sh" + bootstrap + " --create --topic " + text.ShellQuote(topic.Name)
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
		line += " --config " + text.ShellQuote(name+"="+topic.Config[name])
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
		lines = append(lines, fmt.Sprintf("kafka-features.sh%s %s --feature %s", bootstrap, verb, text.ShellQuote(fmt.Sprintf("%s=%d", name, a.Features[name]))))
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
		change += " --add-config " + text.ShellQuote(strings.Join(settings, ","))
	}
	if len(a.Unset) > 0 {
		change += " --delete-config " + text.ShellQuote(strings.Join(a.Unset, ","))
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
		return []string{"topics --entity-name " + text.ShellQuote(a.Topic)}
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
		"echo " + text.ShellQuote(`{"version":1,"partitions":[`+strings.Join(moves, ",")+"]}") + " > move.json",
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
	line += " --topic " + text.ShellQuote(a.Topic) + " --partition "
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
