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
	if v.usesLog4j2() {
		return log4j2("INFO", "SYSTEM_OUT")
	}
	return log4j("INFO", "System.out")
}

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
