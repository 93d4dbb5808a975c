// Package consumer stands for another project, which plays its own scenarios beside a newer testcontainers-go.
package consumer

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	"github.com/testcontainers/testcontainers-go"

	"highwater/suites/specs"
)

var _ = specs.Describe("testdata")

var _ = It("leaves testcontainers as it was", func() {
	if testcontainers.ReadConfig().RyukDisabled { //nolint:staticcheck // Nothing else exports the setting.
		Fail("Ryuk has been turned off")
	}
})

func TestScenarios(t *testing.T) { RunSpecs(t, "our scenarios") }
