//go:build live

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/text"
)

// example is how each question's page begins: commands, their exit code, and a part of what they print.
var example = regexp.MustCompile("(?s)\n````?sh\n(.*?\nhighwater [^\n]*)\n````?\n\nIt exits (\\d).*?\n```text\n(.*?)\n```")

func TestLiveTheExampleOfEachQuestionDoesWhatItsPageSays(t *testing.T) {
	for _, page := range []string{"checking", "apps", "upgrades", "runbooks"} {
		t.Run(page, func(t *testing.T) {
			g := NewWithT(t)
			content, err := os.ReadFile(filepath.Join(checkout, "docs", page+".md"))
			found := example.FindStringSubmatch(string(content))
			g.Expect(found, err).To(HaveLen(4))
			if strings.Contains(found[1], "pip") {
				needs(t, "pip", exec.Command("python3", "-m", "pip", "--version").Run())
			}
			self, err := os.Executable()
			g.Expect(err).NotTo(HaveOccurred())
			command := fmt.Sprintf(`highwater() { HIGHWATER_TEST_ARGS=$(printf '%%s\n' "$@") %s -test.run '^TestChildProcess$'; }`, text.ShellQuote(self))
			shell := exec.CommandContext(t.Context(), "sh", "-ec", command+"\n"+found[1])
			shell.Dir = t.TempDir()
			printed, _ := shell.CombinedOutput()
			g.Expect(fmt.Sprint(shell.ProcessState.ExitCode())).To(Equal(found[2]), "%s", printed)
			g.Expect(strings.Join(strings.Fields(string(printed)), " ")).To(ContainSubstring(strings.Join(strings.Fields(found[3]), " ")))
			t.Logf("%s", printed)
		})
	}
}
