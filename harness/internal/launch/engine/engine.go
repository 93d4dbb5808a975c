package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

const connectTimeout = 10 * time.Second

// Engine is a connection to a Docker engine.
type Engine struct {
	Facts
	client *client.Client
}

// OwnTestcontainers turns off testcontainers' log and its reaper for this whole process, and must precede every other call of testcontainers.
// Ryuk is an image to pull and a container with the engine's socket; Highwater's own sweep does its job.
func OwnTestcontainers() error {
	log.SetDefault(log.NewNoopLogger())
	return os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
}

// Connect finds the engine as testcontainers does.
func Connect(ctx context.Context) (*Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := pingNamedHost(ctx); err != nil {
		return nil, err
	}
	docker, err := discover(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := docker.Info(ctx, client.InfoOptions{})
	if err != nil {
		docker.Close()
		return nil, fmt.Errorf("no Docker engine answers at %s", docker.DaemonHost())
	}
	info := answer.Info
	if info.OSType != "linux" {
		docker.Close()
		return nil, fmt.Errorf("the Docker engine runs %s containers, not Linux ones", info.OSType)
	}
	hostname, _ := os.Hostname() // Without one, the engine is not taken for local.
	facts := Facts{info.ServerVersion, place(info, docker.DaemonHost(), hostname, runtime.GOOS), strings.HasPrefix(info.DockerRootDir, "/var/snap/")}
	return &Engine{facts, docker}, nil
}

// pingNamedHost keeps testcontainers from moving on to another engine when the named one is down.
func pingNamedHost(ctx context.Context) error {
	host := os.Getenv(client.EnvOverrideHost)
	if host == "" {
		return nil
	}
	docker, err := client.New(client.FromEnv)
	if err == nil {
		defer docker.Close()
		_, err = docker.Ping(ctx, client.PingOptions{})
	}
	if err != nil {
		return fmt.Errorf("no Docker engine answers at DOCKER_HOST (%s)", host)
	}
	return nil
}

func discover(ctx context.Context) (docker *client.Client, err error) {
	defer func() {
		// testcontainers panics when it finds no engine.
		if cause := recover(); cause != nil {
			err = errors.New("no Docker engine answers")
			if strings.Contains(fmt.Sprint(cause), "permission denied") {
				err = errors.New("this user may not use the Docker engine's socket")
			}
		}
	}()
	wrapped, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, fmt.Errorf("no Docker engine answers: %w", err)
	}
	return wrapped.Client, nil
}

func place(info system.Info, address, hostname, goos string) Place {
	if host, err := url.Parse(address); err == nil && host.Scheme != "unix" &&
		host.Hostname() != "localhost" && !net.ParseIP(host.Hostname()).IsLoopback() {
		return Elsewhere
	}
	switch {
	case goos != "linux" || info.OperatingSystem == "Docker Desktop":
		return VM
	case slices.Contains(info.SecurityOptions, "name=rootless"):
		return Rootless
	case info.Name != hostname:
		return Elsewhere
	}
	return Local
}

// Gateway finds the way from the default bridge to this machine.
func (e *Engine) Gateway(ctx context.Context) (Gateway, error) {
	switch e.Place {
	case VM:
		return Gateway{Bind: "127.0.0.1"}, nil
	case Rootless:
		return Gateway{Bind: "127.0.0.1", Target: "10.0.2.2"}, nil // RootlessKit's address for the host's loopback.
	case Local, Elsewhere: // The bridge itself is asked.
	}
	bridge, err := e.client.NetworkInspect(ctx, network.NetworkBridge, client.NetworkInspectOptions{})
	if err != nil {
		return Gateway{}, fmt.Errorf("the Docker engine has no default bridge (%w); use --network host", err)
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return Gateway{}, err
	}
	// A new engine leaves the gateway out of its answer, so look for our own address in the subnet.
	for _, config := range bridge.Network.IPAM.Config {
		for _, address := range addresses {
			if own, err := netip.ParsePrefix(address.String()); err == nil && own.Addr().Is4() && config.Subnet.Contains(own.Addr()) {
				return Gateway{Bind: own.Addr().String(), Target: own.Addr().String()}, nil
			}
		}
	}
	return Gateway{}, errors.New("this machine has no address on the Docker engine's bridge; use --runtime process")
}

// Close drops the connection.
func (e *Engine) Close() error { return e.client.Close() }

// failure adds the way out to an error of the engine.
func failure(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case client.IsErrConnectionFailed(err):
		return fmt.Errorf("cannot %s: %w", action, ErrGone)
	case strings.Contains(err.Error(), "bind source path does not exist"):
		return fmt.Errorf("cannot %s: the Docker engine cannot see Highwater's cache folder (%w); "+
			"share that folder with it, or use --runtime process", action, err)
	}
	return fmt.Errorf("cannot %s: %w", action, err)
}
