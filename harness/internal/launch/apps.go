package launch

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/engine"
)

// CheckAppImage says why an image of the user's cannot be run as an app. It never pulls one.
func (l *Launcher) CheckAppImage(ctx context.Context, image string) error {
	docker, err := l.appEngine(ctx)
	if err != nil {
		return err
	}
	id, err := docker.ImageID(ctx, image)
	if err == nil && id == "" {
		return badInput("the Docker engine has no image %s: build it, or get it with docker pull", image)
	}
	return err
}

// appEngine connects to the engine if the nodes have not needed it.
func (l *Launcher) appEngine(ctx context.Context) (_ *engine.Engine, err error) {
	l.preparing.Lock()
	defer l.preparing.Unlock()
	if l.host.engine == nil {
		if l.host.engine, err = engine.Connect(ctx); err != nil {
			return nil, fmt.Errorf("an app in a container needs Docker, but %w; %s", err, engine.Remedy)
		}
	}
	if place := l.host.engine.Place; place != engine.Local {
		return nil, badInput("an app in a container needs this machine's network, and the Docker engine is %s: run the app as a command", place)
	}
	return l.host.engine, nil
}

// StartApp starts a container of the user's image. Env has NAME=VALUE, and files are shown read-only at their own paths.
func (l *Launcher) StartApp(ctx context.Context, image string, args, env, files []string, output io.Writer) (*engine.Container, error) {
	docker, err := l.appEngine(ctx)
	if err != nil {
		return nil, err
	}
	spec := engine.Spec{
		Name: fmt.Sprintf("highwater-%s-app-%s", l.run.id, cache.Key(rand.Text())), Image: image, Command: args,
		Env: map[string]string{}, Labels: l.run.labels(),
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		spec.Env[name] = value
	}
	for _, file := range files {
		if file != "" {
			spec.Mounts = append(spec.Mounts, engine.Mount{Source: file, Target: file, ReadOnly: true})
		}
	}
	return docker.StartApp(ctx, spec, output)
}
