//go:build live

package main

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

func TestLiveTheRehearsalOfAnUpgradePasses(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	emitted := filepath.Join(dir, "upgrade.yaml")
	g.Expect(ask("upgrade", strimziCluster, "-", "--emit", emitted)).Error().NotTo(HaveOccurred())
	got := highwater(t, "run", emitted, "--strict", "--runtime", testRuntime, "--out", filepath.Join(dir, "out"))
	g.Expect(got.code).To(Equal(verdict.ExitOK), got.stdout+got.stderr)
}
