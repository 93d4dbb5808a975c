//go:build live

package observer_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
)

var update = flag.Bool("update", false, "capture the metadata logs under testdata again, from real Kafka")

// TestLiveCaptureMetadataLogs plays each scenario under testdata, and saves the first controller's segment beside it.
func TestLiveCaptureMetadataLogs(t *testing.T) {
	if !*update {
		t.Skip("it runs only with -update")
	}
	for _, line := range []string{"3.6", "4.4"} {
		t.Run(line, func(t *testing.T) {
			g, name := NewWithT(t), filepath.Join("testdata", "metadata-"+line)
			s, err := scenario.ReadFile(name + ".yaml")
			g.Expect(err).NotTo(HaveOccurred())
			version, err := scenario.ParseVersion(line)
			g.Expect(err).NotTo(HaveOccurred())
			// Only a process keeps its disks beside its log.
			engine, err := harness.Open(t.Context(), harness.Options{Runtime: "process"})
			g.Expect(err).NotTo(HaveOccurred())
			defer engine.Close()
			cluster, err := engine.Start(t.Context(), s, harness.RunOptions{Kafka: version})
			g.Expect(err).NotTo(HaveOccurred())
			defer cluster.Close(t.Context())
			for !cluster.Done() {
				g.Expect(cluster.Next(t.Context())).To(HaveField("Checks", Not(ContainElement(HaveField("Fails", true)))))
			}
			folder := filepath.Dir(cluster.LogPaths()[s.Cluster.ControllerIDs()[0]])
			segments, err := filepath.Glob(filepath.Join(folder, "*", "__cluster_metadata-0", "*.log"))
			g.Expect(segments, err).To(HaveLen(1))
			segment, err := os.ReadFile(segments[0])
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(os.WriteFile(name+".segment", segment, 0o644)).To(Succeed())
		})
	}
}
