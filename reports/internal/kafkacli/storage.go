package kafkacli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/reports/internal/words"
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

func (s step) damage(a scenario.Damage) []string {
	name := "$FILE"
	for _, e := range s.events {
		if e.Damaged != nil {
			name = text.ShellQuote(e.Damaged.File)
		}
	}
	command := map[scenario.FileFault]string{scenario.DeleteFile: "rm", scenario.EmptyFile: "truncate --size=0", scenario.GarbleFile: "shred --exact"}[a.How]
	return []string{"# on " + s.nodes(a.Broker), fmt.Sprintf(`%s "$LOG_DIR"/%s/%s`, command, text.ShellQuote(a.Partition.String()), name)}
}

func (s step) moveDisk(a scenario.MoveDisk) []string {
	return []string{
		words.Line(fmt.Sprintf(`# in plan.json, keep the replicas of %s, and give "log_dirs" the new directory for %s and "any" for the others`, a.Partition, s.nodes(a.Broker))),
		"kafka-reassign-partitions.sh" + bootstrap + " --reassignment-json-file plan.json --execute",
	}
}

func (step) quota(a scenario.Quota) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(a.Rates())) {
		change := "--delete-config " + name
		if rate := a.Rates()[name]; rate > 0 {
			change = fmt.Sprintf("--add-config %s=%d", name, rate)
		}
		lines = append(lines, "kafka-configs.sh"+bootstrap+" --alter --entity-type clients --entity-name "+text.ShellQuote(a.Client)+" "+change)
	}
	return lines
}
