package script

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/check/groups"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// Findings is what the checkers have found about the scripted steps.
type Findings struct {
	// Violations are in the order in which they showed. A guarantee that was broken stays broken.
	Violations []verdict.Violation
	// Transactions and Groups say how much the latest sight has judged. Each reason is a whole clause.
	Transactions, Groups trace.Checked
	// Figures has those of each group with scripted members only, as of that sight.
	Figures  map[string]*trace.GroupFigures
	reported map[fault]bool
}

// fault is one guarantee, for one write, commit or group.
type fault struct {
	guarantee scenario.Guarantee
	writer    string
	step      int
	partition scenario.Partition
}

// Probed is the cluster at the end of a step, as a probe or the model shows it. Each function reports false where there is no answer to rely on.
type Probed struct {
	At          trace.Time
	Static      scenario.Config
	Unrecorded  bool
	Log         func(scenario.Partition) (history.Log, bool)
	Transaction func(id string) (trace.TransactionProbe, bool)
	Group       func(name string) (trace.GroupProbe, bool)
}

// See returns the book with its latest readings placed, and the sight of its history alone.
func (b Book) See(p Probed) (Book, *ledger.Sight) {
	sight := &ledger.Sight{
		Asked: p.At, At: p.At, Static: p.Static, Unrecorded: p.Unrecorded, Logs: map[scenario.Partition]*ledger.Log{},
		Coordinated: map[string]history.Transaction{}, Offsets: map[string]map[scenario.Partition]int64{},
	}
	logOf := func(id scenario.Partition) *ledger.Log {
		if sight.Logs[id] == nil {
			if stored, leads := p.Log(id); leads {
				sight.Logs[id] = ledger.NewLog(stored)
			}
		}
		return sight.Logs[id]
	}
	b = b.Placed(logOf)
	sight.Ledger = ledger.Read(nil, b.Entries(), nil)
	for _, s := range sight.Sends {
		logOf(s.Partition)
	}
	for _, event := range sight.Events {
		switch e := event.Entry.(type) {
		case *history.Positioned:
			logOf(sight.Partition(e.Place))
		case *history.LookedUp:
			if group, answers := p.Group(e.Group); answers && sight.Offsets[e.Group] == nil {
				sight.Offsets[e.Group] = map[scenario.Partition]int64{}
				for _, committed := range group.Offsets {
					sight.Offsets[e.Group][committed.Partition] = committed.Offset
				}
			}
		}
	}
	for _, by := range b.producers {
		if t, answers := p.Transaction(by.id); answers {
			sight.Coordinated[by.id] = history.Transaction{
				Known: t.Result == scenario.ResultOK, Producer: int64(t.Producer), Prepared: t.State.Prepared(), Partitions: t.Partitions,
			}
		}
	}
	sight.Match()
	return b, sight
}

// Judged returns the book with what the checkers have found in a step about scripted producers and consumers.
func (b Book) Judged(step int, written transactions.Findings, read *groups.Findings, elections permit.Elections) Book {
	b.Transactions, b.Groups, b.Figures = trace.Checked{}, trace.Checked{}, nil
	for client, tally := range written.Tallies {
		add(&b.Transactions, client, "producer ", &tally.Checked)
	}
	for client, tally := range read.Tallies {
		add(&b.Groups, client, "", tally)
	}
	if len(read.Groups) > 0 {
		b.Figures = maps.Clone(read.Groups)
		maps.DeleteFunc(b.Figures, func(name string, _ *trace.GroupFigures) bool { return read.Recorded[name] })
	}
	for _, flaw := range slices.Concat(written.Flaws, read.Flaws) {
		if flaw.Client.Role == history.Script {
			b.report(step, flaw, elections)
		}
	}
	return b
}

func add(sum *trace.Checked, client *ledger.Client, kind string, tally *trace.Checked) {
	if client.Role != history.Script {
		return
	}
	sum.Of, sum.Unjudged = sum.Of+tally.Of, sum.Unjudged+tally.Unjudged
	for _, why := range tally.Why {
		sum.Why = append(sum.Why, kind+client.Name+" "+why)
	}
	slices.Sort(sum.Why)
}

// report keeps the first violation of a guarantee by a write, a commit or a group.
func (f *Findings) report(step int, flaw ledger.Flaw, elections permit.Elections) {
	key := fault{permit.Guarantee(flaw.Kind), flaw.Client.Name, flaw.Step, flaw.Partition}
	if flaw.Step != 0 && flaw.Group == "" {
		key.writer = fmt.Sprintf("step %d", flaw.Step)
	}
	if f.reported[key] {
		return
	}
	cause := permit.Of(permit.Breach{Run: flaw.Run, ResetLatest: flaw.ResetLatest}, elections)
	if !cause.Permitted {
		cause.Why = cmp.Or(flaw.Detail, cause.Why)
	}
	reported := map[fault]bool{key: true}
	maps.Copy(reported, f.reported)
	v := verdict.Violation{
		Guarantee: key.guarantee, Permitted: cause.Permitted, Why: cause.Why, Step: step, Partition: flaw.Partition, Writer: key.writer, Records: flaw.Records,
	}
	if flaw.Group == "" {
		v.Written = flaw.Step
	}
	v.Cover(flaw.Offset, flaw.Records)
	v.Blame(cause.Step())
	f.reported, f.Violations = reported, append(slices.Clip(f.Violations), v)
}

// Coverage sums up how many transactions or partitions were judged, at the end of a run's last step.
func Coverage(checker verdict.Checker, tally trace.Checked, last int) verdict.Coverage {
	coverage := verdict.Coverage{Checker: checker, Judged: tally.Of - tally.Unjudged, Of: tally.Of, Gaps: []verdict.Gap{}}
	for _, reason := range tally.Why {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: last, Through: last, Reason: reason})
	}
	return coverage
}
