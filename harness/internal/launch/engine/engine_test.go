package engine

import (
	"testing"

	"github.com/moby/moby/api/types/system"
)

func TestPlace(t *testing.T) {
	const socket = "unix:///run/engine.sock"
	for _, test := range []struct {
		info          system.Info
		address, goos string
		want          Place
	}{
		{system.Info{Name: "here"}, socket, "linux", Local},
		{system.Info{Name: "here"}, "tcp://127.0.0.1:2375", "linux", Local},
		{system.Info{Name: "here", SecurityOptions: []string{"name=rootless"}}, socket, "linux", Rootless},
		{system.Info{Name: "docker-desktop", OperatingSystem: "Docker Desktop"}, socket, "linux", VM},
		{system.Info{Name: "colima"}, socket, "darwin", VM},
		{system.Info{Name: "host-of-our-container"}, socket, "linux", Elsewhere},
		{system.Info{Name: "here"}, "tcp://engine.invalid:2376", "darwin", Elsewhere},
	} {
		if got := place(test.info, test.address, "here", test.goos); got != test.want {
			t.Errorf("%s at %s from %s: got %q, want %q", test.info.Name, test.address, test.goos, got, test.want)
		}
	}
}
