package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// MetadataFeature is the feature whose level is the metadata version.
const MetadataFeature = "metadata.version"

// metadataNames are the levels of MetadataFeature from firstMetadataLevel on (MetadataVersion in Kafka).
var metadataNames = strings.Fields(`3.3-IV3 3.4-IV0 3.5-IV0 3.5-IV1 3.5-IV2 3.6-IV0 3.6-IV1 3.6-IV2 3.7-IV0 3.7-IV1 3.7-IV2 3.7-IV3 3.7-IV4
	3.8-IV0 3.9-IV0 4.0-IV0 4.0-IV1 4.0-IV2 4.0-IV3 4.1-IV0 4.1-IV1 4.2-IV0 4.2-IV1 4.3-IV0 4.4-IV0 4.4-IV1 4.4-IV2`)

const firstMetadataLevel = 7

// otherFeatures says from which metadata version on new storage gets each level of the other features, but for kraft.version.
var otherFeatures = []struct {
	name  string
	level int16
	from  string
}{
	{"group.version", 1, "4.0-IV0"}, {"transaction.version", 2, "4.0-IV2"}, {"eligible.leader.replicas.version", 1, "4.1-IV0"},
	{"share.version", 1, "4.2-IV0"}, {"streams.version", 1, "4.2-IV1"}, {"share.version", 2, "4.4-IV0"},
}

// MetadataName returns a level of the metadata version as Kafka's tools name it, or its number if it is not known.
func MetadataName(level int16) string {
	if i := int(level) - firstMetadataLevel; i >= 0 && i < len(metadataNames) {
		return metadataNames[i]
	}
	return fmt.Sprint(level)
}

// MetadataLevel returns the level with a name such as 4.0-IV1, or the last one of a release such as 4.0. It returns 0 for any other name.
func MetadataLevel(name string) int16 {
	for i, known := range slices.Backward(metadataNames) {
		if strings.EqualFold(known, name) || strings.HasPrefix(known, name+"-") {
			return int16(firstMetadataLevel + i)
		}
	}
	return 0
}

// Features returns the levels that the version gives new storage, or nil if it is newer than all that are known.
func (v Version) Features() map[string]int16 {
	level := MetadataLevel(fmt.Sprintf("%d.%d", v.Major, v.Minor))
	if level == 0 {
		return nil
	}
	return FeaturesAt(level)
}

// FeaturesAt returns the levels of new storage that is formatted with a metadata version.
func FeaturesAt(level int16) map[string]int16 {
	levels := map[string]int16{MetadataFeature: level}
	for _, f := range otherFeatures {
		if MetadataLevel(f.from) <= level {
			levels[f.name] = f.level
		}
	}
	return levels
}

// metadataLevel reads a level's name or a release.
func (n *node) metadataLevel() int16 {
	name := n.keyword()
	if match := versionPattern.FindStringSubmatch(name); match != nil {
		name = match[1] + "." + match[2]
	}
	level := MetadataLevel(name)
	if level == 0 {
		n.fail("%s is not a release or a metadata version that Highwater knows: %s", n.describe(), wayOut(n.text, "write a release such as 4.0, or one of", metadataNames))
	}
	return level
}
