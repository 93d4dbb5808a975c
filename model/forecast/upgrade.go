package forecast

import (
	"fmt"
	"math"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

// Difference is a rule of the model that an upgrade begins or ends, and that bears on a cluster.
type Difference struct {
	Rule      string `json:"rule"`
	Statement string `json:"statement"`
	Source    string `json:"source"`
	// Ends is set for a rule that the new version no longer has, and Finalized for one that begins only when the upgrade is finalized.
	Ends      bool `json:"ends"`
	Finalized bool `json:"finalized"`
	// Partitions are those that it bears on. It is empty for a rule about the whole cluster.
	Partitions []string `json:"partitions"`
}

// A reach says what a rule that differs between versions bears on. It has one of partition and cluster.
type reach struct {
	partition func(Partition, settings) bool
	cluster   func(*Cluster) bool
	// elr is set for a rule that acts only under ELR, and finalized for any that waits for a feature level.
	elr, finalized bool
}

func replicated(p Partition, _ settings) bool { return len(p.Replicas) > 1 }
func floored(p Partition, s settings) bool    { return len(p.Replicas) > 1 && s.minISR > 1 }
func anyCluster(*Cluster) bool                { return true }
func severalControllers(c *Cluster) bool      { return c.Controllers != scenario.OneController }

// A move waits longer only for a replica that is out of sync.
func movingOrBehind(p Partition, _ settings) bool {
	return len(p.ISR) < len(p.Replicas) || len(p.Removing) > 0
}

// mayTransact is false only for a cluster whose internal topics were listed, without the transaction log among them.
func mayTransact(c *Cluster) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(c.Topics, func(t Topic) bool { return t.Name == name })
	}
	return has(scenario.TransactionsTopic) || !has(scenario.OffsetsTopic)
}

var reaches = map[kafka.Rule]reach{
	kafka.MinISRCap:        {partition: func(p Partition, s settings) bool { return s.minISR > len(p.Replicas) }},
	kafka.StrictHW:         {partition: floored},
	kafka.UncleanSetting:   {partition: func(p Partition, s settings) bool { return s.unclean && replicated(p, s) }},
	kafka.ReassignNeedsAll: {partition: movingOrBehind},
	kafka.ShrinkNeedsAll:   {partition: movingOrBehind},

	kafka.ELRMembership:         {partition: floored, elr: true},
	kafka.ELRElection:           {partition: floored, elr: true},
	kafka.MinISRClearsELR:       {partition: floored, elr: true},
	kafka.RemovedStaysEligible:  {partition: floored, elr: true},
	kafka.UncleanRestart:        {partition: replicated, elr: true},
	kafka.LastKnownLeader:       {partition: replicated, elr: true},
	kafka.FencedLastKnownLeader: {partition: replicated, elr: true},
	kafka.ELRGuardsMinISR:       {cluster: anyCluster, elr: true},

	kafka.EpochPerTransaction: {cluster: mayTransact, finalized: true},
	kafka.CoordinatorReloads:  {cluster: mayTransact},
	kafka.MarkerSkipped:       {cluster: mayTransact},

	kafka.DirectoryNeeded:       {cluster: anyCluster, finalized: true},
	kafka.StrayBlocks:           {cluster: anyCluster},
	kafka.LeaderResigns:         {cluster: severalControllers},
	kafka.FencingNeedsHeartbeat: {cluster: anyCluster},
	// No upgrade makes a static quorum dynamic.
	kafka.VoterIdentity: {cluster: func(*Cluster) bool { return false }},
}

// Differences returns the rules that differ between a cluster's version and a newer one, once that is finalized.
func Differences(c *Cluster, to scenario.Version) []Difference {
	before, after := kafka.RulesFor(c.Kafka), kafka.RulesFor(to)
	elrBefore := c.Kafka.ELRByDefault()
	if c.ELR != nil {
		elrBefore = *c.ELR
	}
	differences := []Difference{}
	for _, rule := range kafka.AllRules() {
		r := reaches[rule]
		had, has := before.Has(rule) && (!r.elr || elrBefore), after.Has(rule) && (!r.elr || elrBefore || to.ELRByDefault() && to.Line() != c.Kafka.Line())
		if had == has {
			continue
		}
		info := rule.Info()
		d := Difference{Rule: info.Name, Statement: info.Statement, Source: info.Source, Ends: had, Finalized: has && (r.elr || r.finalized), Partitions: c.where(r.partition)}
		if len(d.Partitions) > 0 || r.cluster != nil && r.cluster(c) {
			differences = append(differences, d)
		}
	}
	return differences
}

func (c *Cluster) where(holds func(Partition, settings) bool) []string {
	names := []string{}
	for _, t := range c.Topics {
		s := settingsOf(t.Config, c.Config)
		for _, p := range t.Partitions {
			if holds != nil && holds(p, s) {
				names = append(names, scenario.Partition{Topic: t.Name, Index: p.Index}.String())
			}
		}
	}
	return names
}

// PointOfNoReturn is the first metadata version of an upgrade that cannot be undone.
type PointOfNoReturn struct {
	MetadataVersion string `json:"metadata_version"`
	Text            string `json:"text"`
}

// NoReturn returns nil if finalizing the upgrade leaves the metadata's format as it is. Pinned is the
// present metadata version, or empty for the release's own.
func NoReturn(from scenario.Version, pinned string, to scenario.Version) *PointOfNoReturn {
	level := scenario.MetadataLevel(pinned)
	if level == 0 {
		level = from.Features()[scenario.MetadataFeature]
	}
	for level++; level <= to.Features()[scenario.MetadataFeature]; level++ {
		if name := scenario.MetadataName(level); kafka.ChangesFormat(name) {
			return &PointOfNoReturn{name, fmt.Sprintf("raising the metadata version to %s or beyond, as finalizing %d.%d does. Until then, the nodes can go back to %s. "+
				"Strimzi raises it by itself after the roll, unless metadataVersion is set.", name, to.Major, to.Minor, from)}
		}
	}
	return nil
}

// maxLoads bounds the topics that an upgrade's rehearsal writes to throughout.
const maxLoads = 4

// UpgradeRehearsal returns the cluster's Shape, with steps that upgrade it under load, roll back, upgrade again and finalize.
func UpgradeRehearsal(c *Cluster, to scenario.Version, name string) (*Sketch, error) {
	sketch, err := Shape(c, name)
	if err != nil {
		return nil, err
	}
	s := sketch.Scenario
	s.Title = fmt.Sprintf("An upgrade from Kafka %s to %s, with a rollback", c.Kafka, to)
	s.Claims = []scenario.Claim{
		{ID: "nothing-lost", Text: "The upgrade, its rollback and finalizing cost an idempotent acks=all producer no record."},
		{ID: "recovers", Text: "After each roll, every replica is back in sync."},
	}
	var stops []scenario.Step
	var inSync []scenario.Expectation
	for _, topic := range s.Topics {
		selection := scenario.Selection{Topic: topic.Name}
		inSync = append(inSync, scenario.Expectation{Selection: selection, ISRSize: scenario.Exactly(int64(topic.ReplicationFactor)), Claim: "recovers"})
		if settingsOf(topic.Config).minISR <= topic.ReplicationFactor && len(stops) < maxLoads {
			start, stop := loadSteps(fmt.Sprint("writes-", len(stops)+1), selection)
			s.Steps, stops = append(s.Steps, start), append(stops, stop)
		}
	}
	// Controllers go first, and come back last.
	nodes := s.Cluster.ControllerIDs()
	nodes = append(nodes, without(s.Cluster.BrokerIDs(), nodes)...)
	roll := func(note string, version scenario.Version) {
		action := scenario.Roll{Nodes: scenario.Nodes(nodes...), How: scenario.Stop, To: version, WaitForISR: true}
		s.Steps = append(s.Steps, scenario.Step{Note: note, Action: action, Expect: inSync})
		slices.Reverse(nodes)
	}
	roll("The upgrade.", to)
	roll("The rollback.", c.Kafka)
	roll("The upgrade, again.", to)
	s.Steps = append(append(s.Steps, scenario.Step{Note: "Finalizing.", Action: scenario.Finalize{Release: to.Line()}}), stops...)
	sketch.Assumptions = append(sketch.Assumptions, fmt.Sprintf("The metadata version starts as the one that Kafka %s gives a new cluster.", c.Kafka))
	s.Description = describe(sketch.Assumptions, sketch.Dropped)
	return sketch, nil
}

func loadSteps(name string, selection scenario.Selection) (start, stop scenario.Step) {
	start.Action = scenario.Load{Name: name, Selection: selection, Rate: 20, Size: 100, Acks: scenario.AcksAll, Idempotent: true, Retries: math.MaxInt32, BatchSize: 16384}
	figures := []scenario.FigureBounds{{Figure: scenario.FigureAcknowledged, Min: &scenario.Bound{Number: 1}}}
	for _, figure := range []scenario.Figure{scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureReordered} {
		figures = append(figures, scenario.FigureBounds{Figure: figure, Min: &scenario.Bound{}, Max: &scenario.Bound{}})
	}
	stop.Action = scenario.StopLoad{Name: name}
	stop.Expect = []scenario.Expectation{{Load: &scenario.LoadExpectation{Name: name, Figures: figures}, Claim: "nothing-lost"}}
	return start, stop
}
