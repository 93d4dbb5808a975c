package forecast

import (
	"fmt"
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
	// feature is set for a rule that acts only once that is on, and finalized for one that waits for the metadata version.
	feature   string
	finalized bool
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
		return slices.ContainsFunc(c.Topics, func(t Topic) bool { return t.Name == name && !t.Implied })
	}
	return has(scenario.TransactionsTopic) || !has(scenario.OffsetsTopic)
}

var reaches = map[kafka.Rule]reach{
	kafka.MinISRCap:        {partition: func(p Partition, s settings) bool { return s.minISR > len(p.Replicas) }},
	kafka.StrictHW:         {partition: floored},
	kafka.UncleanSetting:   {partition: func(p Partition, s settings) bool { return s.unclean && replicated(p, s) }},
	kafka.ReassignNeedsAll: {partition: movingOrBehind},
	kafka.ShrinkNeedsAll:   {partition: movingOrBehind},

	kafka.ELRMembership:         {partition: floored, feature: elrFeature},
	kafka.ELRElection:           {partition: floored, feature: elrFeature},
	kafka.MinISRClearsELR:       {partition: floored, feature: elrFeature},
	kafka.RemovedStaysEligible:  {partition: floored, feature: elrFeature},
	kafka.UncleanRestart:        {partition: replicated, feature: elrFeature},
	kafka.LastKnownLeader:       {partition: replicated, feature: elrFeature},
	kafka.FencedLastKnownLeader: {partition: replicated, feature: elrFeature},
	kafka.ELRGuardsMinISR:       {cluster: anyCluster, feature: elrFeature},

	kafka.EpochPerTransaction: {cluster: mayTransact, feature: transactionFeature},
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
	now, later := c.features(c.Kafka), c.finalized(to)
	differences := []Difference{}
	for _, rule := range kafka.AllRules() {
		r := reaches[rule]
		had, has := before.Has(rule) && (r.feature == "" || now[r.feature] > 0), after.Has(rule) && (r.feature == "" || later[r.feature] > 0)
		if had == has {
			continue
		}
		info := rule.Info()
		waits := r.finalized || r.feature != "" && now[r.feature] == 0
		d := Difference{Rule: info.Name, Statement: info.Statement, Source: info.Source, Ends: had, Finalized: has && waits, Partitions: c.where(r.partition)}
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

// PointOfNoReturn is the first metadata version of an upgrade that cannot be undone. MetadataVersion is empty for a cluster on ZooKeeper.
type PointOfNoReturn struct {
	MetadataVersion string `json:"metadata_version"`
	Text            string `json:"text"`
}

// NoReturn returns nil if finalizing the upgrade leaves the metadata's format as it is.
func NoReturn(c *Cluster, to scenario.Version) *PointOfNoReturn {
	switch {
	case c.Management == ZooKeeper && to.AtLeast(4, 0):
		return &PointOfNoReturn{Text: "finalizing the migration to KRaft, which comes before the first node runs Kafka 4. Nothing leads back to ZooKeeper from there."}
	case c.Management == ZooKeeper:
		return &PointOfNoReturn{Text: "raising inter.broker.protocol.version. Set it to the present version before the first broker is upgraded, or that upgrade raises it."}
	}
	for level := c.features(c.Kafka)[scenario.MetadataFeature] + 1; level <= to.Features()[scenario.MetadataFeature]; level++ {
		if name := scenario.MetadataName(level); kafka.ChangesFormat(name) {
			text := fmt.Sprintf("raising the metadata version to %s or beyond, as finalizing %d.%d does. Until then, the nodes can go back to the present version.", name, to.Major, to.Minor)
			if c.Management == Strimzi {
				text += " Strimzi raises it by itself after the roll, unless metadataVersion is set."
			}
			return &PointOfNoReturn{name, text}
		}
	}
	return nil
}
