package forecast

import (
	"maps"
	"slices"
	"strconv"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

const (
	elrFeature         = "eligible.leader.replicas.version"
	transactionFeature = "transaction.version"
)

// Feature is the level of one of Kafka's features before an upgrade, and once that is finalized.
type Feature struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	// Available is the level of a new cluster, if that is higher than To.
	Available string `json:"available,omitempty"`
}

// features returns the levels that the cluster has on a version: those of new storage with its metadata version, unless ELR is known.
func (c *Cluster) features(version scenario.Version) map[string]int16 {
	levels := version.Features()
	if c.Metadata != 0 {
		levels = scenario.FeaturesAt(c.Metadata)
	} else if levels == nil {
		levels = scenario.NewestVersion().Features()
	}
	if c.ELR != nil {
		if delete(levels, elrFeature); *c.ELR {
			levels[elrFeature] = 1
		}
	}
	return levels
}

func (c *Cluster) hasELR(version scenario.Version) bool {
	return c.features(version)[elrFeature] > 0 && kafka.RulesFor(version).Has(kafka.ELRMembership)
}

// finalized returns the levels once an upgrade has been finalized in the way in which the cluster is managed.
func (c *Cluster) finalized(to scenario.Version) map[string]int16 {
	levels := c.features(c.Kafka)
	if levels[scenario.MetadataFeature] == to.Features()[scenario.MetadataFeature] {
		return levels
	}
	for name, level := range to.Features() {
		if c.Management != Strimzi || name == scenario.MetadataFeature {
			levels[name] = max(levels[name], level)
		}
	}
	return levels
}

// Features returns each feature that the new version has. A cluster on ZooKeeper has none.
func Features(c *Cluster, to scenario.Version) []Feature {
	features, before, after, newest := []Feature{}, c.features(c.Kafka), c.finalized(to), to.Features()
	if c.Management == ZooKeeper {
		return features
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		say := func(level int16) string { return strconv.Itoa(int(level)) }
		if name == scenario.MetadataFeature {
			say = scenario.MetadataName
		}
		feature := Feature{Name: name, From: say(before[name]), To: say(after[name])}
		if newest[name] > after[name] {
			feature.Available = say(newest[name])
		}
		features = append(features, feature)
	}
	return features
}
