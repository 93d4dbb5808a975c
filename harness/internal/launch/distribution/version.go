// Package distribution finds Apache Kafka's jars, through Maven or in a folder, and makes its command-line
// tools runnable.
package distribution

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Version is a Kafka release.
type Version struct{ Major, Minor, Patch int }

var (
	versionPattern = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})\.(\d{1,3})$`)
	// A source build adds a qualifier such as -SNAPSHOT.
	coreJarPattern = regexp.MustCompile(`^kafka_2\.1\d-(\d+\.\d+\.\d+)(-.+)?\.jar$`)
)

// ParseVersion reads a full version, and refuses one that Highwater cannot run.
func ParseVersion(text string) (Version, error) {
	parts := versionPattern.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%q is not a Kafka version; write all three numbers, as in 4.4.0", text)
	}
	var v Version
	v.Major, _ = strconv.Atoi(parts[1])
	v.Minor, _ = strconv.Atoi(parts[2])
	v.Patch, _ = strconv.Atoi(parts[3])
	if !v.AtLeast(3, 6) {
		return Version{}, fmt.Errorf("version %s of Kafka is too old; use 3.6 or later", v)
	}
	return v, nil
}

// VersionOf reads the version from the name of the broker's jar.
func VersionOf(jars []string) (Version, error) {
	var found []string
	for _, jar := range jars {
		if parts := coreJarPattern.FindStringSubmatch(filepath.Base(jar)); parts != nil {
			found = append(found, parts[1])
		}
	}
	switch len(found) {
	case 0:
		return Version{}, fmt.Errorf("there is no kafka_2.13-VERSION.jar among its %d jars", len(jars))
	case 1:
		return ParseVersion(found[0])
	}
	return Version{}, fmt.Errorf("it holds several builds of Kafka (%s)", strings.Join(found, ", "))
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// AtLeast reports whether v is major.minor.0 or later.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

// HasELR reports whether eligible leader replicas can be switched on.
func (v Version) HasELR() bool { return v.AtLeast(4, 0) }

// ELRByDefault reports whether a new cluster has eligible leader replicas.
func (v Version) ELRByDefault() bool { return v.AtLeast(4, 1) }

func (v Version) usesLog4j2() bool { return v.AtLeast(4, 0) }
