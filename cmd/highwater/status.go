package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"highwater/harness/practice"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const watchInterval = 500 * time.Millisecond

func newStatusCommand() *cobra.Command {
	var on onFlag
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the brokers, ISRs and high watermarks of the cluster that is up",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := on.find(cmd)
			if err != nil {
				return err
			}
			if watch {
				return watchStatus(cmd, client, asJSON)
			}
			status, err := client.Status(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), status)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), statusText(status))
			return err
		},
	}
	on.add(cmd)
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show each change until the cluster ends; with --json, one line for each")
	return cmd
}

// watchStatus redraws a terminal, and adds to anything else.
func watchStatus(cmd *cobra.Command, client *practice.Client, asJSON bool) error {
	for shown := ""; ; {
		status, err := client.Status(cmd.Context())
		if errors.Is(err, practice.ErrGone) {
			cmd.PrintErrln("The cluster has ended.")
			return nil
		} else if err != nil {
			return err
		}
		line, err := json.Marshal(status)
		if err != nil {
			return err
		}
		if string(line) != shown {
			shown = string(line)
			frame := shown + "\n"
			if !asJSON {
				frame = watchFrame(cmd.OutOrStdout(), time.Now().Format(time.TimeOnly)+"  "+statusText(status))
			}
			if _, err := io.WriteString(cmd.OutOrStdout(), frame); err != nil {
				return err
			}
		}
		select {
		case <-time.After(watchInterval):
		case <-cmd.Context().Done():
			return exitWith(verdict.ExitInterrupted)
		}
	}
}

func watchFrame(out io.Writer, text string) string {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return text + "\n"
	}
	lines := strings.SplitAfter(text, "\n")
	if _, rows, err := term.GetSize(int(file.Fd())); err == nil && rows > 2 && len(lines) > rows {
		lines = append(lines[:rows-2], fmt.Sprintf("and %d more lines\n", len(lines)-rows+1))
	}
	const clearScreen = "\x1b[H\x1b[2J"
	return clearScreen + strings.Join(lines, "")
}

func statusText(status practice.Status) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Cluster %s is %s.\n", status.Name, status.State)
	if status.Reason != "" {
		fmt.Fprintf(&text, "Reason: %s\n", status.Reason)
	}
	if status.Nodes == nil {
		return text.String()
	}
	fmt.Fprintf(&text, "Bootstrap servers: %s\n", status.Bootstrap)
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
	return text.String()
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
