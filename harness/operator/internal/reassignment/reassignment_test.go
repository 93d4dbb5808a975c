package reassignment

import (
	"fmt"
	"strings"
	"testing"

	"highwater/model/forecast"
)

const (
	before = `{"version":1,"partitions":[{"topic":"t","partition":0,"replicas":[1,2],"log_dirs":["any","any"]}]}` + "\n"
	plan   = "{\n  \"partitions\": [\n    {\"topic\": \"t\", \"partition\": 0, \"replicas\": [3, 1]},\n" +
		"    {\"topic\": \"t\", \"partition\": 1, \"replicas\": [2]}\n  ]\n}\n"
	generated = "Current partition replica assignment\n" + before + "\nProposed partition reassignment configuration\n" + plan
)

func brief(moves []forecast.Move) (text string) {
	for _, m := range moves {
		text += fmt.Sprintf("%d:%s%v ", m.Line, m.Partition, m.Replicas)
	}
	return text
}

func TestPlansKeepTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		plan:                               "| 3:t-0[3 1] 4:t-1[2] ",
		"$ cat plan.json\n" + plan + "$\n": "| 4:t-0[3 1] 5:t-1[2] ",
		generated:                          "2:t-0[1 2] | 7:t-0[3 1] 8:t-1[2] ",
	} {
		f, err := Parse("f", text)
		if got := brief(f.Current) + "| " + brief(f.Plan); err != nil || got != want || !Recognizes(text) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestBadPlansNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"Current partition replica assignment\n\n" + before + "\nSave this to use as the --reassignment-json-file option during rollback\n": "f:1:1: this is the assignment as it was",
		before + plan:                "f:2:1: a second document",
		"nothing":                    "f: there is no plan",
		`{"topics":[{"topic":"t"}]}`: `no entry under "partitions"`,
		plan[:40]:                    "f:3:1: this is not JSON",
		strings.Replace(plan, "[2]}", "[2]},", 1):                "f:5:1: this is not JSON",
		strings.Replace(plan, "[2]", "[2, 2]", 1):                `f:4:1: partition "t-1" has a broker twice`,
		strings.Replace(plan, "[2]", "[]", 1):                    "f:4:1: partition \"t-1\" needs from 1",
		strings.Replace(plan, "[2]", "[null]", 1):                "f:4:1: an entry needs",
		strings.Replace(plan, `"partition": 1,`, "", 1):          "f:4:1: an entry needs",
		strings.Replace(before, `"any","any"`, `"any"`, 1):       `"log_dirs" must be as long`,
		strings.Replace(before, `"version":1`, `"version":2`, 1): "only version 1",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(generated)
	f.Add(before)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("f", text)
		if err != nil {
			return
		}
		if len(file.Plan) == 0 {
			t.Error("an empty plan was accepted")
		}
		if c, err := file.Cluster(); err == nil {
			_, _ = forecast.Predict(c, forecast.Question{Moves: file.Plan}) // It may refuse, and must not panic.
		}
	})
}
