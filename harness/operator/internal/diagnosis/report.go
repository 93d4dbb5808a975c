package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/scenario"
)

// Report is what a set of logs shows. Lists are sorted and never nil.
type Report struct {
	Lines int `json:"lines"`
	// From and To are on the brokers' clocks, and empty if the logs have no times.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	// Shrinks, Expansions and Refused are the sums over Partitions.
	Shrinks    int `json:"shrinks"`
	Expansions int `json:"expansions"`
	Refused    int `json:"refused"`

	// Flapping are the brokers that left one partition's ISR more than once, their shutdowns aside.
	Flapping    []scenario.NodeID `json:"flapping"`
	Fenced      []scenario.NodeID `json:"fenced"`
	UnderMinISR []string          `json:"under_min_isr"`
	Unclean     []string          `json:"unclean"`
	// Mislabelled had a change that Kafka calls UNCLEAN although nobody was elected from outside the ISR.
	Mislabelled []string `json:"mislabelled"`
	// Truncated had a replica cut below the high watermark.
	Truncated []string `json:"truncated"`

	// Causes come most serious first.
	Causes []Cause `json:"causes"`
	// Notes say where the logs fall short.
	Notes []string `json:"notes"`

	Brokers    map[scenario.NodeID]*Broker `json:"brokers"`
	Partitions map[string]*Partition       `json:"partitions"`
}

// Partition is what happened to one partition.
type Partition struct {
	// Shrinks and Expansions count committed changes. LagShrinks are those that the leader asked for.
	Shrinks    int `json:"shrinks"`
	LagShrinks int `json:"lag_shrinks"`
	Expansions int `json:"expansions"`
	// Refused counts appends rejected below min ISR.
	Refused int `json:"refused"`
	// Uncommitted counts proposed shrinks that no line shows committed.
	Uncommitted int `json:"uncommitted"`
	// Removed counts how often each broker left the ISR.
	Removed map[scenario.NodeID]int `json:"removed"`
	// UnderMinISR is nil if the logs do not tell.
	UnderMinISR      *Spells `json:"under_min_isr"`
	UncleanElections int     `json:"unclean_elections"`
	Truncations      int     `json:"truncations"`
}

// Spells are the times that a partition spent under min ISR.
type Spells struct {
	Count          int     `json:"spells"`
	Seconds        float64 `json:"seconds"`
	LongestSeconds float64 `json:"longest_seconds"`
	// Open is set if the last spell had not ended when the logs did. It counts up to their end.
	Open bool `json:"open"`
}

// Broker is what happened to one broker.
type Broker struct {
	// Removed counts its exits from an ISR, and Evicted those that were for lag.
	Removed int `json:"removed"`
	Evicted int `json:"evicted"`
	// StillOut counts the partitions that it was evicted from and not seen to rejoin.
	StillOut    int `json:"still_out"`
	Fenced      int `json:"fenced"`
	Shutdowns   int `json:"shutdowns"`
	FetchErrors int `json:"fetch_errors"`
}

// Cause is a likely reason for what the logs show.
type Cause struct {
	// ID is stable, for scripts.
	ID       string `json:"id"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

// brokersBy returns the brokers for which a figure is above zero, highest first.
func brokersBy(r *Report, figure func(*Broker) int) []scenario.NodeID {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(r.Brokers)), func(id scenario.NodeID) bool { return figure(r.Brokers[id]) <= 0 })
	slices.SortFunc(ids, func(a, b scenario.NodeID) int {
		return cmp.Or(cmp.Compare(figure(r.Brokers[b]), figure(r.Brokers[a])), cmp.Compare(a, b))
	})
	return ids
}
