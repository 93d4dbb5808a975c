package shell

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/shirou/gopsutil/v4/process"

	"highwater/model/scenario"
)

// listener stands for a cluster. It notes what each caller says before it lets the caller go.
type listener struct {
	address string
	heard   chan string
}

func listen(t *testing.T) listener {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { socket.Close() })
	l := listener{socket.Addr().String(), make(chan string, 100)}
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			line, _ := bufio.NewReader(conn).ReadString('\n')
			l.heard <- strings.TrimSpace(line)
			conn.Close()
		}
	}()
	return l
}

// caller takes the place of Kafka's commands: it calls every loopback address in its arguments, in the files that they name, and in kcat's own files.
const caller = `#!/usr/bin/env bash
files=("${@#*=}" "${@#-*F}" "$KCAT_CONFIG" "$KAFKACAT_CONFIG" ~/.config/kcat.conf)
for port in $({ echo "$@"; cat -- "${files[@]}" 2>/dev/null; } | grep -oE '127\.0\.0\.1:[0-9]+' | cut -d: -f2); do
	exec 4<>/dev/tcp/127.0.0.1/$port; echo "${0##*/}" >&4; read -r -u 4
done
exit 0
`

type rig struct {
	*WithT
	t           *testing.T
	session     *Session
	ours, other listener
	log, tools  string
}

func newRig(t *testing.T) rig {
	r, tools, own := rig{WithT: NewWithT(t), t: t, ours: listen(t), other: listen(t)}, t.TempDir(), t.TempDir()
	for _, path := range []string{tools + "/kafka-topics", tools + "/kafka-topics.sh", own + "/kcat", own + "/kafka-server-stop.sh"} {
		r.Expect(os.WriteFile(path, []byte(caller), 0o755)).To(Succeed())
	}
	t.Setenv("PATH", own+":"+os.Getenv("PATH"))
	r.log = filepath.Join(t.TempDir(), "node.log")
	r.Expect(os.WriteFile(r.log, []byte("logged\n"), 0o644)).To(Succeed())
	var err error
	r.tools = tools
	r.session, err = Open(own)
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { r.Expect(r.session.Close()).To(Succeed()) })
	return r
}

func (r rig) runWithin(ctx context.Context, limit time.Duration, text string) (Result, error) {
	cluster := Cluster{Bootstrap: []string{r.ours.address}, Tools: r.tools, Logs: map[scenario.NodeID]string{1: r.log, 9991: r.log}}
	return r.session.Run(ctx, Script{File: "book.md", Line: 10, Text: text}, cluster, limit)
}

func (r rig) run(text string) Result {
	result, err := r.runWithin(r.t.Context(), time.Minute, text)
	r.Expect(err).NotTo(HaveOccurred())
	return result
}

// aimed are the ways to give a command the address in $A.
var aimed = []string{
	`kafka-topics --bootstrap-server $A --list`,
	`kafka-topics.sh --list --bootstrap-server="$A"`,
	`bin/kafka-topics.sh --bootstrap-controller "$A"`,
	`"$KAFKA_HOME"/bin/kafka-topics.sh -bootstrap-s "$A"`,
	`env kafka-topics --broker-list "$A"`,
	`kafka-topics --zookeeper "$A"`,
	`kafka-topics --bootstrap-server "$BOOTSTRAP,$A"`,
	`kafka-topics --producer-property bootstrap.servers=$A`,
	`kcat -L -b $A`,
	`kcat -Lb$A`,
	`kcat -X metadata.broker.list=$A`,
	`kcat -LXbootstrap.servers=$A`,
	`kcat -Ob $A`,
	`kafka-topics -b $A`,
}

func TestAnAddressThatTheTextHidesIsRefusedAsTheCommandRuns(t *testing.T) {
	r := newRig(t)
	for _, command := range append(slices.Clone(aimed),
		`printf 'bootstrap.servers = %s\r\n' $A >c.properties; kafka-topics --command-config c.properties`,
		`kafka-topics --command-config=<(echo bootstrap.servers=$A)`,
		`echo bootstrap.servers=$A >c; kafka-topics --admin.config c`,
		`echo bootstrap.servers=$A >c; kafka-topics --config-file=c`,
		`echo bootstrap.servers=$A >c; kcat -L -F c`,
		`echo bootstrap.servers=$A >c; kcat -L -Fc`,
		`echo bootstrap.servers=$A >c; kcat -LF c`,
		`kcat -LF<(echo metadata.broker.list=$A)`,
		`echo bootstrap.servers=$A >c; KCAT_CONFIG=c kcat -L`,
		`KAFKACAT_CONFIG=<(echo bootstrap.servers=$A) kcat -L`,
		`mkdir -p h/.config; echo bootstrap.servers=$A >h/.config/kcat.conf; HOME=$PWD/h kcat -L`,
		`sh -c "kafka-topics --bootstrap-server $A"`,
		`kafka-topics --bootstrap-server $A 2>/dev/null || true`,
	) {
		r.Expect(Script{Text: command}.Check()).To(BeEmpty())
		r.Expect(r.run("A="+r.other.address+"\n"+command).Refused).To(ContainSubstring("is aimed at "+r.other.address), command)
		r.Expect(r.other.heard).To(BeEmpty(), command)
		r.Expect(r.ours.heard).To(BeEmpty(), command)

		r.Expect(r.run("A=$BOOTSTRAP\n"+command)).To(And(HaveField("Refused", ""), HaveField("Exit", 0)), command)
		r.Expect(r.ours.heard).NotTo(BeEmpty(), command)
		for len(r.ours.heard) > 0 {
			<-r.ours.heard
		}
	}
	r.Expect(r.run(`kafka-topics --bootstrap-server ""`).Refused).To(ContainSubstring("empty address"))
	r.Expect(r.run(`kafka-topics --broker-list 1,2 --broker 1`).Refused).To(BeEmpty())
	r.Expect(r.run(`c=kafka-server-stop.sh; $c $BOOTSTRAP`).Refused).To(ContainSubstring("is not among"))
	r.Expect(r.ours.heard).To(BeEmpty())
}

func TestAnAddressThatTheTextShowsIsRefusedAtItsLine(t *testing.T) {
	g, other := NewWithT(t), listen(t).address
	for _, command := range aimed {
		for _, form := range []string{"%", "x=$(% | wc -l)", "f() { if %; then :; fi; }"} {
			text := "echo first\n" + strings.Replace(form, "%", strings.ReplaceAll(command, "$A", other), 1)
			g.Expect(errors.Join(Script{"book.md", 10, text}.Check()...)).To(MatchError(And(HavePrefix("book.md:11:"), ContainSubstring(other))), text)
		}
	}
}

func TestCheck(t *testing.T) {
	other := listen(t).address
	for text, want := range map[string]string{
		`kafka-topics --bootstrap-server $HOST` + strings.TrimPrefix(other, "127.0.0.1"): "is aimed at",
		`$TOPICS --bootstrap-server ` + other:                                            "this command is aimed at",
		`export BOOTSTRAP=` + other:                                                      "points BOOTSTRAP away",

		`kafka-topics --bootstrap-server <broker-address> --describe`: "<broker-address> is a placeholder",
		`kafka-topics --describe --topic <topic name>`:                "<topic name> is a placeholder",
		`/opt/kafka/bin/kafka-topics.sh --bootstrap-server "$B"`:      "leads past",
		`KAFKA_HOME=/opt/kafka`:                                       "points KAFKA_HOME away",
		`PATH=/opt/kafka/bin:$PATH`:                                   "PATH=$PATH:FOLDER",
		`bin/kafka-server-stop.sh`:                                    "has no kafka-server-stop.sh",
		`timeout 5 kubectl version --client`:                          "kubectl would act outside",
		`if true; then`:                                               "bash cannot read this",
		strings.Repeat("(", 30_000):                                   "limit",

		`BOOTSTRAP=${BOOTSTRAP:-` + other + `}; KAFKA_HOME="${KAFKA_HOME:-/opt/kafka}"; PATH=$PATH:.`: "",

		`kafka-reassign-partitions --bootstrap-server "${BOOTSTRAP%%,*}" --broker-list 1,2 --generate`: "",

		`grep -b docker kafka-logs; echo kafka-acls ssh; sort <in >out; sort <in 2>err`: "",
	} {
		if err := errors.Join(Script{"book.md", 10, text}.Check()...); want == "" {
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
		} else {
			NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("book.md:10:"), ContainSubstring(want))), want)
		}
	}
}

func TestBlocksShareOneTerminalButNotTheUsersVariables(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "production")
	r := newRig(t)
	r.Expect(r.run("topic='a b'; ids=(1 2); say() { echo \"$@\"; }; mkdir sub; cd sub; exit 3").Exit).To(Equal(3))
	r.Expect(r.run("trap 'echo bye' EXIT; late=yes; sleep 0 & wait").Output).To(Equal("bye\n"))
	r.Expect(r.run(`say "$topic" ${ids[1]} ${PWD##*/} $late ${KAFKA_OPTS:-unset}; cat "$LOG_1" "$LOG_C1" "$LOGS"/node-1.log >&2; cat`).Output).
		To(Equal("a b 2 sub yes unset\nlogged\nlogged\nlogged\n"))
}

func TestTheFirstFailureEndsABlockAtTheRunbooksLine(t *testing.T) {
	r := newRig(t)
	r.Expect(r.run("echo one\n\ngrep absent \"$LOG_1\"\necho two\n")).To(Equal(Result{Output: "one\n", Exit: 1, Line: 12, Command: `grep absent "$LOG_1"`}))
	r.Expect(r.run("\necho $MISSING").Output).To(HavePrefix("book.md: line 11: MISSING"))
	r.Expect(r.run("yes | head -1")).To(Equal(Result{Output: "y\n"}))
	r.Expect(r.run("! true").Exit).To(Equal(1))
	r.Expect(r.run("yes").Flooded).To(BeTrue())
}

func TestNoProcessOutlivesItsBlock(t *testing.T) {
	// One stays in the shell's group, one gets a group of its own, and one a session where setsid exists.
	const children = `sleep 600 & echo $!
set -m; env -i sleep 600 & echo $!; set +m
rm -f up; $(command -v setsid || :) env -i /bin/sh -c 'echo $$; : >up; exec /bin/sleep 600' &
until [ -e up ]; do sleep 0.01; done
`
	r := newRig(t)
	expectGone := func(result Result) {
		r.Expect(strings.Fields(result.Output)).To(HaveLen(3))
		for word := range strings.FieldsSeq(result.Output) {
			pid, err := strconv.ParseInt(word, 10, 32)
			r.Expect(err).NotTo(HaveOccurred())
			r.Eventually(func() bool {
				status, err := (&process.Process{Pid: int32(pid)}).Status()
				return err != nil || slices.Contains(status, process.Zombie)
			}, "10s").Should(BeTrue())
		}
	}
	expectGone(r.run(children))

	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		<-r.ours.heard
		interrupt()
	}()
	result, err := r.runWithin(ctx, time.Minute, children+"kafka-topics --bootstrap-server $BOOTSTRAP; wait")
	r.Expect(err).To(MatchError(context.Canceled))
	expectGone(result)

	r.Expect(r.runWithin(t.Context(), 50*time.Millisecond, "trap '' TERM; sleep 600")).To(HaveField("TimedOut", true))
}

func TestAKafkaCommandsOwnFailureFailsItsPipe(t *testing.T) {
	r := newRig(t)
	r.Expect(os.WriteFile(r.tools+"/kafka-topics", []byte("#!/bin/sh\n[ \"$1\" = --fail ] && exit 3\nexec yes\n"), 0o755)).To(Succeed())
	r.Expect(r.run("true\nkafka-topics \\\n --fail | tee out.txt\ntrue")).To(And(HaveField("Exit", 3), HaveField("Command", "kafka-topics"), HaveField("Line", BeElementOf(11, 12))))
	for _, passes := range []string{"kafka-topics | head -1", "kafka-topics --fail | cat || true", "if kafka-topics --fail | grep x; then :; fi", "echo a | grep b | wc -l"} {
		r.Expect(r.run(passes).Exit).To(BeZero(), passes)
	}
}

func TestAToolWithADefaultAddressIsAlwaysGivenTheClusters(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"kafka-streams-application-reset", "kafka-streams-application-reset.sh", "kafka-run-class"} {
		r.Expect(os.WriteFile(filepath.Join(r.tools, name), []byte("#!/bin/sh\necho \"$@\"\n"), 0o755)).To(Succeed())
	}
	for command, want := range map[string]string{
		`kafka-streams-application-reset`:                                                  "--bootstrap-server OURS",
		`bin/kafka-streams-application-reset.sh --application-id a`:                        "--bootstrap-server OURS --application-id a",
		`kafka-streams-application-reset --application-id --bootstrap-server $BOOTSTRAP`:   "--bootstrap-server OURS --application-id",
		`kafka-streams-application-reset --force --bootstrap-servers=$BOOTSTRAP --dry-run`: "--bootstrap-servers=OURS --force --dry-run",
		`kafka-run-class kafka.tools.StreamsResetter --force`:                              "kafka.tools.StreamsResetter --bootstrap-server OURS --force",
		`kafka-run-class kafka.tools.DumpLogSegments --help`:                               "kafka.tools.DumpLogSegments --help",
	} {
		r.Expect(r.run(command).Output).To(Equal(strings.ReplaceAll(want, "OURS", r.ours.address)+"\n"), command)
	}
}
