package kafka_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
)

// playScenario shows a scenario of the catalogue step by step, since transactions and groups need several partitions.
// After each step it prints the outcomes, and whatever has changed in the first of Kafka's choices.
func (c *cluster) playScenario(cmd command) string {
	s, err := scenario.ReadFile("../../../suites/scenarios/" + cmd.words()[0] + ".yaml")
	cmd.check(err)
	version, err := scenario.ParseVersion(cmd.text("kafka", "4.4.0"))
	cmd.check(err)
	profile, _ := s.Plan(version, "")
	player := simulate.Player{Version: version, Flipped: c.flipped, Explain: true}
	show := coordinatedLines
	if cmd.text("show", "") == "storage" {
		show = storageLines
	}
	worlds, err := player.Start(s, profile)
	cmd.check(err)

	var out strings.Builder
	shown := show(worlds[0])
	for i, step := range s.Steps {
		if worlds, err = player.Play(worlds, i+1, step); err != nil {
			return out.String() + err.Error()
		}
		w := worlds[0]
		fmt.Fprintf(&out, "%d. %s", i+1, step)
		if len(worlds) > 1 && cmd.text("show", "") != "" {
			fmt.Fprintf(&out, " (%d outcomes)", len(worlds))
		}
		for _, reply := range w.Replies {
			if fmt.Fprintf(&out, " -> %s", reply.Result); reply.Call != nil && reply.Call.Readings != nil {
				read := reply.Call.Readings[0]
				fmt.Fprintf(&out, ", %d from %d to %d", read.Records, read.From, read.To)
			}
		}
		out.WriteString("\n")
		lines := show(w)
		for _, line := range lines {
			if !slices.Contains(shown, line) {
				fmt.Fprintf(&out, "  %s\n", line)
			}
		}
		shown = lines
	}
	return out.String()
}

func storageLines(w simulate.World) (lines []string) {
	for i := range w.Partitions {
		p := &w.Partitions[i]
		lines = append(lines, fmt.Sprintf("%s: %s", p.ID, showPlacement(p.Placement)))
		for _, r := range p.Replicas {
			var log []string
			for _, span := range r.Spans() {
				log = append(log, fmt.Sprint("s", span.Step))
			}
			line := fmt.Sprintf("%s on %d: log %v", p.ID, r.Node, log)
			if r.Start.Max > 0 {
				line += "  start " + r.Start.String()
			}
			if kept := p.KeptSteps(&r); len(kept) < len(log) {
				line += fmt.Sprint("  sure to keep ", kept)
			}
			lines = append(lines, line)
		}
	}
	lines = append(lines, fmt.Sprintf("fenced %s  voters %s", list(w.Fenced()), list(w.Voters())))
	for _, note := range w.Notes {
		if note.Rule == kafka.LeaderResigns.String() {
			lines = append(lines, note.Sentence)
		}
	}
	return append(lines, w.Unmodelled)
}

func coordinatedLines(w simulate.World) (lines []string) {
	for i := range w.Partitions {
		p := &w.Partitions[i]
		leader := w.Leader(p)
		if leader == nil || scenario.Internal(p.ID.Topic) {
			continue
		}
		var log []string
		for _, span := range leader.Spans() {
			log = append(log, cmp.Or(string(span.Marker), fmt.Sprint("s", span.Step)))
		}
		lso := w.LSO(p, leader, leader.HW)
		got, _ := w.Read(leader, 0, lso.Min, math.MaxInt64, true)
		lines = append(lines, fmt.Sprintf("%s: log %v  hw %s  lso %s  committed writes %d", p.ID, log, leader.HW, lso, len(got)))
	}
	transactions, groups := w.Coordinated()
	for _, t := range transactions {
		lines = append(lines, fmt.Sprintf("%s: %s  epoch %d  %v", t.ID, t.State, t.Epoch, t.Partitions))
	}
	for _, g := range groups {
		for _, o := range g.Offsets {
			lines = append(lines, fmt.Sprintf("%s: %d in %s", g.Name, o.Offset, o.Partition))
		}
	}
	if w.Unmodelled != "" {
		lines = append(lines, w.Unmodelled)
	}
	return lines
}
