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
	end := addLogs(report, logs)
	addPartitions(report, incident, end)
	for _, id := range slices.Sorted(maps.Keys(report.Brokers)) {
		if report.Brokers[id].Fenced > 0 {
			report.Fenced = append(report.Fenced, id)
		}
	}
	report.Causes = causes(report, incident)
	return report, nil
}

func notef(r *Report, format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// addLogs notes what was read, and returns the time at which the logs end.
func addLogs(r *Report, logs []*brokerlog.Log) time.Time {
	var first, last time.Time
	for _, log := range logs {
		r.Lines += log.Lines
		switch {
		case log.Lines == 0:
			continue
		case !log.IsKafka():
			notef(r, "%s does not look like Kafka's log, and added nothing.", log.Name())
			continue
		case log.First.IsZero():
			notef(r, "%s has no times in the form 2025-01-31 23:59:59, so periods below min ISR are counted but not timed.", log.Name())
		case first.IsZero() || log.First.Before(first):
			first = log.First
		}
		if log.Last.After(last) {
			last = log.Last
		}
		if log.Backwards > 0 {
			notef(r, "%s:%d: time goes backwards. If several logs were joined, give them as separate files.", log.Name(), log.Backwards)
		}
		if log.Errors > 0 {
			notef(r, "%s:%d: this error is of no kind that is known here, so read it yourself (%d in all).", log.Name(), log.FirstError, log.Errors)
		}
		if log.Unread > 0 {
			notef(r, "%s:%d: an ISR change, an election or a refusal is cut short, wrapped or in an unknown form, and was not counted (%d in all).",
				log.Name(), log.FirstUnread, log.Unread)
		}
	}
	if !first.IsZero() {
		const layout = "2006-01-02 15:04:05.000"
		r.From, r.To = first.Format(layout), last.Format(layout)
	}
	return last
}

func addPartitions(r *Report, incident *incident, end time.Time) {
	var uncommitted, gaps, unknownMinISR int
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
			unknownMinISR++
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
			// A broker leaves every ISR each time that it is shut down.
			if times-max(incident.broker(id).Shutdowns, incident.stops[id]) > 1 && !slices.Contains(r.Flapping, id) {
				r.Flapping = append(r.Flapping, id)
			}
		}
		for _, id := range h.out {
			incident.broker(id).StillOut++
		}
	}
	slices.Sort(r.Flapping)
	if uncommitted > 0 {
		notef(r, "Proposed shrinks that no line shows committed are left out of the counts: %d.", uncommitted)
	}
	if unknownMinISR > 0 {
		notef(r, "For %s the logs do not say what min ISR was. Give --min-isr to see the time under it.", text.Count(unknownMinISR, "partition"))
	}
	if !incident.sawLeaderState && (gaps > 0 || len(r.Fenced) > 0 || len(r.Partitions) == 0) {
		notef(r, "A shrink by fencing or shutdown leaves no line in server.log, and followers log no ISR change at all. "+
			"For full counts, give server.log and state-change.log of each leader, and controller.log.")
	}
}
