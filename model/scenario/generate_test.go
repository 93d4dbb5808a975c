package scenario

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"pgregory.net/rapid"
)

// builder draws a valid scenario without the reader's help.
type builder struct {
	*rapid.T
	s              *Scenario
	brokers        []Broker
	topics         []Topic
	aliases, steps []string
	loads, active  []string
}

var scenarios = rapid.Custom(func(t *rapid.T) *Scenario { return (&builder{T: t}).scenario() })

func pick[V any](b *builder, options ...V) V { return rapid.SampledFrom(options).Draw(b.T, "pick") }

func (b *builder) flip() bool               { return rapid.Bool().Draw(b.T, "flip") }
func (b *builder) upTo(least, most int) int { return rapid.IntRange(least, most).Draw(b.T, "number") }

func maybe[V any](b *builder, draw func() V) (value V) {
	if b.flip() {
		return draw()
	}
	return value
}

func some[V any](b *builder, least int, from []V) []V {
	return rapid.Permutation(from).Draw(b.T, "order")[:b.upTo(least, len(from))]
}

func (b *builder) word() string {
	return pick(b, "a", "O1", "3.10", "010", "0x1F", "1e3", "1_000", "True", "true", "null", "~", "no", "a: b", "a:b", "a, b", "# x",
		"a #x", "[x]", "{x}", "*x", "&x", "!x", "- x", "a - b", "---", "'", `"`, `\n`, "é ü", "<<", "$ x", "```", "> x", "%x", ".inf", "2024-01-02")
}

func (b *builder) text() string {
	return rapid.OneOf(
		rapid.Just(b.word()), rapid.String(), rapid.StringMatching(`[a-z][ -~]{0,12}[a-z.]`),
		rapid.StringMatching("([a-z][ -~]{0,6}\n)([ -~]{0,6}\n){0,3}"),
	).Draw(b.T, "text")
}

func (b *builder) texts(least int) []string {
	return each(make([]int, b.upTo(least, 3)), func(int) string { return b.text() })
}

func (b *builder) config() Config {
	return Config{pick(b, "min.insync.replicas", "cleanup.policy"): b.word(), "retention.ms": pick(b, "-1", "", "1000")}
}

func (b *builder) duration() Duration {
	return pick(b, Duration{Fixed: time.Duration(b.upTo(1, 1e6)) * pick(b, time.Microsecond, time.Millisecond)},
		Duration{Fixed: time.Duration(b.upTo(1, 1440)) * time.Minute},
		Duration{Sessions: float64(b.upTo(1, 40)) / 10}, Duration{Lags: float64(b.upTo(1, 8)) / 4})
}

func (b *builder) size() int { return pick(b, 1, 100, 999, 1000, 1024, 1500, 16384, 500_000) }

func (b *builder) span() *Range {
	n := int64(b.upTo(0, 5))
	return pick(b, Exactly(n), &Range{n, n + 2}, &Range{math.MinInt64, n}, &Range{n, math.MaxInt64})
}

func (b *builder) condition() Condition {
	return Condition{ELR: maybe(b, func() *bool { return new(b.flip()) }), Kafka: maybe(b, func() []Constraint {
		return some(b, 1, []Constraint{{pick(b, "=", "!=", ">", ">="), Version{3, 10, 0}, true}, {pick(b, "<", "<="), Version{4, 1, 2}, false}})
	})}
}

func (b *builder) ids() []NodeID { return Cluster{Brokers: b.brokers}.BrokerIDs() }

func (b *builder) topic() Topic {
	t := Topic{Name: fmt.Sprint(pick(b, "orders", "A.b-", "", "null"), len(b.topics)), Partitions: int32(b.upTo(1, 3)), Config: maybe(b, b.config)}
	t.ReplicationFactor = b.upTo(1, len(b.brokers))
	if b.flip() {
		t.Assignment = each(make([]int, t.Partitions), func(int) []NodeID { return some(b, 1, b.ids()) })
		t.ReplicationFactor = len(t.Assignment[0])
	}
	b.topics = append(b.topics, t)
	return t
}

func (b *builder) selection() Selection {
	t := pick(b, b.topics...)
	return Selection{t.Name, maybe(b, func() []int32 { return some(b, 1, []int32{0, 1, 2}[:t.Partitions]) })}
}

func (b *builder) members() Targets {
	targets := Nodes(b.ids()...)
	if rack := b.brokers[0].Rack; rack != "" {
		targets = append(targets, Target{Kind: TargetRack, Name: rack})
	}
	for _, alias := range b.aliases {
		targets = append(targets, Target{Kind: TargetAlias, Name: alias})
	}
	return targets
}

func (b *builder) roles(within Selection) Targets {
	p := Partition{Topic: b.topics[0].Name}
	if within.Topic != "" {
		p = Partition{within.Topic, append(slices.Clone(within.Partitions), 0)[0]}
	}
	return Targets{{Kind: TargetLeader, Partition: p}, {Kind: TargetFollower, Partition: p}}
}

func (b *builder) brokerTargets() Targets {
	return some(b, 1, slices.Concat(b.roles(b.selection()), b.members()))
}

func (b *builder) targets(within Selection) Targets {
	all := slices.Concat(b.roles(within), Targets{{Kind: TargetActiveController}}, b.members())
	if b.s.Cluster.Controllers != Combined {
		all = append(all, Nodes(b.s.Cluster.ControllerIDs()...)...)
	}
	return some(b, 1, all)
}

func (b *builder) link() Link {
	within := b.selection()
	l := Link{b.targets(within), maybe(b, func() Targets { return b.targets(within) }),
		pick(b, AllTraffic, ReplicationTraffic, ControllerTraffic), pick(b, BothDirections, Requests, Responses), b.flip()}
	if b.flip() {
		l.From, l.Traffic = Targets{{Kind: TargetClients}}, pick(b, AllTraffic, ClientTraffic)
	}
	return l
}

func (b *builder) scenario() *Scenario {
	ids := pick(b, []NodeID{1, 2, 3}, []NodeID{0}, []NodeID{2, 7, 100, 101})
	for _, id := range ids {
		b.brokers = append(b.brokers, Broker{id, pick(b, "", "a", "1", "eu west:1")})
	}
	b.s = &Scenario{
		Name: pick(b, "x", "3.10", "two words"), Title: maybe(b, b.text), Description: maybe(b, b.text),
		Tags: maybe(b, func() []string { return some(b, 1, []string{"slow", "kafka:4"}) }), Requires: b.condition(),
		Cluster: Cluster{
			Brokers: slices.Clone(b.brokers), Controllers: pick(b, OneController, ThreeControllers, Combined), DefaultTimers: b.flip(),
			Config: maybe(b, b.config), Kafka: pick(b, Version{}, Version{3, 9, 0}),
		},
	}
	for i := range b.upTo(1, 2) {
		b.s.Topics = append(b.s.Topics, b.topic())
		b.s.Claims = append(b.s.Claims, Claim{fmt.Sprint("claim-", i), b.text(), maybe(b, b.text), maybe(b, func() []RecordedVerdict {
			return some(b, 1, []RecordedVerdict{{b.condition(), Refuted}, {b.condition(), Confirmed}})
		})})
	}
	for range b.upTo(0, 10) {
		for _, action := range b.actions() {
			b.s.Steps = append(b.s.Steps, b.step(action))
		}
	}
	return b.s
}

// actions returns one action, or a fault and its undoing, so that every node is running in between.
func (b *builder) actions() []Action {
	nodes := Nodes(some(b, 1, b.ids())...)
	acks := func() Acks { return pick(b, AcksAll, AcksOne, AcksNone) }
	switch pick(b, slices.Concat(Verbs(), []string{"", "load"})...) {
	case "produce":
		p := Produce{Selection: b.selection(), Acks: acks(), Timeout: maybe(b, b.duration), Values: maybe(b, func() []string { return b.texts(1) })}
		p.Via = maybe(b, func() Targets { return Targets{pick(b, append(b.roles(p.Selection), nodes[0])...)} })
		if p.Values == nil {
			p.Count, p.Size = b.upTo(1, 100), b.size()
		}
		return []Action{p}
	case "kill", "stop", "start", "wipe":
		return []Action{SignalNodes{pick(b, Kill, Stop), nodes}, SignalNodes{Wipe, nodes}, SignalNodes{Start, nodes}}
	case "pause", "resume":
		roles := b.roles(b.selection())[:1]
		return []Action{SignalNodes{Pause, roles}, SignalNodes{Resume, roles}}
	case "cut":
		return []Action{Cut{b.link()}}
	case "isolate":
		return []Action{Isolate{b.targets(b.selection())}}
	case "slow":
		return []Action{Slow{b.link(), b.duration(), maybe(b, b.duration), int64(maybe(b, b.size))}}
	case "drop_acks":
		return []Action{DropAcks{b.brokerTargets()}}
	case "heal":
		return []Action{pick(b, Heal{All: true}, Heal{Link: b.link()})}
	case "alter":
		return []Action{pick(b, Alter{Topic: b.selection().Topic, Config: b.config()}, Alter{Cluster: true, Unset: []string{"a.b"}},
			Alter{Brokers: b.brokerTargets(), Config: b.config(), Unset: []string{"a", "b"}}, Alter{Features: map[string]int16{"kraft.version": 1}})}
	case "create_topic":
		return []Action{CreateTopic{b.topic()}}
	case "reassign":
		move := pick(b, Reassign{Cancel: true}, Reassign{Replicas: some(b, 1, b.ids())}, Reassign{ReplicationFactor: 1, Throttle: int64(b.size())})
		move.Selection = b.selection()
		return []Action{move}
	case "elect":
		return []Action{Elect{maybe(b, b.selection), b.flip()}}
	case "add_broker":
		b.brokers = append(b.brokers, Broker{NodeID(200 + len(b.brokers)), pick(b, "", "a", "new")})
		return []Action{AddBroker{b.brokers[len(b.brokers)-1]}}
	case "roll":
		roll := pick(b, Roll{}, Roll{ToCurrent: true}, Roll{To: Version{4, 1, 0}, Nodes: b.targets(b.selection())})
		roll.How, roll.Config, roll.WaitForISR = pick(b, Stop, Kill), maybe(b, b.config), b.flip()
		roll.Careful = b.flip()
		return []Action{roll}
	case "load":
		if b.active != nil {
			name := b.active[0]
			b.active = nil
			return []Action{StopLoad{name}}
		}
		l := Load{Name: fmt.Sprint("load", len(b.loads)), Selection: b.selection(), Group: maybe(b, b.word), Rate: pick(b, 0, 5, 200),
			Count: pick[int64](b, 0, 7), Size: b.size(), Acks: acks(), Retries: pick(b, 0, 3, math.MaxInt32),
			Linger: pick(b, 0, 5*time.Millisecond), BatchSize: maybe(b, b.size), Timeout: maybe(b, b.duration)}
		l.Idempotent = l.Acks == AcksAll && b.flip()
		b.loads, b.active = append(b.loads, l.Name), []string{l.Name}
		return []Action{l}
	case "wait":
		return []Action{pick(b, Wait{}, Wait{Settled: true}, Wait{For: b.duration()})}
	case "external":
		return []Action{External{b.text()}}
	}
	return []Action{nil}
}

func (b *builder) step(action Action) Step {
	step := Step{Action: action, Note: maybe(b, b.text)}
	if _, wait := action.(Wait); !wait {
		step.NoSettle = b.flip()
	}
	if b.flip() {
		step.ID = fmt.Sprint("step-", len(b.steps))
		b.steps = append(b.steps, step.ID)
	}
	if _, signal := action.(SignalNodes); signal && b.flip() {
		step.As = fmt.Sprint("Kept", len(b.aliases))
		b.aliases = append(b.aliases, step.As)
	}
	if signal, _ := action.(SignalNodes); signal.Signal == Stop {
		step.Grace = maybe(b, b.duration)
	}
	for range b.upTo(0, 2) {
		step.Expect = append(step.Expect, b.expectation(step))
	}
	return step
}

func (b *builder) expectation(step Step) Expectation {
	set := func() Targets { return maybe(b, func() Targets { return some(b, 0, b.members()) }) }
	values := func() []string { return b.texts(0) }
	e := Expectation{
		Selection: maybe(b, b.selection), When: b.condition(), Claim: pick(b, "", b.s.Claims[0].ID),
		Leader: maybe(b, func() Targets { return some(b, 1, append(b.members(), Target{Node: NoLeader})) }),
		ISR:    set(), ELR: set(), Adding: set(), Removing: set(), Replicas: set(), Fenced: set(),
		ISRSize: b.span(), Racks: maybe(b, b.span),
	}
	if b.flip() {
		e.Seen, e.Since = b.span(), pick(b, append([]string{""}, b.steps...)...)
		return e
	}
	e.HW, e.For, e.Readable = maybe(b, b.span), maybe(b, b.duration), maybe(b, values)
	e.LEO = maybe(b, func() map[NodeID]Range { return map[NodeID]Range{pick(b, b.ids()...): *b.span()} })
	if e.Config = maybe(b, b.config); e.Config != nil && b.flip() {
		e.Node = b.targets(e.Selection)
	}
	if b.flip() {
		e.Log = &LogExpectation{b.targets(e.Selection), regexp.MustCompile(pick(b, `ISR: \d+`, "a|b", "Shrinking ISR")), *b.span()}
	}
	if e.For.IsZero() {
		e.Exited, e.Violates = set(), maybe(b, func() []Guarantee { return some(b, 0, Guarantees()) })
	}
	if !step.Grace.IsZero() {
		e.Result = some(b, 1, []Result{ResultOK, ResultKilled})
	}
	switch row, _, _ := lookUp(step.Action); row.name {
	case "roll", "add_broker":
		e.Result = some(b, 1, []Result{ResultOK, ResultExited, ResultNotJoined})
	case "produce", "alter", "reassign", "elect":
		e.Result = some(b, 1, []Result{ResultOK, ResultNoReply, "NOT_ENOUGH_REPLICAS"})
	}
	if b.loads == nil || b.flip() {
		e.Lost = maybe(b, values)
		return e
	}
	e.Load = &LoadExpectation{Name: pick(b, b.loads...), Results: maybe(b, func() map[Result]Range {
		return map[Result]Range{ResultOK: *b.span(), "REQUEST_TIMED_OUT": *b.span()}
	})}
	for _, figure := range some(b, 1, []Figure{FigureLost, FigureDuplicated, FigureReordered, FigureOutage, FigureP50, FigureP99, FigureThroughput}) {
		own, other := &Bound{Number: int64(b.upTo(0, 9))}, &Bound{Load: pick(b, b.loads...)}
		if figure.IsDuration() {
			own = &Bound{Duration: maybe(b, b.duration)}
		}
		e.Load.Figures = append(e.Load.Figures, pick(b, FigureBounds{figure, own, own}, FigureBounds{figure, nil, own},
			FigureBounds{figure, other, nil}, FigureBounds{figure, own, other}))
	}
	return e
}
