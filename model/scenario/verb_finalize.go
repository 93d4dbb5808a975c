package scenario

import (
	"cmp"
	"fmt"
	"maps"
)

// Finalize sets the cluster's feature levels to those of a release, or its metadata version alone.
// With neither field set, the release is the run's own.
type Finalize struct {
	Release Version
	// Level is a level of metadata.version.
	Level int16
}

// Verb implements Action.
func (Finalize) Verb() string { return "finalize" }

var finalizeVerb = verb{
	key:  may("finalize", aVersion, `Raises the feature levels to those of a release such as "4.4" or current, or sets a metadata version such as 4.4-IV0.`),
	read: stepReader.finalize, types: []knownAction{Finalize{}}, result: requestResult, is: Asks | Administers, usage: Usage{Value: "RELEASE"},
}

func (stepReader) finalize(n *node) Action {
	if n.keyword() == "current" {
		return Finalize{}
	}
	if level := n.metadataLevel(); !versionPattern.MatchString(n.keyword()) {
		return Finalize{Level: level}
	}
	return Finalize{Release: n.version().Line()}
}

func (f Finalize) String() string {
	switch {
	case f.Level != 0:
		return MetadataName(f.Level)
	case f.Release.IsZero():
		return "current"
	}
	return fmt.Sprintf("%d.%d", f.Release.Major, f.Release.Minor)
}

func (f Finalize) write(writer) *written { return quoted(f.String()) }

func (f Finalize) describe() string { return "finalize " + f.String() }

// Levels returns what the step asks for in a run of a version, on a cluster with the present levels.
// It returns nil for a release that is newer than all that are known.
func (f Finalize) Levels(run Version, present map[string]int16) map[string]int16 {
	if f.Level != 0 {
		return map[string]int16{MetadataFeature: f.Level}
	}
	levels := cmp.Or(f.Release, run).Features()
	maps.DeleteFunc(levels, func(name string, level int16) bool { return name != MetadataFeature && level <= present[name] })
	return levels
}
