package kafka_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"highwater/model/internal/kafka"
)

// The scripts are the model's specification. testdata/README.md explains their language.

func TestScripts(t *testing.T) {
	for _, folder := range []string{"testdata/rules", "testdata/cases"} {
		datadriven.Walk(t, folder, func(t *testing.T, path string) {
			var c cluster
			datadriven.RunTest(t, path, c.do)
		})
	}
}

// A rule's script names the rule, and shows a state or an outcome that would be another without it.
func TestEveryRuleDecidesItsScript(t *testing.T) {
	if flag.Lookup("rewrite").Value.String() == "true" {
		t.Skip("the scripts are being rewritten")
	}
	for _, rule := range kafka.AllRules() {
		t.Run(rule.String(), func(t *testing.T) {
			script, err := os.ReadFile(filepath.Join("testdata/rules", rule.String()))
			if err != nil {
				t.Fatalf("the rule needs a script: %v", err)
			}
			if !strings.HasPrefix(string(script), "# ") {
				t.Error("the script must begin with a comment on the rule")
			}
			plain, flipped := cluster{quiet: true}, cluster{quiet: true, flipped: kafka.Rules{}.With(rule)}
			differs := false
			datadriven.RunTestFromString(t, string(script), func(t *testing.T, d *datadriven.TestData) string {
				differs = differs || plain.do(t, d) != flipped.do(t, d)
				return d.Expected
			})
			if !differs {
				t.Error("the script shows the same with the rule turned round")
			}
		})
	}
}
