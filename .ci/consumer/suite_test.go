// Package consumer stands for another project, which plays its own scenarios beside its own testcontainers-go.
package consumer

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	"github.com/testcontainers/testcontainers-go"

	"highwater/harness"
	"highwater/suites/specs"
)

var _ = specs.Describe("testdata", specs.Using(harness.Options{Runtime: "docker"}))

var _ = It("leaves testcontainers as it was", func() {
	if testcontainers.ReadConfig().Config.RyukDisabled {
		Fail("Ryuk has been turned off")
	}
})

func TestScenarios(t *testing.T) { RunSpecs(t, "our scenarios") }
