package wiki

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/model/scenario"
)

// Use is what a Kafka command does with the cluster.
type Use struct {
	// Changes is set unless it only reads.
	Changes bool
	// Shows is set if its output tells which partitions have replicas that are catching up.
	Shows bool
	// Needs is the catching up that must be over for it to work, or to be safe.
	Needs Need
	// Drains is set if it ends only once no more records come.
	Drains bool
}

// Need is some of the catching up.
type Need int

// The needs. The zero value is none.
const (
	NeedsMoves     Need = iota + 1 // Kafka refuses it while a move runs
	NeedsPreferred                 // Kafka refuses it for a partition whose first replica is behind
	NeedsAll                       // Kafka lets it do harm
)

var (
	changingWords = strings.Fields(`--create --alter --delete --delete-offsets --execute --cancel --add --remove --renew --expire -P
		upgrade downgrade disable unregister abort forceTerminateTransaction`)
	changingTools = strings.Fields("kafka-leader-election kafka-delete-records kafka-streams-application-reset")
)

func useOf(tool string, words []string) (use Use) {
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			option, _, _ := strings.Cut(word, "=")
			return slices.Contains(wanted, option)
		})
	}
	use.Changes = (has(changingWords...) || slices.Contains(changingTools, tool) || strings.Contains(tool, "producer")) && !has("--dry-run", "--help")
	switch tool {
	case "kafka-topics":
		use.Shows = has("--describe")
	case "kafka-reassign-partitions":
		if use.Shows = has("--verify", "--list"); has("--execute") && !has("--additional") {
			use.Needs = NeedsMoves
		}
	case "kafka-leader-election":
		use.Needs = NeedsPreferred
	case "kafka-configs":
		if use.Changes && strings.Contains(strings.Join(words, " "), "min.insync.replicas") {
			use.Needs = NeedsAll
		}
	case "kafka-console-consumer":
		use.Drains = has("--timeout-ms")
	case "kafka-consumer-perf-test":
		use.Drains = true
	case "kcat":
		use.Shows, use.Drains = has("-L"), has("-e")
	}
	return use
}

var (
	// described matches a topic, and then each of its partitions, as kafka-topics and kcat -L list them.
	described = regexp.MustCompile(`(?:Topic: |topic "|"topic":")([\w.-]+)|(?:Partition: |partition |"partition":)(\d+)`)
	// named matches a partition whose move is not over, or for which an election has failed.
	named = regexp.MustCompile(`(?m)(?:^|partition:? )([\w.-]+)-(\d+)(?: is still in progress|: replicas|: \S+Exception)`)
)

// partitionsIn returns those whose state a command's output shows.
func partitionsIn(tool string, output []byte) (shown []scenario.Partition) {
	add := func(topic string, number []byte) {
		index, _ := strconv.ParseInt(string(number), 10, 32)
		shown = append(shown, scenario.Partition{Topic: topic, Index: int32(index)})
	}
	if tool != "kafka-topics" && tool != "kcat" {
		for _, match := range named.FindAllSubmatch(output, -1) {
			add(string(match[1]), match[2])
		}
		return shown
	}
	topic := ""
	for _, match := range described.FindAllSubmatch(output, -1) {
		if match[1] != nil {
			topic = string(match[1])
		} else {
			add(topic, match[2])
		}
	}
	return shown
}
