package judge_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/kafka"
)

var update = flag.Bool("update", false, "rewrite the table of rules in docs/model.md")

func TestManualListsEveryRule(t *testing.T) {
	const path, heading = "../../docs/model.md", "| Rule | Kafka | What it says | Source |\n|---|---|---|---|\n"
	g := NewWithT(t)
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	before, rest, _ := strings.Cut(string(page), heading)
	_, after, _ := strings.Cut(rest, "\n## ")
	var table strings.Builder
	for _, rule := range kafka.AllRules() {
		info, versions := rule.Info(), "all"
		if !info.From.IsZero() {
			versions = fmt.Sprintf("from %d.%d", info.From.Major, info.From.Minor)
		}
		if !info.Until.IsZero() {
			versions += fmt.Sprintf(", before %d.%d", info.Until.Major, info.Until.Minor)
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", rule, versions, info.Statement, info.Source)
	}
	want := before + heading + table.String() + "\n## " + after
	if *update {
		g.Expect(os.WriteFile(path, []byte(want), 0o644)).To(Succeed())
	} else {
		g.Expect(string(page)).To(Equal(want), "run this test with -update")
	}
}
