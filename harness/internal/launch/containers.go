package launch

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"

	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/jdk"
)

const (
	containerDir     = "/var/lib/highwater"
	containerArchive = "/opt/highwater.jsa"
)

// containers runs each start of a command in a new container. The command's folder is mounted from the host,
// so its data outlives the container and can be read whatever state that is in.
type containers struct {
	engine  *engine.Engine
	run     *run
	gateway *engine.Gateway
	started atomic.Int64
}

func (*containers) inside(_, _ string) (string, string) { return containerDir, containerArchive }

func (b *containers) share(dir string) error {
	_, err := b.userFor(dir)
	return err
}

func (b *containers) start(ctx context.Context, c command) (instance, error) {
	user, err := b.userFor(c.dir)
	if err != nil {
		return nil, err
	}
	spec := engine.Spec{
		Name:    fmt.Sprintf("highwater-%s-%s-%d", b.run.id, c.name, b.started.Add(1)),
		Image:   c.image,
		User:    user,
		WorkDir: containerDir,
		// exec makes the JVM the process that the engine signals.
		Command: append([]string{"/bin/sh", "-c", `exec "$@" >>` + logName + ` 2>&1`, "sh"}, c.args...),
		Env:     maps.Clone(c.env),
		Labels:  b.run.labels(),
		Mounts:  []engine.Mount{{Source: c.dir, Target: containerDir}},
		Gateway: b.gateway,
		Ports:   c.ports,
	}
	if c.archive != "" {
		spec.Mounts = append(spec.Mounts, engine.Mount{Source: c.archive, Target: containerArchive, ReadOnly: true})
	}
	started, err := b.engine.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return started, nil
}

// userFor picks a user who is not the host's root, and whose files in dir the harness can remove.
func (b *containers) userFor(dir string) (string, error) {
	switch {
	case b.engine.Place == engine.Rootless:
		return "0:0", nil // The engine maps this user to ours.
	case os.Geteuid() != 0:
		return fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid()), nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(filepath.FromSlash(path), jdk.ImageUser, jdk.ImageUser)
	})
	return fmt.Sprintf("%d:%[1]d", jdk.ImageUser), err
}

func (b *containers) close() error {
	left, err := b.engine.List(context.Background(), labelRun+"="+b.run.id)
	if err != nil {
		return err
	}
	return inParallel(left, (*engine.Container).Remove)
}
