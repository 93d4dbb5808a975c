//go:build live

package operator_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"highwater/harness"
	"highwater/harness/operator"
	"highwater/model/forecast"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

var capture = flag.Bool("capture", false, "save the describe output and the logs in testdata")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestLiveRoundTrip imports a healthy cluster and forecasts the loss of a rack. That cluster then loses the
// rack, and a second one plays the emitted scenario; both must end as forecast.
func TestLiveRoundTrip(t *testing.T) {
	engine := must(harness.Open(t.Context(), harness.Options{}))
	defer engine.Close()
	lines := []string{"4.4", "3.9"}
	if testing.Short() {
		lines = lines[:1]
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			version, dir := must(scenario.ParseVersion(line)), t.TempDir()
			if *capture {
				dir = filepath.Join("testdata", line)
				must(0, os.MkdirAll(dir, 0o755))
			}
			proof := playIncident(t, engine, version, dir)
			checkIncident(t, dir)
			wantPassed(t, must(engine.Play(t.Context(), proof, harness.RunOptions{Kafka: version})))
		})
	}
}

func wantPassed(t *testing.T, run *verdict.Run) {
	t.Helper()
	if run.Outcome != verdict.Passed {
		t.Errorf("%s: %s", run.ID, run.Summary)
	}
}

// playIncident leaves an operator's files in dir, and returns the proof of the forecast that it made beforehand.
func playIncident(t *testing.T, engine *harness.Engine, version scenario.Version, dir string) *scenario.Scenario {
	tools := must(engine.Tools(t.Context(), version))
	cluster := must(engine.Start(t.Context(), must(scenario.ReadFile("testdata/incident.yaml")), harness.RunOptions{Kafka: version}))
	defer func() { wantPassed(t, must(cluster.Close(context.WithoutCancel(t.Context())))) }()
	live := operator.Sources{Bootstrap: cluster.Bootstrap()[0]}

	question := forecast.Question{DownRacks: []string{"b"}, Moves: []forecast.Move{
		{Partition: scenario.Partition{Topic: "orders", Index: 3}, Replicas: []scenario.NodeID{2, 1, 4}},
	}}
	imported, foreseen := predict(t, live, question)
	if imported.Kafka != version || *imported.ELR != version.ELRByDefault() || state(foreseen) != incidentState {
		t.Errorf("forecast on %s, ELR %v: %s", imported.Kafka, *imported.ELR, state(foreseen))
	}
	for !cluster.Done() {
		must(cluster.Next(t.Context()))
	}
	if _, seen := predict(t, live, forecast.Question{}); state(seen) != incidentState || len(seen.Details[len(seen.Details)-1].CleanLeaders) == 0 {
		t.Errorf("after the loss: %s, %+v", state(seen), seen.Details)
	}

	describe := exec.CommandContext(t.Context(), filepath.Join(tools, "kafka-topics"), "--bootstrap-server", live.Bootstrap, "--describe")
	must(0, os.WriteFile(filepath.Join(dir, "describe.txt"), must(describe.CombinedOutput()), 0o644))
	for id, path := range cluster.LogPaths() {
		var zipped bytes.Buffer
		w := must(gzip.NewWriterLevel(&zipped, gzip.BestCompression))
		must(w.Write(must(os.ReadFile(path))))
		must(0, w.Close())
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("node-%s.log.gz", scenario.NodeName(id))), zipped.Bytes(), 0o644))
	}
	return must(scenario.Parse("proof.yaml", scenario.Marshal(must(forecast.Proof(imported, question, "proof")).Scenario)))
}
