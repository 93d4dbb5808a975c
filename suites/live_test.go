//go:build live

package suites_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/suites/specs"
)

func TestLiveScenarios(t *testing.T) {
	if err := harness.OwnTestcontainers(); err != nil {
		t.Fatal(err)
	}
	config, reporting := GinkgoConfiguration()
	config.FailOnEmpty = true
	RunSpecs(t, "scenarios on real Kafka", config, reporting)
}

// The environment chooses what is played; docs/testing.md lists the variables.
var _ = Describe("scenario", func() {
	versions, tags := os.Getenv("HIGHWATER_KAFKA"), os.Getenv("HIGHWATER_TAGS")
	options := []specs.Option{
		specs.Kafka(strings.Split(cmp.Or(versions, scenario.NewestVersion().String()+",3.9"), ",")...),
		specs.ELR(os.Getenv("HIGHWATER_ELR")),
		specs.Using(harness.Options{Runtime: os.Getenv("HIGHWATER_RUNTIME")}),
		specs.SaveIn(cmp.Or(os.Getenv("HIGHWATER_OUT"), filepath.Join("..", "out", "suites"))),
		specs.Only(func(job harness.Job) bool {
			has := func(tag string) bool { return slices.Contains(job.Scenario.Tags, tag) }
			// By default, only the scenarios that differ by version are played on the older Kafka too.
			onThisVersion := versions != "" || job.Kafka == scenario.NewestVersion() || has("versions") && job.Scenario.Cluster.Kafka.IsZero()
			return onThisVersion && (tags == "" || slices.ContainsFunc(strings.Split(tags, ","), has))
		}),
	}
	if os.Getenv("HIGHWATER_COMMANDS") == "yes" {
		options = append(options, specs.RunCommands())
	}
	for path := range strings.SplitSeq(cmp.Or(os.Getenv("HIGHWATER_SCENARIOS"), specs.Catalogue), string(os.PathListSeparator)) {
		specs.Describe(path, options...)
	}
})
