package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"highwater/internal/text"
)

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// printable shortens a user's text, and quotes it if a terminal would not show it as it is.
func printable(words string, limit int) string {
	words = text.Clip(words, limit)
	if words == "" || strings.ContainsFunc(words, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(words)
	}
	return words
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
	case TargetGroupCoordinator:
		return "coordinator:" + t.Name
	case TargetTransactionCoordinator:
		return "txn:" + t.Name
	case TargetAlias:
		return t.Name
	case TargetClients:
		return "clients"
	case TargetNode:
	}
	return cmp.Or(t.Name, NodeName(t.Node))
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
