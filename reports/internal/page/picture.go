package page

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

// packedPicture has only the partitions that are worth drawing, and what the others add up to.
type packedPicture struct {
	*verdict.Picture
	Observed     bool                 `json:"observed,omitempty"`
	Partitions   []packedPartition    `json:"partitions,omitempty"`
	Coordinators []digest.Coordinator `json:"coordinators,omitempty"`
	Outages      []string             `json:"outages,omitempty"`
}

type packedPartition struct {
	verdict.PartitionPicture
	Internal bool `json:"internal,omitempty"`
	// Outcomes is trace.Outcomes of each replica's log that has a marker.
	Outcomes map[scenario.NodeID][]trace.Marker `json:"outcomes,omitempty"`
}

func packPicture(run *verdict.Run, number int, picture *verdict.Picture, notable func(scenario.Partition) bool) *packedPicture {
	if picture == nil {
		return nil
	}
	packed := &packedPicture{Picture: picture, Coordinators: digest.Coordinators(run, number, picture), Outages: digest.InternalOutages(picture)}
	packed.Observed = picture == run.Steps[number].Observed
	for _, p := range picture.Partitions {
		if !notable(p.Partition) {
			continue
		}
		outcomes := map[scenario.NodeID][]trace.Marker{}
		for _, replica := range p.Logs {
			if slices.ContainsFunc(replica.Log, func(s trace.Span) bool { return s.Marker != "" }) {
				outcomes[replica.Node] = trace.Outcomes(replica.Log)
			}
		}
		packed.Partitions = append(packed.Partitions, packedPartition{p, scenario.Internal(p.Topic), outcomes})
	}
	return packed
}
