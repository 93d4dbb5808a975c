package expect

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Group is a consumer group at one moment.
type Group struct {
	trace.GroupProbe
	// Scripted is nil unless a consume step has read in it.
	Scripted *trace.GroupFigures
}

func (r recorder) consumed() {
	if r.Consumed == nil {
		return
	}
	for _, reply := range r.facts.Replies {
		if reply.Call != nil {
			r.values("consumed", "", r.Consumed, *cmp.Or(reply.Call.Values, &trace.Read{}))
		}
	}
}

// group checks what is expected of a group.
func (r recorder) group() {
	if r.Group == nil {
		return
	}
	i := slices.IndexFunc(r.facts.Groups, func(g Group) bool { return g.Name == r.Group.Name })
	figure := func(key string, wanted *scenario.Range, check func(Group, string, scenario.Range)) {
		if wanted != nil && i < 0 {
			r.unknown(key, r.Group.Name, wanted.String())
		} else if wanted != nil {
			check(r.facts.Groups[i], key, *wanted)
		}
	}
	figure("offset", r.Group.Offset, r.groupOffsets)
	figure("lag", r.Group.Lag, r.groupLag)
	figure("redelivered", r.Group.Redelivered, r.groupCount(func(f *trace.GroupFigures) int64 { return f.Redelivered }))
	figure("skipped", r.Group.Skipped, r.groupCount(func(f *trace.GroupFigures) int64 { return f.Skipped }))
	figure("rebalances", r.Group.Rebalances, r.groupRebalances)
}

func noCoordinator(g Group) string { return "group " + g.Name + " has no coordinator that answers" }

func offsetText(offsets scenario.Range) string {
	if offsets == *scenario.Exactly(scenario.NoOffset) {
		return "none"
	}
	return offsets.String()
}

func (r recorder) groupOffsets(g Group, key string, wanted scenario.Range) {
	for _, p := range r.facts.Partitions {
		switch offset, name := g.Offset(p.ID), g.Name+" in "+p.ID.String(); {
		case !r.Covers(p.ID):
		case g.Result != scenario.ResultOK:
			r.unmeasured(key, name, offsetText(wanted), noCoordinator(g))
		default:
			// No commit is not a low one.
			holds := wanted.Contains(offset) && (offset != scenario.NoOffset || wanted.Min == wanted.Max)
			r.record(key, name, offsetText(wanted), offsetText(*scenario.Exactly(offset)), holds)
		}
	}
}

// groupLag counts from the log's start where there is no commit, and counts a commit beyond the log as no lag.
func (r recorder) groupLag(g Group, key string, wanted scenario.Range) {
	var lag *scenario.Range
	for _, p := range r.facts.Partitions {
		switch from := g.Offset(p.ID); {
		case !r.Covers(p.ID):
		case g.Result != scenario.ResultOK:
			r.unmeasured(key, g.Name, wanted.String(), noCoordinator(g))
			return
		case p.Silent:
			r.unmeasured(key, g.Name, wanted.String(), p.ID.String()+" has no leader that answers")
			return
		case p.HW == nil:
			r.unknown(key, g.Name, wanted.String())
			return
		default:
			lag = cmp.Or(lag, &scenario.Range{})
			lag.Min, lag.Max = lag.Min+max(p.HW.Min-max(from, p.Start.Max), 0), lag.Max+max(p.HW.Max-max(from, p.Start.Min), 0)
		}
	}
	if lag != nil {
		r.within(key, g.Name, wanted, *lag)
	}
}

func (r recorder) groupCount(of func(*trace.GroupFigures) int64) func(Group, string, scenario.Range) {
	return func(g Group, key string, wanted scenario.Range) {
		switch figures := cmp.Or(g.Wire, g.Scripted); {
		case figures == nil:
			r.unmeasured(key, g.Name, wanted.String(), "no member of group "+g.Name+" was seen to read")

		case g.Wire != nil && g.Scripted != nil:
			// Only a trace from before revision 4 has the two apart.
			r.unmeasured(key, g.Name, wanted.String(), "group "+g.Name+" has had both scripted members and others, whose reads are not held against each other")
		case figures.Unsure != "":
			r.unmeasured(key, g.Name, wanted.String(), figures.Unsure)
		default:
			r.harm = key == "skipped" && of(figures) > wanted.Max
			r.within(key, g.Name, wanted, *scenario.Exactly(of(figures)))
		}
	}
}

func (r recorder) groupRebalances(g Group, key string, wanted scenario.Range) {
	if g.Wire == nil {
		r.unmeasured(key, g.Name, wanted.String(), "no load, app or outside client was seen in group "+g.Name)
	} else {
		r.within(key, g.Name, wanted, *scenario.Exactly(g.Wire.Rebalances))
	}
}
