//go:build highwater_nodocker

package engine

import (
	"context"
	"errors"
	"io"
	"syscall"
)

var errLeftOut = errors.New("this program was built with the tag highwater_nodocker")

// Connect finds no engine.
func Connect(context.Context) (*Engine, error) { return nil, errLeftOut }

// Engine is never returned, so its methods are never called.
type Engine struct {
	Facts
	engine
}

type engine interface {
	Gateway(context.Context) (Gateway, error)
	Start(context.Context, Spec) (*Container, error)
	StartApp(context.Context, Spec, io.Writer) (*Container, error)
	List(ctx context.Context, label string) ([]*Container, error)
	ImageID(ctx context.Context, name string) (string, error)
	Import(ctx context.Context, name string, write func(io.Writer) error, instructions ...string) error
	Pull(ctx context.Context, name string) error
	Tag(ctx context.Context, id, name string) error
	Close() error
}

// Container is never returned either.
type Container struct {
	Name   string
	Labels map[string]string
	container
}

type container interface {
	Exited() <-chan struct{}
	Status() (int, error)
	OutOfMemory() bool
	Signal(context.Context, syscall.Signal) error
	Freeze(ctx context.Context, frozen bool) error
	Memory(context.Context) (int64, error)
	PID() int
	Release(context.Context) error
	Remove() error
}
