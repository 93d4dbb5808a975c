// Package status shows a cluster that is up.
package status

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"highwater/harness/practice"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// Text returns the tables of a cluster at one moment.
func Text(status practice.Status) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Cluster %s is %s.\n", status.Name, status.State)
	if status.Reason != "" {
		fmt.Fprintf(&text, "Reason: %s\n", status.Reason)
	}
	if status.Nodes == nil {
		return text.String()
	}
	fmt.Fprintf(&text, "Bootstrap servers: %s\n", status.Bootstrap)
	if status.CAFile != "" {
		fmt.Fprintf(&text, "CA certificate: %s\n", status.CAFile)
	}
	if status.ClientProperties != "" {
		fmt.Fprintf(&text, "Client properties: %s\n", status.ClientProperties)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tROLE\tKAFKA\tRACK\tSTATE")
	for _, node := range status.Nodes {
		role, state := "broker", string(node.Process)
		if node.Controller && node.Broker {
			role = "combined"
		} else if node.Controller {
			role = "controller"
		}
		if node.Fenced {
			state += ", fenced"
		}
		for _, disk := range node.FailedDisks {
			state += fmt.Sprintf(", disk %d failed", disk)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", scenario.NodeName(node.ID), role, node.Kafka, cmp.Or(node.Rack, "-"), state)
	}
	if status.Partitions != nil {
		fmt.Fprintln(table, "\nPARTITION\tLEADER\tREPLICAS\tISR\tMIN ISR\tHW\tHEALTH")
	}
	for _, p := range status.Partitions {
		hw := "-"
		if p.HW != nil {
			hw = strconv.FormatInt(*p.HW, 10)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n", p.Partition, scenario.NodeName(p.Leader), trace.List(p.Replicas), trace.List(p.ISR), p.MinISR, hw, partitionHealth(p))
	}
	writeCoordinators(table, status.Picture)
	if len(status.Faults) > 0 {
		fmt.Fprintln(table, "\nFROM\tTO\tTRAFFIC\tREQUESTS\tRESPONSES")
	}
	for _, fault := range status.Faults {
		from, responses := scenario.NodeName(fault.From), impairmentText(fault.Responses)
		if fault.From == trace.Clients {
			from = "clients"
		}
		if fault.DropAcks {
			responses = strings.TrimPrefix(responses+", acks dropped", "ok, ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", from, scenario.NodeName(fault.To), fault.Traffic, impairmentText(fault.Requests), responses)
	}
	table.Flush()
	reports.NewTerminal(&text).Harm(status.Harm)
	return text.String()
}

func writeCoordinators(table io.Writer, picture verdict.Picture) {
	if picture.Transactions != nil {
		fmt.Fprintln(table, "\nTRANSACTION\tSTATE\tEPOCH\tPARTITIONS")
	}
	for _, t := range picture.Transactions {
		fmt.Fprintf(table, "%q\t%s\t%d\t%s\n", t.ID, t.State, t.Epoch, strings.Trim(fmt.Sprint(t.Partitions), "[]"))
	}
	heading := "\nGROUP\tPARTITION\tOFFSET\tLAG\n"
	for _, group := range picture.Groups {
		for _, commit := range group.Offsets {
			lag := "-"
			if n, known := picture.Lag(commit); known {
				lag = strconv.FormatInt(n, 10)
			}
			fmt.Fprintf(table, "%s%q\t%s\t%d\t%s\n", heading, group.Name, commit.Partition, commit.Offset, lag)
			heading = ""
		}
	}
}

func partitionHealth(p verdict.PartitionPicture) string {
	health := "ok"
	switch {
	case p.Leader == scenario.NoLeader:
		health = "offline"
	case len(p.ISR) < p.MinISR:
		health = "under min ISR"
	case len(p.ISR) < len(p.Replicas):
		health = "under-replicated"
	}
	if p.LSO != nil && p.HW != nil && *p.LSO < *p.HW {
		health = strings.TrimPrefix(fmt.Sprintf("%s, transaction open from %d", health, *p.LSO), "ok, ")
	}
	if p.Topic == scenario.TransactionsTopic && (p.Leader == scenario.NoLeader || len(p.ISR) < p.MinISR) {
		health += ", so its transactions fail"
	}
	if p.Topic == scenario.OffsetsTopic && (p.Leader == scenario.NoLeader || len(p.ISR) < p.MinISR) {
		health += ", so its groups cannot commit"
	}
	if len(p.Adding)+len(p.Removing) > 0 {
		health += ", moving"
	}
	if len(p.ELR) > 0 {
		health += ", ELR " + trace.List(p.ELR)
	}
	return health
}

func impairmentText(i trace.Impairment) string {
	if i.Cut {
		return "cut"
	}
	var parts []string
	if i.Latency > 0 {
		parts = append(parts, "+"+i.Latency.String())
	}
	if i.Jitter > 0 {
		parts = append(parts, "jitter "+i.Jitter.String())
	}
	if i.Bandwidth > 0 {
		parts = append(parts, fmt.Sprintf("%d B/s", i.Bandwidth))
	}
	return cmp.Or(strings.Join(parts, ", "), "ok")
}
