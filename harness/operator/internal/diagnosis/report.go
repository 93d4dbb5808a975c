// Package diagnosis explains an incident from the events in Kafka's logs.
// Its memory grows with the number of partitions and brokers, never with the length of a log.
package diagnosis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/harness/operator/internal/brokerlog"
	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/scenario"
)

// Report is what a set of logs shows. Lists are sorted and never nil.
type Report struct {
	Lines int `json:"lines"`
	// From and To are on the brokers' clocks, and empty if the logs have no times.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	// Shrinks, Expansions and Refused are the sums over Partitions.
	Shrinks    int `json:"shrinks"`
	Expansions int `json:"expansions"`
	Refused    int `json:"refused"`

	// Flapping are the brokers that left one partition's ISR more than once.
	Flapping    []scenario.NodeID `json:"flapping"`
	Fenced      []scenario.NodeID `json:"fenced"`
	UnderMinISR []string          `json:"under_min_isr"`
	Unclean     []string          `json:"unclean"`
	// Mislabelled had a change that Kafka calls UNCLEAN although nobody was elected from outside the ISR.
	Mislabelled []string `json:"mislabelled"`
	// Truncated had a replica cut below the high watermark.
	Truncated []string `json:"truncated"`

	// Causes come most serious first.
	Causes []Cause `json:"causes"`
	// Notes say where the logs fall short.
	Notes []string `json:"notes"`

	Brokers    map[scenario.NodeID]*Broker `json:"brokers"`
	Partitions map[string]*Partition       `json:"partitions"`
}

// Partition is what happened to one partition.
type Partition struct {
	// Shrinks and Expansions count committed changes. LagShrinks are those that the leader asked for.
	Shrinks    int `json:"shrinks"`
	LagShrinks int `json:"lag_shrinks"`
	Expansions int `json:"expansions"`
	// Refused counts appends rejected below min ISR.
	Refused int `json:"refused"`
	// Uncommitted counts proposed shrinks that no line shows committed.
	Uncommitted int `json:"uncommitted"`
	// Removed counts how often each broker left the ISR.
	Removed map[scenario.NodeID]int `json:"removed"`
	// UnderMinISR is nil if the logs do not tell.
	UnderMinISR      *Spells `json:"under_min_isr"`
	UncleanElections int     `json:"unclean_elections"`
	Truncations      int     `json:"truncations"`
}

// Spells are the times that a partition spent under min ISR.
type Spells struct {
	Count          int     `json:"spells"`
	Seconds        float64 `json:"seconds"`
	LongestSeconds float64 `json:"longest_seconds"`
	// Open is set if the last spell had not ended when the logs did. It counts up to their end.
	Open bool `json:"open"`
}

// Broker is what happened to one broker.
type Broker struct {
	// Removed counts its exits from an ISR, and Evicted those that were for lag.
	Removed int `json:"removed"`
	Evicted int `json:"evicted"`
	// StillOut counts the partitions that it was evicted from and not seen to rejoin.
	StillOut    int `json:"still_out"`
	Fenced      int `json:"fenced"`
	Shutdowns   int `json:"shutdowns"`
	FetchErrors int `json:"fetch_errors"`

	// leaving is set from a controlled shutdown until the broker's session ends or it returns.
	leaving bool
}

// Diagnose reads the logs to their ends. minISR stands in where they do not give it; 0 leaves it unknown.
func Diagnose(ctx context.Context, logs []*brokerlog.Log, minISR int) (*Report, error) {
	incident := newIncident(minISR)
	if err := brokerlog.Merge(ctx, logs, incident.apply); err != nil {
		return nil, err
	}
	if len(logs) > 0 && !slices.ContainsFunc(logs, (*brokerlog.Log).IsKafka) {
		return nil, input.Errorf(logs[0].Name(), 0,
			"no line looks like Kafka's log: give server.log, controller.log or state-change.log")
	}
	report := &Report{
		Flapping: []scenario.NodeID{}, Fenced: []scenario.NodeID{},
		UnderMinISR: []string{}, Unclean: []string{}, Mislabelled: []string{}, Truncated: []string{}, Notes: []string{},
		Brokers: incident.brokers, Partitions: map[string]*Partition{},
	}
	end := report.addLogs(logs)
	report.addPartitions(incident, end)
	for _, id := range slices.Sorted(maps.Keys(report.Brokers)) {
		if report.Brokers[id].Fenced > 0 {
			report.Fenced = append(report.Fenced, id)
		}
	}
	report.Causes = causes(report, incident)
	return report, nil
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// addLogs notes what was read, and returns the time at which the logs end.
func (r *Report) addLogs(logs []*brokerlog.Log) time.Time {
	var first, last time.Time
	for _, log := range logs {
		r.Lines += log.Lines
		switch {
		case log.Lines == 0:
			continue
		case !log.IsKafka():
			r.notef("%s does not look like Kafka's log, and added nothing.", log.Name())
			continue
		case log.First.IsZero():
			r.notef("%s has no times in the form 2025-01-31 23:59:59, so its spells are counted but not timed.", log.Name())
		case first.IsZero() || log.First.Before(first):
			first = log.First
		}
		if log.Last.After(last) {
			last = log.Last
		}
		if log.Backwards > 0 {
			r.notef("%s:%d: time goes backwards. If several logs were joined, give them as separate files.", log.Name(), log.Backwards)
		}
		if log.Unread > 0 {
			r.notef("%s:%d: an ISR change is cut short, wrapped or older than Kafka 2.4, and was not counted (%d in all).",
				log.Name(), log.FirstUnread, log.Unread)
		}
	}
	if !first.IsZero() {
		const layout = "2006-01-02 15:04:05.000"
		r.From, r.To = first.Format(layout), last.Format(layout)
	}
	return last
}

func (r *Report) addPartitions(incident *incident, end time.Time) {
	var uncommitted, gaps, untold int
	for _, name := range slices.Sorted(maps.Keys(incident.partitions)) {
		h := incident.partitions[name]
		h.finish(end, incident.minISROf(name))
		p := &h.Partition
		under := p.UnderMinISR != nil && p.UnderMinISR.Count > 0
		if p.Shrinks+p.Expansions+p.Refused+p.Uncommitted+p.UncleanElections+p.Truncations == 0 && !under && !h.mislabelled {
			continue
		}
		r.Partitions[name] = p
		r.Shrinks, r.Expansions, r.Refused = r.Shrinks+p.Shrinks, r.Expansions+p.Expansions, r.Refused+p.Refused
		uncommitted, gaps = uncommitted+p.Uncommitted, gaps+h.gaps
		if p.UnderMinISR == nil && p.Shrinks > 0 {
			untold++
		}
		for list, applies := range map[*[]string]bool{
			&r.UnderMinISR: under, &r.Unclean: p.UncleanElections > 0, &r.Mislabelled: h.mislabelled, &r.Truncated: p.Truncations > 0,
		} {
			if applies {
				*list = append(*list, name)
			}
		}
		for id, times := range p.Removed {
			incident.broker(id).Removed += times
			if times > 1 && !slices.Contains(r.Flapping, id) {
				r.Flapping = append(r.Flapping, id)
			}
		}
		for _, id := range h.out {
			incident.broker(id).StillOut++
		}
	}
	slices.Sort(r.Flapping)
	if uncommitted > 0 {
		r.notef("Proposed shrinks that no line shows committed are left out of the counts: %d.", uncommitted)
	}
	if untold > 0 {
		r.notef("For %s the logs do not say what min ISR was. Give --min-isr to see the time under it.", text.Count(untold, "partition"))
	}
	if !incident.sawLeaderState && (gaps > 0 || len(r.Fenced) > 0 || len(r.Partitions) == 0) {
		r.notef("A shrink by fencing or shutdown leaves no line in server.log, and followers log no ISR change at all. " +
			"For full counts, give server.log and state-change.log of each leader, and controller.log.")
	}
}
