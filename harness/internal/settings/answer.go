package settings

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"highwater/harness/internal/launch"
)

//go:embed CheckSettings.java
var source string

// program puts the questions to the jars of their version.
func program(questions []question) launch.Program {
	inputs := map[string]map[string]string{}
	for i, q := range questions {
		kind := "node"
		if q.topic {
			kind = "topic"
		}
		inputs[fmt.Sprint(i, ".base")], inputs[fmt.Sprint(i, ".", kind)] = q.base, q.given.values()
	}
	return launch.Program{Class: "CheckSettings", Source: source, Inputs: inputs}
}

// answer is what one version says.
type answer struct {
	// broker, topic and dynamic hold each setting's default. A dynamic one is a broker's, but is not read at start-up.
	broker, topic, dynamic map[string]string
	// refusals are by the index of the question.
	refusals map[int][]refusal
	// absent are the classes that were asked for, and that the version lacks.
	absent []string
}

type refusal struct{ name, reason string }

func readAnswer(output string) (answer, error) {
	a := answer{map[string]string{}, map[string]string{}, map[string]string{}, map[int][]refusal{}, nil}
	scopes := map[string]map[string]string{"broker": a.broker, "topic": a.topic, "dynamic": a.dynamic}
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if scope := scopes[fields[0]]; scope != nil && len(fields) == 3 {
			scope[fields[1]] = fields[2]
			continue
		}
		if fields[0] == "absent" && len(fields) == 2 {
			a.absent = append(a.absent, fields[1])
			continue
		}
		if fields[0] == "refused" && len(fields) == 4 {
			if i, err := strconv.Atoi(fields[1]); err == nil {
				a.refusals[i] = append(a.refusals[i], refusal{fields[2], fields[3]})
				continue
			}
		}
		return a, fmt.Errorf("its answer has the odd line %q", line)
	}
	return a, nil
}
