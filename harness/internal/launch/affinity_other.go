//go:build !linux

package launch

import (
	"context"
	"errors"
)

// Only Linux lets one process choose the CPUs of another.
func (processes) canConfine() bool { return false }

type cpus struct{}

func onHalfTheCPUs(func() error) (cpus, error) { return cpus{}, errors.ErrUnsupported }

func (*child) Release(context.Context) error { return errors.ErrUnsupported }
