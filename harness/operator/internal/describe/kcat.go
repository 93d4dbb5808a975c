package describe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

var (
	kcatHeading   = regexp.MustCompile(`(?im)\btopic\s+"[^"]+"\s+with\s+\d+\s+partitions:`)
	kcatBroker    = regexp.MustCompile(`(?i)\bbroker\s+(\d{1,9})\s+at\s`)
	kcatTopic     = regexp.MustCompile(`(?i)\btopic\s+"([^"]+)"\s+with\s+(\d+)\s+partitions:`)
	kcatPartition = regexp.MustCompile(`(?i)\bpartition\s+(\d+),\s+leader\s+(-?\d+),\s+replicas:\s*([\d,]*),\s+isrs:\s*((?:\d+(?:,\d+)*)?)(,\s+\w+:.*)?$`)
	kcatWord      = regexp.MustCompile(`(?i)\b(partition\s+\d+,|leader|replicas:|isrs:)`)
)

// RecognizesKcat reports whether a text is the output of kcat -L.
func RecognizesKcat(text string) bool { return kcatHeading.MatchString(text) }

// ParseKcat reads the output of kcat -L, by writing each of its lines as kafka-topics would.
func ParseKcat(file, text string) (*forecast.Cluster, error) {
	var rows strings.Builder
	topic, number, running := "", 0, map[scenario.NodeID]bool{}
	for line := range strings.Lines(text) {
		number, line = number+1, strings.TrimSpace(line)
		if match := kcatTopic.FindStringSubmatch(line); match != nil {
			topic = match[1]
			fmt.Fprintf(&rows, "Topic: %s PartitionCount: %s", topic, match[2])
		} else if match := kcatPartition.FindStringSubmatch(line); match != nil && topic != "" {
			fmt.Fprintf(&rows, "Topic: %s Partition: %s Leader: %s Replicas: %s Isr: %s", topic, match[1], match[2], match[3], match[4])
		} else if match := kcatBroker.FindStringSubmatch(line); match != nil {
			id, _ := strconv.Atoi(match[1])
			running[scenario.NodeID(id)] = true
		} else if kcatWord.MatchString(line) || topic != "" && idsOnly.MatchString(line) {
			return nil, input.Errorf(file, number, "this row of kcat -L was wrapped or cut: %s", unwrap)
		}
		rows.WriteByte('\n')
	}
	p := newParser(file, rows.String())
	p.running = running
	return p.parse(rows.String())
}
