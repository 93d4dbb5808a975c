package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/invopop/jsonschema"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

// format changes only when a field is removed or gets another meaning.
const format = 1

type document struct {
	Format     int           `json:"format" jsonschema:"enum=1"`
	Highwater  string        `json:"highwater"`
	ExitCode   int           `json:"exit_code"`
	Totals     digest.Totals `json:"totals"`
	Unreadable []Unreadable  `json:"unreadable,omitempty"`
	Changes    *Changes      `json:"changes,omitempty"`
	Missing    []string      `json:"missing,omitempty"`
	Runs       []*listedRun  `json:"runs"`
}

// listedRun adds to a run what the other formats quote from its trace.
type listedRun struct {
	verdict.Run
	// Stated is Run.Complete, which a report from before coverage was counted lacks.
	Stated   *bool             `json:"complete"`
	Evidence []digest.Evidence `json:"evidence,omitempty"`
}

// WriteJSON writes the report in the shape that Schema describes.
func (r Report) WriteJSON(w io.Writer) error {
	doc := document{format, r.Highwater, r.ExitCode(), digest.Report(r).Totals(), r.Unreadable, r.Changes, r.Missing, make([]*listedRun, len(r.Runs))}
	for i, run := range r.Runs {
		listed := listedRun{*run, &run.Complete, digest.AllEvidence(run)}
		listed.Claims, listed.Steps = append([]verdict.Claim{}, run.Claims...), append([]verdict.Step{}, run.Steps...)
		listed.Coverage, listed.Violations = append([]verdict.Coverage{}, run.Coverage...), append([]verdict.Violation{}, run.Violations...)
		listed.Clients = append([]verdict.Client{}, run.Clients...)
		for j, coverage := range listed.Coverage {
			listed.Coverage[j].Gaps = append([]verdict.Gap{}, coverage.Gaps...)
		}
		doc.Runs[i] = &listed
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(doc)
}

// ReadJSON reads what WriteJSON wrote. The runs have no Source and no Trace.
// A run from before coverage was counted has a nil Coverage, and is not read as incomplete.
func ReadJSON(r io.Reader) (Report, error) {
	data, err := io.ReadAll(text.Decode(r))
	if err != nil {
		return Report{}, err
	}
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return Report{}, fmt.Errorf("not a whole report.json: %w", err)
	}
	if head.Format > format {
		return Report{}, fmt.Errorf("the report has format %d, and this Highwater reads format %d: upgrade it", head.Format, format)
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return Report{}, fmt.Errorf("not a report.json of Highwater: %w", err)
	}
	if doc.Format != format || doc.Runs == nil || slices.Contains(doc.Runs, nil) {
		return Report{}, errors.New(`not a report.json of Highwater: it needs "format" and a list of "runs"`)
	}
	report := Report{Highwater: doc.Highwater, Runs: make([]*verdict.Run, len(doc.Runs)), Unreadable: doc.Unreadable, Changes: doc.Changes, Missing: doc.Missing}
	for i, listed := range doc.Runs {
		if listed.Complete = listed.Stated == nil || *listed.Stated; listed.Stated == nil {
			listed.Coverage = nil
		}
		report.Runs[i] = &listed.Run
	}
	return report, nil
}

// Schema returns the JSON Schema of report.json. It allows further fields, which a later release may add.
func Schema() []byte {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true, Mapper: schemaOf, Namer: nameOf}
	schema := reflector.Reflect(document{})
	schema.Title = "Highwater report"
	for _, definition := range schema.Definitions {
		definition.Required = slices.DeleteFunc(definition.Required, func(name string) bool { return slices.Contains(laterFields, name) })
		allowNullLists(definition)
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}

// laterFields are always written, but not required: earlier releases wrote this format without them.
var laterFields = []string{"complete", "coverage", "violations", "incomplete", "clients"}

// nameOf keeps apart the types that share a name. An empty name stands for the type's own.
func nameOf(t reflect.Type) string {
	return map[reflect.Type]string{
		reflect.TypeFor[listedRun](): "Run", reflect.TypeFor[trace.Run](): "RecordRun",
		reflect.TypeFor[trace.Client](): "AuditedClient", reflect.TypeFor[verdict.Finding](): "ClientFinding",
	}[t]
}

// allowNullLists admits what encoding/json writes for a nil list or map, such as an empty ISR.
func allowNullLists(definition *jsonschema.Schema) {
	for _, name := range definition.Required {
		property, _ := definition.Properties.Get(name)
		if name != "claims" && name != "steps" && (property.Type == "array" || property.Type == "object") {
			definition.Properties.Set(name, &jsonschema.Schema{AnyOf: []*jsonschema.Schema{property, {Type: "null"}}})
		}
	}
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[scenario.Version]():
		return &jsonschema.Schema{Type: "string", Pattern: `^\d+\.\d+\.\d+$`}
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "integer", Description: "nanoseconds"}
	case reflect.TypeFor[verdict.Outcome]():
		return oneOf(verdict.Passed, verdict.Failed, verdict.Diverged, verdict.Inconclusive, verdict.Skipped, verdict.NotModelled, verdict.Interrupted)
	case reflect.TypeFor[verdict.Agreement]():
		return oneOf(verdict.Agrees, verdict.Diverges, verdict.Predicted, verdict.Unmodelled, verdict.NotJudged, verdict.NotRun)
	case reflect.TypeFor[verdict.CheckStatus]():
		return oneOf(verdict.Held, verdict.Missed, verdict.Unchecked, verdict.Unmeasured, verdict.Undecided)
	case reflect.TypeFor[scenario.Verdict]():
		return oneOf(scenario.Confirmed, scenario.Refuted, scenario.Untested)
	}
	return nil
}

func oneOf[S ~string](values ...S) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}
