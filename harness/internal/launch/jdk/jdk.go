// Package jdk finds the host's Java, and turns it and Kafka's jars into the file system of a container image.
package jdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"highwater/harness/internal/launch/cache"
)

const oldest, firstAheadOfTime = 17, 25

// Remedy says how to get a usable Java.
const Remedy = "install a JDK, version 17 or later, and put its java on PATH or set JAVA_HOME"

// JDK is an installed Java.
type JDK struct {
	Home, Version string
	// Key changes with the build of the JVM, as its class archives do.
	Key string
	// AheadOfTime is set if it has a cache that also links classes and keeps profiles (JEP 483 and 515).
	AheadOfTime bool
}

var (
	releaseVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="((\d+)[^"]*)"`)
	homeSetting    = regexp.MustCompile(`(?m)^\s*java\.home = (.+)$`)
)

// Find returns the Java that Kafka's own scripts would use: that of JAVA_HOME, or else the one on PATH.
func Find(ctx context.Context) (JDK, error) {
	home, err := findHome(ctx)
	if err != nil {
		return JDK{}, err
	}
	release, _ := os.ReadFile(filepath.Join(home, "release")) // Its absence is reported just below.
	version := releaseVersion.FindStringSubmatch(string(release))
	if version == nil {
		return JDK{}, fmt.Errorf("cannot tell the version of the Java in %s", home)
	}
	feature, _ := strconv.Atoi(version[2])
	if feature < oldest {
		return JDK{}, fmt.Errorf("the Java in %s is version %s", home, version[1])
	}
	modules, err := os.Stat(filepath.Join(home, "lib", "modules"))
	if err != nil {
		return JDK{}, fmt.Errorf("the Java in %s is incomplete: %w", home, err)
	}
	key := cache.Key(string(release), fmt.Sprint(modules.Size()), runtime.GOOS, runtime.GOARCH)
	return JDK{Home: home, Version: version[1], Key: key, AheadOfTime: feature >= firstAheadOfTime}, nil
}

func findHome(ctx context.Context) (string, error) {
	name, missing := "java", errors.New("java is not on PATH")
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name, missing = filepath.Join(home, "bin", "java"), fmt.Errorf("JAVA_HOME is %s, which has no bin/java", home)
	}
	java, err := exec.LookPath(name)
	if err != nil {
		return "", missing
	}
	if java, err = filepath.Abs(java); err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(java); err == nil {
		home := filepath.Dir(filepath.Dir(target))
		if _, err := os.Stat(filepath.Join(home, "release")); err == nil {
			return home, nil
		}
	}
	// On macOS and under version managers, java is a shim that must be asked.
	output, err := exec.CommandContext(ctx, java, "-XshowSettings:properties", "-version").CombinedOutput()
	home := homeSetting.FindSubmatch(output)
	if err != nil || home == nil {
		return "", fmt.Errorf("%s does not run", java)
	}
	return string(home[1]), nil
}

// Java is the path of the java command.
func (j JDK) Java() string { return filepath.Join(j.Home, "bin", "java") }

func (j JDK) jlink() string { return filepath.Join(j.Home, "bin", "jlink") }

// CanMakeImage reports whether this Java can be put in a Linux container.
func (j JDK) CanMakeImage(store cache.Cache) bool {
	if _, err := exec.LookPath(j.jlink()); runtime.GOOS != "linux" || err != nil {
		return false
	}
	// Fedora packages the jmods apart. From 24, a JDK may be built to link without them (JEP 493).
	if _, err := os.Stat(filepath.Join(j.Home, "jmods")); err == nil {
		return true
	}
	// Asking takes a JVM, so a yes is kept.
	_, err := store.Ensure(context.Background(), "linkable/"+j.Key, func(string) error {
		help, _ := exec.Command(j.jlink(), "--help").Output()
		if !strings.Contains(string(help), "Linking from run-time image enabled") {
			return errors.ErrUnsupported
		}
		return nil
	})
	return err == nil
}
