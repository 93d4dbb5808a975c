package distribution

import (
	"archive/zip"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/launch/cache"
	"highwater/internal/text"
)

// ScriptFlags are the JVM's performance flags in bin/kafka-run-class.sh.
const ScriptFlags = "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 " +
	"-XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true"

// tools maps each command to the simple name of its main class. The packages change from release to release,
// so they are looked up in the jars.
var tools = map[string]string{
	"kafka-topics":              "TopicCommand",
	"kafka-configs":             "ConfigCommand",
	"kafka-reassign-partitions": "ReassignPartitionsCommand",
	"kafka-leader-election":     "LeaderElectionCommand",
	"kafka-console-producer":    "ConsoleProducer",
	"kafka-console-consumer":    "ConsoleConsumer",
	"kafka-get-offsets":         "GetOffsetShell",
	"kafka-transactions":        "TransactionsCommand",
	"kafka-consumer-groups":     "ConsumerGroupCommand",
	"kafka-features":            "FeatureCommand",
	"kafka-metadata-quorum":     "MetadataQuorumCommand",
	"kafka-log-dirs":            "LogDirsCommand",
	"kafka-dump-log":            "DumpLogSegments",

	"kafka-broker-api-versions":    "BrokerApiVersionsCommand",
	"kafka-cluster":                "ClusterTool",
	"kafka-acls":                   "AclCommand",
	"kafka-delete-records":         "DeleteRecordsCommand",
	"kafka-producer-perf-test":     "ProducerPerformance",
	"kafka-consumer-perf-test":     "ConsumerPerformance",
	"kafka-verifiable-producer":    "VerifiableProducer",
	"kafka-verifiable-consumer":    "VerifiableConsumer",
	"kafka-replica-verification":   "ReplicaVerificationTool",
	ToolWithDefaultAddress:         ClassWithDefaultAddress,
	"kafka-delegation-tokens":      "DelegationTokenCommand",
	"kafka-client-metrics":         "ClientMetricsCommand",
	"kafka-groups":                 "GroupsCommand",
	"kafka-share-groups":           "ShareGroupCommand",
	"kafka-streams-groups":         "StreamsGroupCommand",
	"kafka-console-share-consumer": "ConsoleShareConsumer",
}

// ToolWithDefaultAddress goes to localhost:9092 unless its command line has an address, whatever its properties say
// (StreamsResetter.execute). In the sources of 3.6 to 4.4, every other tool that connects demands an address.
const ToolWithDefaultAddress = "kafka-streams-application-reset"

// ClassWithDefaultAddress is the simple name of its class.
const ClassWithDefaultAddress = "StreamsResetter"

// RunClass is the command that runs a tool by the name of its class.
const RunClass = "kafka-run-class"

var toolClass = regexp.MustCompile(`^(?:org\.apache\.kafka\.tools(?:\.[a-z]+)*|kafka\.admin|kafka\.tools)\.(\w+)$`)

// ToolOfClass returns the command whose main class has this name in some release, or nothing.
func ToolOfClass(class string) string {
	match := toolClass.FindStringSubmatch(class)
	for command, simpleName := range tools {
		if match != nil && match[1] == simpleName {
			return command
		}
	}
	return ""
}

// ToolNames returns the commands that Tools provides beside RunClass, without .sh, in order.
func ToolNames() []string { return slices.Sorted(maps.Keys(tools)) }

// toolPackages is in order of preference: a class left in kafka.tools may be a deprecated redirect.
var toolPackages = []string{"org/apache/kafka/tools/", "kafka/admin/", "kafka/tools/"}

const (
	toolScript = `exec %s ${KAFKA_HEAP_OPTS:--Xmx512M} ${KAFKA_JVM_PERFORMANCE_OPTS:-%s} %s $KAFKA_OPTS -cp %s %s "$@"`
	// absentScript is for a command that came with a later release.
	absentScript = `echo 'Kafka %s has no %s' >&2; exit 127`
	// classGuard keeps RunClass to the classes of the tools.
	classGuard = `case ${1##*.} in %s) ;; *) echo "$1 is not the class of a tool that Highwater runs" >&2; exit 126 ;; esac; `
)

// Tools returns a folder of Kafka's commands, each with and without .sh, that run these jars with java.
func Tools(ctx context.Context, store cache.Cache, jars Jars, java string) (string, error) {
	classPath := strings.Join(jars.Paths, string(os.PathListSeparator))
	logging := toolLogging(jars.Version)
	name := fmt.Sprintf("tools/%s-%s", jars.Version,
		cache.Key(store.Dir, java, classPath, jars.Key, toolScript, absentScript, classGuard, ScriptFlags, logging.Content, fmt.Sprint(tools)))
	return store.Ensure(ctx, name, func(dir string) error {
		classes, err := Classes(jars.Paths)
		if err != nil {
			return err
		}
		loggingFlag := logging.Flag(filepath.Join(store.Dir, name, logging.File))
		run := func(class string) string {
			return fmt.Sprintf(toolScript, text.ShellQuote(java), ScriptFlags, text.ShellQuote(loggingFlag), text.ShellQuote(classPath), class)
		}
		if _, ok := mainClass(classes, tools["kafka-features"]); !ok {
			return fmt.Errorf("the jars of Kafka %s lack its tools; in a source tree, run ./gradlew jar first", jars.Version)
		}
		scripts := map[string]string{RunClass: fmt.Sprintf(classGuard, strings.Join(slices.Sorted(maps.Values(tools)), "|")) + run("")}
		for command, simpleName := range tools {
			scripts[command] = fmt.Sprintf(absentScript, jars.Version, command)
			if class, ok := mainClass(classes, simpleName); ok {
				scripts[command] = run(class)
			}
		}
		for command, script := range scripts {
			for _, file := range []string{command, command + ".sh"} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
					return err
				}
			}
		}
		return os.WriteFile(filepath.Join(dir, logging.File), []byte(logging.Content), 0o644)
	})
}

// Classes returns the classes in Kafka's own jars, as paths without their extension.
func Classes(jars []string) ([]string, error) {
	var classes []string
	for _, jar := range jars {
		if !strings.HasPrefix(filepath.Base(jar), "kafka") {
			continue
		}
		archive, err := zip.OpenReader(jar)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", jar, err)
		}
		for _, file := range archive.File {
			if class, ok := strings.CutSuffix(file.Name, ".class"); ok {
				classes = append(classes, class)
			}
		}
		archive.Close()
	}
	return classes, nil
}

func mainClass(classes []string, simpleName string) (string, bool) {
	for _, prefix := range toolPackages {
		i := slices.IndexFunc(classes, func(class string) bool {
			return strings.HasPrefix(class, prefix) && strings.HasSuffix(class, "/"+simpleName)
		})
		if i >= 0 {
			return strings.ReplaceAll(classes[i], "/", "."), true
		}
	}
	return "", false
}
