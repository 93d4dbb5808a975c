package forecast

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
)

// Forecast answers a Question. Its lists hold names in the form topic-0, in the cluster's order, and are never nil.
// With Question.Lose, a list has the partitions that any one of the cases puts there.
type Forecast struct {
	Kafka      scenario.Version `json:"kafka"`
	Brokers    int              `json:"brokers"`
	Topics     int              `json:"topics"`
	Partitions int              `json:"partitions"`
	// Down are the brokers that are down already or that fail in every case.
	Down []NodeID `json:"down"`
	// QuorumLost is set if the controllers have no majority left, in any case.
	QuorumLost bool `json:"quorum_lost"`

	// Offline have no leader. Unwritable have one, which refuses acks=all. AtMinISR have none to spare.
	Offline    []string `json:"offline"`
	Unwritable []string `json:"unwritable"`
	AtMinISR   []string `json:"at_min_isr"`
	// Stuck are the moves that cannot finish: those of the plan, or with no plan those that are running.
	// StuckOutsidePlan are the running ones that a plan does not touch.
	Stuck            []string `json:"stuck"`
	StuckOutsidePlan []string `json:"stuck_outside_plan"`
	// Unclean get a leader that may lack acknowledged records.
	Unclean         []string `json:"unclean"`
	UnderReplicated []string `json:"under_replicated"`
	Reassigning     []string `json:"reassigning"`
	// NotPreferred have a leader that is not their first replica.
	NotPreferred []string `json:"not_preferred"`

	// Cases are the faults of Question.Lose, worst first.
	Cases []Case `json:"cases,omitempty"`
	Plan  *Plan  `json:"plan,omitempty"`
	// Details has each partition that is offline, unwritable, unclean or being moved.
	Details     []Detail `json:"details"`
	Assumptions []string `json:"assumptions"`
}

// Case is one fault of a family, with the sizes of the lists that it would give alone.
type Case struct {
	Name       string   `json:"name"`
	Lost       []NodeID `json:"lost"`
	QuorumLost bool     `json:"quorum_lost"`
	Offline    int      `json:"offline"`
	Unclean    int      `json:"unclean"`
	Unwritable int      `json:"unwritable"`
	Stuck      int      `json:"stuck"`
	AtMinISR   int      `json:"at_min_isr"`
}

// Plan is the work in a reassignment.
type Plan struct {
	// Copies counts the replicas to copy.
	Copies int `json:"copies"`
	// Moved gain or lose a replica, and Reordered only change their order.
	Moved     []Change `json:"moved"`
	Reordered []string `json:"reordered"`
	Unchanged []string `json:"unchanged"`
	// SameRack end with two replicas in one rack, although there are racks enough to keep them apart.
	SameRack []string `json:"same_rack"`
}

// Change is what a plan does to a partition's replicas.
type Change struct {
	Partition string   `json:"partition"`
	Add       []NodeID `json:"add"`
	Remove    []NodeID `json:"remove"`
}

// Detail is the state in which a partition ends, in the worst Case if there are several.
type Detail struct {
	Partition string `json:"partition"`
	Case      string `json:"case,omitempty"`
	// Leader is scenario.NoLeader for none.
	Leader   NodeID   `json:"leader"`
	Replicas []NodeID `json:"replicas"`
	ISR      []NodeID `json:"isr"`
	// QuorumLost is set if no controller can change the ISR.
	QuorumLost bool `json:"quorum_lost,omitempty"`
	// MinISR is what the leader applies.
	MinISR int `json:"min_isr"`
	// CleanLeaders could lead an offline partition without loss, and LastLeader led it last, if that is known.
	CleanLeaders []NodeID `json:"clean_leaders,omitempty"`
	LastLeader   *NodeID  `json:"last_leader,omitempty"`
	// Target is where a running move leads, and WaitsFor the brokers whose absence holds it up.
	Target   []NodeID `json:"target,omitempty"`
	WaitsFor []NodeID `json:"waits_for,omitempty"`
}

// Predict answers a question about a cluster, in time and memory that grow linearly with its partitions.
// An error means that the question does not fit the cluster.
func Predict(c *Cluster, q Question) (*Forecast, error) {
	s, err := newQuery(c, q)
	if err != nil {
		return nil, err
	}
	return s.predict(), nil
}

// An outcome is what the cases, taken together, do to one partition.
type outcome struct {
	anyCase condition
	// worst is an index into the query's cases, or -1 where none is worse than no further fault.
	worst int32
}

func (s *query) predict() *Forecast {
	f := &Forecast{Kafka: s.version, Brokers: len(s.Brokers), Topics: len(s.Topics), Partitions: s.Size(), Down: []NodeID{}}
	for _, b := range s.Brokers {
		if s.isDown(b.ID) {
			f.Down = append(f.Down, b.ID)
		}
	}
	caseCounter := newCaseCounter(s)
	outcomes := make([]outcome, 0, f.Partitions)
	lagging := 0
	for _, t := range s.Topics {
		rules := s.rulesOf(t)
		for _, p := range t.Partitions {
			outcomes = append(outcomes, caseCounter.run(rules, p, s.targets[scenario.Partition{Topic: t.Name, Index: p.Index}]))
			if s.lags(p) {
				lagging++
			}
		}
	}
	if lagging > 0 && len(s.down)+len(s.cases) > 0 {
		s.assumef("Replicas that lag on running brokers are assumed not to catch up before the fault (partitions: %d).", lagging)
	}
	s.list(f, outcomes)
	f.Cases, f.Plan = caseCounter.totals(), cmp.Or(f.Plan, s.earlier)
	f.QuorumLost = caseCounter.noQuorum || caseCounter.takingQuorum != nil
	slices.SortStableFunc(f.Cases, func(a, b Case) int {
		if a.QuorumLost && !b.QuorumLost {
			return -1
		} else if b.QuorumLost && !a.QuorumLost {
			return 1
		}
		return cmp.Or(b.Offline-a.Offline, b.Unclean-a.Unclean, b.Unwritable-a.Unwritable, b.Stuck-a.Stuck, b.AtMinISR-a.AtMinISR)
	})
	f.Assumptions = append([]string{}, s.Assumptions...)
	return f
}

func (s *query) lags(p Partition) bool {
	return len(p.ISR) < len(p.Replicas) && slices.ContainsFunc(p.Replicas, func(id NodeID) bool {
		return !s.isDown(id) && !slices.Contains(p.ISR, id) && !slices.Contains(p.Adding, id)
	})
}

const detailed = offline | unclean | unwritable | stuck | reassigning

// list fills in the lists. It counts first, so that none is copied as it grows.
func (s *query) list(f *Forecast, outcomes []outcome) {
	count := func(wanted condition) (n int) {
		for _, o := range outcomes {
			if o.anyCase&wanted != 0 {
				n++
			}
		}
		return n
	}
	lists := []struct {
		of    condition
		names *[]string
	}{
		{offline, &f.Offline}, {unwritable, &f.Unwritable}, {atMinISR, &f.AtMinISR}, {stuck, &f.Stuck}, {unclean, &f.Unclean},
		{underReplicated, &f.UnderReplicated}, {reassigning, &f.Reassigning}, {notPreferred, &f.NotPreferred},
	}
	for _, list := range lists {
		*list.names = make([]string, 0, count(list.of))
	}
	f.StuckOutsidePlan, f.Details = []string{}, make([]Detail, 0, count(detailed))
	if len(s.targets) > 0 {
		f.Plan = &Plan{Moved: []Change{}, Reordered: []string{}, Unchanged: []string{}, SameRack: []string{}}
	}
	racks, _ := s.racks()
	for _, t := range s.Topics {
		rules := s.rulesOf(t)
		for _, p := range t.Partitions {
			o, id := outcomes[0], scenario.Partition{Topic: t.Name, Index: p.Index}
			outcomes = outcomes[1:]
			target := s.targets[id]
			if o.anyCase == 0 && target == nil {
				continue
			}
			name := id.String()
			if target != nil {
				if f.Plan.add(name, p, target); s.crowds(target, len(racks)) {
					f.Plan.SameRack = append(f.Plan.SameRack, name)
				}
			}
			for _, list := range lists {
				switch {
				case o.anyCase&list.of == 0:
				case list.of == stuck && f.Plan != nil && target == nil:
					f.StuckOutsidePlan = append(f.StuckOutsidePlan, name)
				default:
					*list.names = append(*list.names, name)
				}
			}
			if o.anyCase&detailed != 0 {
				f.Details = append(f.Details, s.detail(name, rules, p, target, o.worst))
			}
		}
	}
}

func (plan *Plan) add(name string, p Partition, target []NodeID) {
	add, remove := without(target, p.Replicas), without(p.Replicas, target)
	switch {
	case len(add)+len(remove) > 0:
		plan.Copies += len(add)
		plan.Moved = append(plan.Moved, Change{Partition: name, Add: add, Remove: remove})
	case slices.Equal(target, p.Replicas):
		plan.Unchanged = append(plan.Unchanged, name)
	default:
		plan.Reordered = append(plan.Reordered, name)
	}
}

func (s *query) detail(name string, rules topicRules, p Partition, target []NodeID, worst int32) Detail {
	var fault Case
	if worst >= 0 {
		fault = s.cases[worst]
	}
	isDown := func(id NodeID) bool { return s.isDown(id) || slices.Contains(fault.Lost, id) }
	quorumLost := s.losesQuorum(fault.Lost)
	f := rules.stateOf(p, isDown, target, quorumLost)
	d := Detail{Partition: name, Case: fault.Name, Leader: f.Leader, Replicas: f.Replicas, ISR: without(f.ISR, nil), MinISR: f.minISR, QuorumLost: quorumLost}
	if f.Leader == scenario.NoLeader {
		d.CleanLeaders = slices.Concat(f.ISR, f.ELR)
		if last := f.LastKnown; last != scenario.NoLeader {
			d.LastLeader = &last
		}
	}
	if f.Reassigning() {
		d.Target = without(f.Replicas, f.Removing)
	}
	if f.eventual.Reassigning() {
		d.WaitsFor = without(d.Target, f.eventual.ISR)
	}
	return d
}
