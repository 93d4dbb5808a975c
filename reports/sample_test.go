package reports_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// These runs are built by hand to reach each branch of the formats. Those of real_test.go come from Kafka.

const hostile = "</script><b>|`*x*` [a](javascript:1) @team &amp; ]]>"

func picture(partitions int, hw int64, isr ...scenario.NodeID) *verdict.Picture {
	p := &verdict.Picture{}
	for id := range scenario.NodeID(3) {
		p.Nodes = append(p.Nodes, verdict.NodePicture{Node: trace.Node{ID: id + 1, Broker: true, Kafka: scenario.NewestVersion()}, Process: verdict.Up})
	}
	for i := range partitions {
		partition := verdict.PartitionPicture{
			Partition:      scenario.Partition{Topic: "orders", Index: int32(i)},
			PartitionState: trace.PartitionState{Leader: 1, Replicas: []scenario.NodeID{1, 2, 3}, ISR: isr},
			MinISR:         2, HW: &hw,
		}
		for _, id := range partition.Replicas {
			partition.Logs = append(partition.Logs, verdict.ReplicaPicture{Node: id, LEO: 1, Log: []trace.Span{{Count: 1, Step: 2}}})
		}
		p.Partitions = append(p.Partitions, partition)
	}
	return p
}

// sample is a passed run whose one claim, that an acks=1 write below min ISR is readable, is true before 3.7 only.
func sample(version string, elr bool) *verdict.Run { return sampleOf(version, elr, 1) }

func sampleOf(version string, elr bool, partitions int) *verdict.Run {
	kafka, err := scenario.ParseVersion(version)
	if err != nil {
		panic(err)
	}
	hw, status, result, rule := int64(1), verdict.Held, scenario.Confirmed, "advance-high-watermark"
	if kafka.AtLeast(3, 7) {
		hw, status, result, rule = 0, verdict.Missed, scenario.Refuted, "strict-high-watermark"
	}
	step := func(number int, text, rule string, hw int64, isr ...scenario.NodeID) verdict.Step {
		return verdict.Step{
			Number: number, Text: text, Agreement: verdict.Agrees,
			Interval:    trace.Interval{From: time.Duration(number) * time.Second, To: time.Duration(number+1) * time.Second},
			Transitions: []verdict.Transition{{Rule: rule, Sentence: "The sentence of " + rule + "."}},
			Predicted:   picture(partitions, hw, isr...), Observed: picture(partitions, hw, isr...),
		}
	}
	run := &verdict.Run{
		ID: fmt.Sprintf("hidden-%s-%t", kafka, elr), Scenario: "hidden", Title: "A write below min ISR", Kafka: kafka, ELR: elr,
		Complete: true, Violations: []verdict.Violation{}, Clients: []verdict.Client{},
		Coverage: []verdict.Coverage{{Checker: verdict.ReplicationChecker, Judged: 3, Of: 3, Gaps: []verdict.Gap{}}},
		Outcome:  verdict.Passed, Summary: "Every expectation held.", Duration: 12 * time.Second,
		Command: "highwater run hidden --kafka " + kafka.String(),
		Setup:   trace.Setup{Kafka: kafka, Repeat: 1, Attempt: 1, Runtime: "docker", Settings: scenario.Config{"broker.session.timeout.ms": "2000"}},
		Claims:  []verdict.Claim{{ID: "readable", Text: "The write is readable.", Source: "https://example.org/acks", Verdict: result, Recorded: result, Steps: []int{2}}},
		Steps:   []verdict.Step{step(0, "set up", "create", 0, 1, 2, 3), step(1, "kill 2, 3", "fence", 0, 1), step(2, "produce O1 acks=1", rule, hw, 1)},
	}
	run.Steps[2].Checks = []verdict.Check{{Key: "hw", Subject: "orders-0", Expected: "1", Observed: fmt.Sprint(hw), Status: status, Claim: "readable"}}
	return run
}

func failed(run *verdict.Run) *verdict.Run {
	run.Outcome, run.Summary = verdict.Failed, "An expectation was missed."
	run.Claims[0].Recorded = scenario.Confirmed
	run.Steps[2].Checks[0].Fails = true
	return run
}

func diverged(run *verdict.Run) *verdict.Run {
	run.Outcome, run.Summary = verdict.Diverged, "Kafka left the model."
	run.Steps[2].Agreement = verdict.Diverges
	run.Steps[2].Observed = picture(len(run.Steps[2].Observed.Partitions), 7, 1)
	run.Steps[2].Checks[0].Observed = "7"
	run.Divergence = &verdict.Divergence{
		Step: 2, Partition: scenario.Partition{Topic: "orders"}, Predicted: "HW 0", Observed: "HW 7", Rule: "strict-high-watermark",
		Logs: []verdict.LogExcerpt{{Node: 1, Lines: []string{"High watermark updated"}}},
	}
	return run
}

func simulated(run *verdict.Run) *verdict.Run {
	run.Simulated = true
	for i := range run.Steps {
		run.Steps[i].Agreement, run.Steps[i].Observed, run.Steps[i].Interval = verdict.Predicted, nil, trace.Interval{}
	}
	return run
}

func ended(outcome verdict.Outcome, run *verdict.Run) *verdict.Run {
	run.Outcome, run.Summary = outcome, "The run ended as "+string(outcome)+"."
	return run
}

func named(name string, run *verdict.Run) *verdict.Run {
	run.Scenario, run.ID = name, name+"-"+run.ID
	return run
}

func loaded(run *verdict.Run) *verdict.Run {
	run.Audit = &trace.Audit{}
	for i := range int64(5) {
		run.Audit.Loads = append(run.Audit.Loads, trace.Load{
			Name: fmt.Sprint("load", i), Tally: trace.Tally{Acknowledged: 1_000_000, Lost: 1200 * i}, P99: 35 * time.Millisecond, Throughput: 5000,
		})
	}
	run.Anomalies = []verdict.Anomaly{{Kind: verdict.Lost, Writer: "load1", Records: 1200, Permitted: true, Why: "acks=1 allows it."}}
	return run
}

// worded puts text in every place that a user's words reach.
func worded(text string, run *verdict.Run) *verdict.Run {
	run.Title, run.Summary, run.Command, run.Claims[0].Text, run.Claims[0].Source = text, text, text, text, text
	run.Steps[2].Text, run.Steps[2].Note, run.Steps[2].Checks[0].Expected = text, text, text
	run.Setup.Settings["client.id"] = text
	run.Source = &scenario.Scenario{Source: text, Description: text, Steps: []scenario.Step{{}, {Action: scenario.Produce{Values: []string{text}}}}}
	return run
}

func of(runs ...*verdict.Run) reports.Report { return reports.Report{Highwater: "test", Runs: runs} }

func written(t testing.TB, report reports.Report) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := report.WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func printed(use func(*reports.Terminal)) string {
	var out bytes.Buffer
	use(reports.NewTerminal(&out))
	return out.String()
}

// says checks that text has each part, however it is wrapped or aligned.
func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(flat, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
