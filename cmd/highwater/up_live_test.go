//go:build live

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/harness/practice"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// asCommand makes the test binary the command itself, since `up -d` runs its own executable again.
const asCommand = "HIGHWATER_TEST_AS_COMMAND"

func init() {
	if os.Getenv(asCommand) != "" {
		main()
	}
}

// practising drives one named cluster.
type practising struct {
	*WithT
	t    *testing.T
	name string
	practice.Status
}

func bringUp(t *testing.T, args ...string) *practising {
	t.Setenv(asCommand, "1")
	p := &practising{WithT: NewWithT(t), t: t, name: fmt.Sprint("test-", os.Getpid())}
	t.Cleanup(func() {
		execute(context.Background(), []string{"down", "--now", "--on", p.name}, nil, io.Discard, io.Discard)
	})
	up := highwater(t, append([]string{"up", "-d", "--name", p.name}, args...)...)
	p.Expect(up.code).To(BeZero(), up.stderr)
	p.Expect(p.look().Bootstrap + "\n").To(Equal(up.stdout))
	return p
}

func (p *practising) command(code int, args ...string) string {
	p.t.Helper()
	got := highwater(p.t, append(args, "--on", p.name)...)
	p.Expect(got.code).To(Equal(code), got.stdout+got.stderr)
	return got.stdout + got.stderr
}

func (p *practising) look() practice.Status {
	p.Status = practice.Status{}
	p.Expect(json.Unmarshal([]byte(p.command(0, "status", "--json")), &p.Status)).To(Succeed())
	return p.Status
}

func (p *practising) tool(input, path string, args ...string) string {
	p.t.Helper()
	tool := exec.CommandContext(p.t.Context(), path, args...)
	tool.Stdin = strings.NewReader(input)
	tool.Env = append(os.Environ(), "KAFKA_JVM_PERFORMANCE_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	output, err := tool.CombinedOutput()
	p.Expect(err).NotTo(HaveOccurred(), string(output))
	return string(output)
}

func (p *practising) kcat(input string, args ...string) string {
	return p.tool(input, "kcat", append(args, "-b", p.Bootstrap, "-t", practiceName)...)
}

func (p *practising) java(input, name string, args ...string) string {
	return p.tool(input, filepath.Join(p.Tools, name), append(args, "--bootstrap-server", p.Bootstrap)...)
}

// useWithBothClients writes a record with each client, and has each describe the partition.
func (p *practising) useWithBothClients(leader int, isr string, records int64) {
	p.kcat("kcat\n", "-P")
	p.java("java\n", "kafka-console-producer", "--topic", practiceName)
	p.Expect(p.kcat("", "-L")).To(MatchRegexp(`leader %d, replicas: 1,2,3, isrs: %s\n`, leader, isr))
	p.Expect(p.java("", "kafka-topics.sh", "--describe", "--topic", practiceName)).To(MatchRegexp(`Leader: %d\tReplicas: 1,2,3\tIsr: %s\s`, leader, isr))
	p.Expect(p.look().Partitions[0].HW).To(HaveValue(Equal(records)))
}

func needs(t *testing.T, what string, err error) {
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s: %v", what, err)
	} else if err != nil {
		t.Skipf("%s: %v", what, err)
	}
}

func TestLiveOutsideClientsUseAnUpClusterAndItReplays(t *testing.T) {
	_, err := exec.LookPath("kcat")
	needs(t, "kcat", err)
	for _, runtime := range []string{"docker", "process"} {
		t.Run(runtime, func(t *testing.T) {
			if testing.Short() && runtime == "docker" {
				t.Skip("not in the short sample, where the other tests of up use containers")
			}
			findings := harness.Doctor(t.Context(), harness.Options{Runtime: runtime})
			if last := findings[len(findings)-1]; !last.OK {
				needs(t, runtime, errors.New(last.Detail))
			}
			out := t.TempDir()
			p := bringUp(t, "--runtime", runtime, "--out", out)
			p.kcat("first\n", "-P")
			p.Expect(highwater(t, "clean").stdout).To(Equal("Nothing was left behind.\n"))
			p.command(0, "do", "kill", "1", "--expect", "isr: [2, 3]")
			p.Expect(p.command(verdict.ExitBadInput, "do", "roll")).To(ContainSubstring("1, which is down"))
			p.useWithBothClients(2, "2,3", 3)
			if runtime == "process" {
				// The replay can meet this expectation only if it repeats what the tool did.
				p.java("", "kafka-configs", "--alter", "--topic", practiceName, "--add-config", "min.insync.replicas=3")
				p.command(0, "do", "produce", "O1", "--expect", "result: NOT_ENOUGH_REPLICAS")
			}
			p.command(0, "do", "start", "1", "--expect", "isr: [1, 2, 3]")
			p.useWithBothClients(2, "[123],[123],[123]", 5)
			p.Expect(p.kcat("", "-C", "-e", "-q")).To(Equal("first\nkcat\njava\nkcat\njava\n"))

			p.command(0, "do", "check", "--expect", "client: rdkafka, acknowledged: 3, lost: 0, duplicated: 0")
			p.Expect(p.command(0, "down", "--strict")).To(ContainSubstring("console-producer"))
			p.Expect(readReport(t, out).Runs[0].Steps).To(HaveEach(HaveField("Agreement", verdict.Agrees)))
			expectNothingLeft(t)
			if runtime == "process" {
				replay := highwater(t, "run", filepath.Join(out, "practice.yaml"), "--out", t.TempDir(), "--runtime", runtime)
				p.Expect(replay.code).To(BeZero(), replay.stdout+replay.stderr)
				p.Expect(replay.stdout).To(And(ContainSubstring("kill 1"), ContainSubstring("min.insync.replicas=3"), ContainSubstring("start 1")))
			}
		})
	}
}

func TestLiveAPowerCutUnderUpIsJudgedAndItsLossesAreShown(t *testing.T) {
	_, err := exec.LookPath("kcat")
	needs(t, "kcat", err)
	dir := t.TempDir()
	file := fileWith(t, dir, "cut.yaml", "cluster: {brokers: 1, disks: 2}\ntopics: {practice: {replicas: [1]}}\n")
	p := bringUp(t, file, "--kafka", "3.9", "--runtime", testRuntime, "--out", dir)
	p.command(0, "do", "produce", "A", "B", "C")
	p.tool("", "kcat", "-L", "-b", p.Bootstrap)
	p.Expect(p.command(0, "do", "consume", "billing") + p.command(0, "do", "power-off", "1")).NotTo(ContainSubstring("Incomplete"))
	p.Expect(p.command(0, "do", "start", "1")).To(And(HavePrefix("!"), ContainSubstring("3 records lost"), ContainSubstring("commit-stays broken")))

	p.kcat("one\ntwo\n", "-P")
	p.command(0, "do", "power-off", "1")
	p.Expect(p.command(0, "do", "start", "1")).To(ContainSubstring("2 records lost"))
	p.command(0, "do", "fail-disk", "1", "--disk", "2", "--settle=false")
	p.Expect(p.command(0, "status")).To(And(
		ContainSubstring("disk 2 failed"), ContainSubstring("no-loss broken"), ContainSubstring(`"rdkafka": 2 acknowledged records lost`)))
}

const oneNode = "cluster: {brokers: 1, controllers: combined}\ntopics: {orders: {replicas: [1]}}\n"

func TestLiveTheNextCommandRemovesAKilledDaemon(t *testing.T) {
	dir := t.TempDir()
	p := bringUp(t, fileWith(t, dir, "one.yaml", oneNode), "--runtime", testRuntime, "--out", dir)
	p.Expect(syscall.Kill(p.PID, syscall.SIGKILL)).To(Succeed())
	// The daemon is this test's child.
	p.Expect(syscall.Wait4(p.PID, nil, 0, nil)).To(Equal(p.PID))
	p.Expect(p.Logs["1"]).To(BeARegularFile())
	p.Expect(p.command(verdict.ExitBadInput, "status")).To(ContainSubstring("was killed"))
	p.Expect(p.Logs["1"]).NotTo(BeAnExistingFile())
	expectNothingLeft(t)
}

func TestLiveAPausedRunTakesVerbsWithoutInput(t *testing.T) {
	dir := t.TempDir()
	p := &practising{WithT: NewWithT(t), t: t}
	path := fileWith(t, dir, "two.yaml", oneNode+"steps:\n  - produce: {value: A}\n  - produce: {value: C}\n    expect: {readable: [A, B, C]}\n")
	run := exec.Command(os.Args[0], "run", path, "--pause-at", "1", "--out", dir, "--runtime", testRuntime)
	run.Env = append(os.Environ(), asCommand+"=1")
	stderr, err := run.StderrPipe()
	p.Expect(cmp.Or(err, run.Start())).To(Succeed())
	t.Cleanup(func() {
		_ = run.Process.Signal(syscall.SIGINT)
		_ = run.Wait()
	})
	paused := regexp.MustCompile(`Paused, as cluster (\S+)\.`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := paused.FindStringSubmatch(lines.Text()); match != nil {
			p.name = match[1]
			p.Expect(p.look()).To(And(HaveField("State", practice.Paused), HaveField("Partitions", ConsistOf(HaveField("ISR", []scenario.NodeID{1})))))
			p.command(0, "do", "produce", "B")
			p.command(0, "do", "continue")
		}
	}
	p.Expect(run.Wait()).To(Succeed())
	p.Expect(p.name).NotTo(BeEmpty())
	expectNothingLeft(t)
}
