package practice

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
)

// isolate gives a test a cache of its own, at a path too long for a socket's address, and no container engine.
func isolate(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("deep", 25))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
}

func refusedWith(text string) OmegaMatcher {
	return And(MatchError(harness.ErrRefused), MatchError(ContainSubstring(text)))
}

func TestANameIsHeldPrivatelyAndSurvivesClean(t *testing.T) {
	isolate(t)
	g, ctx := NewWithT(t), t.Context()
	g.Expect(Find(ctx, "", nil)).Error().To(refusedWith("no cluster is up"))
	g.Expect(Listen(ctx, "../up", nil)).Error().To(refusedWith("cannot name a cluster"))

	first, err := Listen(ctx, "First", nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Listen(ctx, "first", nil)).Error().To(refusedWith("is up already"))
	g.Expect(harness.Clean(ctx, harness.Options{})).To(BeEmpty())
	client, err := Find(ctx, "", nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(client.Status(ctx)).To(And(HaveField("Name", "first"), HaveField("State", Starting)))
	for _, path := range []string{client.path, filepath.Dir(client.path)} {
		info, err := os.Stat(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(info.Mode().Perm()&0o077).To(BeZero(), path)
	}

	second, err := Listen(ctx, "second", nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Find(ctx, "", nil)).Error().To(refusedWith("several clusters are up (first, second)"))
	g.Expect(Find(ctx, "third", nil)).Error().To(refusedWith("choose first or second"))
	g.Expect(first.Close(Saved{}, nil)).To(Succeed())
	g.Expect(second.Close(Saved{}, nil)).To(Succeed())
	g.Expect(client.Status(ctx)).Error().To(MatchError(ErrGone))
	g.Expect(filepath.Dir(client.path)).NotTo(BeAnExistingFile())
}

func TestDownInterruptsAStartAndWaitsForTheEnd(t *testing.T) {
	isolate(t)
	g := NewWithT(t)
	starting, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	host, err := Listen(starting, "slow", interrupt)
	g.Expect(err).NotTo(HaveOccurred())
	closed := make(chan error)
	go func() {
		<-starting.Done()
		closed <- host.Close(Saved{Dir: "kept"}, nil)
	}()
	client, err := Find(t.Context(), "slow", nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(client.Down(t.Context(), Farewell{})).To(Equal(Saved{Dir: "kept"}))
	g.Expect(<-closed).To(Succeed())
}
