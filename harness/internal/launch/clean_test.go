package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"highwater/harness/internal/launch/cache"
)

// idle starts a process that has these arguments and lives until the test ends.
func idle(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "echo; read line", "sh"}, args...)...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { input.Close(); _ = cmd.Wait() })
	_, err = output.Read(make([]byte, 1))
	must(t, err)
	return cmd
}

func TestCleanRemovesOnlyWhatDeadRunsLeft(t *testing.T) {
	store := cache.Cache{Dir: t.TempDir()}
	live, err := beginRun(t.Context(), store)
	must(t, err)
	defer live.lock.Close()
	dead, err := beginRun(t.Context(), store)
	must(t, err)

	liveNode := idle(t, tempDirFlag+live.dir+"/cluster-1/node-1/tmp")
	orphan := idle(t, tempDirFlag+dead.dir+"/cluster-1/node-1/tmp")
	heirOfAnID := idle(t, dead.dir+"/cluster-1/node-2/server.log")
	writeTree(t, live.dir, map[string]string{"cluster-1/node-1/pid": strconv.Itoa(liveNode.Process.Pid)})
	writeTree(t, dead.dir, map[string]string{
		"cluster-1/node-1/pid": strconv.Itoa(orphan.Process.Pid),
		"cluster-1/node-2/pid": strconv.Itoa(heirOfAnID.Process.Pid),
		"cluster-1/node-3/pid": "",
	})
	writeTree(t, store.Dir, map[string]string{"runs/notes/mine.txt": ""})
	must(t, dead.lock.Close())

	removed, err := Clean(t.Context(), Options{Runtime: Process, CacheDir: store.Dir})
	must(t, err)
	if want := []string{fmt.Sprint("process ", orphan.Process.Pid), "folder " + dead.dir}; !slices.Equal(removed, want) {
		t.Fatalf("removed %q, want %q", removed, want)
	}
	wantError(t, orphan.Wait(), "killed")
	for _, spared := range []*exec.Cmd{liveNode, heirOfAnID} {
		must(t, spared.Process.Signal(syscall.SIGTERM))
		wantError(t, spared.Wait(), "terminated")
	}
	left, err := os.ReadDir(filepath.Join(store.Dir, runsName))
	if err != nil || len(left) != 2 {
		t.Errorf("left %v (%v), want the live run and the notes", left, err)
	}
}

func TestAContainerIsRemovedOnlyOnProof(t *testing.T) {
	owner, err := beginRun(t.Context(), cache.Cache{Dir: t.TempDir()})
	must(t, err)
	ended := exec.Command("/bin/sh", "-c", "")
	must(t, ended.Run())
	check := func(situation string, want bool, key, value string) {
		t.Helper()
		labels := owner.labels()
		labels[key] = value
		if got := provenDead(labels); got != want {
			t.Errorf("%s: proven dead is %t", situation, got)
		}
	}

	check("a live run", false, "", "")
	must(t, owner.lock.Close())
	check("a dead run", true, "", "")
	check("a run of another user or host", false, labelHost, "1001@elsewhere")
	check("someone else's use of the label", false, labelPID, "")
	must(t, os.RemoveAll(owner.dir))
	check("a live run whose cache was emptied", false, "", "")
	check("a dead run whose cache was emptied", true, labelPID, strconv.Itoa(ended.Process.Pid))
}
