package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// String says in one short line what the step does.
func (s Step) String() string {
	line := describeAction(s.Action) + when(!s.Grace.IsZero(), " with "+s.Grace.String()+" of grace")
	if s.As != "" {
		line += " as " + s.As
	}
	return line
}

func describeAction(action Action) string {
	switch a := action.(type) {
	case nil:
		return "check"
	case Produce:
		return describeProduce(a)
	case Cut:
		return "cut " + describeLink(a.Link)
	case Slow:
		return "slow " + describeLink(a.Link) + when(!a.Latency.IsZero(), " by "+a.Latency.String()) +
			when(!a.Jitter.IsZero(), ", jitter "+a.Jitter.String()) + when(a.Bandwidth > 0, ", "+formatBytes(a.Bandwidth)+"/s")
	case Heal:
		if a.All {
			return "heal all"
		}
		return "heal " + describeLink(a.Link)
	case Alter:
		return describeAlter(a)
	case CreateTopic:
		return fmt.Sprintf("create topic %s, %s, RF %d", a.Name, plural(int64(a.Partitions), "partition"), a.ReplicationFactor)
	case Reassign:
		if a.Cancel {
			return fmt.Sprint("cancel reassignment of ", a.Selection)
		}
		goal := fmt.Sprintf("RF %d", a.ReplicationFactor)
		if a.Replicas != nil {
			goal = "[" + Nodes(a.Replicas...).String() + "]"
		}
		return fmt.Sprintf("reassign %s to %s", a.Selection, goal) + when(a.Throttle > 0, " at "+formatBytes(a.Throttle)+"/s")
	case Elect:
		return "elect " + electionType(a) + when(a.Topic != "", fmt.Sprint(" for ", a.Selection))
	case AddBroker:
		return "add broker " + NodeName(a.ID) + when(a.Rack != "", " in rack "+a.Rack)
	case Roll:
		return "roll " + when(a.Nodes == nil, "all brokers") + when(a.Nodes != nil, a.Nodes.String()) + when(a.How == Kill, " by kill") +
			when(a.ToCurrent, " to current") + when(!a.To.IsZero(), " to "+a.To.String()) + when(len(a.Config) > 0, " with "+few(assignments(a.Config)))
	case Load:
		return "start load" + when(a.Name != defaultLoadName, " "+a.Name) + fmt.Sprintf(" on %s, acks=%s", a.Selection, a.Acks) +
			when(a.Rate > 0, fmt.Sprintf(", %d/s", a.Rate)) + when(a.Count > 0, ", "+plural(a.Count, "record"))
	case StopLoad:
		return "stop load" + when(a.Name != defaultLoadName, " "+a.Name)
	case Wait:
		if a.Settled {
			return "wait until settled"
		}
		return "wait " + a.For.String()
	case External:
		return "external: " + printable(strings.Join(strings.Fields(a.Description), " "), 60)
	}
	return action.Verb() + " " + targetsOf(action).String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func plural(n int64, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")) }

// printable shortens a user's text, and quotes it if a terminal would not show it as it is.
func printable(text string, limit int) string {
	text = clip(text, limit)
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func few(items []string) string {
	const most = 3
	if len(items) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func assignments[V any](settings map[string]V) []string {
	return each(slices.Sorted(maps.Keys(settings)), func(name string) string {
		return name + "=" + printable(fmt.Sprint(settings[name]), 30)
	})
}

func electionType(e Elect) string {
	if e.Unclean {
		return "unclean"
	}
	return "preferred"
}

func describeProduce(p Produce) string {
	records := plural(int64(p.Records()), "record")
	if p.Values != nil && len(p.Values) <= 4 {
		records = few(each(p.Values, func(value string) string { return printable(value, 20) }))
	}
	return fmt.Sprintf("produce %s to %s%s, acks=%s", records, p.Selection, when(p.Via != nil, " via "+p.Via.String()), p.Acks)
}

func describeLink(l Link) string {
	to := "all"
	if l.To != nil {
		to = l.To.String()
	}
	return when(l.Traffic != AllTraffic && l.Traffic != "", string(l.Traffic)+" ") + l.From.String() + " -> " + to +
		when(l.Direction != BothDirections && l.Direction != "", " ("+string(l.Direction)+")")
}

func describeAlter(a Alter) string {
	scope := a.Topic
	switch {
	case a.Features != nil:
		return "alter features: " + few(assignments(a.Features))
	case a.Cluster:
		scope = "cluster"
	case a.Brokers != nil:
		scope = "broker " + a.Brokers.String()
	}
	unset := each(a.Unset, func(name string) string { return "unset " + name })
	return "alter " + scope + ": " + few(append(assignments(a.Config), unset...))
}

// formatBytes uses the largest unit that is exact.
func formatBytes(n int64) string {
	for _, unit := range []string{"GiB", "GB", "MiB", "MB", "KiB", "KB"} {
		if size := int64(sizeUnits[strings.ToLower(unit)]); n > 0 && n%size == 0 {
			return fmt.Sprintf("%d%s", n/size, unit)
		}
	}
	return fmt.Sprintf("%dB", n)
}

// String returns the target as scenarios write it.
func (t Target) String() string {
	switch t.Kind {
	case TargetLeader:
		return "leader"
	case TargetFollower:
		return "follower"
	case TargetActiveController:
		return "controller"
	case TargetRack:
		return "rack:" + t.Name
	case TargetAlias:
		return t.Name
	case TargetClients:
		return "clients"
	}
	return NodeName(t.Node)
}

// String returns the targets with commas between them, or "none".
func (t Targets) String() string {
	if len(t) == 0 {
		return "none"
	}
	return strings.Join(each(t, Target.String), ", ")
}

// String returns the duration as scenarios write it.
func (d Duration) String() string {
	switch {
	case d.Sessions != 0:
		return strconv.FormatFloat(d.Sessions, 'f', -1, 64) + " session"
	case d.Lags != 0:
		return strconv.FormatFloat(d.Lags, 'f', -1, 64) + " lag"
	}
	return zeroUnits.Replace(d.Fixed.String())
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// String returns the range as "3", "at least 1", "at most 5" or "1 to 5".
func (r Range) String() string {
	switch {
	case r.Min == r.Max:
		return fmt.Sprint(r.Min)
	case r.Min == math.MinInt64 && r.Max == math.MaxInt64:
		return "any"
	case r.Max == math.MaxInt64:
		return fmt.Sprintf("at least %d", r.Min)
	case r.Min == math.MinInt64:
		return fmt.Sprintf("at most %d", r.Max)
	}
	return fmt.Sprintf("%d to %d", r.Min, r.Max)
}

// String returns the constraint as scenarios write it.
func (c Constraint) String() string {
	if c.WholeLine {
		return fmt.Sprintf("%s%d.%d", c.Operator, c.Version.Major, c.Version.Minor)
	}
	return c.Operator + c.Version.String()
}

// String returns the condition as in "Kafka >=3.7, <4.3 and ELR on", or "always".
func (c Condition) String() string {
	var parts []string
	if len(c.Kafka) > 0 {
		parts = append(parts, "Kafka "+strings.Join(each(c.Kafka, Constraint.String), ", "))
	}
	if c.ELR != nil {
		parts = append(parts, "ELR "+when(*c.ELR, "on")+when(!*c.ELR, "off"))
	}
	if parts == nil {
		return "always"
	}
	return strings.Join(parts, " and ")
}

// String returns "0", "1" or "all".
func (a Acks) String() string {
	if a == AcksAll {
		return "all"
	}
	return strconv.Itoa(int(a))
}

// String returns the selection as "orders-0", "orders-0,2", "orders" or "every partition".
func (s Selection) String() string {
	switch {
	case s.Topic == "":
		return "every partition"
	case s.Partitions == nil:
		return s.Topic
	case len(s.Partitions) > 6:
		return fmt.Sprintf("%d partitions of %s", len(s.Partitions), s.Topic)
	}
	return s.Topic + "-" + strings.Join(each(s.Partitions, func(p int32) string { return fmt.Sprint(p) }), ",")
}
