package search

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"highwater/harness/campaign"
	"highwater/model/judge"
)

// PrintCampaign sums up the random schedules that were played on real Kafka.
func PrintCampaign(out io.Writer, s *campaign.Summary) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "Steps that agreed, by rule")
	for _, p := range s.Profiles {
		fmt.Fprintf(w, "\t%s ELR %s", p.Kafka, onOrOff(p.ELR))
	}
	exercised := 0
	for _, rule := range judge.RuleNames() {
		fmt.Fprint(w, "\n", rule)
		steps := 0
		for _, p := range s.Profiles {
			fmt.Fprintf(w, "\t%d", p.Rules[rule])
			steps += p.Rules[rule]
		}
		exercised += min(steps, 1)
	}
	fmt.Fprint(w, "\n\nKafka\tELR\tRuns\tInconclusive\tIncomplete\tSteps judged\tAgreed\tDiverged\tNot judged\n")
	judged := 0
	for _, p := range s.Profiles {
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", p.Kafka, onOrOff(p.ELR), p.Runs, p.Inconclusive, p.Incomplete, p.Agreed+p.Diverged, p.Agreed, p.Diverged, p.NotJudged)
		judged += p.Agreed + p.Diverged
	}
	fmt.Fprintln(w)
	if err := w.Flush(); err != nil {
		return err
	}
	for _, r := range s.Unjudged {
		fmt.Fprintf(out, "%s was not judged in full\n  %s\n  trace: %s\n\n", r.Run, r.Summary, r.Trace)
	}
	for _, f := range s.Findings {
		printCampaignFinding(out, f)
	}
	_, err := fmt.Fprintf(out, "Seed %d, %s. Steps judged: %d. Rules exercised: %d of %d. Findings: %d.\n",
		s.Seed, s.Duration.Round(time.Second), judged, exercised, len(judge.RuleNames()), len(s.Findings))
	return err
}

func printCampaignFinding(w io.Writer, f campaign.Finding) {
	fmt.Fprintf(w, "%s %s\n  %s\n  trace: %s\n", f.Run, f.Outcome, f.Summary, f.Trace)
	if f.Shrunk != nil {
		fmt.Fprintf(w, "  Shrunk from %d steps to %d (runs tried: %d).\n  %s\n  trace: %s\n", f.Steps, f.Shrunk.Steps, f.Tries, f.Shrunk.Summary, f.Shrunk.Trace)
	} else if f.Tries > 0 {
		fmt.Fprintf(w, "  No shorter schedule failed this way (runs tried: %d).\n", f.Tries)
	}
	if f.OutOfTime {
		fmt.Fprintln(w, "  Shrinking was cut short; --shrink-for gives it more time.")
	}
	fmt.Fprintf(w, "  scenario: %s\n\n", f.Scenario)
}
