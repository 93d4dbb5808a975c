package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

// Between returns the report with only the runs on two versions, each with ELR as shipped.
// A version that it has no run on stands for the newest patch of that line which it has.
func (r Report) Between(from, to scenario.Version) (Report, error) {
	played := digest.Versions(r.Runs)
	pair := []scenario.Version{from, to}
	for i, asked := range pair {
		for _, version := range played {
			if version.Line() == asked.Line() && !slices.Contains(played, asked) {
				pair[i] = version
			}
		}
		if !slices.Contains(played, pair[i]) {
			return r, fmt.Errorf("nothing was played on Kafka %s with ELR as shipped: choose from %s", asked, text.List(played, 12))
		}
	}
	if pair[0] == pair[1] {
		return r, fmt.Errorf("both are Kafka %s: choose two of %s", pair[0], text.List(played, 12))
	}
	r.Runs = slices.DeleteFunc(digest.AsShipped(r.Runs), func(run *verdict.Run) bool { return !slices.Contains(pair, run.Kafka) })
	return r, nil
}

// WriteComparison writes as JSON what Terminal.Comparison prints.
func (r Report) WriteComparison(w io.Writer) error {
	c, err := r.comparison()
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(c)
}

func (r Report) comparison() (digest.Comparison, error) {
	versions := digest.Versions(r.Runs)
	if len(versions) < 2 {
		return digest.Comparison{}, errors.New("the report has no two versions to compare")
	}
	return digest.CompareVersions(r.Runs, versions[0], versions[len(versions)-1]), nil
}

// Comparison prints only what differs between the oldest and the newest version in a report, such as Between returns.
func (t *Terminal) Comparison(report Report) {
	if c, err := report.comparison(); err == nil {
		t.screen.Comparison(c)
	}
}
