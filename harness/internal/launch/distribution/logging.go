package distribution

import "fmt"

// Logging is a configuration file for the logging library of one version.
type Logging struct {
	File, Content string
	property      string
}

const layout = "[%d] %p %m (%c)%n"

// ServerLogging sends to standard output, in Kafka's own layout, what its shipped configuration spreads over
// several files.
func ServerLogging(v Version) Logging {
	logging, appenders, logger := log4j("INFO", "System.out"), log4jAccount, log4jAccountLogger
	if v.usesLog4j2() {
		logging, appenders, logger = log4j2("INFO", "SYSTEM_OUT"), log4j2Account, log4j2AccountLogger
	}
	logging.Content += fmt.Sprintf(appenders, SyncsName, "[%d] [%t] %m%n", layout)
	for i, class := range accountants {
		logging.Content += fmt.Sprintf(logger, class.name, class.level, i)
	}
	return logging
}

// SyncsName is the file in a node's folder that gets Kafka's account of its syncs.
const SyncsName = "syncs.log"

// accountants are the classes that give that account, under the names of every version. Their entries
// from INFO up also go to standard output.
var accountants = []struct{ name, level string }{
	{"kafka.log.UnifiedLog", "DEBUG"}, {"org.apache.kafka.storage.internals.log.UnifiedLog", "DEBUG"},
	{"kafka.log.LogManager", "INFO"}, {"org.apache.kafka.storage.internals.log.LogManager", "INFO"},
	{"org.apache.kafka.server.util.KafkaScheduler", "TRACE"},
}

const (
	log4jAccount = `log4j.appender.syncs=org.apache.log4j.FileAppender
log4j.appender.syncs.File=%s
log4j.appender.syncs.layout=org.apache.log4j.PatternLayout
log4j.appender.syncs.layout.ConversionPattern=%s
log4j.appender.plain=org.apache.log4j.ConsoleAppender
log4j.appender.plain.Threshold=INFO
log4j.appender.plain.layout=org.apache.log4j.PatternLayout
log4j.appender.plain.layout.ConversionPattern=%s
`
	log4jAccountLogger = `log4j.logger.%[1]s=%[2]s, syncs, plain
log4j.additivity.%[1]s=false
`
	log4j2Account = `appender.syncs.type=File
appender.syncs.name=syncs
appender.syncs.fileName=%[1]s
appender.syncs.layout.type=PatternLayout
appender.syncs.layout.pattern=%[2]s
`
	log4j2AccountLogger = `logger.account%[3]d.name=%[1]s
logger.account%[3]d.level=%[2]s
logger.account%[3]d.additivity=false
logger.account%[3]d.appenderRef.syncs.ref=syncs
logger.account%[3]d.appenderRef.console.ref=console
logger.account%[3]d.appenderRef.console.level=INFO
`
)

func toolLogging(v Version) Logging {
	if v.usesLog4j2() {
		return log4j2("WARN", "SYSTEM_ERR")
	}
	return log4j("WARN", "System.err")
}

// Flag is the JVM flag that selects the file once it is saved at path.
func (l Logging) Flag(path string) string { return l.property + path }

func log4j(level, target string) Logging {
	return Logging{File: "log4j.properties", property: "-Dlog4j.configuration=file:", Content: fmt.Sprintf(
		`log4j.rootLogger=%s, console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.Target=%s
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%s
`, level, target, layout)}
}

// Log4j's own shutdown hook would race Kafka's, and cut off the log of a controlled shutdown.
func log4j2(level, target string) Logging {
	return Logging{File: "log4j2.properties", property: "-Dlog4j2.configurationFile=", Content: fmt.Sprintf(
		`shutdownHook=disable
rootLogger.level=%s
rootLogger.appenderRef.console.ref=console
appender.console.type=Console
appender.console.name=console
appender.console.target=%s
appender.console.layout.type=PatternLayout
appender.console.layout.pattern=%s
`, level, target, layout)}
}
