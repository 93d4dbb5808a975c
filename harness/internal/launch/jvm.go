package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"highwater/harness/internal/launch/distribution"
)

// tempDirFlag keeps the native libraries that Kafka unpacks in the command's folder, since a killed JVM does
// not delete them.
const tempDirFlag = "-Djava.io.tmpdir="

// leanFlags trade peak speed for start-up time and memory.
var leanFlags = []string{
	"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions",
	// A small footprint, with no full collection during start-up. The heap grows under load.
	"-XX:+UseSerialGC", "-Xms64m", "-XX:NewSize=4m", "-XX:MetaspaceSize=96m",
	// Start-up is bound by the CPU. The interpreter alone is 1.6 times slower.
	"-XX:TieredStopAtLevel=1", "-XX:CICompilerCount=1",
	// This is work that a short-lived node does not need.
	"-XX:-BytecodeVerificationRemote", "-XX:-UsePerfData", "-XX:ArchiveRelocationMode=0", "-Dlog4j2.disableJmx=true",
	// JDK 25 confuses the adapters in its ahead-of-time cache, and fills the node's log with warnings.
	"-XX:-AOTAdapterCaching",
	// Reaching the heap's limit must be seen.
	"-XX:+ExitOnOutOfMemoryError", "-Djava.awt.headless=true",
}

// leanEnv stops glibc from keeping a pool of freed memory for every few threads.
var leanEnv = map[string]string{"MALLOC_ARENA_MAX": "1"}

// stockFlags are those of bin/kafka-server-start.sh, less its JMX agent, which listens on every interface.
var stockFlags = slices.Concat([]string{"-Xmx1G", "-Xms1G"}, strings.Fields(distribution.ScriptFlags),
	[]string{"-Xlog:gc*:file=kafkaServer-gc.log:time,tags:filecount=10,filesize=100M"})

// heapLimit costs nothing until it is used. It has room for the log cleaner's default buffer of 128 MiB, and
// for a full fetch of each partition. It grows in steps, so that most clusters can use each other's JVMs.
func heapLimit(partitions int) string {
	const step = 128
	return fmt.Sprintf("-Xmx%dm", min(512+(max(partitions, 0)/step+1)*step, 4096))
}

// invocation is one run of a JVM on Kafka's class path.
type invocation struct {
	name, dir string
	// stock leaves out leanFlags and leanEnv.
	stock   bool
	archive string
	flags   []string
	// main is the main class and its arguments.
	main  []string
	ports []int
	// ownClass is set if the main class is in dir.
	ownClass bool
}

// java makes the folder ready for the JVM, and returns the command that runs it.
func (l *Launcher) java(kafka *Kafka, call invocation) (command, error) {
	logging := distribution.ServerLogging(kafka.version)
	if err := os.MkdirAll(filepath.Join(call.dir, "tmp"), 0o755); err != nil {
		return command{}, err
	}
	if err := os.WriteFile(filepath.Join(call.dir, logging.File), []byte(logging.Content), 0o644); err != nil {
		return command{}, err
	}
	dir, archive := l.backend.inside(call.dir, call.archive)
	c := command{name: call.name, image: kafka.image, dir: call.dir, archive: call.archive, ports: call.ports, args: []string{kafka.java}}
	if !call.stock {
		c.args, c.env = append(c.args, leanFlags...), leanEnv
	}
	if call.archive != "" {
		c.args = append(c.args, kafka.archiveFlag(archive))
	}
	classPath := strings.Join(kafka.classPath, ":")
	if call.ownClass {
		// A class archive still applies when the class path grows at its end.
		classPath += ":."
	}
	c.args = slices.Concat(c.args, call.flags, []string{
		tempDirFlag + dir + "/tmp", logging.Flag(logging.File), "-Duser.timezone=UTC", "-Djava.net.preferIPv4Stack=true",
		"-cp", classPath,
	}, call.main)
	return c, nil
}
