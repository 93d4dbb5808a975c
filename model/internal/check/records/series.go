package records

import (
	"slices"
	"time"

	"highwater/model/trace"
)

const (
	maxSlices       = 600
	firstSliceWidth = 10 * time.Millisecond
)

// series counts outcomes in equal slices of a load's time, which widen as the load goes on.
type series struct {
	width  time.Duration
	slices []trace.Slice
}

// at returns the slice that holds the moment so long after the load's start.
func (s *series) at(elapsed time.Duration) *trace.Slice {
	s.width = max(s.width, firstSliceWidth)
	for elapsed/s.width >= maxSlices {
		s.widen()
	}
	i := int(max(elapsed, 0) / s.width)
	for len(s.slices) <= i {
		s.slices = append(s.slices, trace.Slice{})
	}
	return &s.slices[i]
}

func (s *series) widen() {
	wider := make([]trace.Slice, (len(s.slices)+1)/2)
	for i, slice := range s.slices {
		into := &wider[i/2]
		into.Acknowledged += slice.Acknowledged
		into.Refused += slice.Refused
		into.Unknown += slice.Unknown
		into.MaxLatency = max(into.MaxLatency, slice.MaxLatency)
	}
	s.width, s.slices = 2*s.width, wider
}

// over returns a copy of the slices that covers the load's whole time.
func (s *series) over(load trace.Interval) []trace.Slice {
	s.at(load.To - load.From)
	all := slices.Clone(s.slices)
	for i := range all {
		all[i].At = load.From + time.Duration(i)*s.width
	}
	return all
}
