//go:build live

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/shirou/gopsutil/v4/process"

	"highwater/model/trace"
	"highwater/model/verdict"
)

// playApps plays a scenario whose commands use kcat, and returns the run and its folder.
func playApps(t *testing.T, code int, text string) (*verdict.Run, string) {
	_, err := exec.LookPath("kcat")
	needs(t, "kcat", err)
	dir := t.TempDir()
	got := highwater(t, "run", fileWith(t, dir, "apps.yaml", text), "--yes", "--out", dir, "--runtime", testRuntime)
	NewWithT(t).Expect(got.code).To(Equal(code), "%s", got.stdout+got.stderr)
	expectNothingLeft(t)
	return readReport(t, dir).Runs[0], dir
}

func TestLiveSecuredAppsSufferDropsAndHoldsAndKeepTheirPayloads(t *testing.T) {
	g := NewWithT(t)
	run, dir := playApps(t, verdict.ExitOK, `
cluster:
  brokers: 2
  security: {protocol: SASL_SSL, users: {app: 'se"c\ret'}}
topics: {orders: {replicas: [1, 2]}}
steps:
  - drop: {response: Produce, client: plain}
  - app:
      name: plain
      wait: true
      env: {PASSWORD: &password 'se"c\ret'}
      run: &write >-
        echo private-$((6 * 7)) | kcat -P -t orders -b $BOOTSTRAP -X security.protocol=SASL_SSL -X ssl.ca.location=$CA_FILE
        -X sasl.mechanism=PLAIN -X sasl.username=app -X sasl.password="$PASSWORD" $MORE
    expect: {result: ok, client: plain, acknowledged: 1, lost: 0, duplicated: 1}
  - hold: {request: Produce, client: late}
  - app: {name: late, wait: true, run: *write, env: {PASSWORD: *password}}
    expect: {client: late, acknowledged: 1, duplicated: 0, hw: 3}
  - release: all
    expect: {result: ok, client: late, acknowledged: 1, duplicated: 1, hw: 4}
  - drop: {response: Produce, client: safe}
  - app: {name: safe, wait: true, run: *write, env: {PASSWORD: *password, MORE: -X enable.idempotence=true}}
    expect: {client: safe, acknowledged: 1, duplicated: 0, hw: 5}
  - app: {name: wrong, wait: true, run: *write, env: {PASSWORD: wrong, MORE: -X message.timeout.ms=500}}
    expect: {result: exited, client: wrong, acknowledged: 0}
  - load: {count: 10}
    expect: {load: load, acknowledged: 10}
`)
	g.Expect(run.Complete).To(BeTrue())
	g.Expect(run.Clients[0].Findings).To(ConsistOf(HaveField("Cure", "Set `enable.idempotence=true`.")))
	g.Expect(filepath.Join(dir, "runs", run.ID, "app-wrong.log")).To(BeARegularFile())
	for _, name := range []string{"report.json", "report.md", "junit.xml", filepath.Join("runs", run.ID, trace.FileName)} {
		g.Expect(os.ReadFile(filepath.Join(dir, name))).NotTo(ContainSubstring("private-42"), name)
	}
}

func TestLiveAConsumerThatIsKilledAtItsCommitReadsAgain(t *testing.T) {
	run, _ := playApps(t, verdict.ExitOK, `
cluster: {brokers: 1, config: {group.min.session.timeout.ms: 500}}
topics: {orders: {replicas: [1]}}
steps:
  - produce: {count: 20}
  - app:
      name: reader
      run: >-
        kcat -b $BOOTSTRAP -G readers -X auto.offset.reset=earliest -X auto.commit.interval.ms=2000
        -X session.timeout.ms=1000 -X heartbeat.interval.ms=200 orders
  - app: {kill: reader, at: OffsetCommit}
    expect: {client: reader, redelivered: 0}
  - app: {start: reader}
  - wait: 4s
  - app: {stop: reader}
    expect: {result: ok, client: reader, redelivered: 20, skipped: 0}
`)
	NewWithT(t).Expect(run.Complete).To(BeTrue())
}

// alive returns those of the processes, whose ids are in a file, that have not ended.
func alive(t *testing.T, path string) (ids []string) {
	listed, err := os.ReadFile(path)
	NewWithT(t).Expect(listed, err).NotTo(BeEmpty())
	for id := range strings.FieldsSeq(string(listed)) {
		number, _ := strconv.Atoi(id)
		if status, err := (&process.Process{Pid: int32(number)}).Status(); err == nil && status[0] != process.Zombie {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestLiveCommandsThatMisbehaveGetAClearMessageAndLeaveNothing(t *testing.T) {
	g := NewWithT(t)
	run, dir := playApps(t, verdict.ExitOK, `
cluster: {brokers: 1}
steps:
  - app: {name: crash, run: 'echo no such config >&2; exit 3'}
    expect: {result: exited}
  - app: {name: garbage, wait: true, run: &send 'bash -c ''printf "$SAY" >/dev/tcp/${BOOTSTRAP/://}''', env: {SAY: '\0\0\0\4\x7f\x7f\x7f\x7f'}}
  - app: {name: huge, wait: true, run: *send, env: {SAY: '\x7f\xff\xff\xff'}}
  - app:
      name: stubborn
      run: |
        trap '' TERM
        sleep 600 & echo $! >>ids
        setsid sleep 600 & echo $! >>ids
        kcat -L -b $BOOTSTRAP
        echo $$ >>ids
        sleep 600
  - {app: {stop: stubborn}, grace: 500ms, expect: {result: killed}}
  - app: {name: left, run: 'setsid sleep 600 & echo $! $$ >>ids; kcat -L -b $BOOTSTRAP; sleep 600'}
`)
	g.Expect(run.Complete).To(BeFalse())
	g.Expect(alive(t, filepath.Join(dir, "ids"))).To(BeEmpty())
	g.Expect(os.ReadFile(filepath.Join(dir, "report.json"))).To(And(
		ContainSubstring("it ended with status 3"), ContainSubstring("no such config"), ContainSubstring("still running 500ms after SIGTERM"),
		ContainSubstring("app garbage sent a frame that is not a Kafka request"), ContainSubstring("app huge sent a frame that claims 2,147,483,647 bytes")))
}

func TestLiveADrillOfACommandThatSendsNothingExitsFive(t *testing.T) {
	for command, want := range map[string]string{"echo $$ >ids; exit 7": "it ended with status 7", "echo $$ >ids; sleep 600": "in case it is talking to another cluster"} {
		if testing.Short() && strings.Contains(command, "sleep") {
			continue
		}
		g, dir := NewWithT(t), t.TempDir()
		t.Chdir(dir)
		got := highwater(t, "drill", "--runtime", testRuntime, "--", command)
		g.Expect(got.code).To(Equal(verdict.ExitNothingShown), got.stdout+got.stderr)
		g.Expect(got.stderr).To(ContainSubstring(want))
		g.Expect(alive(t, "ids")).To(BeEmpty())
	}
}

func TestLiveAnAppDoesNotOutliveAKilledHighwater(t *testing.T) {
	dir := t.TempDir()
	path := fileWith(t, dir, "apps.yaml", `
cluster: {brokers: 1}
steps:
  - app: {run: 'setsid sleep 600 & echo $! $$ >ids; kcat -L -b $BOOTSTRAP; sleep 600'}
  - wait: 1m`)
	signalAt(t, "step 2 of 2", syscall.SIGKILL, "run", path, "--yes", "--out", dir)
	NewWithT(t).Eventually(func() []string { return alive(t, filepath.Join(dir, "ids")) }, "10s").Should(BeEmpty())
	highwater(t, "clean")
	expectNothingLeft(t)
}

func TestLiveADrillOfAConsumerIsFedAndReplays(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short sample")
	}
	g, out := NewWithT(t), t.TempDir()
	got := highwater(t, "drill", "--wire-only", "--strict", "--runtime", testRuntime, "--out", out, "--topic", "orders", "--",
		"kcat", "-q", "-E", "-b", "$BOOTSTRAP", "-G", "readers", "-X", "auto.offset.reset=earliest", "orders")
	g.Expect(got.code).To(BeZero(), got.stdout+got.stderr)
	g.Expect(readReport(t, out).Runs[0].Clients[0].Commits).To(BeNumerically(">", 0))
	got = highwater(t, "run", filepath.Join(out, "drill.yaml"), "--yes", "--strict", "--runtime", testRuntime, "--out", t.TempDir())
	g.Expect(got.code).To(BeZero(), got.stdout+got.stderr)
}
