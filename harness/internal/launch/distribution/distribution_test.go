package distribution

import (
	"archive/zip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"highwater/harness/internal/launch/cache"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func writeJar(t *testing.T, path string, classes ...string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	must(t, err)
	archive := zip.NewWriter(file)
	for _, class := range classes {
		_, err := archive.Create(class + ".class")
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), file.Close()))
}

func TestParseVersion(t *testing.T) {
	for _, text := range []string{"", "4", "4.4", "v4.4.0", "4.4.0\n", "4.4.0</version>", "../4.4.0", "latest"} {
		_, err := ParseVersion(text)
		wantError(t, err, "as in 4.4.0")
	}
	_, err := ParseVersion("2.8.2")
	wantError(t, err, "use 3.6 or later")
	if v, err := ParseVersion("3.10.1"); err != nil || v != (Version{3, 10, 1}) {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestReadHomeOfASourceTree(t *testing.T) {
	home := filepath.Join(t.TempDir(), "kafka [trunk]")
	for _, jar := range []string{
		"core/build/libs/kafka_2.13-4.5.0-SNAPSHOT.jar", "core/build/libs/kafka_2.13-4.5.0-SNAPSHOT-test.jar",
		"core/build/dependant-libs-2.13.16/slf4j-api.jar", "tools/build/dependant-libs-2.13.16/slf4j-api.jar",
	} {
		writeJar(t, filepath.Join(home, jar))
	}
	jars, err := ReadHome(home)
	must(t, err)
	if jars.Version != (Version{4, 5, 0}) || len(jars.Paths) != 2 {
		t.Errorf("got %+v", jars)
	}

	writeJar(t, jars.Paths[0], "kafka/Patched")
	rebuilt, err := ReadHome(home)
	if err != nil || rebuilt.Key == jars.Key {
		t.Errorf("a new build has the old key (%v)", err)
	}

	writeJar(t, filepath.Join(home, "core/build/libs/kafka_2.13-4.4.0.jar"))
	_, err = ReadHome(home)
	wantError(t, err, "several builds of Kafka (4.4.0, 4.5.0)")
	_, err = ReadHome(filepath.Join(home, "core"))
	wantError(t, err, "the folder that holds libs")
}

func TestResolveExplainsMavensFailures(t *testing.T) {
	for want, script := range map[string]string{
		"has no Kafka 9.9.9; choose a released version": `echo "[ERROR] Failed to execute goal on project kafka: ` +
			`Could not find artifact org.apache.kafka:kafka_2.13:jar:9.9.9 in central -> [Help 1]"; exit 1`,
		"Maven said: Could not transfer artifact":  `echo "[ERROR] Could not transfer artifact -> [Help 1]"; exit 1`,
		"kafka.jar is damaged (zip: not a valid z": `/bin/mkdir libs; echo half >libs/kafka.jar`,
	} {
		bin, store := t.TempDir(), cache.Cache{Dir: t.TempDir(), Progress: func(string) {}}
		must(t, os.WriteFile(filepath.Join(bin, "mvn"), []byte("#!/bin/sh\n"+script), 0o755))
		t.Setenv("PATH", bin)
		v := Version{9, 9, 9}
		_, err := Resolve(t.Context(), store, v, Server)
		wantError(t, err, want)
		if store.Has(entryName(v, Server)) {
			t.Errorf("%s: the failure was cached", want)
		}
	}
}

func TestToolsFindTheirClassAndPassArgumentsOn(t *testing.T) {
	home := filepath.Join(t.TempDir(), "it's $here")
	var classes []string
	for _, simpleName := range tools {
		classes = append(classes, "kafka/tools/"+simpleName)
	}
	writeJar(t, filepath.Join(home, "libs/kafka_2.13-3.7.2.jar"), classes...)
	writeJar(t, filepath.Join(home, "libs/kafka-tools-3.7.2.jar"), "org/apache/kafka/tools/consumer/ConsoleConsumer")
	java := filepath.Join(home, "java")
	must(t, os.WriteFile(java, []byte("#!/bin/sh\nprintf '%s\\n' \"$@\""), 0o755))
	jars, err := ReadHome(home)
	must(t, err)
	dir, err := Tools(t.Context(), cache.Cache{Dir: t.TempDir()}, jars, java)
	must(t, err)

	for command, class := range map[string]string{
		"kafka-topics.sh": "kafka.tools.TopicCommand", "kafka-console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
	} {
		output, err := exec.Command(filepath.Join(dir, command), "two words", "*").Output()
		must(t, err)
		args := strings.Split(strings.TrimSpace(string(output)), "\n")
		if want := []string{strings.Join(jars.Paths, ":"), class, "two words", "*"}; !slices.Equal(args[len(args)-4:], want) {
			t.Errorf("%s ran java with %q", command, args)
		}
	}
}
