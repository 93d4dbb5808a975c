package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/jdk"
)

const officialImage = "apache/kafka"

// localImage names an image under a registry that cannot exist, so it is never pulled, and testcontainers
// puts no mirror in front of it.
func localImage(tag string) string { return "highwater.invalid/kafka:" + tag }

// makeImage builds the image from the jars and the host's JDK, unless the engine has it.
func (m *machine) makeImage(ctx context.Context, name string, jars distribution.Jars) error {
	unlock, err := m.store.Lock(ctx, "image-"+jars.Version.String())
	if err != nil {
		return err
	}
	defer unlock()
	if id, err := m.engine.ImageID(ctx, name); id != "" || err != nil {
		return err
	}
	files, err := m.java.RootFS(ctx, m.store, jars.Paths)
	if err != nil {
		return err
	}
	m.store.Progress("making the image of Kafka " + jars.Version.String())
	return m.engine.Import(ctx, name, files.WriteTar,
		"ENV PATH="+jdk.ImageHome+"/bin:/bin", fmt.Sprint("USER ", jdk.ImageUser))
}

// imageName completes an image's name with the version, unless it is pinned by a tag or digest.
func imageName(image, version string) (name string, pinned bool, err error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", false, badInput("%q is not the name of an image (%w); write it as in mirror.example.com/apache/kafka", image, err)
	}
	if reference.IsNameOnly(named) {
		return image + ":" + version, false, nil
	}
	return image, true, nil
}

// installImage takes Kafka and Java from an image in the layout of apache/kafka.
func (l *Launcher) installImage(ctx context.Context, image, version string) (*Kafka, error) {
	name, pinned, err := imageName(image, version)
	if err != nil {
		return nil, err
	}
	if version != "" || !pinned {
		if _, err := distribution.ParseVersion(version); err != nil {
			return nil, inputError{err}
		}
	}
	id, err := l.host.pull(ctx, name)
	if err != nil {
		return nil, err
	}
	key := cache.Key(id)
	// A name of our own keeps the run on one image, should its tag move.
	kafka := &Kafka{Source: "image " + name, image: localImage(key), java: "java", buildKey: key, installKey: key}
	if err := l.host.engine.Tag(ctx, id, kafka.image); err != nil {
		return nil, err
	}
	if kafka.classPath, err = l.imageJars(ctx, kafka); err == nil {
		kafka.version, err = distribution.VersionOf(kafka.classPath)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("cannot use image %s: %w; it must be laid out as apache/kafka is, with /bin/sh, "+
			"java on PATH and the jars in %s", name, err, jdk.ImageLibs)
	case version != "" && version != kafka.version.String():
		return nil, badInput("image %s holds Kafka %s, not %s; ask for that version, or name the image without a tag",
			name, kafka.version, version)
	}
	return kafka, nil
}

// pull returns the image's id, and asks its registry only if the engine lacks it.
func (m *machine) pull(ctx context.Context, name string) (string, error) {
	if id, err := m.engine.ImageID(ctx, name); id != "" || err != nil {
		return id, err
	}
	m.store.Progress("pulling " + name)
	if err := m.engine.Pull(ctx, name); err != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return "", fmt.Errorf("%w; check the version (apache/kafka starts at 3.7.0) and docker login, "+
			"name a mirror with --image, or install Maven and a JDK, which need no image", err)
	}
	return m.engine.ImageID(ctx, name)
}

func (l *Launcher) imageJars(ctx context.Context, kafka *Kafka) ([]string, error) {
	const list = "jars.txt"
	entry, err := l.host.store.Ensure(ctx, "images/"+kafka.buildKey, func(entry string) error {
		dir, err := l.run.newDir("list")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		err = l.runToEnd(ctx, command{name: "list", image: kafka.image, dir: dir,
			args: []string{"/bin/sh", "-c", `printf '%s\n' ` + jdk.ImageLibs + "/*.jar >" + list}})
		if err != nil {
			return err
		}
		return keep(filepath.Join(dir, list), filepath.Join(entry, list))
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(entry, list))
	return slices.Sorted(strings.FieldsSeq(string(text))), err
}

// keep moves what a command wrote into a cache entry, as the harness's own file that any container may read.
func keep(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if err := os.Lchown(to, os.Geteuid(), os.Getegid()); err != nil {
		return err
	}
	return os.Chmod(to, 0o644)
}
