// Package describe reads the output of kafka-topics --describe, from any version of the tool.
package describe

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// maxBrokers bounds the distinct ids in one file.
const maxBrokers = 10_000

var (
	topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	firstRow  = regexp.MustCompile(`(?im)^[^#\n]*\btopic:\s*\S+\s.*\bpartition(count)?:\s*\d+\s.*(leader|replicationfactor):`)
	idsOnly   = regexp.MustCompile(`^[\s,]*\d[\d,\s]*$`)
	toolError = regexp.MustCompile(`^(Error while executing|Exception in thread)`)
)

// Recognizes reports whether a text has a row or a header of the tool's output.
func Recognizes(text string) bool { return firstRow.MatchString(text) }

type topic struct {
	forecast.Topic
	// count is the header's PartitionCount, or 0 with no header.
	count int
	// lines has the line of each partition.
	lines []int
}

type parser struct {
	file   string
	line   int
	topics []*topic
	byName map[string]*topic
	// leading are the brokers in an ISR that has a leader, and holding those with a replica that is not being added.
	leading, holding map[scenario.NodeID]bool
	// running is empty unless the text lists the brokers that are up. Observed counts the partitions that have observers.
	running  map[scenario.NodeID]bool
	observed int
	cluster  forecast.Cluster
	// spare is how many more rows headers may reserve room for, which is no more than the text has lines.
	spare int
	// after is what the line above was: a row, a header, or anything else.
	after label
}

// Parse reads the rows in a text, and passes over prompts, warnings and the like.
func Parse(file, text string) (*forecast.Cluster, error) { return newParser(file, text).parse(text) }

func newParser(file, text string) *parser {
	return &parser{
		file: file, byName: map[string]*topic{}, leading: map[scenario.NodeID]bool{}, holding: map[scenario.NodeID]bool{},
		after: otherLabel, spare: strings.Count(text, "\n"),
	}
}

func (p *parser) parse(text string) (*forecast.Cluster, error) {
	for line := range strings.Lines(text) {
		p.line++
		if err := p.read(strings.TrimSpace(line)); err != nil {
			return nil, err
		}
	}
	return p.finish()
}

func (p *parser) errorf(format string, args ...any) error {
	return input.Errorf(p.file, p.line, format, args...)
}

const unwrap = "redirect the tool's output to a file instead of copying it from a terminal"

func (p *parser) read(line string) error {
	f, after := split(line), p.after
	p.after = otherLabel
	isRow := f.has[topicLabel] && f.has[partitionLabel]
	switch {
	case toolError.MatchString(line):
		return p.errorf("kafka-topics failed here, so its output is not whole: run it again")
	case f.repeated && (isRow || f.has[countLabel]):
		return p.errorf("two rows have run together: %s", unwrap)
	case isRow:
		p.after = partitionLabel
		return p.row(&f)
	case f.has[topicLabel] && f.has[countLabel]:
		p.after = countLabel
		return p.header(&f)
	case f.has[isrLabel], f.has[replicasLabel], f.has[addingLabel], f.has[removingLabel], f.has[elrLabel], f.has[lastKnownLabel], f.has[configsLabel],
		after == partitionLabel && idsOnly.MatchString(line),
		after == countLabel && line != "" && !strings.ContainsAny(line, " \t") && strings.ContainsAny(line, "=,"):
		return p.errorf("this is the end of a row that was wrapped or cut: %s", unwrap)
	}
	return nil
}

func (p *parser) topic(name string) (*topic, error) {
	if t := p.byName[name]; t != nil {
		return t, nil
	}
	if !topicName.MatchString(name) {
		return nil, p.errorf("%.60q is not a topic's name: %s", name, unwrap)
	}
	t := &topic{Topic: forecast.Topic{Name: name}}
	p.byName[name], p.topics = t, append(p.topics, t)
	return t, nil
}

func (p *parser) header(f *fields) error {
	t, err := p.topic(f.value[topicLabel])
	if err != nil {
		return err
	}
	count, err := p.number(f, countLabel)
	if err != nil {
		return err
	}
	t.count, t.Config = int(count), splitConfigs(f.value[configsLabel])
	room := min(t.count, p.spare)
	t.Partitions, t.lines, p.spare = slices.Grow(t.Partitions, room), slices.Grow(t.lines, room), p.spare-room
	for name, value := range t.Config {
		if err := forecast.CheckSetting(name, value); err != nil {
			return p.errorf("%v: %s", err, unwrap)
		}
	}
	return nil
}

func (p *parser) number(f *fields, l label) (int32, error) {
	n, err := strconv.ParseUint(f.value[l], 10, 31)
	if err != nil {
		return 0, p.errorf("%s is %.40q, where a number belongs: %s", labelNames[l], f.value[l], unwrap)
	}
	return int32(n), nil
}

func (p *parser) ids(f *fields, l label) ([]scenario.NodeID, error) {
	text := f.value[l]
	if text == "" || strings.EqualFold(text, "N/A") {
		return nil, nil
	}
	count := strings.Count(text, ",") + 1
	if count > forecast.MaxReplicas {
		return nil, p.errorf("%s has more than the limit of %d brokers", labelNames[l], forecast.MaxReplicas)
	}
	ids := make([]scenario.NodeID, 0, count)
	for field := range strings.SplitSeq(text, ",") {
		id, err := strconv.ParseUint(strings.TrimSpace(field), 10, 31)
		if err != nil || slices.Contains(ids, scenario.NodeID(id)) {
			return nil, p.errorf("%s is %.40q, where a list of distinct broker ids belongs: %s", labelNames[l], text, unwrap)
		}
		ids = append(ids, scenario.NodeID(id))
	}
	if l != replicasLabel {
		slices.Sort(ids)
	}
	return ids, nil
}

func (p *parser) row(f *fields) error {
	for _, l := range []label{leaderLabel, replicasLabel, isrLabel} {
		if !f.has[l] {
			return p.errorf("the row has no %s field, so it was wrapped or cut: %s", labelNames[l], unwrap)
		}
	}
	t, err := p.topic(f.value[topicLabel])
	if err != nil {
		return err
	}
	row := forecast.Partition{LastLeader: scenario.NoLeader}
	if row.Index, err = p.number(f, partitionLabel); err != nil {
		return err
	}
	if leader := f.value[leaderLabel]; leader == "-1" || strings.EqualFold(leader, "none") {
		row.Leader = scenario.NoLeader
	} else if row.Leader, err = p.number(f, leaderLabel); err != nil {
		return err
	}
	var lists [lastKnownLabel + 1][]scenario.NodeID
	for l := replicasLabel; l <= lastKnownLabel; l++ {
		if lists[l], err = p.ids(f, l); err != nil {
			return err
		}
		for _, id := range lists[l] {
			if l != lastKnownLabel && !slices.Contains(lists[replicasLabel], id) {
				return p.errorf("broker %d is in %s but not in Replicas: describe the topic again", id, labelNames[l])
			}
		}
	}
	row.Replicas, row.ISR, row.ELR = lists[replicasLabel], lists[isrLabel], lists[elrLabel]
	row.Adding, row.Removing = lists[addingLabel], lists[removingLabel]
	if observers := slices.Concat(lists[observersLabel], lists[liveObserversLabel]); observers != nil {
		row.Replicas = slices.DeleteFunc(row.Replicas, func(id scenario.NodeID) bool { return slices.Contains(observers, id) && !slices.Contains(row.ISR, id) })
		p.observed++
	}
	if last := lists[lastKnownLabel]; len(last) == 1 {
		row.LastLeader = last[0]
	}
	switch {
	case len(row.Adding) >= len(row.Replicas), len(row.Removing) >= len(row.Replicas):
		return p.errorf("the row has no replica that stays: %s", unwrap)
	case row.Leader != scenario.NoLeader && !slices.Contains(row.ISR, row.Leader):
		return p.errorf("leader %d is not in Isr, so the row was cut: %s", row.Leader, unwrap)
	}
	t.Partitions, t.lines = append(t.Partitions, row), append(t.lines, p.line)
	return p.noteBrokers(row)
}

func (p *parser) noteBrokers(row forecast.Partition) error {
	if len(row.ELR) > 0 || row.LastLeader != scenario.NoLeader {
		p.cluster.ELR = new(true)
	}
	for _, id := range row.Replicas {
		if p.cluster.AddBroker(id); len(p.cluster.Brokers) > maxBrokers {
			return p.errorf("the file names more than the limit of %d brokers", maxBrokers)
		}
		if !slices.Contains(row.Adding, id) {
			p.holding[id] = true
		}
		if row.Leader != scenario.NoLeader && slices.Contains(row.ISR, id) {
			p.leading[id] = true
		}
	}
	return nil
}

func (p *parser) finish() (*forecast.Cluster, error) {
	c := &p.cluster
	var partial []string
	for _, t := range p.topics {
		if err := p.order(t); err != nil {
			return nil, err
		}
		if len(t.Partitions) < t.count {
			partial = append(partial, fmt.Sprintf("%s (%d of %d)", t.Name, len(t.Partitions), t.count))
		}
		if len(t.Partitions) > 0 {
			c.Topics = append(c.Topics, t.Topic)
		}
	}
	if len(c.Topics) == 0 {
		return nil, input.Errorf(p.file, 0, "there is no partition row: give the output of kafka-topics --describe, "+
			"with no filter that leaves it empty")
	}
	if len(partial) > 0 {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("Rows are missing for %s. The answer is for the rows given.", text.List(partial, 3)))
	}
	if p.observed > 0 {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("Observers are left out of the replicas of %s, as if none were ever promoted.", text.Count(p.observed, "partition")))
	}
	for id := range p.running {
		c.AddBroker(id)
	}
	var down []scenario.NodeID
	for i, b := range c.Brokers {
		if len(p.running) > 0 {
			c.Brokers[i].Down = !p.running[b.ID]
		} else if p.holding[b.ID] && !p.leading[b.ID] {
			c.Brokers[i].Down, down = true, append(down, b.ID)
		}
	}
	if len(down) > 0 {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("In no ISR that has a leader, and so assumed to be down: %s.", text.Named("broker", down)))
	}
	return c, nil
}

// order sorts a topic's rows. One may come twice, as where the output of two filters was joined, but may not differ.
func (p *parser) order(t *topic) error {
	ascending := true
	for i := 1; i < len(t.Partitions); i++ {
		ascending = ascending && t.Partitions[i-1].Index < t.Partitions[i].Index
	}
	if ascending {
		return nil
	}
	first := map[int32]int{}
	var distinct []forecast.Partition
	for i, row := range t.Partitions {
		if j, seen := first[row.Index]; !seen {
			first[row.Index], distinct = i, append(distinct, row)
		} else if !reflect.DeepEqual(row, t.Partitions[j]) {
			return input.Errorf(p.file, t.lines[i], "%s-%d differs from its row on line %d: give the output of one moment",
				t.Name, row.Index, t.lines[j])
		}
	}
	slices.SortFunc(distinct, func(a, b forecast.Partition) int { return cmp.Compare(a.Index, b.Index) })
	t.Partitions = distinct
	return nil
}
