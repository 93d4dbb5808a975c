package scenario

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsKnowTheirLines(t *testing.T) {
	s, err := Parse("f.yaml", []byte(`cluster:
  config:
    num.io.threads: many
topics:
  Orders: {replicas: [1], config: {Retention.ms: 1}}
steps:
- roll:
    config: {a: 1}
- alter: {cluster: true, config: {b: 2}}
- alter: {config: {c: 3}}
- create_topic: {name: audit, replicas: [1], config: {d: 4}}
`))
	if err != nil {
		t.Fatal(err)
	}
	later, err := s.ParseSteps("do", 1, []byte("roll: {config: {e: 5}}"))
	if err != nil {
		t.Fatal(err)
	}
	s.Steps = append(s.Steps, later...)
	want := []Setting{
		{Position{"f.yaml", 3, 5}, StaticBrokerScope, 0, "", false, "num.io.threads", "many"},
		{Position{"f.yaml", 5, 36}, TopicScope, 0, "Orders", false, "retention.ms", "1"},
		{Position{"f.yaml", 8, 14}, StaticBrokerScope, 1, "", false, "a", "1"},
		{Position{"f.yaml", 9, 35}, DynamicBrokerScope, 2, "", false, "b", "2"},
		{Position{"f.yaml", 10, 20}, TopicScope, 3, "Orders", false, "c", "3"},
		{Position{"f.yaml", 11, 55}, TopicScope, 4, "audit", false, "d", "4"},
		{Position{"do", 1, 1}, StaticBrokerScope, 5, "", false, "e", "5"},
	}
	if diff := cmp.Diff(want, s.Settings()); diff != "" {
		t.Error(diff)
	}
}

func TestSettingsOfAScenarioBuiltInCode(t *testing.T) {
	s := &Scenario{Cluster: Cluster{Config: Config{"a": "1"}}, Steps: []Step{{}, {Action: Roll{Config: Config{"b": "2"}}}}}
	if diff := cmp.Diff([]Setting{{Name: "a", Value: "1"}, {Step: 2, Name: "b", Value: "2"}}, s.Settings()); diff != "" {
		t.Error(diff)
	}
}
