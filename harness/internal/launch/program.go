package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/jdk"
)

// Program is a short Java program whose answer depends only on Kafka's jars and on its inputs.
type Program struct {
	// Class names the only class of Source, which reaches Kafka by reflection: one compilation serves every version.
	Class, Source string
	// Inputs are the properties files in its working folder, by name. It writes its answer there, to answer.txt.
	Inputs map[string]map[string]string
}

const answerName = "answer.txt"

// Answer runs a program on Kafka's class path as a node would be run, unless the cache has its answer.
// It needs the host's JDK, since an image has no compiler.
func (l *Launcher) Answer(ctx context.Context, kafka *Kafka, program Program) (string, error) {
	name := fmt.Sprintf("answers/%s-%s", kafka.Version, cache.Key(kafka.buildKey, program.Source, fmt.Sprintf("%q", program.Inputs)))
	entry, err := l.host.store.Ensure(ctx, name, func(entry string) error {
		classes, err := l.host.compile(ctx, program)
		if err != nil {
			return err
		}
		dir, err := l.run.newDir("program")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.CopyFS(dir, os.DirFS(classes)); err != nil {
			return err
		}
		for name, properties := range program.Inputs {
			if err := WriteProperties(filepath.Join(dir, name), properties); err != nil {
				return err
			}
		}
		err = l.runJava(ctx, kafka, invocation{name: "program", dir: dir, flags: []string{heapLimit(0)}, main: []string{program.Class},
			ownClass: true, archive: filepath.Join(kafka.archives, archiveName(NodeSpec{Broker: true}))})
		if err != nil {
			return err
		}
		return keep(filepath.Join(dir, answerName), filepath.Join(entry, answerName))
	})
	if err != nil {
		return "", err
	}
	answer, err := os.ReadFile(filepath.Join(entry, answerName))
	return string(answer), err
}

// compile returns a folder with the program's class, for the oldest Java that an image of Kafka may have.
func (m *machine) compile(ctx context.Context, program Program) (string, error) {
	return m.store.Ensure(ctx, "programs/"+program.Class+"-"+cache.Key(program.Source), func(dir string) error {
		javac := filepath.Join(m.java.Home, "bin", "javac")
		if _, err := os.Stat(javac); err != nil || m.javaErr != nil {
			return errors.New("there is no javac; " + jdk.Remedy)
		}
		source := filepath.Join(dir, program.Class+".java")
		if err := os.WriteFile(source, []byte(program.Source), 0o644); err != nil {
			return err
		}
		if output, err := exec.CommandContext(ctx, javac, "-J-XX:TieredStopAtLevel=1", "--release", "11", source).CombinedOutput(); err != nil {
			return fmt.Errorf("%s ended with %w: %s", javac, err, strings.TrimSpace(string(output)))
		}
		return nil
	})
}

// ExampleProperties returns the identity, listeners and storage of a node like this one, for a check that opens none of them.
func ExampleProperties(spec NodeSpec) map[string]string {
	var listeners, advertised []string
	for i, listener := range spec.Listeners() {
		listeners = append(listeners, fmt.Sprintf("%s://%s:%d", listener, loopback, 9092+i))
		if listener != Controller {
			advertised = append(advertised, listeners[i])
		}
	}
	const controller, broker = 1, 2
	spec.ID = broker
	if spec.Controller {
		spec.ID = controller
	}
	properties := ownProperties(spec, ".", listeners)
	properties["controller.quorum.voters"] = fmt.Sprintf("%d@%s:9091", controller, loopback)
	if spec.Broker {
		properties["advertised.listeners"] = strings.Join(advertised, ",")
	}
	return properties
}
