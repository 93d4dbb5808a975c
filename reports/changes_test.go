package reports_test

import (
	"testing"

	"highwater/model/verdict"
	"highwater/reports"
)

func TestCompare(t *testing.T) {
	type runs = []*verdict.Run
	unclaimed := sample("4.4", true)
	unclaimed.Claims = nil
	for name, c := range map[string]struct {
		baseline, now runs
		changed       bool
		says          string
	}{
		"the same":                 {runs{sample("4.4", true)}, runs{sample("4.4", true)}, false, "No verdict changed from the baseline, in 1 run compared."},
		"an outcome":               {runs{sample("4.4", true)}, runs{failed(sample("4.4", true))}, true, "changed hidden: passed → failed on 4.4.0, ELR on"},
		"an upgrade":               {runs{sample("3.6", false)}, runs{sample("4.4", true)}, true, "claim readable: confirmed on 3.6.2 → refuted on 4.4.0, ELR on"},
		"a harmless upgrade":       {runs{sample("3.9", false)}, runs{sample("4.4", true)}, false, "1 run compared"},
		"an upgrade keeps its ELR": {runs{failed(sample("4.0", false)), sample("4.0", true)}, runs{sample("4.4", true)}, false, "removed hidden: was failed on 4.0.2, ELR off"},
		"a version added":          {runs{sample("3.6", false), sample("3.9", false)}, runs{sample("3.6", false), sample("4.4", true)}, false, "added hidden: passed on 4.4.0"},
		"the other ELR setting":    {runs{sample("4.4", true)}, runs{failed(sample("4.4", false))}, false, "No run could be compared"},
		"a claim added":            {runs{unclaimed}, runs{sample("4.4", true)}, false, "added hidden, claim readable: refuted"},
		"a stalled machine":        {runs{sample("4.4", true)}, runs{ended(verdict.Inconclusive, sample("4.4", true))}, false, "undecided hidden: passed → inconclusive"},
		"one repeat fails":         {runs{sample("4.4", true)}, runs{sample("4.4", true), failed(sample("4.4", true))}, true, "passed → failed"},
		"one repeat stalls":        {runs{sample("4.4", true)}, runs{ended(verdict.Inconclusive, sample("4.4", true)), sample("4.4", true)}, false, "1 run compared"},
		"no baseline runs":         {nil, runs{sample("4.4", true)}, false, "added hidden"},
	} {
		t.Run(name, func(t *testing.T) {
			changes := reports.Compare(c.baseline, c.now)
			if changes.VerdictChanged() != c.changed {
				t.Errorf("VerdictChanged() = %t", !c.changed)
			}
			says(t, printed(func(term *reports.Terminal) { term.Changes(changes) }), c.says)
		})
	}
}

func TestExitCode(t *testing.T) {
	changed := reports.Compare([]*verdict.Run{sample("3.6", false)}, []*verdict.Run{sample("4.4", true)})
	unreadable := []reports.Unreadable{{Path: "trace.json.gz", Reason: "it is cut short"}}
	for want, report := range map[int]reports.Report{
		verdict.ExitOK:       of(sample("4.4", true)),
		verdict.ExitFailed:   {Runs: of(sample("4.4", true)).Runs, Changes: changed, Unreadable: unreadable},
		verdict.ExitBadInput: {Runs: of(sample("4.4", true)).Runs, Unreadable: unreadable},
		verdict.ExitDiverged: {Runs: of(diverged(sample("4.4", true))).Runs, Changes: changed, Unreadable: unreadable},
	} {
		if got := report.ExitCode(); got != want {
			t.Errorf("exit code %d, want %d", got, want)
		}
	}
}
