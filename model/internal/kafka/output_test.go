package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func list(ids []kafka.NodeID) string { return strings.ReplaceAll(trace.List(ids), ",", "") }

// show writes the outcome of a request, the controller's record, each broker, and the rules that have applied.
func (c *cluster) show(result scenario.Result) string {
	var lines []string
	if c.unanswered && c.Partitions[0].Result != "" {
		result, c.unanswered = c.Partitions[0].Result, false
	}
	if result != "" {
		lines = append(lines, "-> "+string(result))
	}
	if c.Unmodelled != "" {
		return strings.Join(append(lines, c.Unmodelled), "\n")
	}
	p := c.Partition(scenario.Partition{Topic: topic})
	if p != nil {
		lines = append(lines, showPlacement(p.Placement))
	}
	// Brokers that are alike share a line.
	var descriptions []string
	names := map[string][]string{}
	for i := range c.Nodes {
		if text := c.showNode(p, &c.Nodes[i]); text != "" {
			if names[text] == nil {
				descriptions = append(descriptions, text)
			}
			names[text] = append(names[text], scenario.NodeName(c.Nodes[i].ID))
		}
	}
	for _, text := range descriptions {
		lines = append(lines, fmt.Sprintf("  %s: %s", strings.Join(names[text], " "), text))
	}
	var rules []string
	for _, note := range c.Notes {
		if !c.quiet && !slices.Contains(rules, note.Rule) {
			rules = append(rules, note.Rule)
		}
	}
	if rules != nil {
		lines = append(lines, "("+strings.Join(rules, ", ")+")")
	}
	return strings.Join(lines, "\n")
}

func showPlacement(p *kafka.Placement) string {
	text := fmt.Sprintf("leader %s  epoch %d  replicas %s  isr %s", scenario.NodeName(p.Leader), p.Epoch, list(p.Replicas), list(p.ISR))
	for i, ids := range [][]kafka.NodeID{p.ELR, p.Adding, p.Removing} {
		if len(ids) > 0 {
			text += fmt.Sprintf("  %s %s", []string{"elr", "adding", "removing"}[i], list(ids))
		}
	}
	if p.LastKnown != scenario.NoLeader {
		text += fmt.Sprintf("  last known leader %d", p.LastKnown)
	}
	return text
}

func (c *cluster) showNode(p *kafka.Partition, n *kafka.Node) string {
	var parts []string
	var r *kafka.Replica
	if p != nil {
		r = p.Replica(n.ID)
	}
	if r != nil && !p.Inexact {
		var values []string
		for _, span := range r.Spans() {
			values = append(values, c.values[span.Step-1])
		}
		hw := fmt.Sprint(r.HW.Max)
		if r.HW.Min < r.HW.Max {
			hw = fmt.Sprintf("%d..%d", r.HW.Min, r.HW.Max)
		}
		parts = append(parts, fmt.Sprintf("log %v", values), "hw "+hw)
	}
	if n.Process != verdict.Up {
		parts = append(parts, string(n.Process))
	}
	if n.Fenced() {
		parts = append(parts, "fenced")
	}
	if r != nil && n.Serving() {
		if leader, _ := r.Believes(); leader != p.Placement.Leader {
			parts = append(parts, "takes "+scenario.NodeName(leader)+" for the leader")
		}
	}
	return strings.Join(parts, "  ")
}

// showMoves lists what Kafka must and may do next, and how long from now.
func (c *cluster) showMoves() string {
	var lines []string
	for _, m := range c.Moves() {
		from, to := c.earliest(m)-c.Now.Min, m.When.Max-c.Now.Min
		when := fmt.Sprintf("in %s to %s", from, to)
		if to > time.Hour {
			when = fmt.Sprintf("in %s or later", from)
		}
		mood := "must"
		if m.Optional {
			mood = "may"
		}
		lines = append(lines, fmt.Sprintf("%s: %s, %s", mood, describe(m), when))
	}
	if lines == nil {
		return "nothing"
	}
	return strings.Join(lines, "\n")
}

func (c *cluster) showPlacements(factor int) string {
	placements, _ := c.Placements(factor, 100)
	var lists []string
	for _, replicas := range placements {
		lists = append(lists, list(replicas))
	}
	return strings.Join(lists, " ")
}
