package proctree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// A rig is a folder in which a script notes the ids of its processes, and then makes the file `ready`.
type rig struct {
	*WithT
	dir string
}

func newRig(t *testing.T) rig {
	r := rig{NewWithT(t), t.TempDir()}
	r.SetDefaultEventuallyTimeout(20 * time.Second)
	return r
}

func (r rig) command(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir = r.dir
	return cmd
}

func (r rig) awaitReady() { r.Eventually(filepath.Join(r.dir, "ready")).Should(BeARegularFile()) }

func started(t *testing.T, script string) (rig, *Tree) {
	r := newRig(t)
	tree, err := Start(r.command(script))
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(tree.Kill)
	r.awaitReady()
	return r, tree
}

// living returns the noted processes that have not ended.
func (r rig) living() []process {
	noted, err := os.ReadFile(filepath.Join(r.dir, "ids"))
	r.Expect(noted, err).NotTo(BeEmpty())
	return slices.DeleteFunc(processes(), func(p process) bool {
		return p.zombie || !slices.Contains(strings.Fields(string(noted)), strconv.Itoa(p.pid))
	})
}

// leaving returns a script that starts a process in each of some ways, waits until all have noted their ids, and is then ready.
func leaving(t *testing.T, ways ...string) (script string) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("setsid is Linux's")
	}
	for _, way := range ways {
		script += fmt.Sprintf(way+"\n", `/bin/sh -c 'echo $$ >>ids; exec /bin/sleep 600' </dev/null >/dev/null 2>&1`)
	}
	return script + fmt.Sprintf(`until [ "$(cat ids 2>/dev/null | wc -l)" = %d ]; do sleep 0.01; done; touch ready`+"\n", len(ways))
}

var (
	// marked are the ways that keep a sign of where a process is from.
	marked  = []string{"%s &", "nohup %s &", "(env -i %s &)", "(setsid %s &)"}
	daemons = append([]string{"(setsid env -i %s &)"}, marked...)
)

func TestAnEndTakesEveryDaemon(t *testing.T) {
	r, tree := started(t, leaving(t, daemons...)+"exit 3")
	r.Expect(tree.Wait()).To(Equal(Ending{Status: 3, Orphans: len(daemons)}))
	r.Expect(r.living()).To(BeEmpty())
}

func TestADaemonThatKeepsChangingItsIdIsCaught(t *testing.T) {
	r, tree := started(t, `echo 'echo >>beats; [ -e ready ] && exec setsid -f env -i PATH="$PATH" sh ./hop' >hop; touch ready; sh ./hop`)
	tree.Wait()
	r.Expect(os.Remove(filepath.Join(r.dir, "beats"))).To(Succeed())
	r.Consistently(filepath.Join(r.dir, "beats"), "100ms").ShouldNot(BeAnExistingFile())
}

func TestAPauseReachesEveryDaemonAndAStopKillsWhatIgnoresIt(t *testing.T) {
	r, tree := started(t, "trap '' TERM\n"+leaving(t, daemons...)+"sleep 600")
	r.Expect(r.living()).To(HaveLen(len(daemons)))
	tree.Signal(syscall.SIGSTOP)
	for _, p := range r.living() {
		r.Eventually(os.ReadFile).WithArguments(fmt.Sprintf("/proc/%d/stat", p.pid)).Should(ContainSubstring(") T "))
	}
	r.Expect(tree.Stop(t.Context(), 50*time.Millisecond)).To(BeTrue())
	r.Expect(tree.Wait()).To(Equal(Ending{Status: 137, Signalled: true}))
	r.Expect(r.living()).To(BeEmpty())
}

func TestAStopWaitsForChildrenThatAreStillFlushing(t *testing.T) {
	r, tree := started(t, `sh -c 'trap "sleep 0.2; touch flushed; exit" TERM; touch ready; while :; do sleep 0.05; done' & wait`)
	r.Expect(tree.Stop(t.Context(), time.Minute)).To(BeFalse())
	r.Expect(filepath.Join(r.dir, "flushed")).To(BeARegularFile())
	r.Expect(tree.Wait().Signalled).To(BeTrue())
}

func TestACommandGetsItsStreamsAndNothingOfItsKeeper(t *testing.T) {
	r, printed := newRig(t), new(strings.Builder)
	cmd := r.command(`cat; echo "$WORD $1" >&2; for fd in 3 4 5; do (: >&$fd) 2>/dev/null && echo $fd; done; kill -TERM 0`)
	cmd.Args, cmd.Env = append(cmd.Args, "sh", "\xff"), []string{"WORD=two"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("one "), printed, printed
	folder, err := NewFolder("test-")
	r.Expect(err).NotTo(HaveOccurred())
	tree, err := folder.Start(cmd)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(tree.Wait()).To(Equal(Ending{Status: 143}))
	r.Expect(printed.String()).To(Equal("one two \xff\n"))
	r.Expect(folder.Close()).To(Succeed())
	r.Expect(folder.Dir()).NotTo(BeAnExistingFile())

	_, err = Start(exec.Command(filepath.Join(r.dir, "absent")))
	r.Expect(err).To(MatchError(ContainSubstring("absent: no such file")))
}

// The marks are also all that a keeper on macOS has to go by.
func TestWithoutItsKeeperATreeIsFoundByItsMarks(t *testing.T) {
	r, tree := started(t, leaving(t, append(marked, "setsid env -i %s &")...)+"kill -KILL $PPID; sleep 600")
	r.Expect(tree.Wait().Status).To(Equal(137))
	r.Expect(r.living()).To(BeEmpty())
}

func TestAProcessThatWasSeenOnceStaysKnownWithoutAMark(t *testing.T) {
	r, tree := started(t, "echo $PPID >keeper\n"+leaving(t, "setsid env -i %s &")+"sleep 600")
	noted, _ := os.ReadFile(filepath.Join(r.dir, "keeper"))
	session, _ := strconv.Atoi(strings.TrimSpace(string(noted)))
	f, daemon := family{session: session}, r.living()[0]
	r.Expect(f.members()).To(ContainElement(daemon))
	f.session = -1
	r.Expect(f.members()).To(ContainElement(daemon))
	f.known = map[int]int64{daemon.pid: daemon.began + 1}
	r.Expect(f.members()).To(BeEmpty(), "a later process with its id is another")
	tree.Kill()
}

// TestOwner stands for Highwater, in the test that kills it.
func TestOwner(t *testing.T) {
	dir := os.Getenv("HIGHWATER_TEST_OWNER")
	if dir == "" {
		t.Skip("only another test starts this")
	}
	r := rig{NewWithT(t), dir}
	folder, err := NewFolder("test-")
	r.Expect(err).NotTo(HaveOccurred())
	tree, err := folder.Start(r.command(leaving(t, daemons...) + "while :; do mkdir -p " + folder.Dir() + "/busy; done"))
	r.Expect(err).NotTo(HaveOccurred())
	tree.Wait()
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	leaving(t)
	r, temporary := newRig(t), t.TempDir()
	owner := exec.Command(os.Args[0], "-test.run", "^TestOwner$")
	owner.Env, owner.SysProcAttr = append(os.Environ(), "HIGHWATER_TEST_OWNER="+r.dir, "TMPDIR="+temporary), &syscall.SysProcAttr{Setpgid: true}
	r.Expect(owner.Start()).To(Succeed())
	r.awaitReady()
	r.Expect(r.living()).To(HaveLen(len(daemons)))
	r.Expect(os.ReadDir(temporary)).To(HaveLen(1))

	r.Expect(syscall.Kill(-owner.Process.Pid, syscall.SIGKILL)).To(Succeed())
	r.Expect(owner.Wait()).To(MatchError("signal: killed"))
	r.Eventually(os.ReadDir).WithArguments(temporary).Should(BeEmpty())
	r.Expect(r.living()).To(BeEmpty())
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		tree, err := Start(exec.Command("true"))
		if err != nil {
			b.Fatal(err)
		}
		tree.Wait()
	}
}
