package kafkacli

import (
	"cmp"
	"fmt"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func (s step) powerOff(a scenario.PowerOff) []string {
	lines := []string{"# on " + s.nodes(a.Nodes) + ": cut the machine's power, or", signals[scenario.Kill]}
	for _, e := range s.events {
		for _, log := range cmp.Or(e.PowerCut, &trace.PowerCut{}).Logs {
			if log.Dropped > 0 {
				lines = append(lines, fmt.Sprintf(`truncate --size=-%d "$LOG_DIR"/%s/%020d.log # on node %d`, log.Dropped, text.ShellQuote(log.String()), log.Base, e.PowerCut.Node))
			}
		}
	}
	return lines
}

func (s step) failDisk(a scenario.FailDisk) []string {
	return []string{"# on " + s.nodes(a.Broker) + ", for that entry of log.dirs", `mv "$LOG_DIR" "$LOG_DIR.failed" && touch "$LOG_DIR"`}
}

func (s step) replace(a scenario.Replace) []string {
	format := `kafka-storage.sh format --cluster-id "$CLUSTER_ID" --config server.properties --ignore-formatted`
	if s.run.Source.Cluster.Dynamic {
		format += " --no-initial-controllers"
	}
	return []string{"# on " + s.nodes(a.Nodes) + ", with the blank disk mounted", format}
}

func (s step) deleteRecords(a scenario.DeleteRecords) []string {
	var partitions []string
	for _, p := range s.selected(a.Selection) {
		partitions = append(partitions, fmt.Sprintf(`{"topic":%q,"partition":%d,"offset":%d}`, p.Topic, p.Index, a.Before))
	}
	return []string{
		"echo " + text.ShellQuote(`{"version":1,"partitions":[`+strings.Join(partitions, ",")+"]}") + " > delete.json",
		"kafka-delete-records.sh" + bootstrap + " --offset-json-file delete.json",
	}
}

func (s step) addPartitions(a scenario.AddPartitions) []string {
	line := fmt.Sprintf("kafka-topics.sh%s --alter --topic %s --partitions %d", bootstrap, text.ShellQuote(a.Topic), a.Count)
	var replicas []string
	for _, p := range s.selected(scenario.Selection{Topic: a.Topic}) {
		replicas = append(replicas, join(p.Replicas, ":"))
	}
	// The tool wants the old partitions listed too.
	if a.Assignment != nil && len(replicas) == int(a.Count) {
		line += " --replica-assignment " + strings.Join(replicas, ",")
	}
	return []string{line}
}

func (step) deleteTopic(a scenario.DeleteTopic) []string {
	return []string{"kafka-topics.sh" + bootstrap + " --delete --topic " + text.ShellQuote(a.Topic)}
}
