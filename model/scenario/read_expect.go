package scenario

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

var (
	// historyKeys are those that the metadata history holds.
	historyKeys = []string{"leader", "isr", "elr", "adding", "removing", "replicas", "isr_size", "racks", "fenced"}
	probeKeys   = []string{"result", "hw", "leo", "readable", "lost", "config", "log", "load", "client", "exited", "violates", "committed", "lso", "consumed", "group",
		"log_start", "latest", "drained", "active", "voters", "healthy", "fed", "missing", "repeated"}
	// partitionKeys say nothing where there is no partition.
	partitionKeys = []string{"leader", "isr", "elr", "adding", "removing", "replicas", "isr_size", "racks", "hw", "leo", "readable", "lost", "committed", "lso", "log_start", "latest"}
	groupKeys     = []string{"offset", "lag", "rebalances", "redelivered", "skipped"}
	figureKeys    = []string{"lost", "duplicated", "reordered", "outage", "p50", "p99", "throughput", "acknowledged", "abandoned", "skipped", "redelivered"}
)

// ExpectationKeys returns every key under `expect`: those that test something, and those that
// qualify a test, such as `for`, `topic` and `claim`.
func ExpectationKeys() []string { return expectForm.names() }

func (r *reader) expectation(n *node, consumes bool, result func(*node) Result, inherited Selection) Expectation {
	f := n.fields(expectForm)
	e := Expectation{
		Position:  n.Position,
		Selection: r.expected(f, inherited),
		When:      f.orEmpty("when").condition(),
		Claim:     optional(f.get("claim"), func(n *node) string { return known(n, "claim", r.claims) }, ""),
		Result:    optional(f.get("result"), func(n *node) []Result { return each(n.atLeastOne(), result) }, nil),
		Leader:    optional(f.get("leader"), r.leaders, nil),
		ISR:       optional(f.get("isr"), r.members, nil),
		ELR:       optional(f.get("elr"), r.members, nil),
		Adding:    optional(f.get("adding"), r.members, nil),
		Removing:  optional(f.get("removing"), r.members, nil),
		Replicas:  optional(f.get("replicas"), r.members, nil),
		ISRSize:   optional(f.get("isr_size"), (*node).countRange, nil),
		Racks:     optional(f.get("racks"), (*node).countRange, nil),
		HW:        optional(f.get("hw"), (*node).countRange, nil),
		LEO:       optional(f.get("leo"), r.logEnds, nil),
		Readable:  optional(f.get("readable"), (*node).values, nil),
		Committed: optional(f.get("committed"), (*node).values, nil),
		Consumed:  optional(f.get("consumed"), (*node).values, nil),
		Fed:       optional(f.get("fed"), (*node).countRange, nil),
		Missing:   optional(f.get("missing"), (*node).countRange, nil),
		Repeated:  optional(f.get("repeated"), (*node).countRange, nil),
		LSO:       optional(f.get("lso"), (*node).countRange, nil),
		LogStart:  optional(f.get("log_start"), (*node).countRange, nil),
		Latest:    optional(f.get("latest"), (*node).latest, nil),
		Drained:   optional(f.get("drained"), func(n *node) Targets { return distinct(n.atLeastOne(), r.member) }, nil),
		Active:    optional(f.get("active"), r.expectedControllers, nil),
		Voters:    optional(f.get("voters"), r.expectedControllers, nil),
		Healthy:   optional(f.get("healthy"), func(n *node) *bool { return new(n.flag()) }, nil),
		Fenced:    optional(f.get("fenced"), r.members, nil),
		Exited:    optional(f.get("exited"), r.exited, nil),
		Violates:  optional(f.get("violates"), (*node).guarantees, nil),
		Config:    optional(f.get("config"), r.expectedConfig, nil),
		For:       optional(f.get("for"), (*node).duration, Duration{}),
		Seen:      optional(f.get("seen"), (*node).seen, nil),
		Since:     optional(f.get("since"), func(n *node) string { return known(n, "step with the id", r.stepIDs) }, ""),
	}
	if key := f.first("consumed"); key != nil && !consumes {
		key.fail("consumed is what a consume step has read, and this step is none: write readable or committed")
	}
	if key := f.first("fed", "missing", "repeated"); key != nil && !r.drained {
		key.fail("%s counts the inputs up to the latest drain, and there is none so far: add `feed` and `drain` steps", key.keyword())
	}
	if key := f.first(groupKeys[:3]...); key != nil && f.get("group") == nil {
		key.fail("%s is a figure of a group: add `group: NAME` to this map", key.keyword())
	}
	if key := f.first("readable", "committed", "lost", "latest"); key != nil {
		refuseInternal(key.Position, e.Topic)
	}
	switch f.atMostOne("load", "client", "group") {
	case "group":
		// No group reads a coordinator's topic, so a step on one does not pass it on.
		if e.Group = r.groupFigures(f); f.get("topic") != nil {
			refuseInternal(f.get("topic").Position, e.Topic)
		} else if Internal(e.Topic) {
			e.Selection = r.expected(f, Selection{})
		}
	case "load":
		if key := f.first("skipped", "redelivered"); key != nil {
			key.fail("%s is a figure of a group or a client, not of a load: write `group: NAME` or `client: NAME`", key.keyword())
		}
		if key := f.first("abandoned"); key != nil {
			key.fail("abandoned is a figure of a client, not of a load: expect its results")
		}
		e.Load = r.figures(f, "load", known(f.get("load"), "load", r.loads))
	case "client":
		if r.producers[f.get("client").text] != "" {
			f.get("client").fail("the steps of a scripted producer have results of their own, and no figures: expect result, committed or lost")
		}
		e.Client = r.figures(f, "client", r.clientName(f.get("client")))
	default:
		f.refuseFigures()
		e.Lost = optional(f.get("lost"), (*node).values, nil)
	}
	var nodes Targets
	if given := f.get("node"); given != nil {
		nodes = r.targets(given, e.Selection)
	}
	if log := f.get("log"); log != nil {
		e.Log = r.logExpectation(log.fields(logForm), nodes, e.Selection)
	}
	if e.Config != nil {
		e.Node = nodes
	}
	r.checkKeys(f)
	return e
}

// checkKeys refuses keys that do not go together, and expectations that could not fail.
func (r *reader) checkKeys(f fields) {
	if f.first(historyKeys...) == nil && f.first(probeKeys...) == nil {
		f.fail("this expects nothing: add a key such as result, isr or hw")
	}
	if f.get("seen") != nil {
		f.atMostOne("seen", "for")
		if key := f.first(probeKeys...); key != nil {
			key.fail("seen looks at the metadata history, which has no %s: make expect a list, and give %[1]s its own map", key.keyword())
		}
	}
	if key := f.first("exited", "violates"); key != nil && f.get("for") != nil {
		key.fail("%s looks at the whole run so far, so it cannot go with for: expect it after a wait step", key.keyword())
	}
	if key := f.first("healthy"); key != nil && f.get("for") != nil {
		key.fail("healthy is tried once, so it cannot go with for: expect it again after a wait step")
	}
	if key := f.first("since"); key != nil && f.first("seen", "log") == nil {
		key.fail("since widens seen or log, and there is neither: add `seen: true`, or remove it")
	}
	if key := f.first("node"); key != nil && f.first("config", "log") == nil {
		key.fail("node goes with config or log: add one, or remove it")
	}
	key := f.first(partitionKeys...)
	if key == nil && f.get("node") == nil {
		key = f.first("config")
	}
	// A client may write to topics that the scenario does not name.
	if topic := f.get("topic"); key != nil && r.topicNames == nil && (topic == nil || !Internal(topic.text)) && (key.keyword() != "lost" || f.get("client") == nil) {
		key.fail("there is no topic so far, so %s says nothing: add one under topics", key.keyword())
	}
}

func (r *reader) expected(f fields, inherited Selection) Selection {
	selection := inherited
	if topic := f.get("topic"); topic != nil && topic.text == everyTopic {
		selection = Selection{}
	} else if topic != nil && r.topicName(topic) != inherited.Topic {
		selection = Selection{Topic: topic.text}
	}
	switch partition := f.get("partition"); {
	case partition == nil:
		selection.Partitions = slices.Clone(selection.Partitions)
	case partition.keyword() == "all":
		selection.Partitions = nil
	default:
		if selection.Topic == "" {
			selection.Topic = r.topicOr(nil, partition.Position)
		}
		selection.Partitions = r.partitionList(partition, selection.Topic)
	}
	return selection
}

func (n *node) latest() map[string]string {
	if n.kind == nullNode {
		n.mustBe("a map of keys to values ({} for none)")
	}
	values := map[string]string{}
	for _, e := range n.pairs("{k: v}", (*node).scalar) {
		if e.value.kind == nullNode {
			e.value.fail("latest leaves a deleted key out: remove %s", e.key.describe())
		}
		values[e.key.text] = e.value.scalar()
	}
	return values
}

func (n *node) guarantees() []Guarantee {
	list := []Guarantee{}
	for _, item := range n.set("guarantees") {
		guarantee := choice(item, Guarantees()...)
		if slices.Contains(list, guarantee) {
			item.fail("%s is listed twice: remove one", guarantee)
		}
		list = append(list, guarantee)
	}
	return list
}

func (n *node) result() Result {
	word := n.keyword()
	if slices.Contains(plainResults, word) {
		return Result(word)
	}
	name := strings.ToUpper(word)
	if slices.Contains(kafkaErrors, name) {
		return Result(name)
	}
	if now, renamed := otherErrorNames[name]; renamed {
		n.fail("Kafka's own outcome is not called %s: write %s", n.describe(), now)
	}
	advice := "write ok, sent, no_reply, no_leader or a Kafka error, such as NOT_ENOUGH_REPLICAS"
	if closest := closestResult(name); closest != "" {
		advice = fmt.Sprintf("did you mean %s?", closest)
	}
	n.fail("%s is not an outcome: %s", n.describe(), advice)
	return ""
}

func (n *node) seen() *Range {
	switch {
	case n.kind == mapNode || n.isNumber():
		return n.countRange()
	case !slices.Contains([]string{"true", "yes", "false", "no"}, n.keyword()):
		n.mustBe("true, false, a count or a range")
	case n.flag():
		return new(atLeastOnce)
	}
	return Exactly(0)
}

var atLeastOnce = Range{1, math.MaxInt64}

func (n *node) filledPairs(example string, identify func(*node) string) []entry {
	entries := n.pairs(example, identify)
	if entries == nil {
		n.fail("%s is empty: write it as in %s", n.label, example)
	}
	return entries
}

func (r *reader) logEnds(n *node) map[NodeID]Range {
	ends := map[NodeID]Range{}
	for _, e := range n.filledPairs("{1: 3, 2: 2}", func(key *node) string { return NodeName(r.brokerID(key)) }) {
		ends[e.key.nodeID()] = *e.value.countRange()
	}
	return ends
}

func (r *reader) expectedConfig(n *node) Config {
	for _, e := range n.filledPairs("{min.insync.replicas: 2}", (*node).settingName) {
		if _, replaced := r.replaced[e.key.keyword()]; replaced {
			e.key.fail("`timers: fast` replaces %s, so this would test Highwater's value: set `timers: default` under cluster", e.key.keyword())
		}
	}
	return n.config()
}

func (r *reader) logExpectation(f fields, nodes Targets, within Selection) *LogExpectation {
	if n := f.get("node"); n != nil {
		nodes = r.targets(n, within)
	}
	if nodes == nil {
		f.fail(`log needs "node", as in %s`, logForm.example)
	}
	matches := f.get("matches")
	if len(matches.scalar()) > maxPatternBytes {
		matches.fail("the pattern is longer than %d bytes, which is the limit: shorten it", maxPatternBytes)
	}
	pattern, err := regexp.Compile(matches.text)
	if err != nil {
		matches.fail(`matches is not an RE2 pattern (%q): put \ before a sign that is meant as text`,
			strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return &LogExpectation{nodes, pattern, *optional(f.get("count"), (*node).countRange, &atLeastOnce)}
}

// refuseFigures is for a map that names neither a load nor a client.
func (f fields) refuseFigures() {
	if key := f.first(slices.Concat(figureKeys[1:], []string{"results"})...); key != nil {
		key.fail("%s is a figure of a load or a client: add `load: NAME` or `client: NAME` to this map", key.keyword())
	}
	if lost := f.get("lost"); lost != nil && (lost.isNumber() || lost.kind == mapNode) {
		lost.fail("lost lists values, as in [O1] or []: for a count of records, add `load: NAME` or `client: NAME`")
	}
}

func (r *reader) groupFigures(f fields) *GroupExpectation {
	if key := f.first(slices.Concat(figureKeys[:len(figureKeys)-2], []string{"results"})...); key != nil {
		key.fail("%s is not a figure of a group, which has %s: make expect a list, and give it its own map", key.keyword(), listing(groupKeys))
	}
	if f.first(groupKeys...) == nil {
		f.get("group").fail("nothing is expected of this group: add one of %s", listing(groupKeys))
	}
	figure := func(key string) *Range { return optional(f.get(key), (*node).countRange, nil) }
	offset := optional(f.get("offset"), func(n *node) *Range {
		if word := n.keyword(); word == "none" || word == "-1" {
			return Exactly(NoOffset)
		}
		return n.countRange()
	}, nil)
	return &GroupExpectation{r.groupName(f.get("group")), offset, figure("lag"), figure("redelivered"), figure("skipped"), figure("rebalances")}
}

// figures reads what is expected of a load or a client.
func (r *reader) figures(f fields, of, name string) *LoadExpectation {
	load := &LoadExpectation{Name: name}
	if results := f.get("results"); results != nil {
		load.Results = map[Result]Range{}
		for _, e := range results.filledPairs("{ok: {min: 1}}", (*node).keyword) {
			load.Results[e.key.result()] = *e.value.countRange()
		}
	}
	for i, key := range f.names {
		if slices.Contains(figureKeys, key) {
			load.Figures = append(load.Figures, r.figure(Figure(key), f.entries[i].value))
		}
	}
	if load.Results == nil && load.Figures == nil {
		f.get(of).fail("nothing is expected of %s %s: add results or one of %s", of, name, listing(figureKeys))
	}
	return load
}

var startsAsNumber = regexp.MustCompile(`^[-+.]?\d`)

func (r *reader) figure(figure Figure, n *node) FigureBounds {
	bound := func(n *node) *Bound {
		_, isLoad := r.loads[n.text]
		switch word := n.keyword(); {
		case n.kind == scalarNode && !n.isNumber() && (isLoad || !startsAsNumber.MatchString(word) && !multiplePattern.MatchString(word)):
			return &Bound{Load: known(n, "load", r.loads)}
		case figure.IsDuration():
			return &Bound{Duration: n.duration()}
		case figure == FigureThroughput:
			return &Bound{Number: n.perSecond().count()}
		}
		return &Bound{Number: n.count()}
	}
	low, high := n.bounds()
	b := FigureBounds{figure, optional(low, bound, nil), optional(high, bound, nil)}
	if b.Min != nil && b.Max != nil && b.Max.Load == "" {
		fixed := b.Max.Duration.Sessions == 0 && b.Max.Duration.Lags == 0
		if b.Min.Number > b.Max.Number || fixed && b.Min.Duration.Fixed > b.Max.Duration.Fixed {
			n.fail("min %s is above max %s: swap them", low.text, high.text)
		}
	}
	return b
}
