package reports_test

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"highwater/model/verdict"
	"highwater/reports"
)

var update = flag.Bool("update", false, "write docs/report.schema.json again")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../docs/report.schema.json"
	if *update {
		if err := os.WriteFile(path, reports.Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if read(t, path) != string(reports.Schema()) {
		t.Error("docs/report.schema.json is out of date: run go test ./reports -run Schema -update")
	}
}

func validate(t *testing.T, text string) error {
	t.Helper()
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("report.schema.json", parse(string(reports.Schema()))); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("report.schema.json").Validate(parse(text))
}

func asJSON(t *testing.T, report reports.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestJSONMeetsItsSchemaAndReadsBack(t *testing.T) {
	report := of(loaded(diverged(sample("4.4", true))), simulated(sample("3.6", false)))
	report.Runs[0].Steps[1].Observed.Partitions[0].ISR = nil
	report.Unreadable = []reports.Unreadable{{Path: "a", Reason: "b"}}
	report.Changes = reports.Compare([]*verdict.Run{sample("3.6", false)}, report.Runs)
	text := asJSON(t, report)
	says(t, text, `"format":1`, `"exit_code":3`, `"diverged":1`)
	if err := validate(t, text); err != nil {
		t.Error(err)
	}
	if validate(t, strings.Replace(text, `"outcome":"passed"`, `"outcome":"fine"`, 1)) == nil {
		t.Error("the schema accepts an unknown outcome")
	}
	back, err := reports.ReadJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(report, back); diff != "" {
		t.Error(diff)
	}
}

func TestJSONListsAreNeverNull(t *testing.T) {
	says(t, asJSON(t, reports.Report{}), `"runs":[]`)
	bare := sample("4.4", true)
	bare.Claims, bare.Steps = nil, nil
	says(t, asJSON(t, of(bare)), `"claims":[]`, `"steps":[]`)
}

func TestReadJSONRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{
		``:                           "not a whole report.json",
		`{"format":1,"runs":[{`:      "not a whole report.json",
		`{"format":2,"runs":7}`:      "upgrade",
		`{"format":1,"runs":7}`:      "not a report.json",
		`{"format":1,"runs":[null]}`: "not a report.json",
		`{"format":1,"steps":[]}`:    "not a report.json",
	} {
		if _, err := reports.ReadJSON(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
