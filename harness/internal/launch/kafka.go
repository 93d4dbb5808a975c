package launch

import (
	"context"
	"fmt"
	"path/filepath"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/jdk"
)

// Kafka is one version, ready to start on the runtime of the Launcher that prepared it.
type Kafka struct {
	Version string
	// Source says where it came from: "Maven", "image NAME" or "folder PATH".
	Source string

	version distribution.Version
	// image is "" for processes. java and classPath are as a node sees them.
	image, java string
	classPath   []string
	// buildKey identifies Kafka's code, and installKey that with the JVM and the paths.
	buildKey, installKey string
	// archives is the folder with a class archive per role.
	archives string
	// aheadOfTime is set if those are ahead-of-time caches. An image that was pulled has a JVM of its own, and never uses one.
	aheadOfTime bool
}

// Build names the code itself, so it changes when an image's tag is moved or a folder is built again.
func (k *Kafka) Build() string { return k.Source + " (" + k.buildKey + ")" }

// Prepare makes a version ready to start: it gets the jars or the image, formats storage and makes class
// archives, each only if the cache lacks it. The version may be "" when KafkaHome or a tag of Image tells it.
// Any other version than that of KafkaHome comes from the usual source, so that an upgrade can start from it.
func (l *Launcher) Prepare(ctx context.Context, version string) (*Kafka, error) {
	l.preparing.Lock()
	defer l.preparing.Unlock()
	if kafka, ok := l.prepared[version]; ok {
		return kafka, nil
	}
	kafka, err := l.Install(ctx, version)
	if err != nil {
		return nil, err
	}
	if kafka.archives, err = l.classArchives(ctx, kafka); err != nil {
		return nil, err
	}
	if _, err := l.formatted(ctx, kafka, nil); err != nil {
		return nil, err
	}
	l.prepared[version], l.prepared[kafka.Version] = kafka, kafka
	return kafka, nil
}

// Install gets a version's jars, which is enough for Answer. Unlike Prepare, it starts no node.
func (l *Launcher) Install(ctx context.Context, version string) (*Kafka, error) {
	kafka, err := l.install(ctx, version)
	if err == nil {
		kafka.Version = kafka.version.String()
	}
	return kafka, err
}

func (l *Launcher) install(ctx context.Context, version string) (*Kafka, error) {
	m := l.host
	if m.options.Image != "" {
		return l.installImage(ctx, m.options.Image, version)
	}
	if l.runtime == Docker && !m.isHome(version) {
		v, err := distribution.ParseVersion(version)
		if err != nil {
			return nil, inputError{err}
		}
		if !m.canMakeImage() || !distribution.CanResolve(m.store, v, distribution.Server) {
			return l.installImage(ctx, officialImage, version)
		}
	}

	jars, source, err := m.jars(ctx, version, distribution.Server)
	if err != nil {
		return nil, err
	}
	kafka := &Kafka{Source: source, version: jars.Version, buildKey: jars.Key, aheadOfTime: m.java.AheadOfTime}
	if l.runtime == Process {
		kafka.java, kafka.classPath = m.java.Java(), jars.Paths
		kafka.installKey = cache.Key(jars.Key, m.java.Key, fmt.Sprint(jars.Paths))
		return kafka, nil
	}
	kafka.installKey = cache.Key(jars.Key, m.java.ImageKey())
	kafka.java, kafka.image = "java", localImage(jars.Version.String()+"-"+kafka.installKey)
	for _, jar := range jars.Paths {
		kafka.classPath = append(kafka.classPath, jdk.ImageLibs+"/"+filepath.Base(jar))
	}
	return kafka, m.makeImage(ctx, kafka.image, jars)
}

func (m *machine) isHome(version string) bool {
	return m.home != nil && (version == "" || version == m.home.Version.String())
}

func (m *machine) jars(ctx context.Context, version string, part distribution.Part) (jars distribution.Jars, source string, err error) {
	if m.isHome(version) {
		return *m.home, "folder " + m.options.KafkaHome, nil
	}
	v, err := distribution.ParseVersion(version)
	if err != nil {
		return jars, "", inputError{err}
	}
	jars, err = distribution.Resolve(ctx, m.store, v, part)
	return jars, "Maven", err
}

// Tools returns a folder for PATH with Kafka's own commands of that version, run by the host's java.
// They honour KAFKA_HEAP_OPTS, KAFKA_JVM_PERFORMANCE_OPTS and KAFKA_OPTS.
func (l *Launcher) Tools(ctx context.Context, version string) (dir string, err error) {
	m := l.host
	if m.javaErr != nil {
		return "", fmt.Errorf("cannot run Kafka's commands: %w; %s", m.javaErr, jdk.Remedy)
	}
	jars, _, err := m.jars(ctx, version, distribution.CLI)
	if err != nil {
		return "", err
	}
	return distribution.Tools(ctx, m.store, jars, m.java.Java())
}
