//go:build !highwater_nodocker

package engine

import (
	"context"
	"io"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"
)

// StartApp runs a user's image as it is, on the host's network. Of the spec, the command is the arguments of the image's entry point.
// The container counts as exited once all that it printed has been copied to output.
func (e *Engine) StartApp(ctx context.Context, spec Spec, output io.Writer) (*Container, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	config, host := &container.Config{Image: spec.Image, Labels: spec.Labels}, &container.HostConfig{NetworkMode: network.NetworkHost}
	if len(spec.Command) > 0 {
		config.Cmd = spec.Command
	}
	for name, value := range spec.Env {
		config.Env = append(config.Env, name+"="+value)
	}
	for _, m := range spec.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
	}
	c := &Container{Name: spec.Name, Labels: spec.Labels, engine: e, exited: make(chan struct{})}
	_, err := e.client.ContainerCreate(ctx, config, host, nil, nil, spec.Name)
	if err == nil {
		err = e.client.ContainerStart(ctx, c.Name, container.StartOptions{})
	}
	if err != nil {
		_ = c.Remove() // If this fails too, the sweep by label gets it.
		return nil, failure("start a container of "+spec.Image, err)
	}
	go func() {
		// An engine whose log driver cannot be read still runs the app.
		options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true}
		if logs, err := e.client.ContainerLogs(context.Background(), c.Name, options); err == nil {
			_, _ = stdcopy.StdCopy(output, output, logs)
			logs.Close()
		}
		c.watch()
	}()
	return c, nil
}
