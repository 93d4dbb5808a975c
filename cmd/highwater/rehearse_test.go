package main

import (
	"encoding/json"
	"net"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/runbook"
	"highwater/model/verdict"
	"highwater/suites"
)

// oneBroker takes lines 1 to 5 of a runbook.
const oneBroker = "~~~highwater\ncluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\nsteps: [{expect: {leader: 1}}]\n~~~\n"

// bystander opens a loopback port that stands for somebody else's cluster, and counts the calls that it gets.
func bystander(t *testing.T) (address string, calls *atomic.Int32) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return socket.Addr().String(), countCalls(t, socket)
}

func countCalls(t *testing.T, socket net.Listener) *atomic.Int32 {
	t.Cleanup(func() { socket.Close() })
	calls := new(atomic.Int32)
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	return calls
}

func TestRehearseRefusesBeforeAnythingStarts(t *testing.T) {
	other, calls := bystander(t)
	for name, c := range map[string]struct {
		text, want string
		flags      []string
	}{
		"no terminal":     {"ls", "| ls\n\nWarning: Line 7 may change $RUNBOOK_DIR/ran on this machine.\n\nhighwater: there is no terminal to ask on", nil},
		"another address": {"kafka-topics --list --bootstrap-server " + other, "book.md:8:1: kafka-topics is aimed at", []string{"--yes"}},
		"bad shell":       {"echo (", "book.md:8:1: bash cannot read", []string{"--yes"}},
		"bad version":     {"ls", "--kafka", []string{"--yes", "--kafka", "4.x"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			path := fileWith(t, dir, "book.md", oneBroker+"~~~sh\ntouch \"$RUNBOOK_DIR/ran\"\n"+c.text+"\n~~~\n")
			got := highwater(t, append([]string{"rehearse", path, "--out", filepath.Join(dir, "out")}, c.flags...)...)
			g.Expect(got.stderr).To(ContainSubstring(c.want))
			g.Expect(got.code).To(Equal(verdict.ExitBadInput))
			g.Expect(filepath.Glob(filepath.Join(dir, "*"))).To(ConsistOf(path))
			g.Expect(calls.Load()).To(BeZero())
		})
	}
	NewWithT(t).Expect(highwater(t, "rehearse", "churn").stderr).To(ContainSubstring("isr-churn, lose-a-rack"))
	NewWithT(t).Expect(highwater(t, "rehearse", "isr-churn", "--yes", "--kafka", "3.9", "--elr", "on").code).To(Equal(verdict.ExitNothingShown))
}

func TestAShippedRunbookCanBeCopiedAndChecked(t *testing.T) {
	g := NewWithT(t)
	g.Expect(suites.RunbookNames()).To(HaveLen(9))
	for _, name := range suites.RunbookNames() {
		if setup, isPage := suites.RunbookSetup(name); isPage {
			dir := t.TempDir()
			copied := fileWith(t, dir, name+".md", highwater(t, "rehearse", name, "--print").stdout)
			listed := highwater(t, "rehearse", copied, "--dry-run", "--setup", fileWith(t, dir, "setup.yaml", string(setup)))
			g.Expect(listed.stdout).To(HaveSuffix("and 0 are not rehearsed (x).\n"), listed.stderr)
			g.Expect(highwater(t, "rehearse", name, "--dry-run")).To(Equal(listed))
			continue
		}
		copied := fileWith(t, t.TempDir(), name+".md", highwater(t, "rehearse", name, "--print").stdout)
		listed := highwater(t, "rehearse", copied, "--dry-run")
		g.Expect(listed.code).To(BeZero(), listed.stderr)
		g.Expect(listed.stdout).To(And(MatchRegexp(`(?s)Incident.*Diagnosis.*kafka-topics.*Fix.*Rollback`), Not(ContainSubstring("Not run"))))
		g.Expect(highwater(t, "rehearse", name, "--dry-run")).To(Equal(listed))

		var book runbook.Runbook
		g.Expect(json.Unmarshal([]byte(highwater(t, "rehearse", name, "--dry-run", "--json").stdout), &book)).To(Succeed())
		g.Expect(book.Blocks).To(ContainElement(HaveField("Commands", ContainSubstring("$BOOTSTRAP"))))
	}
}
