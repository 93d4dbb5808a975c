package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"highwater/harness/internal/launch/cache"
)

const classListName = "classes.txt"

// recipe is part of the archives' key. Raise it when training changes, or a flag that an archive depends on.
const recipe = "3"

// trainingTimeout only ends a hang: training takes seconds.
const trainingTimeout = 3 * time.Minute

// archiveName gives a combined node the broker's archive, which has most of what it loads.
func archiveName(spec NodeSpec) string {
	if spec.Broker {
		return "broker.jsa"
	}
	return "controller.jsa"
}

func (k *Kafka) archiveFlag(path string) string {
	if k.aheadOfTime {
		return "-XX:AOTCache=" + path
	}
	return "-XX:SharedArchiveFile=" + path
}

// trainingFlags have a JVM note in classListName what it has used.
func (k *Kafka) trainingFlags() []string {
	if k.aheadOfTime {
		return []string{"-XX:AOTMode=record", "-XX:AOTConfiguration=" + classListName}
	}
	return []string{"-XX:DumpLoadedClassList=" + classListName}
}

// dumpFlags have a JVM make an archive of that.
func (k *Kafka) dumpFlags(name string) []string {
	if k.aheadOfTime {
		return []string{"-XX:AOTMode=create", "-XX:AOTConfiguration=" + classListName, k.archiveFlag(name)}
	}
	return []string{"-Xshare:dump", "-XX:SharedClassListFile=" + classListName, k.archiveFlag(name)}
}

// classArchives returns a folder with a class-data archive per role. Reading and parsing classes is most of
// a node's start-up; a JVM maps an archive instead, and all nodes share its pages.
func (l *Launcher) classArchives(ctx context.Context, kafka *Kafka) (string, error) {
	name := fmt.Sprintf("archives/%s-%s", kafka.Version, cache.Key(kafka.installKey, recipe))
	return l.host.store.Ensure(ctx, name, func(entry string) error {
		workspace, err := l.NewWorkspace(ctx, WorkspaceSpec{Kafka: kafka})
		if err != nil {
			return err
		}
		defer workspace.Close()
		workspace.training = true
		l.host.store.Progress(fmt.Sprintf("making class archives for Kafka %s, once, so that it starts quickly", kafka.Version))
		trained, err := train(ctx, workspace)
		if err == nil {
			err = inParallel(trained, func(n *Node) error { return l.dumpArchive(ctx, kafka, n, entry) })
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return fmt.Errorf("a trial cluster of Kafka %s failed; highwater doctor checks this machine: %w", kafka.Version, err)
		}
		return nil
	})
}

// dumpArchive archives the classes that a node, now down, has listed.
func (l *Launcher) dumpArchive(ctx context.Context, kafka *Kafka, n *Node, entry string) error {
	dir, err := l.run.newDir("dump")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Rename(filepath.Join(n.dir, classListName), filepath.Join(dir, classListName)); err != nil {
		return err
	}
	name := archiveName(n.spec)
	err = l.runJava(ctx, kafka, invocation{name: "dump", dir: dir, flags: append(kafka.dumpFlags(name), heapLimit(0))})
	if err != nil {
		return err
	}
	return keep(filepath.Join(dir, name), filepath.Join(entry, name))
}
