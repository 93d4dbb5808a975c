package wiki

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/launch/distribution"
	"highwater/harness/runbook/internal/shell"
	"highwater/model/scenario"
)

// stage has no Kafka. Its tools print their arguments, so that the tests see what a real one would be given.
// Only their --describe tells of a cluster: of orders-0, from a start until that has been let catch up.
type stage struct {
	cluster shell.Cluster
	mu      sync.Mutex
	changes []string
}

var orders = scenario.Partition{Topic: "orders"}

func (s *stage) behind() string { return filepath.Join(s.cluster.Tools, "behind") }

func (s *stage) note(change string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, change)
}

func (s *stage) Run(_ context.Context, _ Act, _ Use, command func([]scenario.Partition)) error {
	if _, err := os.Stat(s.behind()); err == nil {
		command([]scenario.Partition{orders})
	} else {
		command(nil)
	}
	return nil
}

func (s *stage) CatchUp(_ context.Context, _ Act, partitions []scenario.Partition) error {
	if (partitions == nil || slices.Contains(partitions, orders)) && os.Remove(s.behind()) == nil {
		s.note("caught up")
	}
	return nil
}

func (s *stage) Cluster() shell.Cluster { return s.cluster }

func (s *stage) Apply(_ context.Context, _ Act, change Change) error {
	if !change.OnlyWaits() {
		_, becomes := change.describe()
		s.note(becomes)
	}
	if change.Start {
		return os.WriteFile(s.behind(), []byte("\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1,2,3\tIsr: 1,3\n"), 0o644)
	}
	return nil
}

const echoingTool = "#!/bin/sh\ncase $* in *--force*) exit 3 ;; *--all*) exec yes ;; *--under-min*) exit ;; " +
	"*--describe*) cat ${0%/*}/behind 2>/dev/null; exit 0 ;; *--generate*) printf 'Proposed partition reassignment configuration\\n{}\\n'; exit ;; esac\necho \"$@$LD_PRELOAD$KAFKA_OPTS\"\n"

// play runs some blocks in one session, and returns the last one's result.
func play(t *testing.T, blocks ...string) (Result, *stage) {
	t.Helper()
	return playWithin(t, time.Minute, blocks...)
}

func playWithin(t *testing.T, limit time.Duration, blocks ...string) (Result, *stage) {
	t.Helper()
	g, tools := NewWithT(t), t.TempDir()
	for _, name := range append(distribution.ToolNames(), distribution.RunClass) {
		g.Expect(os.WriteFile(filepath.Join(tools, name), []byte(echoingTool), 0o755)).To(Succeed())
	}
	g.Expect(os.WriteFile(filepath.Join(tools, "node.log"), []byte("one\ntwo\n"), 0o644)).To(Succeed())
	s := &stage{cluster: shell.Cluster{Bootstrap: []string{"ours:1"}, Tools: tools, Logs: map[scenario.NodeID]string{1: filepath.Join(tools, "node.log")}}}
	page, line := NewPage(threeAndThree, nil, nil), 1
	for _, script := range blocks {
		page.Add(line, script)
		line += strings.Count(script, "\n") + 1
	}
	page.List()
	session, err := page.Open(s)
	g.Expect(err).NotTo(HaveOccurred())
	var result Result
	for _, block := range page.blocks {
		result, err = session.Run(t.Context(), block, limit)
		g.Expect(err).NotTo(HaveOccurred())
	}
	g.Expect(session.Close()).To(Succeed())
	g.Expect(session.scratch.Dir()).NotTo(BeADirectory())
	g.Expect(os.ReadFile(s.cluster.Logs[1])).To(BeEquivalentTo("one\ntwo\n"))
	return result, s
}

func TestBlocksShareOneTerminal(t *testing.T) {
	result, s := play(t, "export LD_PRELOAD=x KAFKA_OPTS=y T=orders\ncd /opt/kafka\necho a b >/tmp/plans/p.json\nssh kafka-2", `
sudo systemctl restart kafka
exit
for id in 1 3; do docker kill kafka-$id; done
kubectl exec kafka-0 -- kafka-topics --bootstrap-server prod:9092 --topic $T
cut -d' ' -f2 /tmp/plans/*.json
kubectl logs kafka-1 --tail 1`)
	NewWithT(t).Expect(result).To(Equal(Result{Output: "--bootstrap-server ours:1 --topic orders\nb\ntwo\n", Ran: 6}))
	NewWithT(t).Expect(s.changes).To(Equal([]string{"stop and start 2", "kill 1", "kill 3"}))
}

func TestOnlyAKafkaCommandsUntestedFailureEndsABlock(t *testing.T) {
	for _, script := range []string{"kafka-topics --force", "kafka-topics --force | cat", "X=$(kafka-topics --force)", "ssh a 'kafka-topics --force; true'"} {
		result, s := play(t, "true\n"+script+"\ndocker kill kafka-1")
		NewWithT(t).Expect(result.Failure).To(Equal(&Failure{2, "`kafka-topics --force` exited with 3", 3}), script)
		NewWithT(t).Expect(s.changes).To(BeEmpty(), script)
	}
	for _, script := range []string{
		"kafka-topics --force || true", "if sudo kafka-topics --force; then exit 1; fi", "! ssh a kafka-topics --force", "kafka-topics --all | head -1", "kafka-topics | grep x",
		"timeout 0.1 kafka-topics --all >/dev/null",
	} {
		result, _ := play(t, script)
		NewWithT(t).Expect(result.Failure).To(BeNil(), script)
	}
}

func TestAFaultThatTheListingDidNotShowIsNotApplied(t *testing.T) {
	result, s := play(t, "$(echo docker kill kafka-1)")
	NewWithT(t).Expect(result.LeftOut).To(ConsistOf(HaveField("Becomes", "the listing could not foresee it")))
	NewWithT(t).Expect(s.changes).To(BeEmpty())
}

func TestAWrappersCommandStandsWhereItIsCalled(t *testing.T) {
	const wrapper = `k() { kubectl exec tools -- "$@"; }`
	result, _ := play(t, wrapper, "k kafka-topics --force || true\nk kafka-topics --force")
	NewWithT(t).Expect(result.Failure).To(HaveField("Line", 3))
	result, _ = play(t, wrapper, "k echo a | k kafka-topics --list")
	NewWithT(t).Expect(result).To(Equal(Result{Output: "--list\n", Ran: 1}))
}

func TestARemoteShellReadsItsHereDocument(t *testing.T) {
	_, s := play(t, "ssh kafka-2 sudo bash -s <<'END'\nsystemctl stop kafka\nEND")
	NewWithT(t).Expect(s.changes).To(ConsistOf("stop 2"))
}

func TestOutputThatThePageKeepsIsMissedIfItsCommandIsLeftOut(t *testing.T) {
	for script, line := range map[string]int{
		"n=$(inventory)": 1, "inventory | sort >plan.json": 1, "inventory | tee plan.json": 1,
		"inventory": 0, "inventory | sort": 0, "inventory >/dev/null 2>errors": 0, "sed -n '/a/{n;p}' /dev/null >plan.json": 0,
	} {
		result, _ := play(t, script, "kafka-topics --force")
		NewWithT(t).Expect(result.MissingOutput).To(Equal(line), script)
	}
}
