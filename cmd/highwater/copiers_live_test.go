//go:build live

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/text"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// copier is a program under suites/clients that reads in a group, and writes in transactions if its library has them.
type copier struct {
	name, tool string
	// protocol is that of its transactions, or 0.
	protocol int
	// torn is set if the late EndTxn must show, and kept if the judge's tests have its drill.
	torn, kept bool
	// gap is a part of every reason for which its drill may be incomplete. It is empty if that must be complete.
	gap string
}

var copiers = []copier{
	{"java", "mvn", 2, false, false, ""},
	{"streams", "mvn", 2, false, false, ""},
	{"librdkafka", "python3", 1, true, true, ""},
	{"franz-go", "go", 2, false, true, ""},
	{"sarama", "go", 1, true, false, ""},
	{"kafka-go", "go", 0, false, false, ""},
	{"kafkajs", "npm", 1, false, false, ""},
	{"kafka-python", "python3", 1, false, false, "the command"},
}

func TestLiveEachLibrarysTransactionsAreJudged(t *testing.T) {
	for _, c := range copiers {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.name != "librdkafka" {
				t.Skip("not in the short sample")
			}
			g, out := NewWithT(t), t.TempDir()
			command := install(t, c.name, c.tool, "copier")
			got := highwater(t, "drill", "--wire-only", "--runtime", testRuntime, "--out", out, "--topic", "drill", "--topic", "copies", "--", command)
			g.Expect(got.code).To(BeNumerically("<=", verdict.ExitFailed), got.stdout+got.stderr)
			run := readReport(t, out).Runs[0]
			c.check(g, run, got)

			log, err := os.ReadFile(filepath.Join(out, "runs", run.ID, "app-app.log"))
			g.Expect(err).NotTo(HaveOccurred())
			var own int64
			for _, line := range regexp.MustCompile(`(?m)^committed (\d+)$`).FindAllStringSubmatch(string(log), -1) {
				records, _ := strconv.ParseInt(line[1], 10, 64)
				own += records
			}
			if c.name != "streams" {
				g.Expect(run.Clients[0].Acknowledged).To(Equal(own), "the records that the program was told it had committed")
			}
			if c.kept {
				keep(t, c.name+"-copier", filepath.Join(out, "runs", run.ID), map[string]int64{"acknowledged": own})
			}
			if *updateLibraries {
				c.describe(t, run)
			}
		})
	}
}

func (c copier) check(g Gomega, run *verdict.Run, got outcome) {
	client := run.Clients[0]
	g.Expect(client.Commits).To(BeNumerically(">", 0), got.stdout)
	g.Expect(cmp.Or(client.Transactions, &trace.TransactionTally{}).Protocol).To(Equal(c.protocol))
	for _, coverage := range run.Coverage {
		for _, gap := range coverage.Gaps {
			g.Expect(gap.Reason).To(ContainSubstring(cmp.Or(c.gap, "no gap at all")))
		}
	}
	if !c.torn {
		g.Expect(run.Violations).To(BeEmpty(), got.stdout)
		return
	}
	g.Expect(got.code).To(Equal(verdict.ExitFailed))
	g.Expect(client.Findings).To(ConsistOf(And(HaveField("Kind", verdict.AbortedRead), HaveField("Cause", ContainSubstring("KAFKA-17754")))), got.stdout)
	g.Expect(run.Drill).To(ContainElement(And(HaveField("Name", "a late EndTxn"), HaveField("Torn", BeNumerically(">", 0)))))
}

// describe rewrites the library's row in the manual.
func (c copier) describe(t *testing.T, run *verdict.Run) {
	client, protocol, transactions := run.Clients[0], "none", "–"
	if c.protocol > 0 {
		protocol, transactions = fmt.Sprint(c.protocol), text.Number(client.Transactions.Of)
	}
	var notes []string
	for _, row := range run.Drill {
		switch {
		case row.Torn > 0:
			notes = append(notes, fmt.Sprintf("%s: %s committed unasked", row.Name, text.Count(row.Torn, "record")))
		case row.Exited:
			notes = append(notes, row.Name+": it exited")
		case row.NotShown != "" && row.First > 0:
			notes = append(notes, row.Name+": "+row.NotShown)
		}
	}
	row := fmt.Sprintf("| %s | %s | %s | %s | %d | %d | %s |", c.name, protocol, transactions, text.Number(client.Consumed), client.Lost, client.Skipped, cmp.Or(strings.Join(notes, "; "), "nothing"))
	page, err := os.ReadFile(librariesPage)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	page = regexp.MustCompile(`(?m)^\| `+c.name+` \|.*$`).ReplaceAllLiteral(page, []byte(row))
	NewWithT(t).Expect(os.WriteFile(librariesPage, page, 0o644)).To(Succeed())
}

func TestLiveScriptedFindingsAreConfirmed(t *testing.T) {
	for _, args := range [][]string{{"torn-transaction", "--protocol", "1"}, {"skipped-record", "--faults", "kill,cut,unclean"}} {
		g, out := NewWithT(t), t.TempDir()
		given := filepath.Join(out, "given.yaml")
		g.Expect(os.WriteFile(given, []byte("topics: {orders: {replication_factor: 3}}"), 0o644)).To(Succeed())
		got := highwater(t, append([]string{"explore", given, "--confirm", "--runtime", testRuntime, "--out", out, "--goal"}, args...)...)
		g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stderr)
		g.Expect(got.stdout).To(ContainSubstring("Confirmed on real Kafka"))
	}
}
