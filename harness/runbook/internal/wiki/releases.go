package wiki

import (
	_ "embed" // for the table
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"highwater/harness/internal/launch/distribution"
	"highwater/model/scenario"
)

// releasesTable has rows of a tool, some lines of Kafka, and the classes and options that it has in just those. A live test writes it.
// It has no options for the tools that take abbreviations or subcommands.
//
//go:embed releases.txt
var releasesTable string

// releaseLines are lines of Kafka, such as 3.9.
type releaseLines []string

// has takes a version that is newer than the table for the newest.
func (lines releaseLines) has(version scenario.Version) bool {
	if newest := scenario.NewestVersion(); version.Compare(newest) > 0 {
		version = newest
	}
	return slices.Contains(lines, fmt.Sprintf("%d.%d", version.Major, version.Minor))
}

var releases = sync.OnceValue(func() map[string]map[string]releaseLines {
	tools := map[string]map[string]releaseLines{}
	for row := range strings.Lines(releasesTable) {
		fields := strings.Fields(row)
		if tools[fields[0]] == nil {
			tools[fields[0]] = map[string]releaseLines{}
		}
		for _, word := range fields[2:] {
			tools[fields[0]][word] = strings.Split(fields[1], ",")
		}
	}
	return tools
})

// retiredTools went before the oldest version that Highwater runs.
var retiredTools = strings.Fields("kafka-preferred-replica-election kafka-consumer-offset-checker kafka-simple-consumer-shell kafka-replay-log-producer")

// ToolCall is a command for one of Kafka's tools, as a listing has it.
type ToolCall struct {
	Line int
	run  program
}

// Lacks returns the tool, or else its class and the options, that a version of Kafka does not have.
func (c ToolCall) Lacks(version scenario.Version) (lacking []string) {
	tool, words := c.run.name, c.run.words()[1:]
	if tool == distribution.RunClass {
		tool = distribution.ToolOfClass(words[0])
		if !releases()[tool][words[0]].has(version) {
			lacking = append(lacking, "the class "+words[0])
		}
	}
	known, exists, listsOptions := releases()[tool], false, false
	for word := range maps.Keys(known) {
		has := known[word].has(version)
		exists, listsOptions = exists || has, listsOptions || has && strings.HasPrefix(word, "--")
	}
	if !exists {
		return []string{tool}
	}
	for _, word := range words {
		if option, _, _ := strings.Cut(word, "="); listsOptions && strings.HasPrefix(option, "--") && !known[option].has(version) {
			lacking = append(lacking, fmt.Sprintf("the option %s of %s", show(option), tool))
		}
	}
	return lacking
}

// Sets reports whether the command changes a setting whose name has some text.
func (c ToolCall) Sets(name string) bool {
	return c.run.use.Changes && strings.Contains(strings.Join(c.run.words(), " "), name)
}

// ReadsOffsets reports whether what the command does depends on how far a group has read.
func (c ToolCall) ReadsOffsets() bool {
	return c.run.toolName() == "kafka-consumer-groups" || c.run.toolName() == distribution.ToolWithDefaultAddress
}
