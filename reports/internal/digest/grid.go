package digest

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Column is a version of Kafka with ELR on or off.
type Column struct {
	Kafka scenario.Version `json:"kafka"`
	ELR   bool             `json:"elr"`
}

// ColumnOf returns the column of a run.
func ColumnOf(run *verdict.Run) Column { return Column{run.Kafka, run.ELR} }

// Setting is "on" or "off", or empty for a version that has no ELR.
func (c Column) Setting() string {
	switch {
	case c.ELR:
		return "on"
	case c.Kafka.AtLeast(4, 0):
		return "off"
	}
	return ""
}

func (c Column) String() string {
	if c.Setting() == "" {
		return c.Kafka.String()
	}
	return c.Kafka.String() + ", ELR " + c.Setting()
}

func (c Column) compare(other Column) int {
	return cmp.Or(c.Kafka.Compare(other.Kafka), cmp.Compare(c.Setting(), other.Setting()))
}

// Cell is the runs of one scenario in one column, worst first. There are several with --repeat.
type Cell []*verdict.Run

// Mixed is the verdict of a claim that repeats of one run disagree about.
const Mixed scenario.Verdict = "mixed"

// decided reports whether a run says anything about Kafka.
func decided(run *verdict.Run) bool {
	return run.Outcome != verdict.Inconclusive && run.Outcome != verdict.Interrupted && run.Outcome != verdict.Skipped
}

// with adds a run. A skipped one gives way to any other: before 4.0, --elr on shares a cell with --elr off.
func (c Cell) with(run *verdict.Run) Cell {
	c = slices.Insert(c, sort.Search(len(c), func(i int) bool { return worstFirst(c[i], run) > 0 }), run)
	if len(c) > 1 && c[len(c)-1].Outcome == verdict.Skipped {
		return c[:len(c)-1]
	}
	return c
}

// Outcome is the worst of the runs' outcomes, or empty if there are no runs.
func (c Cell) Outcome() verdict.Outcome {
	if len(c) == 0 {
		return ""
	}
	return c[0].Outcome
}

// Standing is the worst of the runs' standings, or empty if there are no runs.
func (c Cell) Standing() verdict.Outcome {
	if len(c) == 0 {
		return ""
	}
	return Standing(c[0])
}

// Verdict returns the verdict on a claim and whether it is not the recorded one. It is empty
// if no run has the claim or all were skipped. A run that the environment spoiled tests nothing.
func (c Cell) Verdict(id string) (result scenario.Verdict, surprising bool) {
	for _, run := range c {
		i := slices.IndexFunc(run.Claims, func(claim verdict.Claim) bool { return claim.ID == id })
		if i < 0 || run.Outcome == verdict.Skipped {
			continue
		}
		switch claim := run.Claims[i]; {
		case !decided(run) || claim.Verdict == scenario.Untested:
			result = cmp.Or(result, scenario.Untested)
		case result == "" || result == scenario.Untested || result == claim.Verdict:
			result, surprising = claim.Verdict, surprising || Surprising(claim)
		default:
			return Mixed, true
		}
	}
	return result, surprising
}

// Row is one scenario across the columns of a grid.
type Row struct {
	Scenario, Title string
	// Claims gives each claim's id, text and source. Its verdicts are in the cells.
	Claims []verdict.Claim
	Cells  []Cell
}

// Grid is runs by scenario and column.
type Grid struct {
	Columns []Column
	Rows    []Row
}

// NewGrid sorts runs into a grid. A column in which everything was skipped is left out, unless all are.
func NewGrid(runs []*verdict.Run) Grid { return newGrid(runs, ColumnOf) }

func newGrid(runs []*verdict.Run, columnOf func(*verdict.Run) Column) Grid {
	var g Grid
	allSkipped := !slices.ContainsFunc(runs, func(run *verdict.Run) bool { return run.Outcome != verdict.Skipped })
	for _, run := range runs {
		if allSkipped || run.Outcome != verdict.Skipped {
			g.Columns = append(g.Columns, columnOf(run))
		}
	}
	slices.SortFunc(g.Columns, Column.compare)
	g.Columns = slices.Compact(g.Columns)
	rows := map[string]int{}
	for _, run := range runs {
		if _, ok := rows[run.Scenario]; !ok {
			rows[run.Scenario] = len(g.Rows)
			g.Rows = append(g.Rows, Row{Scenario: run.Scenario, Title: run.Title, Cells: make([]Cell, len(g.Columns))})
		}
		row := &g.Rows[rows[run.Scenario]]
		if i := slices.Index(g.Columns, columnOf(run)); i >= 0 {
			row.Cells[i] = row.Cells[i].with(run)
		}
		for _, claim := range run.Claims {
			if !slices.ContainsFunc(row.Claims, func(c verdict.Claim) bool { return c.ID == claim.ID }) {
				row.Claims = append(row.Claims, verdict.Claim{ID: claim.ID, Text: claim.Text, Source: claim.Source})
			}
		}
	}
	slices.SortFunc(g.Rows, func(a, b Row) int { return cmp.Compare(a.Scenario, b.Scenario) })
	return g
}

// Group is the columns that have one value in common.
type Group struct {
	Value string `json:"value"`
	// Where names the columns, such as "3.7.2–4.4.0".
	Where string `json:"where"`
	// Link opens the newest of those runs in report.html, at the step of a Difference.
	Link    string `json:"link,omitempty"`
	columns []int
}

// Groups sorts the columns by a value of each, in the order of their first columns. An empty value is in no group.
func (g Grid) Groups(value func(column int) string) []Group {
	values := make([]string, len(g.Columns))
	var groups []Group
	for i := range values {
		if values[i] = value(i); values[i] == "" {
			continue
		}
		at := slices.IndexFunc(groups, func(group Group) bool { return group.Value == values[i] })
		if at < 0 {
			at, groups = len(groups), append(groups, Group{Value: values[i]})
		}
		groups[at].columns = append(groups[at].columns, i)
	}
	for i := range groups {
		groups[i].Where = g.where(values, groups[i].Value)
	}
	return groups
}

// where merges adjacent versions, and names the ELR setting only where the other one ran and differs.
func (g Grid) where(values []string, value string) string {
	type stretch struct {
		from, to scenario.Version
		setting  string
	}
	var stretches []stretch
	adjacent := false
	for first := 0; first < len(g.Columns); {
		version, end := g.Columns[first].Kafka, first+1
		for end < len(g.Columns) && g.Columns[end].Kafka == version {
			end++
		}
		at := slices.Index(values[first:end], value)
		if at >= 0 {
			setting := ""
			if slices.ContainsFunc(values[first:end], func(v string) bool { return v != value }) {
				setting = " with ELR " + cmp.Or(g.Columns[first+at].Setting(), "off")
			}
			if last := len(stretches) - 1; adjacent && stretches[last].setting == setting {
				stretches[last].to = version
			} else {
				stretches = append(stretches, stretch{version, version, setting})
			}
		}
		adjacent, first = at >= 0, end
	}
	parts := make([]string, len(stretches))
	for i, s := range stretches {
		parts[i] = s.from.String()
		if s.to != s.from {
			parts[i] += "–" + s.to.String()
		}
		parts[i] += s.setting
	}
	return strings.Join(parts, ", ")
}
