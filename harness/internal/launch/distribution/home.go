package distribution

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/launch/cache"
)

// Jars is one build of Kafka on this machine.
type Jars struct {
	Version Version
	// Paths is the class path, in a fixed order: a class archive is valid for one order only.
	Paths []string
	// Key changes when a jar's name, size or time does, as the JVM then refuses an archive too.
	Key string
}

// layouts are where the jars are in an unpacked release and in a built source tree (bin/kafka-run-class.sh).
var layouts = [][]string{
	{"libs/*.jar"},
	{
		"core/build/libs/*.jar", "core/build/dependant-libs-*/*.jar", "clients/build/libs/*.jar",
		"tools/build/libs/*.jar", "tools/build/dependant-libs-*/*.jar",
	},
}

var notOnClassPath = regexp.MustCompile(`-(test|test-sources|test-fixtures|sources|src|scaladoc|javadoc)\.jar$`)

// ReadHome lists the jars of an unpacked release or a built source tree.
func ReadHome(home string) (Jars, error) {
	jars, err := readHome(home)
	if err != nil {
		return Jars{}, fmt.Errorf("%s is not a Kafka home: %w; name an unpacked release (the folder that holds libs), "+
			"or a source tree after ./gradlew jar", home, err)
	}
	return jars, nil
}

func readHome(home string) (Jars, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return Jars{}, err
	}
	if _, err := os.ReadDir(home); err != nil {
		return Jars{}, err
	}
	if strings.ContainsRune(home, os.PathListSeparator) {
		return Jars{}, fmt.Errorf("a Java class path cannot hold its %q", os.PathListSeparator)
	}
	var jars Jars
	var names, identity []string
	for _, layout := range layouts {
		for _, pattern := range layout {
			matches, _ := fs.Glob(os.DirFS(home), pattern) // The patterns are well formed.
			for _, match := range matches {
				name, path := filepath.Base(match), filepath.Join(home, match)
				if notOnClassPath.MatchString(name) || slices.Contains(names, name) {
					continue
				}
				info, err := os.Stat(path)
				if err != nil {
					return Jars{}, err
				}
				names, jars.Paths = append(names, name), append(jars.Paths, path)
				identity = append(identity, fmt.Sprint(name, info.Size(), info.ModTime().Unix()))
			}
		}
		if len(names) > 0 {
			break
		}
	}
	jars.Key = cache.Key(identity...)
	jars.Version, err = VersionOf(names)
	return jars, err
}
