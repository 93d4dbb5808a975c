// Package examples checks the files in docs/examples. It is a module of its own to keep Kubernetes out of Highwater's.
package examples

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"
	batch "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"
)

const folder = "../../docs/examples/"

func TestTheWorkflowPassesActionlint(t *testing.T) {
	var findings strings.Builder
	linter, err := actionlint.NewLinter(&findings, &actionlint.LinterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := linter.LintFile(folder+"workflow.yml", nil); err != nil || len(problems) > 0 {
		t.Fatal(err, findings.String())
	}
}

func TestTheJobsFitKubernetesTypes(t *testing.T) {
	text, err := os.ReadFile(folder + "job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var jobs []batch.Job
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var job batch.Job
		if err := yaml.UnmarshalStrict([]byte(document), &job); err != nil {
			t.Fatal(err)
		}
		if kind := job.GroupVersionKind(); kind != batch.SchemeGroupVersion.WithKind("Job") {
			t.Errorf("%s is a %s", job.Name, kind)
		}
		jobs = append(jobs, job)
	}
	shards := jobs[0].Spec
	command := shards.Template.Spec.Containers[0].Args[0]
	if *shards.CompletionMode != batch.IndexedCompletion || !strings.Contains(command, fmt.Sprintf("))/%d\"", *shards.Completions)) {
		t.Errorf("the %d completions are not the shards of: %s", *shards.Completions, command)
	}
}
