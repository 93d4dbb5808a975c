//go:build live

package wiki

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/jdk"
	"highwater/harness/runbook/internal/shell"
	"highwater/model/scenario"
)

var update = flag.Bool("update", false, "write releases.txt again, from the tools of every supported version")

var (
	// optionColumn matches the first column of the table that most tools print for --help.
	optionColumn = regexp.MustCompile(`(?m)^(?:\* )?(?:--?\w[\w.-]*(?:, )?)+`)
	optionTable  = regexp.MustCompile(`(?m)^Option .*Description`)
)

// askTools returns each tool that a version has, with the classes and the options that it is known by.
func askTools(t *testing.T, version scenario.Version, names []string) map[string][]string {
	g := NewWithT(t)
	base, err := os.UserCacheDir()
	g.Expect(err).NotTo(HaveOccurred())
	store := cache.Cache{Dir: filepath.Join(base, "highwater"), Progress: func(s string) { t.Log(s) }}
	v, err := distribution.ParseVersion(version.String())
	g.Expect(err).NotTo(HaveOccurred())
	jars, err := distribution.Resolve(t.Context(), store, v, distribution.CLI)
	g.Expect(err).NotTo(HaveOccurred())
	java, err := jdk.Find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	dir, err := distribution.Tools(t.Context(), store, jars, java.Java())
	g.Expect(err).NotTo(HaveOccurred())
	classes, err := distribution.Classes(jars.Paths)
	g.Expect(err).NotTo(HaveOccurred())

	has := map[string][]string{}
	for _, class := range classes {
		class = strings.ReplaceAll(class, "/", ".")
		if tool := distribution.ToolOfClass(class); slices.Contains(names, tool) {
			has[tool] = append(has[tool], class)
		}
	}
	for tool := range has {
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, tool), "--help")
		cmd.Env = []string{"KAFKA_JVM_PERFORMANCE_OPTS=" + shell.QuickJVM}
		help, _ := cmd.CombinedOutput() // Most exit with 1 after their help.
		if optionTable.Match(help) {
			has[tool] = append(has[tool], strings.Fields(strings.ReplaceAll(strings.Join(optionColumn.FindAllString(string(help), -1), " "), ",", ""))...)
		}
	}
	return has
}

func TestLiveTheTableOfToolsIsTheReleases(t *testing.T) {
	g := NewWithT(t)
	if !*update {
		newest := scenario.NewestVersion()
		for tool, words := range askTools(t, newest, []string{"kafka-topics", "kafka-console-consumer"}) {
			known := slices.DeleteFunc(slices.Collect(maps.Keys(releases()[tool])), func(word string) bool { return !releases()[tool][word].has(newest) })
			g.Expect(known).To(ConsistOf(slices.Compact(slices.Sorted(slices.Values(words)))), "run this test with -update")
		}
		return
	}
	lines := map[[2]string][]string{}
	for _, version := range scenario.KnownVersions() {
		for tool, words := range askTools(t, version, distribution.ToolNames()) {
			for _, word := range words {
				key := [2]string{tool, word}
				lines[key] = slices.Compact(append(lines[key], fmt.Sprintf("%d.%d", version.Major, version.Minor)))
			}
		}
	}
	rows := map[string][]string{}
	for key, versions := range lines {
		head := key[0] + " " + strings.Join(versions, ",")
		rows[head] = append(rows[head], key[1])
	}
	var table strings.Builder
	for _, head := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintln(&table, head, strings.Join(slices.Sorted(slices.Values(rows[head])), " "))
	}
	g.Expect(os.WriteFile("releases.txt", []byte(table.String()), 0o644)).To(Succeed())
}
