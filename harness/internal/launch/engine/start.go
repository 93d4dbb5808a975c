package engine

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"strconv"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/kafka"
)

// Start runs a node, or another command of Kafka's image.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	// testcontainers would try to pull a missing image.
	id, err := e.ImageID(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, fmt.Errorf("image %s was removed during the run; run again to make it anew", spec.Image)
	}
	// The engine completes a request that its client has abandoned, which would leave a container unseen.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	config, host := spec.node()
	// Ryuk has one switch for the whole process. Where a user's own tests have it on, testcontainers would start it for each node too.
	if testcontainers.ReadConfig().Config.RyukDisabled {
		_, err = kafka.Run(ctx, spec.Image, inPlaceOfTheModules(spec.Name, config, host))
	} else {
		err = e.run(ctx, spec.Name, config, host)
	}
	c := e.container(spec)
	if err != nil {
		_ = c.Remove() // If this fails too, the sweep by label gets it.
		return nil, failure("start container "+spec.Name, err)
	}
	c.pid = c.findPID(ctx)
	go c.watch()
	return c, nil
}

// StartApp runs a user's image as it is, on the host's network. Of the spec, the command is the arguments of the image's entry point.
// The container counts as exited once all that it printed has been copied to output.
func (e *Engine) StartApp(ctx context.Context, spec Spec, output io.Writer) (*Container, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	config, host := spec.plain()
	if len(spec.Command) > 0 {
		config.Cmd = spec.Command
	}
	c := e.container(spec)
	if err := e.run(ctx, spec.Name, config, host); err != nil {
		_ = c.Remove() // If this fails too, the sweep by label gets it.
		return nil, failure("start a container of "+spec.Image, err)
	}
	go func() {
		// An engine whose log driver cannot be read still runs the app.
		options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true}
		if logs, err := e.client.ContainerLogs(context.Background(), c.Name, options); err == nil {
			_, _ = stdcopy.StdCopy(output, output, logs)
			logs.Close()
		}
		c.watch()
	}()
	return c, nil
}

func (e *Engine) container(spec Spec) *Container {
	return &Container{Name: spec.Name, Labels: spec.Labels, engine: e, exited: make(chan struct{})}
}

func (e *Engine) run(ctx context.Context, name string, config *container.Config, host *container.HostConfig) error {
	_, err := e.client.ContainerCreate(ctx, client.ContainerCreateOptions{Name: name, Config: config, HostConfig: host})
	if err == nil {
		_, err = e.client.ContainerStart(ctx, name, client.ContainerStartOptions{})
	}
	return err
}

// plain is the image with the spec's labels, environment and mounts, on the host's network.
func (s Spec) plain() (*container.Config, *container.HostConfig) {
	config, host := &container.Config{Image: s.Image, Labels: s.Labels}, &container.HostConfig{NetworkMode: network.NetworkHost}
	for name, value := range s.Env {
		config.Env = append(config.Env, name+"="+value)
	}
	for _, m := range s.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
	}
	return config, host
}

var loopback = netip.MustParseAddr("127.0.0.1")

// node adds the command and the user, takes all privileges away, and publishes the ports of a bridged container on loopback.
func (s Spec) node() (*container.Config, *container.HostConfig) {
	config, host := s.plain()
	config.Entrypoint, config.Cmd, config.User, config.WorkingDir = s.Command[:1], s.Command[1:], s.User, s.WorkDir
	host.CapDrop, host.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges"}
	if len(s.Ports) == 0 {
		host.NetworkMode = network.NetworkNone
	}
	if len(s.Ports) == 0 || s.Gateway == nil {
		return config, host
	}
	host.NetworkMode, host.PortBindings, config.ExposedPorts = network.NetworkDefault, network.PortMap{}, network.PortSet{}
	for _, number := range s.Ports {
		port := network.MustParsePort(strconv.Itoa(number))
		config.ExposedPorts[port], host.PortBindings[port] = struct{}{}, []network.PortBinding{{HostIP: loopback, HostPort: strconv.Itoa(number)}}
	}
	if s.Gateway.Target != "" {
		host.ExtraHosts = []string{HostName + ":" + s.Gateway.Target}
	}
	return config, host
}

// inPlaceOfTheModules replaces the Kafka module's command, environment and hooks. Its start script gives each node
// a cluster of its own, and keeps signals from the JVM.
func inPlaceOfTheModules(name string, config *container.Config, host *container.HostConfig) testcontainers.CustomizeRequestOption {
	return func(request *testcontainers.GenericContainerRequest) error {
		request.Name, request.Labels, request.Env, request.LifecycleHooks = name, config.Labels, nil, nil
		request.ExposedPorts = nil
		// Given no port, testcontainers would publish the image's own on every interface. These networks publish nothing.
		if len(config.ExposedPorts) == 0 {
			request.ExposedPorts = []string{"9092/tcp"}
		}
		for port := range config.ExposedPorts {
			request.ExposedPorts = append(request.ExposedPorts, port.String())
		}
		request.ConfigModifier = func(its *container.Config) {
			its.Entrypoint, its.Cmd, its.Env, its.User, its.WorkingDir = config.Entrypoint, config.Cmd, config.Env, config.User, config.WorkingDir
		}
		request.HostConfigModifier = func(its *container.HostConfig) { *its = *host }
		return nil
	}
}
