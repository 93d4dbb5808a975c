// Package engine is everything that Highwater asks of a Docker engine.
package engine

import "errors"

// Remedy says how to get an engine.
const Remedy = "start Docker and give this user access to its socket, or set DOCKER_HOST"

// Place is where an engine runs its containers, which decides what they share with the harness.
type Place string

// The places, worded to follow "the engine is".
const (
	Local    Place = "local"
	Rootless Place = "rootless"
	VM       Place = "in a virtual machine"
	// Elsewhere is another machine, or the host of the container that the harness is in.
	Elsewhere Place = "on another host"
)

// Facts are what an engine says of itself.
type Facts struct {
	Version string
	Place   Place
	// Snap is set for an engine from a snap, whose confinement refuses no-new-privileges.
	Snap bool
}

// Gateway is how a container on the default bridge reaches a listener of the harness.
type Gateway struct {
	// Bind is the address to listen on.
	Bind string
	// Target is what HostName must stand for in the container, or "" where the engine defines it.
	Target string
}

// HostName is the harness's name inside a bridged container.
const HostName = "host.docker.internal"

// ErrGone says that an engine which answered no longer does.
var ErrGone = errors.New("the Docker engine has gone away; start it again, then run highwater clean")

// Spec describes a container.
type Spec struct {
	Name, Image, User, WorkDir string
	Command                    []string
	Env, Labels                map[string]string
	Mounts                     []Mount
	// Gateway is nil on the host network.
	Gateway *Gateway
	// Ports of a bridged container are published on loopback under the same numbers.
	Ports []int
}

// Mount shows a host path in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}
