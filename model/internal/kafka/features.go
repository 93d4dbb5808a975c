package kafka

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Features returns the finalized feature levels. The caller must not change them.
func (s *State) Features() map[string]int16 { return s.features }

// FeatureResult returns the outcome of asking for feature levels. It is empty where the model cannot say.
func (s *State) FeatureResult(levels map[string]int16) scenario.Result {
	const refused = "INVALID_UPDATE_VERSION"
	s.checkAdmin()
	rules, present := s.Controller().Rules, s.features[scenario.MetadataFeature]
	result := scenario.ResultOK
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		lacking, known := s.lacking(name, levels[name])
		if !known {
			result = ""
		} else if lacking != none && rules.Has(FeatureNeedsAll) {
			s.note(FeatureNeedsAll, nil, "Node %s is registered with a version that lacks this level of %s.", scenario.NodeName(lacking), name)
			return refused
		}
	}
	target := cmp.Or(levels[scenario.MetadataFeature], present)
	for _, name := range formatChanges {
		if level := scenario.MetadataLevel(name); target < level && level <= present && rules.Has(NoWayBack) {
			s.note(NoWayBack, nil, "%s changed the metadata's format, so the metadata version cannot go back past it.", name)
			return refused
		}
	}
	if levels[trace.ELRFeature] > 0 && target < allowsELR {
		return refused
	}
	return result
}

// lacking returns a registered node that does not support a level, or scenario.NoLeader.
func (s *State) lacking(name string, level int16) (id NodeID, known bool) {
	if _, listed := newestKnown.Features()[name]; !listed {
		return none, false
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		version := n.registeredAs
		if n.Controller && (version.IsZero() || n.Kafka.Compare(version) < 0) {
			version = n.Kafka
		} else if version.IsZero() {
			continue
		}
		highest := version.Features()[name]
		if first, preview := previews[name]; preview && version.Compare(first) >= 0 {
			highest = max(highest, 1)
		}
		switch {
		case version.Features() == nil, level == 0 && highest == 0:
			return none, false
		case level <= highest:
		default:
			// Until controllers register, only the active one is asked.
			return n.ID, n.Broker || s.features[scenario.MetadataFeature] >= registersControllers || s.voters == 1 ||
				!slices.ContainsFunc(s.Nodes, func(other Node) bool { return other.Controller && other.Kafka != n.Kafka })
		}
	}
	return none, true
}

// SetFeature applies a feature level that the controller has committed.
func (s *State) SetFeature(change trace.FeatureChange) {
	features := map[string]int16{}
	maps.Copy(features, s.features)
	features[change.Name], s.features = change.Level, features
	if change.Name == trace.TransactionFeature {
		s.Protocol = max(1, min(2, int(change.Level)))
	}
	if change.Name == trace.ELRFeature {
		if s.ELR = change.Level > 0; s.ELR {
			s.pinClusterMinISR()
			s.react()
		}
	}
}

// pinClusterMinISR is what turning ELR on does: min ISR becomes a cluster setting, taken from the
// controller's own file, and the brokers' own values go.
func (s *State) pinClusterMinISR() {
	if s.Defaults.minISR == 0 {
		s.Defaults = s.Defaults.with(scenario.Config{trace.MinISRSetting: strconv.Itoa(max(s.Controller().Static.minISR, 1))})
	}
	for i := range s.Nodes {
		s.Nodes[i].Dynamic = s.Nodes[i].Dynamic.with(nil, trace.MinISRSetting)
	}
}
