package distribution

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/proctree"
)

// Part is a set of Kafka's jars.
type Part string

// The broker's jars, and the larger set that its command-line tools need.
const (
	Server Part = "server"
	CLI    Part = "cli"
)

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"

// jarTime is given to every downloaded jar, so that downloading again keeps the class archives valid.
var jarTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// CanResolve reports whether Resolve has what it needs: mvn, or an earlier download.
func CanResolve(store cache.Cache, v Version, part Part) bool {
	_, err := exec.LookPath("mvn")
	return err == nil || store.Has(entryName(v, part))
}

// Resolve returns Apache's jars from the cache, after asking mvn for them if need be. The user's Maven
// settings decide where they come from.
func Resolve(ctx context.Context, store cache.Cache, v Version, part Part) (Jars, error) {
	dir, err := store.Ensure(ctx, entryName(v, part), func(dir string) error {
		return download(ctx, store, v, part, dir)
	})
	if err != nil {
		return Jars{}, err
	}
	return ReadHome(dir)
}

func entryName(v Version, part Part) string {
	return fmt.Sprintf("jars/%s-%s-%s", v, part, cache.Key(pom(v, part)))
}

func pom(v Version, part Part) string {
	dependency := func(group, artifact, version string) string {
		return fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			group, artifact, version)
	}
	dependencies := dependency("org.apache.kafka", "kafka_2.13", v.String())
	if part == CLI {
		dependencies += dependency("org.apache.kafka", "kafka-tools", v.String())
	}
	// A release ships a logging binding that Kafka's POM leaves out.
	if v.usesLog4j2() {
		for _, artifact := range []string{"log4j-slf4j-impl", "log4j-api", "log4j-core"} {
			dependencies += dependency("org.apache.logging.log4j", artifact, "2.25.5")
		}
	} else {
		dependencies += dependency("org.slf4j", "slf4j-reload4j", "1.7.36")
		dependencies += dependency("ch.qos.reload4j", "reload4j", "1.2.25")
	}
	return `<project><modelVersion>4.0.0</modelVersion>
<groupId>highwater</groupId><artifactId>kafka</artifactId><version>1</version><packaging>pom</packaging>
<dependencies>
` + dependencies + "</dependencies></project>\n"
}

func download(ctx context.Context, store cache.Cache, v Version, part Part, dir string) error {
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return fmt.Errorf("cannot download Kafka %s: mvn is not on PATH; install Maven, "+
			"or name an unpacked release with --kafka-home", v)
	}
	// Before 3.9, Maven does not guard its local repository against a second Maven.
	unlock, err := store.Lock(ctx, "maven")
	if err != nil {
		return err
	}
	defer unlock()
	store.Progress(fmt.Sprintf("downloading the %s jars of Kafka %s with Maven", part, v))
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom(v, part)), 0o644); err != nil {
		return err
	}
	// Without --update-snapshots, Maven remembers a failed download for a day.
	cmd := exec.Command(mvn, "--batch-mode", "--quiet", "--update-snapshots", "--strict-checksums",
		copyDependencies, "-DincludeScope=runtime", "-DoutputDirectory=libs")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	tree, err := proctree.Start(cmd)
	if err != nil {
		return mavenError(v, "", err)
	}
	if status := tree.WaitOrStop(ctx, 0).Status; status != 0 {
		return cmp.Or(ctx.Err(), mavenError(v, output.String(), fmt.Errorf("exit status %d", status)))
	}
	return sealJars(filepath.Join(dir, "libs"))
}

func mavenError(v Version, output string, failure error) error {
	cause := strings.TrimSpace(output)
	for line := range strings.Lines(output) {
		if _, text, ok := strings.Cut(line, "[ERROR] "); ok {
			cause = strings.TrimSuffix(strings.TrimSpace(text), " -> [Help 1]")
			break
		}
	}
	if cause == "" {
		cause = failure.Error()
	}
	if strings.Contains(cause, "Could not find artifact org.apache.kafka:") {
		return fmt.Errorf("your Maven repository has no Kafka %s; choose a released version, "+
			"or name your own build with --kafka-home", v)
	}
	return fmt.Errorf("cannot download Kafka %s; check the version, the network and the mirrors in ~/.m2/settings.xml, "+
		"or use --kafka-home or --image. Maven said: %s", v, cause)
}

// sealJars refuses a jar that was already damaged in Maven's own repository, which the cache would preserve.
func sealJars(libs string) error {
	entries, err := os.ReadDir(libs)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(libs, entry.Name())
		if filepath.Ext(path) != ".jar" {
			continue
		}
		archive, err := zip.OpenReader(path)
		if err != nil {
			return fmt.Errorf("%s is damaged (%w); delete it from ~/.m2/repository and run again", entry.Name(), err)
		}
		if err := errors.Join(archive.Close(), os.Chtimes(path, jarTime, jarTime)); err != nil {
			return err
		}
	}
	return nil
}
