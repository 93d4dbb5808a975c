package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Fact is one row of a step: what the scenario, the model and Kafka each say about one thing.
// A side that says nothing is empty.
type Fact struct {
	Key string `json:"key"`
	// Subject is empty where the run has only one partition.
	Subject  string `json:"subject,omitempty"`
	Expected string `json:"expected,omitempty"`
	Model    string `json:"model,omitempty"`
	Observed string `json:"observed,omitempty"`
	// Status is empty for a fact that the scenario does not expect.
	Status verdict.CheckStatus `json:"status,omitempty"`
	Claim  string              `json:"claim,omitempty"`
	Fails  bool                `json:"fails,omitempty"`
	// Differs is set in a step that diverges, where the model and Kafka disagree.
	Differs bool `json:"differs,omitempty"`
}

// Name is the fact's key with its subject.
func (f Fact) Name() string { return strings.TrimSpace(f.Subject + " " + f.Key) }

// Mark is the sign of a fact. A miss that refutes a claim as recorded fails nothing, and gets its own.
func (f Fact) Mark() string {
	switch {
	case f.Differs:
		return "≠"
	case f.Fails:
		return "✗"
	case f.Status == verdict.Missed:
		return "!"
	case f.Status == verdict.Unchecked, f.Status == verdict.Unmeasured, f.Status == verdict.Undecided:
		return "?"
	case f.Status == verdict.Held:
		return "✓"
	}
	return ""
}

// disagrees reports whether the model and Kafka both have a word on the fact, and differ, in a step that diverges.
func (f Fact) disagrees(step verdict.Step) bool {
	return step.Agreement == verdict.Diverges && f.Model != "" && f.Observed != "" && f.Model != f.Observed
}

// A step lists this many partitions that moved; more are counted.
const maxListed = 2

var trackedKeys = []string{"leader", "replicas", "isr", "elr", "hw"}

// Facts returns a step's checks, and then what else the step changed or disagrees about.
// Its length does not grow with the number of partitions.
func Facts(run *verdict.Run, number int) []Fact {
	step := run.Steps[number]
	var before *verdict.Picture
	if number > 0 {
		before = Shown(run.Steps[number-1])
	}
	facts := checkFacts(run, step)
	add := func(f Fact) {
		f.Differs = f.disagrees(step)
		i := slices.IndexFunc(facts, func(g Fact) bool {
			return g.Key == f.Key && (g.Subject == f.Subject || !f.Differs && (g.Subject == "" || f.Subject == ""))
		})
		switch {
		case i >= 0 && f.Differs && facts[i].Model == f.Model && facts[i].Observed == f.Observed:
			facts[i].Differs = true
		case i < 0 || f.Differs:
			facts = append(facts, f)
		}
	}
	now := Shown(step)
	if now == nil {
		return facts
	}
	for _, key := range []string{"result", "fenced"} {
		f := Fact{Key: key, Model: clusterValue(step.Predicted, key), Observed: clusterValue(step.Observed, key)}
		value := clusterValue(now, key)
		moved := value != "" && (key == "result" || before != nil && value != clusterValue(before, key))
		if moved || step.Agreement == verdict.Diverges && f.Model != f.Observed {
			add(f)
		}
	}
	for _, f := range slices.Concat(callFacts(run, number), partitionFacts(run, number, before), coordinatorFacts(run, number, before), internalFacts(step, before)) {
		add(f)
	}
	return facts
}

// Shown returns the picture that stands for a step: Kafka's, or in a simulation the model's.
func Shown(step verdict.Step) *verdict.Picture {
	if step.Agreement == verdict.Predicted || step.Observed == nil {
		return step.Predicted
	}
	return step.Observed
}

func checkFacts(run *verdict.Run, step verdict.Step) []Fact {
	var facts []Fact
	for _, check := range step.Checks {
		f := Fact{Key: check.Key, Subject: check.Subject, Expected: check.Expected, Status: check.Status, Claim: check.Claim, Fails: check.Fails}
		if run.Simulated {
			f.Model = checkResult(check)
		} else {
			f.Model, f.Observed = checkedValue(step, check, namedBy(run, step.Number) != nil), checkResult(check)
			// A check of some replicas' log ends is spelled as the model's are, and no other row has just those replicas.
			f.Differs = f.Key == "leo" && f.disagrees(step)
		}
		// Kafka's text for a result is quoted in full under the step, as evidence.
		if check.Result != "" && run.Trace != nil {
			f.Observed = string(check.Result)
		}
		if now := Shown(step); now != nil {
			if own := ordinary(now.Partitions); len(own) == 1 && f.Subject == own[0].Partition.String() {
				f.Subject = ""
			}
		}
		facts = append(facts, f)
	}
	return facts
}

// checkResult is what was observed, led by the status where the value alone would mislead.
func checkResult(check verdict.Check) string {
	if check.Status != verdict.Unmeasured && check.Status != verdict.Undecided {
		return check.Observed
	}
	return strings.TrimSuffix(words.Name(check.Status)+": "+check.Observed, ": ")
}

// checkedValue reads a check's key from the prediction: for its subject, or for all partitions if they agree.
// Which of them a check without a subject covers is not known in a step that names an internal topic.
func checkedValue(step verdict.Step, check verdict.Check, namesInternal bool) string {
	picture := step.Predicted
	if picture == nil {
		return ""
	}
	partitions := picture.Partitions
	switch i := slices.IndexFunc(partitions, func(p verdict.PartitionPicture) bool {
		return strings.HasPrefix(check.Subject, p.Topic) && p.Partition.String() == check.Subject
	}); {
	case i >= 0:
		partitions = partitions[i : i+1]
	case step.Agreement == verdict.Unmodelled:
		// The prediction has only the partitions that were judged, and says nothing of the others.
		return ""
	case namesInternal:
		return clusterValue(picture, check.Key)
	default:
		partitions = ordinary(partitions)
	}
	var values []string
	for _, p := range partitions {
		if check.Key == "leo" && check.Of != nil {
			p.Logs = slices.DeleteFunc(slices.Clone(p.Logs), func(log verdict.ReplicaPicture) bool {
				_, expected := check.Of.LEO[log.Node]
				return !expected
			})
		}
		values = append(values, partitionValue(&p, check.Key))
	}
	if values = slices.Compact(values); len(values) == 1 && values[0] != "" {
		return values[0]
	}
	return clusterValue(picture, check.Key)
}

// partitionFacts lists an internal partition only if it differs from the model, or if the step names it.
func partitionFacts(run *verdict.Run, number int, before *verdict.Picture) []Fact {
	step, named := run.Steps[number], namedBy(run, number)
	now := Shown(step)
	several := len(ordinary(now.Partitions)) > 1
	earlier, predicted, observed := byPartition(before), byPartition(step.Predicted), byPartition(step.Observed)
	var moved, differing [][]Fact
	for i := range now.Partitions {
		p := &now.Partitions[i]
		var changes, differences []Fact
		subject := ""
		if several || isInternal(*p) {
			subject = p.Partition.String()
		}
		for _, key := range append([]string{"leo"}, trackedKeys...) {
			f := Fact{Key: key, Subject: subject, Model: partitionValue(predicted[p.Partition], key), Observed: partitionValue(observed[p.Partition], key)}
			value, was := partitionValue(p, key), partitionValue(earlier[p.Partition], key)
			switch {
			case f.disagrees(step):
				differences = append(differences, f)
			case isInternal(*p) && !slices.Contains(named, p.Partition):
			case earlier[p.Partition] == nil && (key == "leader" || key == "isr"), key != "leo" && was != "" && value != "" && value != was:
				changes = append(changes, f)
			}
		}
		if !isInternal(*p) {
			for _, f := range transactionFacts(run, step, earlier[p.Partition], p, predicted[p.Partition], observed[p.Partition]) {
				if f.Subject = subject; f.disagrees(step) {
					differences = append(differences, f)
				} else {
					changes = append(changes, f)
				}
			}
		}
		if changes != nil {
			moved = append(moved, changes)
		}
		if differences != nil {
			differing = append(differing, differences)
		}
	}
	facts := slices.Concat(differing[:min(len(differing), maxListed)]...)
	if len(moved) <= maxListed {
		return append(facts, slices.Concat(moved...)...)
	}
	return append(facts, Fact{Key: "partitions", Model: countMoved(step.Predicted, earlier, predicted), Observed: countMoved(step.Observed, earlier, predicted)})
}

// countMoved counts a high watermark only where the model knows it too, which under load it does not.
func countMoved(picture *verdict.Picture, earlier, predicted map[scenario.Partition]*verdict.PartitionPicture) string {
	if picture == nil {
		return ""
	}
	created, changed := 0, 0
	for i := range picture.Partitions {
		p := &picture.Partitions[i]
		was := earlier[p.Partition]
		switch {
		case isInternal(*p):
		case was == nil:
			created++
		case p.Leader != was.Leader || !slices.Equal(p.ISR, was.ISR) || !slices.Equal(p.Replicas, was.Replicas) ||
			!slices.Equal(p.ELR, was.ELR) || p.HW != nil && was.HW != nil && *p.HW != *was.HW && cmp.Or(predicted[p.Partition], p).HW != nil:
			changed++
		}
	}
	if created > 0 {
		return text.Number(created) + " created"
	}
	return text.Number(changed) + " changed"
}

func byPartition(picture *verdict.Picture) map[scenario.Partition]*verdict.PartitionPicture {
	if picture == nil {
		return nil
	}
	index := make(map[scenario.Partition]*verdict.PartitionPicture, len(picture.Partitions))
	for i := range picture.Partitions {
		index[picture.Partitions[i].Partition] = &picture.Partitions[i]
	}
	return index
}

// clusterValue and partitionValue spell an expectation's key. They return "" where the picture does not say.
func clusterValue(picture *verdict.Picture, key string) string {
	switch {
	case picture == nil:
	case key == "result":
		results := make([]string, len(picture.Results))
		for i, result := range picture.Results {
			results[i] = string(result)
		}
		slices.Sort(results)
		return strings.Join(results, ", ")
	case key == "fenced":
		var fenced []scenario.NodeID
		for _, node := range picture.Nodes {
			if node.Fenced {
				fenced = append(fenced, node.ID)
			}
		}
		return words.Nodes(fenced)
	}
	return ""
}

func partitionValue(p *verdict.PartitionPicture, key string) string {
	if p == nil {
		return ""
	}
	// Where the model allows several states, no single one stands for them all.
	values := []string{stateValue(p, key)}
	for _, alternative := range p.Alternatives {
		other := *p
		other.PartitionState, other.Result = alternative.PartitionState, alternative.Result
		if value := stateValue(&other, key); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return strings.TrimPrefix(strings.Join(values, " or "), " or ")
}

func stateValue(p *verdict.PartitionPicture, key string) string {
	switch key {
	case "result":
		return string(p.Result)
	case "leader":
		return scenario.NodeName(p.Leader)
	case "replicas":
		return words.Nodes(p.Replicas)
	case "isr":
		return words.Nodes(p.ISR)
	case "elr":
		return words.Nodes(p.ELR)
	case "adding":
		return words.Nodes(p.Adding)
	case "removing":
		return words.Nodes(p.Removing)
	case "isr_size":
		return fmt.Sprint(len(p.ISR))
	case "hw":
		if p.HW != nil {
			return fmt.Sprint(*p.HW)
		}
	case "lso":
		if p.LSO != nil {
			return fmt.Sprint(*p.LSO)
		}
	case "leo":
		var ends []string
		for _, log := range slices.SortedFunc(slices.Values(p.Logs), func(a, b verdict.ReplicaPicture) int { return int(a.Node - b.Node) }) {
			ends = append(ends, fmt.Sprintf("%d: %d", log.Node, log.LEO))
		}
		if ends != nil {
			return "{" + strings.Join(ends, ", ") + "}"
		}
	}
	return ""
}

// Gist is a step's end in a few words, for a line of progress. Of a lone partition it keeps only the result or the leader, if the rest has no room.
func Gist(step verdict.Step, room int) string {
	now := Shown(step)
	if now == nil {
		return ""
	}
	if harm := harmGist(step.Harm); harm != "" {
		return harm
	}
	var parts []string
	if result := clusterValue(now, "result"); result != "" {
		parts = append(parts, result)
	}
	own := ordinary(now.Partitions)
	switch n := len(own); {
	case n == 1:
		// After a write, its result takes the leader's place.
		for _, key := range []string{"leader", "isr", "hw"}[len(parts):] {
			if value := partitionValue(&own[0], key); value != "" {
				parts = append(parts, key+" "+value)
			}
		}
		if heldBack(&own[0]) {
			parts = append(parts, "lso "+partitionValue(&own[0], "lso"))
		}
	case n > 1:
		short, offline := 0, 0
		for _, p := range own {
			if p.Leader == scenario.NoLeader {
				offline++
			} else if len(p.ISR) < len(p.Replicas) {
				short++
			}
		}
		if offline > 0 {
			parts = append(parts, text.Number(offline)+" offline")
		}
		if short > 0 {
			parts = append(parts, text.Number(short)+" under-replicated")
		}
		if offline+short == 0 {
			parts = append(parts, text.Number(n)+" partitions in sync")
		}
	}
	whole := strings.Join(append(parts, InternalOutages(now)...), ", ")
	if len(own) == 1 && len(whole) > room {
		return parts[0]
	}
	return whole
}
