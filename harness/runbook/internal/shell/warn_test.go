package shell

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// The scripts of this file are only read, and never run.

func warningsOf(text string) []string { return new(Lookout).Warnings(Script{"book.md", 10, text}) }

func TestAChangeOutsideTheScratchFolderIsWarnedOf(t *testing.T) {
	for _, text := range []string{
		"rm -rf /a/b", "cd /a && rm b", "cd /a; rm ./b", "pushd /a/c; rm ../b", "(cd /a; echo >b)", "if true; then cd /a; fi; rm b", "cd /a; cd; cd -; rm b",
		"DIR=/a; rm $DIR/b", `export DIR=/a; rm "${DIR}"/b`, `rm "${DIR:-/a}/b"`, "for f in x /a/b; do rm $f; done", "D=/a; true || D=x; rm $D/b",
		"f() { rm $1/b; }; f /a", "sh -c 'rm /a/b'", "eval 'rm /a/b'", "trap 'rm /a/b' EXIT", "x=$(rm /a/b)", "timeout 5 /bin/rm -- /a/b",
		"sort -o /a/b in", "sort -no/a/b in", "sort --output=/a/b", "uniq in /a/b", "sed -i s/x/y/ /a/b", "sed -Ei.bak s/x/y/ /a/b", "echo | tee -a /a/b",
		"cp /etc/hosts /a/b", "cp -t /a/b x", "mv /a/b .", "dd if=/etc/hosts of=/a/b", "chmod 600 /a/b", "tar czf /a/b .", "tar -xf x.tar -C /a/b",
		"find /a/b -delete", "find /a/b -exec rm {} +", "curl -so /a/b $URL", "echo >>/a/b", "echo >|/a/b", "echo &>/a/b",
	} {
		NewWithT(t).Expect(warningsOf("true\n"+text)).To(ConsistOf("Line 11 may change /a/b on this machine."), text)
	}
}

func TestAPathThatOnlyRunningTellsIsWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		"rm $DIR/b":                    "change …/b on",
		"cd $(cat where); rm b":        "change …/b on",
		"rm /a/$NAME":                  "change /a/… on",
		"touch $RUNBOOK_DIR/b":         "change $RUNBOOK_DIR/b on",
		"rm ../../b":                   "change /b on",
		"cat list | xargs rm":          "known only when it runs",
		"f=x; read -r f <list; rm $f":  "known only when it runs",
		"f() { f; f; f; f; f; f; }; f": "too long to tell",
	} {
		NewWithT(t).Expect(warningsOf(text)).To(ConsistOf(ContainSubstring(want)), text)
	}
}

func TestReadingAndTheScratchFolderAreNotWarnedOf(t *testing.T) {
	for _, text := range []string{
		"rm plan.json", "echo >/dev/null 2>&1", "cat /etc/hosts", "cp /etc/hosts .", "sort /etc/hosts -o sorted", "sed s/a/b/ /etc/hosts", "echo rm /a/b",
		`rm "$TMPDIR/x" ~/y $HOME/z $PWD/w`, `d=$(mktemp -d); cd "$d"; touch x; rm -r "$d"`, "(cd /a); rm b", "cd /a; cd; rm b", "D=/a; D=x; rm $D/b",
		"echo >plan-$id.json", "tar xf /a/b.tar", "find /a -name x", "echo | tee >(cat)", "f() { rm /a/b; }", "", "cd", "''", `cd ""; rm ""`, "tar", "find",
	} {
		NewWithT(t).Expect(warningsOf(text)).To(BeEmpty(), text)
	}
}

func TestVariablesAndTheFolderCarryOverToTheNextBlock(t *testing.T) {
	g, lookout := NewWithT(t), new(Lookout)
	g.Expect(lookout.Warnings(Script{"book.md", 1, "cd /a; NAME=b; tidy() { rm c; }"})).To(BeEmpty())
	g.Expect(strings.Join(lookout.Warnings(Script{"book.md", 20, "rm $NAME\ntidy"}), " ")).
		To(Equal("Line 20 may change /a/b on this machine. Line 21 may change /a/c on this machine."))
}
