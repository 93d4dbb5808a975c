package schedule

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	fewestSteps, mostSteps = 40, 60
	// Each step is chosen among so many candidates, found in at most so many draws.
	candidates, draws = 5, 80
	// drafts is how many schedules are made for each one that is kept. A rule that takes
	// several steps to reach is out of sight of the choice of one step.
	drafts = 3
	// shortTimeout is for a write that is predicted to wait.
	shortTimeout = 400 * time.Millisecond
)

// Generator makes a sequence of schedules that depends on its seed and its Model alone.
// It steers toward the rules that its earlier schedules are predicted to exercise least.
type Generator struct {
	model  Model
	seed   uint64
	random *rand.Rand
	made   int
	seen   tally
}

// tally counts the steps so far by rule, by verb and by situation.
type tally map[string]int

// NewGenerator returns a generator that has made no schedule.
func NewGenerator(seed uint64, model Model) *Generator {
	profile, _ := new(scenario.Scenario).Plan(model.Kafka, model.ELR)
	stream := fnv.New64a()
	fmt.Fprint(stream, profile.Kafka.Line(), profile.ELR)
	return &Generator{model: model, seed: seed, random: rand.New(rand.NewPCG(seed, stream.Sum64())), seen: tally{}}
}

// Next returns the next schedule. Each of its steps is possible and modelled in every state that the model allows,
// and it ends with a repair after which the cluster must be healthy.
// An error is a bug.
func (g *Generator) Next() (*scenario.Scenario, error) {
	var written []*draft
	for range drafts {
		d := &draft{model: g.model, random: g.random, scripted: g.made%2 == 1, seen: maps.Clone(g.seen), idle: tally{}, length: fewestSteps + g.random.IntN(mostSteps-fewestSteps+1)}
		if err := d.write(); err != nil {
			return nil, err
		}
		written = append(written, d)
	}
	// One that is cut short has come to a state from which no step that was drawn leads on, or no repair.
	slices.SortStableFunc(written, func(a, b *draft) int { return b.gain - a.gain })
	best := written[0]
	for _, d := range written {
		if err := d.mend(); err != nil {
			return nil, err
		}
		if len(d.before) > len(best.before) || len(d.before) == d.length {
			best = d
		}
		if len(best.before) == best.length {
			break
		}
	}
	g.seen = best.seen
	g.made++
	best.scenario.Name = fmt.Sprintf("seed-%d-%03d", g.seed, g.made)
	best.scenario.Title = fmt.Sprintf("Random schedule %d of seed %d", g.made, g.seed)
	return asFile(best.scenario)
}

// draft is a schedule that is being written.
type draft struct {
	model    Model
	random   *rand.Rand
	scenario *scenario.Scenario
	length   int
	// scripted is set if it has transactions and groups, as every second schedule does.
	scripted bool
	at       position
	// before has the position before each step.
	before []position
	// credit is the cluster time that it has left to spend. One dear step may overdraw it.
	credit time.Duration
	// unsettled counts the latest steps that did not settle.
	unsettled int
	// idle counts the situations of its own steps that changed nothing.
	seen, idle tally
	// gain is the novelty of its rules and verbs.
	gain int
}

// candidate is a step that may come next, and what the model says of it.
type candidate struct {
	step      scenario.Step
	next      position
	cost      time.Duration
	rules     []string
	situation string
	idle      bool
}

func (d *draft) write() (err error) {
	d.scenario = d.setUp()
	if d.at, err = d.model.begin(d.scenario); err != nil {
		return err
	}
	for len(d.scenario.Steps) < d.length {
		found := d.gather(d.credit >= 0)
		if found == nil {
			found = d.gather(true)
		}
		if found == nil {
			break
		}
		d.take(found[weighted(d.random, found, d.appeal)])
	}
	return nil
}

func (d *draft) gather(mayBeDear bool) []candidate {
	limit := cheap
	if mayBeDear {
		limit = dearest
	}
	var found []candidate
	before, timers := d.at.fingerprint(), d.at.cluster().Timers()
	for i := 0; i < draws && len(found) < candidates; i++ {
		step := d.propose()
		if step.Action == nil || traitsOf(step.Action).cost(timers) > limit {
			continue
		}
		c, ok := d.try(step, before)
		if ok && c.cost > cheap && (c.cost > limit || d.oneIn(3)) {
			if hurried, possible := d.hurry(step, before); possible {
				c = hurried
			}
		}
		if ok && c.cost <= limit {
			found = append(found, c)
		}
	}
	return found
}

// hurry tries a step without its wait for a timer, so that the next one meets a cluster in mid-change.
func (d *draft) hurry(step scenario.Step, before string) (candidate, bool) {
	// What is put off is paid for later, so a schedule that is deep in debt puts nothing off.
	mayPutOff := d.credit > -bootTime && len(d.scenario.Steps) < d.length-1
	switch write, writes := step.Action.(scenario.Produce); {
	case writes:
		if write.Acks != scenario.AcksNone && write.Producer == "" && len(write.Partitions) == 1 && d.waits(step) {
			write.Timeout = scenario.Duration{Fixed: shortTimeout}
		}
		step.Action, mayPutOff = write, mayPutOff && d.unsettled < 2
	case traitsOf(step.Action).startsTimer:
		// A timer that overtakes such a step makes the run inconclusive, so none may be running yet.
		mayPutOff = mayPutOff && d.unsettled == 0 && d.credit >= 0
	default:
		return candidate{}, false
	}
	if step.NoSettle = true; mayPutOff {
		if c, ok := d.try(step, before); ok && c.next.pending() {
			return c, true
		}
	}
	step.NoSettle = false
	return d.try(step, before)
}

// waits reports whether the answer to a write is held up. Only then is a short timeout no race with a healthy broker.
func (d *draft) waits(step scenario.Step) bool {
	step.NoSettle = true
	next, ok := d.at.after(step)
	if !ok {
		return false
	}
	rules, results := next.outcome()
	return next.cost(step, rules, results) >= next.cluster().Timers().Session
}

// try predicts a step, and refuses one that would only pad the schedule.
func (d *draft) try(step scenario.Step, before string) (candidate, bool) {
	next, ok := d.at.after(step)
	if !ok {
		return candidate{}, false
	}
	rules, results := next.outcome()
	c := candidate{step: step, next: next, rules: rules, cost: next.cost(step, rules, results)}
	c.situation = fmt.Sprint(step.Action.Verb(), rules, results)
	if c.idle = !traitsOf(step.Action).neverIdle && next.fingerprint() == before; !c.idle {
		return c, true
	}
	// A step that changes nothing is worth a place only for its refusal, and that only once or, under a rule, twice.
	refused := slices.ContainsFunc(results, func(r scenario.Result) bool { return r != scenario.ResultOK })
	return c, refused && d.idle[c.situation] < 1+min(len(rules), 1)
}

// novelty is high for a step whose rules or verb have been rare so far.
func (d *draft) novelty(c candidate) int {
	sum := 0
	for _, name := range append(slices.Clip(c.rules), c.step.Action.Verb()) {
		sum += 4000 / ((1 + d.seen[name]) * (1 + d.seen[name]))
	}
	return sum
}

func (d *draft) appeal(c candidate) int {
	appeal := 10 + d.novelty(c) + 100/(1+d.seen[c.situation])
	for _, shape := range c.next.shapes() {
		appeal += 200 / (1 + d.seen[shape])
	}
	if c.rules != nil {
		appeal += 10
	}
	if d.at.tied && d.advances(c) {
		appeal += 600
	}
	return appeal
}

func (d *draft) take(c candidate) {
	d.gain += d.novelty(c)
	for _, name := range slices.Concat(c.rules, c.next.shapes(), []string{c.step.Action.Verb(), c.situation}) {
		d.seen[name]++
	}
	if c.idle {
		d.idle[c.situation]++
	}
	if d.unsettled++; c.step.Settles() {
		d.unsettled = 0
	}
	d.before = append(d.before, d.at)
	d.scenario.Steps, d.at, d.credit = append(d.scenario.Steps, c.step), c.next, d.credit+allowance-c.cost
}

// shapes sorts each partition into a coarse kind of state. Rare rules apply in rare ones.
func (p position) shapes() []string {
	var shapes []string
	for _, t := range p.tracks[1:] {
		w := t.worlds[0]
		partition := w.Partition(t.id)
		placement, leader := partition.Placement, w.Leader(partition)
		shapes = append(shapes, fmt.Sprint(leader == nil, belowMinISR(w, partition), len(placement.ELR) > 0,
			placement.Reassigning(), leader != nil && leader.HW.Min < leader.LEO()))
	}
	return shapes
}

// setUp draws the cluster and its topics.
func (d *draft) setUp() *scenario.Scenario {
	s := &scenario.Scenario{}
	racks := pick(d, []string{""}, []string{"a", "b"}, []string{"a", "b", "c"})
	for i := range pick(d, 3, 3, 4) {
		s.Cluster.Brokers = append(s.Cluster.Brokers, scenario.Broker{ID: nodeID(i + 1), Rack: racks[i%len(racks)]})
	}
	topic := func(name string, partitions int32, factor int, config scenario.Config) scenario.Topic {
		t := scenario.Topic{Name: name, Partitions: partitions, ReplicationFactor: factor, Config: config}
		for range partitions {
			t.Assignment = append(t.Assignment, d.shuffled(s.Cluster.BrokerIDs())[:factor])
		}
		return t
	}
	floor := scenario.Config{trace.MinISRSetting: pick(d, "2", "2", "3")}
	s.Topics = []scenario.Topic{topic("orders", pick[int32](d, 1, 2), 3, floor), topic("audit", 1, 2, pick(d, nil, nil, floor))}
	if d.addStorage(s, d.addMembers(s)); d.scripted {
		d.addCoordinators(s)
	}
	return s
}

func (d *draft) oneIn(n int) bool { return d.random.IntN(n) == 0 }

func (d *draft) shuffled(ids []nodeID) []nodeID {
	ids = slices.Clone(ids)
	d.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids
}

func pick[T any](d *draft, choices ...T) T { return choices[d.random.IntN(len(choices))] }

// weighted draws an index. Weights are whole numbers, so that every processor draws the same.
func weighted[T any](random *rand.Rand, items []T, weight func(T) int) int {
	sums, total := make([]int, len(items)), 0
	for i, item := range items {
		total += weight(item)
		sums[i] = total
	}
	i, _ := slices.BinarySearch(sums, random.IntN(total)+1)
	return i
}
