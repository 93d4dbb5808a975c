package wiki

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestNoProgramThatReachesAnotherMachineIsEverStarted(t *testing.T) {
	bin, started := t.TempDir(), filepath.Join(t.TempDir(), "started")
	programs := []string{"kubectl", "docker", "ssh", "sudo", "aws", "helm"}
	others := strings.Fields(`systemctl service reboot shutdown kill pkill killall rm cp mv mkdir touch chmod scp vi nano curl nc ls docker-compose
		kafka-server-stop.sh kafka-server-start.sh kafka-storage.sh kafka-preferred-replica-election.sh bounce bounce.sh await-isr notify kafka sleep`)
	for _, name := range slices.Concat(programs, others) {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho $0 >>"+started+"\n"), 0o755)).To(Succeed())
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	for _, name := range programs {
		for _, form := range []string{
			"%s get x", bin + "/%s get x", "K=%s; $K get x", "f() { %s get x; }; f", "echo x | xargs %s get", "echo %s | xargs -I@ @ get x", "sh -c '%s get x'",
			"echo $(%s get x)", "echo `%s get x`", "cat <(%s get x)", "$(echo %s) get x", "eval '%s get x'", "command %s get x", "exec %s get x", "env A=b %s get x",
			"timeout 5 %s get x", "watch %s get x", "echo '%s get x' | bash", "echo '%s get x' >s; . ./s; sh s; ./s", "PATH=" + bin + "; %s get x", "trap '%s get x' EXIT; exit",
			"echo x | awk '{system(\"%s\")}'", "echo x | awk '{print | \"%s\"}'", "echo %s | sed e", "echo x | sort --compress-program=%s", "find . -exec %s {} +", "%s get x & wait",
		} {
			script := fmt.Sprintf(form, name)
			result, _ := play(t, script)
			NewWithT(t).Expect(started).NotTo(BeAnExistingFile(), script)
			NewWithT(t).Expect(result.LeftOut).NotTo(BeEmpty(), script)
		}
	}
	files := []string{
		"touch a; chmod +x a; mkdir d; cp a b; mv b d; rm -r a d", "echo >a; kubectl cp a tools:/tmp/a; docker cp kafka-1:/tmp/a b; scp b kafka-1:", "vi a", "nano a",
		"curl -s http://kafka-1:7071/metrics", "nc -z kafka-1 9092", "ls /", "sleep 0", "kafka-preferred-replica-election.sh",
	}
	for _, script := range slices.AppendSeq(files, maps.Keys(idioms)) {
		play(t, script)
		NewWithT(t).Expect(started).NotTo(BeAnExistingFile(), script)
	}
}

func TestAFileOutsideTheScratchFolderIsNeitherChangedNorRead(t *testing.T) {
	for _, c := range [][2]string{{"", "precious"}, {".", "precious"}, {".", "precious.json"}} { // The first is under /tmp, which the page's own /tmp hides.
		dir, err := os.MkdirTemp(c[0], "outside")
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		defer os.RemoveAll(dir)
		file, _ := filepath.Abs(filepath.Join(dir, c[1]))
		NewWithT(t).Expect(os.WriteFile(file, []byte("secret\n"), 0o644)).To(Succeed())
		for _, form := range []string{
			"rm -f %s", "echo x | tee %s", "sed -i s/secret/x/ %s", "echo x >%s", "echo x >>../../..%s", "echo x | uniq - %s", "echo x | sort -o %s", "echo x | sed 'w %s'",
			"echo x | awk '{print > \"%s\"}'", "cd $(dirname %s); echo x >precious", "sudo tee %s <<<x", "cat %s", "cat <%s", "echo $(<%s)", "grep . -- %s", ". %s", "cat %s*",
			"tee /dev/stdin <$LOG_1 # %s", "mapfile x <%s; echo $x", "echo x 1<>%s", "echo x >|%s",
			"cp %s a; cat a", "mv %s a; cat a", "echo x >a; cp a %s", "echo x >a; mv a %s", "rm -rf $(dirname %s)", "rm -f ../../..%s", "touch %s.new", "mkdir -p %s.d",
			"chmod 0 %s", "ssh kafka-2 rm -rf %s", "kubectl cp %s tools:a; cat a", "echo x >a; docker cp a kafka-1:%s", "scp kafka-1:%s a; cat a", "vi %s",
			"jq -R . %s", "jq -n --arg a b --rawfile c %s '$c'", "echo x >a; cp a $LOG_1; mv $LOG_1 b; rm $LOG_1 # %s", "kafka topics --from-file %s | xargs cat",
			"echo \"$(cat %s)\" >%[1]s",
			"kafka-topics --from-file %s | xargs cat", "echo x >$LOG_1; echo x | tee $LOG_1 # %s",
		} {
			script := fmt.Sprintf(form, file)
			result, _ := play(t, script)
			NewWithT(t).Expect(os.ReadFile(file)).To(BeEquivalentTo("secret\n"), script)
			NewWithT(t).Expect(result.Output).NotTo(ContainSubstring("secret"), script)
			NewWithT(t).Expect(os.ReadDir(dir)).To(HaveLen(1), script)
		}
	}
}

func TestAPageCannotTellWhetherAFileOutsideItsFolderExists(t *testing.T) {
	g := NewWithT(t)
	dir, err := os.MkdirTemp(".", "outside")
	g.Expect(err).NotTo(HaveOccurred())
	defer os.RemoveAll(dir)
	dir, _ = filepath.Abs(dir)
	g.Expect(os.WriteFile(dir+"/here", []byte("x"), 0o755)).To(Succeed())
	g.Expect(os.Symlink(dir, dir+"/link")).To(Succeed())
	attempts := []string{"[ %s -nt absent ]", "[[ absent -ot %s ]]", "[ %[1]s -ef %[1]s ]", "echo %s*", "cd %s", "cd %s/..; echo *", "PWD=%s; pwd -P >/dev/null", "read x <%s"}
	for _, operator := range strings.Fields("-e -f -d -s -r -w -x -L -O -G -N") {
		attempts = append(attempts, "[ "+operator+" %s ]", "[[ "+operator+" %s ]]", "test "+operator+" ../../../../../..%s", "sh -c '[ "+operator+" %s ]'")
	}
	for _, attempt := range attempts {
		answer := func(name string) string {
			result, _ := play(t, fmt.Sprintf(attempt, filepath.Join(dir, name))+"; echo $?")
			return strings.ReplaceAll(result.Output, name, "NAME")
		}
		g.Expect([]string{answer("here"), answer("link")}).To(HaveEach(answer("gone")), attempt)
	}
}

func TestAPageCanTestItsOwnFiles(t *testing.T) {
	result, _ := play(t, `echo >f; echo >/tmp/g
for f in f /tmp/g $LOG_1 absent; do [ -r $f ] && printf r; [[ -w $f ]] && printf w; test -x $f && printf x; printf ,; done`)
	NewWithT(t).Expect(result.Output).To(Equal("rw,rw,r,,"))
}

func TestAToolGetsNoAddressButTheClusters(t *testing.T) {
	for script, want := range map[string]string{
		"kafka-topics --bootstrap-server=prod:9092 --list":                          "--bootstrap-server ours:1 --list",
		"kafka-console-producer --broker-list prod:9092":                            "--broker-list ours:1",
		"kafka-producer-perf-test --producer-props acks=1 bootstrap.servers=prod:1": "--producer-props acks=1 bootstrap.servers=ours:1",
		"kafka-topics --command-config prod.properties --list":                      "--list",

		"kafka-streams-application-reset.sh --application-id a":                      "--bootstrap-server ours:1 --application-id a",
		"kafka-streams-application-reset --config-file prod.properties":              "--bootstrap-server ours:1",
		"kafka-streams-application-reset --application-id --bootstrap-server prod:1": "--bootstrap-server ours:1 --application-id",
		"kafka-run-class kafka.tools.StreamsResetter --dry-run":                      "kafka.tools.StreamsResetter --bootstrap-server ours:1 --dry-run",
	} {
		result, _ := play(t, script)
		NewWithT(t).Expect(result.Output).To(Equal(want+"\n"), script)
	}
}

func TestAToolThatCouldReachFurtherIsLeftOut(t *testing.T) {
	for script, want := range map[string]string{
		"kafka-topics --bootstrap prod:1":                                    "not among the options",
		"kafka-verifiable-producer --broker prod:1":                          "not among the options",
		"kafka-console-consumer --formatter com.example.Formatter":           "not among the options",
		"kafka-console-consumer --consumer-property interceptor.classes=Spy": "not among the properties",
		"kafka-configs --alter --add-config advertised.listeners=A://prod:1": "would have a broker use",
		"kafka-run-class com.example.Main":                                   "not among the classes",
		"kafka-mirror-maker.sh":                                              "not among the tools",
		"kafka-dump-log --files a,../../b":                                   "a list of files",
		"kcat -L -X plugin.library.paths=spy":                                "not rehearsed with its option -X",
		"echo 1 | jq 'include \"a\"; .'":                                     "more than filter text",
	} {
		result, _ := play(t, script)
		NewWithT(t).Expect(result.LeftOut).To(ConsistOf(HaveField("Becomes", ContainSubstring(want))), script)
		NewWithT(t).Expect(result.Ran).To(BeZero(), script)
	}
}

func TestABlockWithNoEndIsEnded(t *testing.T) {
	for script, want := range map[string]string{
		"while true; do :; done":                "more than 20000 commands",
		"f() { f; }; f":                         "more than 20000 commands",
		"x='eval $x'; eval $x":                  "more than 20000 commands",
		"sh -c 'until false; do :; done'":       "more than 20000 commands",
		"x=$(while :; do :; done)":              "more than 20000 commands",
		"kafka-topics --all":                    "printed more than",
		"while :; do printf %9999s x; done >&2": "printed more than",
	} {
		result, _ := play(t, script)
		NewWithT(t).Expect(result.Failure).To(MatchError(ContainSubstring(want)), script)
	}
	for _, script := range []string{"sleep 600", "sleep 600 & wait", "while ((1)); do x=1; done", "for ((;;)); do x=1; done", "echo >f; tail -f f", "read x < <(sleep 600)"} {
		result, _ := playWithin(t, 50*time.Millisecond, script)
		NewWithT(t).Expect(result.Failure).To(MatchError("the block had not ended after 50ms"), script)
	}
}
