package page

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/kafkacli"
	"highwater/reports/internal/timeline"
)

// packedRun is what the script gets of one run.
type packedRun struct {
	*verdict.Run
	Steps []packedStep `json:"steps"`
	// Mixed is set if some node at some step runs another version than the run's.
	Mixed       bool            `json:"mixed,omitempty"`
	Mark        string          `json:"mark"`
	Profile     string          `json:"profile"`
	Description string          `json:"description,omitempty"`
	Text        string          `json:"text,omitempty"`
	Causes      []digest.Cause  `json:"causes,omitempty"`
	Standing    verdict.Outcome `json:"standing"`
	Broken      []digest.Item   `json:"broken,omitempty"`
	Breaches    []digest.Breach `json:"breaches,omitempty"`
	// Opening is the step that is shown unless the address names one.
	Opening     int               `json:"opening"`
	Judged      []digest.Item     `json:"judged,omitempty"`
	Evidence    []digest.Evidence `json:"evidence,omitempty"`
	Groups      []digest.Evidence `json:"groups,omitempty"`
	Blocks      []digest.Block    `json:"blocks,omitempty"`
	LoadTable   [][]string        `json:"load_table,omitempty"`
	DrillTable  [][]string        `json:"drill_table,omitempty"`
	ClientTable [][]string        `json:"client_table,omitempty"`
	ClientItems []digest.Item     `json:"client_items,omitempty"`
	LoadSetups  map[string]string `json:"load_setups,omitempty"`
	// LoadConditions has each load's rate limit and the faults that it began under. Only loads with the same can be compared.
	LoadConditions map[string]string  `json:"load_conditions,omitempty"`
	Timeline       *timeline.Timeline `json:"timeline,omitempty"`
}

type packedStep struct {
	verdict.Step
	Predicted *packedPicture `json:"predicted,omitempty"`
	Observed  *packedPicture `json:"observed,omitempty"`
	Mark      string         `json:"mark"`
	Remark    string         `json:"remark,omitempty"`
	Harms     []digest.Item  `json:"harms,omitempty"`
	// PowerCuts are the logs that a power cut in this step has shortened.
	PowerCuts []powerCut        `json:"power_cuts,omitempty"`
	Facts     []packedFact      `json:"facts,omitempty"`
	Commands  []string          `json:"commands,omitempty"`
	Values    []string          `json:"values,omitempty"`
	Evidence  []digest.Evidence `json:"evidence,omitempty"`
}

type powerCut struct {
	Node scenario.NodeID `json:"node"`
	trace.LogCut
}

// packedComparison has its differences by cause.
type packedComparison struct {
	digest.Comparison
	Differences []digest.SharedCause `json:"differences"`
}

type packedFact struct {
	digest.Fact
	Mark string `json:"mark"`
}

// A log shows its last few records, so the values of a longer write are left out.
const maxValues = 200

// packer keeps one compressor, whose tables are larger than most runs.
type packer struct{ zip *gzip.Writer }

func newPacker() packer { return packer{gzip.NewWriter(nil)} }

func (p packer) packRun(run *verdict.Run) (template.HTML, error) {
	return pack(p, "run "+run.ID, describe(run))
}

// packPairs packs the comparison of each two versions, the older first.
func (p packer) packPairs(runs []*verdict.Run) (template.HTML, error) {
	var pairs []packedComparison
	versions := digest.Versions(runs)
	for i, from := range versions {
		for _, to := range versions[i+1:] {
			c := digest.CompareVersions(runs, from, to)
			pairs = append(pairs, packedComparison{c, digest.ByCause(c.Differences)})
		}
	}
	return pack(p, "the comparisons", pairs)
}

// pack returns a value as JSON, gzip and base64, whose alphabet needs no escaping.
func pack[T packedRun | []packedComparison](p packer, what string, value T) (template.HTML, error) {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	p.zip.Reset(encoder)
	if err := errors.Join(json.NewEncoder(p.zip).Encode(value), p.zip.Close(), encoder.Close()); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return template.HTML(text.String()), nil
}

func describe(run *verdict.Run) packedRun {
	notable := digest.Notable(run)
	packed := packedRun{
		Run: run, Steps: []packedStep{}, Mark: digest.Mark(digest.Standing(run)), Profile: digest.Profile(run), Causes: digest.Causes(run),
		Standing: digest.Standing(run), Broken: digest.Violations(run), Judged: digest.Coverage(run),
		Breaches: digest.Breaches(run), Opening: digest.Opening(run),
		Blocks: digest.Blocks(run), Evidence: digest.KeyEvidence(run), Groups: digest.GroupEvidence(run),
		DrillTable: digest.DrillTable(run), ClientTable: digest.ClientTable(run), ClientItems: digest.ClientItems(run),
		LoadTable: digest.LoadTable(run), LoadSetups: map[string]string{}, LoadConditions: map[string]string{}, Timeline: timeline.Of(run.Trace, run.Audit, notable),
	}
	if run.Source != nil {
		packed.Description, packed.Text = run.Source.Description, run.Source.Source
	}
	marks, harms := digest.StepMarks(run), digest.StepHarm(run)
	for number, step := range run.Steps {
		s := packedStep{Step: step, Mark: marks[number], Remark: digest.StepRemark(step), Commands: kafkacli.Commands(run, number), Evidence: digest.StepEvidence(run, number)}
		s.Predicted, s.Observed = packPicture(run, number, step.Predicted, notable), packPicture(run, number, step.Observed, notable)
		s.Harms, s.PowerCuts = harms[number], powerCuts(run, number, notable)
		s.Transitions = slices.DeleteFunc(slices.Clone(step.Transitions), func(t verdict.Transition) bool { return !notable(t.Partition) })
		for _, fact := range digest.Facts(run, number) {
			s.Facts = append(s.Facts, packedFact{fact, fact.Mark()})
		}
		values := run.Source.Write(number).Values
		for _, value := range values[:min(len(values), maxValues)] {
			s.Values = append(s.Values, text.Clip(value, 80))
		}
		if load, ok := run.Source.Step(number).Action.(scenario.Load); ok && load.Name != "" {
			packed.LoadSetups[load.Name], packed.LoadConditions[load.Name] = loadSetup(load), loadConditions(load, digest.Shown(run.Steps[number-1]))
		}
		if shown := digest.Shown(step); shown != nil {
			packed.Mixed = packed.Mixed || slices.ContainsFunc(shown.Nodes, func(node verdict.NodePicture) bool { return node.Kafka != run.Kafka })
		}
		packed.Steps = append(packed.Steps, s)
	}
	return packed
}

func powerCuts(run *verdict.Run, number int, notable func(scenario.Partition) bool) (cuts []powerCut) {
	if run.Trace == nil || number >= len(run.Trace.Steps) {
		return nil
	}
	for _, e := range run.Trace.Steps[number].Events {
		for _, log := range cmp.Or(e.PowerCut, &trace.PowerCut{}).Logs {
			if log.Kept < log.End && notable(log.Partition) {
				cuts = append(cuts, powerCut{e.PowerCut.Node, log})
			}
		}
	}
	return cuts
}

func loadSetup(load scenario.Load) string {
	text := "acks=" + kafkacli.Acks(load.Acks)
	if load.Acks.String() == "0" {
		text += ", sent and never acknowledged"
	}
	if load.BatchSize > 0 {
		text += ", batched"
	}
	if load.Transactional {
		text += ", transactional"
	} else if load.Idempotent {
		text += ", idempotent"
	}
	return text
}

func loadConditions(load scenario.Load, before *verdict.Picture) string {
	conditions := "With no limit on the rate"
	if load.Rate > 0 {
		conditions = fmt.Sprintf("At %d records a second", load.Rate)
	}
	if before == nil {
		return conditions
	}
	if len(before.Faults) > 0 {
		conditions += ", with " + text.Count(len(before.Faults), "faulty link")
	}
	for _, node := range before.Nodes {
		if node.Process != verdict.Up {
			conditions += fmt.Sprintf(", with %s %s", scenario.NodeName(node.ID), node.Process)
		}
	}
	return conditions
}
