package practice

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"highwater/harness/internal/launch"
)

const (
	socketSuffix = ".sock"
	// longestAddress is what fits in sockaddr_un on macOS, which allows less than Linux.
	longestAddress = 103
)

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// CheckName returns a cluster's name in lower case, or why it cannot be one.
func CheckName(name string) (string, error) {
	if lower := strings.ToLower(name); namePattern.MatchString(lower) {
		return lower, nil
	}
	return "", refusef("%q cannot name a cluster: use up to 40 letters, digits, dashes and underscores", name)
}

// viaShortPath calls use with an address that leads to path. A long one is reached through a link that lasts for the call.
func viaShortPath[T any](path string, use func(*net.UnixAddr) (T, error)) (none T, err error) {
	if len(path) > longestAddress {
		// TMPDIR itself may be too long.
		dir, err := os.MkdirTemp("/tmp", "highwater-")
		if err != nil {
			return none, err
		}
		defer os.RemoveAll(dir)
		if err := os.Symlink(filepath.Dir(path), filepath.Join(dir, "run")); err != nil {
			return none, err
		}
		path = filepath.Join(dir, "run", filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

func dial(path string) (*net.UnixConn, error) {
	return viaShortPath(path, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
}

// sockets returns the paths of this user's sockets that are listened on, by name, and the names of those that are not.
func sockets() (live map[string]string, dead []string, err error) {
	paths, err := launch.FindInFolders("", "*"+socketSuffix)
	live = map[string]string{}
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		name := strings.TrimSuffix(filepath.Base(path), socketSuffix)
		switch conn, err := dial(path); {
		case err == nil:
			conn.Close()
			live[name] = path
		case errors.Is(err, syscall.ECONNREFUSED):
			dead = append(dead, name)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, nil, fmt.Errorf("cannot reach the cluster %s: %w", name, err)
		}
	}
	return live, dead, err
}

// listen takes a name. The socket lies in a folder that no other user can enter, and that is swept if this process dies.
func listen(ctx context.Context, name string) (_ *launch.Folder, _ *net.UnixListener, err error) {
	folder, err := launch.NewFolder(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			folder.Close()
		}
	}()
	// Without this lock, two processes could both find the name free.
	parent, err := os.Open(filepath.Dir(folder.Dir()))
	if err != nil {
		return nil, nil, err
	}
	defer parent.Close()
	if err := syscall.Flock(int(parent.Fd()), syscall.LOCK_EX); err != nil {
		return nil, nil, err
	}
	live, _, err := sockets()
	if err != nil {
		return nil, nil, err
	}
	if live[name] != "" {
		return nil, nil, refusef("a cluster named %s is up already: end it with `highwater down --on %[1]s`, or give this one another --name", name)
	}
	path := filepath.Join(folder.Dir(), name+socketSuffix)
	listener, err := viaShortPath(path, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make the cluster's control socket: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	return folder, listener, nil
}
