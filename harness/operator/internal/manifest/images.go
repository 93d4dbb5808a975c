package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

var (
	kafkaWord     = regexp.MustCompile(`(?i)kafka|broker|controller`)
	kafkaImage    = regexp.MustCompile(`(?i)(?:^|[/}])(apache/kafka(?:-native)?|bitnami\w*/kafka|wurstmeister/kafka|confluentinc/(?:cp-kafka|cp-server|cp-enterprise-kafka|confluent-local))(?::([^@]+))?(?:@.*)?$`)
	toolImage     = regexp.MustCompile(`(?i)zookeeper|[-/]ui\b|connect|exporter|registry|kafdrop|akhq|ksql|-rest\b|console|cruise`)
	toolCommand   = regexp.MustCompile(`kafka-(topics|configs|acls|console|storage)`)
	serverCommand = regexp.MustCompile(`kafka-server-start|docker/(run|launch)|run\.sh|start-kafka`)
	// launcherVariable matches what an image's scripts take for themselves.
	launcherVariable = regexp.MustCompile(`^(VERSION|LOG|CLUSTER_ID|(\w+_)?OPTS|(JMX|LOG4J|TOOLS_LOG4J)_\w+)$`)
	underscores      = strings.NewReplacer("___", "-", "__", "_", "_", ".")
	// bitnamiAlias matches the names that Bitnami's images also take without CFG, and then prefer.
	bitnamiAlias = regexp.MustCompile(`^KAFKA_((ADVERTISED_)?LISTENERS|(BROKER|NODE)_ID|CONTROLLER_QUORUM_VOTERS|PROCESS_ROLES|DELETE_TOPIC_ENABLE|` +
		`(DEFAULT|OFFSETS_TOPIC|TRANSACTION_STATE_LOG)_REPLICATION_FACTOR|TRANSACTION_STATE_LOG_MIN_ISR|INTER_BROKER_LISTENER_NAME|LISTENER_SECURITY_PROTOCOL_MAP|` +
		`LOG_(DIRS|FLUSH_INTERVAL_(MESSAGES|MS)|MESSAGE_FORMAT_VERSION|RETENTION_(BYTES|HOURS)|SEGMENT_BYTES)|MESSAGE_MAX_BYTES|` +
		`NUM_((IO|NETWORK)_THREADS|PARTITIONS|RECOVERY_THREADS_PER_DATA_DIR)|SOCKET_((RECEIVE|SEND)_BUFFER|REQUEST_MAX)_BYTES|` +
		`SSL_ENDPOINT_IDENTIFICATION_ALGORITHM|ZOOKEEPER_CONNECT(ION_TIMEOUT_MS)?)$`)
	override = regexp.MustCompile(`--override[ =]+['"]?([a-z][\w.]*)=([^\s'"\]]*)`)
)

// settingsOf reads variables as the image's scripts do. Bitnami's take those that begin with KAFKA_CFG_, and a few others.
func settingsOf(env types.MappingWithEquals, image string) map[string]string {
	prefix := "KAFKA_"
	for name := range env {
		if strings.HasPrefix(image, "bitnami") || image == "" && strings.HasPrefix(name, "KAFKA_CFG_") {
			prefix = "KAFKA_CFG_"
		}
	}
	values := map[string]string{}
	take := func(name string, value *string) {
		// A variable without a value is not passed to the container.
		if value != nil {
			values[strings.ToLower(underscores.Replace(name))] = strings.TrimSpace(*value)
		}
	}
	for name, value := range env {
		if rest, ok := strings.CutPrefix(name, prefix); ok && !launcherVariable.MatchString(rest) {
			take(rest, value)
		}
	}
	for name, value := range env {
		if alias := bitnamiAlias.FindStringSubmatch(name); alias != nil {
			take(alias[1], value)
		}
	}
	return values
}

// versionOf returns the version of Kafka in an image. Confluent Platform 7.N has Kafka 3.N, and 8.N has 4.N.
func versionOf(image, tag string) string {
	var major, minor int
	switch _, err := fmt.Sscanf(tag, "%d.%d", &major, &minor); {
	case err != nil:
		return ""
	case strings.HasPrefix(image, "wurstmeister"):
		return tag[strings.Index(tag, "-")+1:]
	case !strings.HasPrefix(image, "confluentinc"):
		return tag
	case major >= 7:
		return fmt.Sprintf("%d.%d", major-4, minor)
	case major == 6:
		return fmt.Sprintf("2.%d", 6+minor)
	case major == 5:
		return fmt.Sprintf("2.%d", minor)
	}
	return "1.1"
}
