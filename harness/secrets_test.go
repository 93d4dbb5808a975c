package harness

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func TestASecretThatAClientHasWrittenOrNamedItselfByIsHidden(t *testing.T) {
	g, secrets := NewWithT(t), new(secret.Set)
	secrets.AddVariable("API_KEY", "canary-one")
	secrets.AddVariable("GREETING_TOKEN", "spelled-out")
	s, err := scenario.Parse("s.yaml", []byte("topics: {orders: {replicas: [1]}}\nsteps: [{expect: {readable: [spelled-out]}}]"))
	g.Expect(err).NotTo(HaveOccurred())
	seen := trace.PartitionProbe{Read: &trace.Read{Values: []string{"canary-one", "spelled-out"}}, Latest: map[string]string{"canary-one": "canary-one"}}
	recorded := &trace.Trace{Steps: []trace.Step{{Probe: &trace.Probe{Partitions: []trace.PartitionProbe{seen}}}}}
	recorded.History.Entries = []history.Entry{&history.Named{Library: "canary-one 1.0"}}
	hideTrace(recorded, s, secrets)
	saved, err := json.Marshal([]any{recorded, recorded.History})
	g.Expect(string(saved), err).To(And(Not(ContainSubstring("canary-one")), ContainSubstring("spelled-out")))
}
