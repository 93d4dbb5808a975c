//go:build live

package main

import (
	"cmp"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

// quick is a scenario with every phase of a run, on the smallest cluster.
const quick = `
cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: a}
  - stop: 1
  - wait: 500ms
  - start: 1
`

func TestLiveASignalAtAnyPhaseLeavesNothing(t *testing.T) {
	for _, at := range []struct {
		phase  string
		signal syscall.Signal
	}{
		{"starting 2 nodes", syscall.SIGINT}, {"creating topic", syscall.SIGTERM}, {"step 2 of 4", syscall.SIGINT}, {"step 3 of 4", syscall.SIGHUP},
		{"step 4 of 4", syscall.SIGTERM}, {"auditing", syscall.SIGINT},
	} {
		t.Run(at.phase, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			got := meddle(t, at.phase, func(child *os.Process) { _ = child.Signal(at.signal) },
				"run", fileWith(t, dir, "quick.yaml", quick), "--repeat", "2", "--out", dir)
			g.Expect(got.code).To(Equal(verdict.ExitInterrupted))
			g.Expect(readReport(t, dir).Runs).To(ContainElement(HaveField("Outcome", verdict.Interrupted)))
			expectNothingLeft(t)
		})
	}
}

func TestLiveAnInterruptedDownloadLeavesNoEntry(t *testing.T) {
	g, cache := NewWithT(t), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	got := meddle(t, "downloading", func(child *os.Process) {
		// Maven is then under way. Should it have finished, the entry is whole and the test fails.
		time.Sleep(300 * time.Millisecond)
		_ = child.Signal(syscall.SIGINT)
	}, "run", "live-min-isr", "--out", t.TempDir())
	g.Expect(got.code).To(Equal(verdict.ExitInterrupted))
	g.Expect(filepath.Glob(filepath.Join(cache, "highwater", "jars", "*", "*"))).To(BeEmpty())
	expectNothingLeft(t)
}

func TestLiveAFullDiskKeepsFinishedRunsAndASecondRunKeepsOut(t *testing.T) {
	g, dir, out := NewWithT(t), t.TempDir(), t.TempDir()
	args := []string{"run", fileWith(t, dir, "first.yaml", "cluster: {brokers: 1}"), fileWith(t, dir, "second.yaml", "cluster: {brokers: 1}"), "--out", out}
	var rival outcome
	got := meddle(t, "Playing second", func(*os.Process) {
		folder := filepath.Join(out, "runs", "second-4.4.0")
		g.Expect(cmp.Or(os.MkdirAll(folder, 0o755), os.Symlink("/dev/full", filepath.Join(folder, "trace.json.partial")))).To(Succeed())
		rival = highwater(t, args...)
	}, args...)
	g.Expect(rival).To(Equal(outcome{code: verdict.ExitBadInput, stderr: "highwater: another Highwater is writing to " + out + ": wait for it, or choose another folder with --out\n"}))
	g.Expect(got.code).To(Equal(verdict.ExitInconclusive))
	g.Expect(got.stderr).To(And(ContainSubstring("could not be saved"), ContainSubstring("no space left")))
	g.Expect(filepath.Join(out, "runs", "first-4.4.0", "trace.json")).To(BeARegularFile())
	expectNothingLeft(t)
}

func TestLiveATakenPortIsNamed(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	got := meddle(t, "step 3 of 4", func(*os.Process) {
		cache, _ := os.UserCacheDir()
		files, _ := filepath.Glob(filepath.Join(cache, "highwater", "runs", "*", "*", "node-1", "server.properties"))
		g.Expect(files).To(HaveLen(1))
		properties, _ := os.ReadFile(files[0])
		port := regexp.MustCompile(`(?m)^listeners=\D+[\d.]+\D+(\d+)`).FindSubmatch(properties)[1]
		squatter, err := net.Listen("tcp4", "127.0.0.1:"+string(port))
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { squatter.Close() })
	}, "run", fileWith(t, dir, "quick.yaml", quick), "--out", dir)
	g.Expect(got.code).To(BeZero(), "the second attempt has other ports")
	g.Expect(readReport(t, dir).Runs[0].Earlier).To(ContainSubstring("Address already in use"))
	expectNothingLeft(t)
}

func TestLiveAnEngineThatGoesAwayIsNamed(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	host := cmp.Or(os.Getenv("DOCKER_HOST"), "unix:///var/run/docker.sock")
	if testRuntime == "process" || highwater(t, "doctor", "--runtime", "docker").code != 0 {
		g.Expect(os.Getenv("CI")).To(BeEmpty(), "no Docker engine answers")
		t.Skip("no Docker engine answers")
	}
	front, hangUp := frontOf(t, strings.TrimPrefix(host, "unix://"))
	t.Setenv("DOCKER_HOST", "unix://"+front)
	got := meddle(t, "creating topic", func(*os.Process) { hangUp() }, "run", fileWith(t, dir, "quick.yaml", quick), "--out", dir)
	g.Expect(got.code).To(Equal(verdict.ExitInconclusive))
	g.Expect(readReport(t, dir).Runs[0].Summary).To(ContainSubstring("the Docker engine has gone away"))

	t.Setenv("DOCKER_HOST", host)
	g.Expect(highwater(t, "clean").stdout).To(ContainSubstring("container"))
	expectNothingLeft(t)
}

// frontOf returns a socket that leads to another until hangUp is called.
func frontOf(t *testing.T, socket string) (path string, hangUp func()) {
	// A test's own folder has too long a name for a socket.
	dir, err := os.MkdirTemp("", "front")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	listener, err := net.Listen("unix", filepath.Join(dir, "docker.sock"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	gone := make(chan struct{})
	hangUp = sync.OnceFunc(func() {
		listener.Close()
		close(gone)
		os.RemoveAll(dir)
	})
	t.Cleanup(hangUp)
	pipe := func(to, from net.Conn) {
		go func() { <-gone; from.Close() }()
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			if out, err := net.Dial("unix", socket); err == nil {
				go pipe(in, out)
				go pipe(out, in)
			}
		}
	}()
	return listener.Addr().String(), hangUp
}
