package operator_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"highwater/harness/operator"
	"highwater/model/forecast"
)

// testdata/VERSION has the output of kafka-topics --describe and the nodes' logs at the end of
// testdata/incident.yaml on real Kafka. The live test checks the same on a fresh run, and with
// -capture writes these files again.

const incidentState = "offline [single-0] unwritable [churn-0 orders-0 orders-2] at min ISR [orders-1 orders-3] stuck [orders-3] down [3 4]"

func state(f *forecast.Forecast) string {
	return fmt.Sprintf("offline %v unwritable %v at min ISR %v stuck %v down %v", f.Offline, f.Unwritable, f.AtMinISR, f.Stuck, f.Down)
}

func predict(t *testing.T, from operator.Sources, q forecast.Question) (*forecast.Cluster, *forecast.Forecast) {
	t.Helper()
	cluster, _, err := operator.Load(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	f, err := forecast.Predict(cluster, q)
	if err != nil {
		t.Fatal(err)
	}
	for _, names := range [][]string{f.Offline, f.Unwritable, f.AtMinISR, f.Stuck} {
		slices.Sort(names) // The tool lists topics in any order.
	}
	return cluster, f
}

func checkIncident(t *testing.T, dir string) {
	t.Helper()
	if _, f := predict(t, operator.Sources{File: filepath.Join(dir, "describe.txt")}, forecast.Question{}); state(f) != incidentState {
		t.Errorf("got  %s\nwant %s", state(f), incidentState)
	}
	d, err := operator.Diagnose(t.Context(), []string{dir}, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(d.UnderMinISR); got != "[churn-0 orders-0 orders-2]" {
		t.Errorf("under min ISR: %s", got)
	}
	p := d.Partitions["churn-0"]
	if p == nil || p.UnderMinISR == nil || len(d.Causes) < 2 {
		t.Fatal(d.Text())
	}
	got := fmt.Sprintln(p.Shrinks, p.LagShrinks, p.Expansions, p.Refused, p.Removed, p.UnderMinISR.Count, p.UnderMinISR.Open,
		d.Fenced, d.Causes[0].ID, d.Causes[1].ID, d.Notes)
	if want := "2 1 1 2 map[3:2] 2 true [3 4] fencing transient_lag []\n"; got != want {
		t.Errorf("got  %swant %s%s", got, want, d.Text())
	}
}

func TestFilesFromRealClusters(t *testing.T) {
	for _, version := range []string{"3.9", "4.4"} {
		t.Run(version, func(t *testing.T) { checkIncident(t, filepath.Join("testdata", version)) })
	}
}
